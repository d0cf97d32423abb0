from .constraints.judgements import Constraints as Constraints
from .data.graph import Graph as Graph
from .errors import InputError as InputError
from .errors import TrainingError as TrainingError
from .estimator import WSNE as WSNE
from .estimator import load as load
from .interview.session import Interview as Interview
from .io.constraints import read_constraints as read_constraints
from .io.graphs.files import read_graph as read_graph
from .methods.autoencoders import ARVGA as ARVGA
from .methods.autoencoders import GAE as GAE
from .methods.autoencoders import VGAE as VGAE
from .methods.cop_kmeans import COPKMeans as COPKMeans
from .methods.ergm.estimator import ERGM as ERGM
from .methods.latent_space.estimator import LatentSpace as LatentSpace
from .methods.node2vec.estimator import DeepWalk as DeepWalk
from .methods.node2vec.estimator import Node2Vec as Node2Vec
from .methods.rolx.estimator import RolX as RolX
from .methods.spectral import SpectralClustering as SpectralClustering
from .methods.spectral import SpectralEmbedding as SpectralEmbedding
from .pipeline.embedding_clusters import Clusters as Clusters
from .pipeline.embedding_clusters import cluster as cluster
from .utils.dgl_import import import_dgl as import_dgl

__version__: str
