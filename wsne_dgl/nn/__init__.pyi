from .losses import ConstraintLoss as ConstraintLoss
from .losses import ReconstructionLoss as ReconstructionLoss
from .sum_encoder import SumEncoder as SumEncoder
from .weighted_pairs import WeightedPairs as WeightedPairs
