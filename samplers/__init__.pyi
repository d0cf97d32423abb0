from .batch_pairs import BatchPairs as BatchPairs
from .dataloading import ConstraintSampler as ConstraintSampler
from .walks import WalkSampler as WalkSampler
