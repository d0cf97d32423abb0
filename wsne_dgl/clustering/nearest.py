"""The distance work, all of it in FAISS: on the CPU, or on the one GPU that a fit was given."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import faiss
import numpy as np

from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.linear import unit_rows

# Below this many multiplications, copying to a GPU costs more than it saves. A chunk of rows has it from 64 clusters.
GPU_WORK = 2**25
GPU_MAX_RESULTS = 2048  # FAISS's limit
GPU_SCRATCH_BYTES = 2**28  # its default of 1.5 GiB would crowd torch's tables
ITERATIONS = 12  # later stages refine the centroids
KMEANS_POINTS = 5000  # so few cost next to nothing, whatever the number of clusters
EXACT_NEIGHBOR_POINTS = 30_000  # about a second of exact search
PROBED_CELLS = 8

# Not a context variable, which the threads of a pool would not inherit.
_gpu_finders: list[Callable[[], int | None]] = [lambda: None]
_gpu_lock = threading.Lock()  # FAISS's GPU resources serve one thread at a time


@contextmanager
def using_gpu(find_gpu: Callable[[], int | None]) -> Iterator[None]:
    """Within the block, large searches go to GPU number `find_gpu()`, unless that is None. Outside, none do."""
    _gpu_finders.append(find_gpu)
    try:
        yield
    finally:
        _gpu_finders.remove(find_gpu)


def _gpu_for(work: int) -> int | None:
    if work < GPU_WORK:
        return None
    gpu = _gpu_finders[-1]()
    # Asked last, since it aborts the process on a driver that does not match.
    return gpu if gpu is not None and gpu < faiss.get_num_gpus() else None


@cache
def _gpu_resources() -> Any:
    resources = faiss.StandardGpuResources()
    resources.setTempMemory(GPU_SCRATCH_BYTES)
    return resources


def _rows(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, np.float32)


def top_products(
    queries: np.ndarray, points: np.ndarray, count: int, offsets: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the `count` largest of query·point + offset, in falling order, and their points."""
    if offsets is not None:
        queries, points = np.c_[queries, np.ones(len(queries), np.float32)], np.c_[points, offsets]
    count = int(min(count, len(points)))
    gpu = _gpu_for(queries.size * len(points))
    if gpu is not None and count <= GPU_MAX_RESULTS:
        with _gpu_lock:
            options: dict[str, Any] = {"metric": faiss.METRIC_INNER_PRODUCT, "device": gpu}
            return faiss.knn_gpu(_gpu_resources(), _rows(queries), _rows(points), count, **options)
    return faiss.knn(_rows(queries), _rows(points), count, faiss.METRIC_INNER_PRODUCT)


def kmeans(points: np.ndarray, n_clusters: int, seed: int, restarts: int = 1, sample: int = 40) -> np.ndarray:
    """Centroids of plain k-means. A large input is cut to a `sample` of points for each, or to 5,000 in all."""
    n_clusters, width = int(n_clusters), points.shape[1]
    model = faiss.Clustering(width, n_clusters)
    model.niter, model.nredo, model.seed = ITERATIONS, restarts, seed
    model.init_method = faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS
    model.min_points_per_centroid = 1
    model.max_points_per_centroid = max(sample, KMEANS_POINTS // n_clusters)
    n_used = min(len(points), n_clusters * model.max_points_per_centroid)
    index = faiss.IndexFlatL2(width)
    if (gpu := _gpu_for(n_used * width * n_clusters)) is None:
        model.train(_rows(points), index)
    else:
        with _gpu_lock:  # faiss.Kmeans(gpu=True) would take every GPU
            model.train(_rows(points), faiss.index_cpu_to_gpu(_gpu_resources(), gpu, index))
    return faiss.vector_to_array(model.centroids).reshape(n_clusters, width)


def most_similar(z: np.ndarray, node: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The cosines and positions of the `count` other rows nearest to row `node`."""
    query, heap = unit_rows(z[[node]]), faiss.ResultHeap(1, int(min(count + 1, len(z))), keep_max=True)
    for rows in row_chunks(*z.shape):
        cosines, found = top_products(query, unit_rows(z[rows]), count + 1)
        heap.add_result_subset(np.zeros(1, np.int64), cosines, found + rows.start)
    heap.finalize()
    others = heap.I[0] != node
    return heap.D[0, others][:count], heap.I[0, others][:count]


def nearest_neighbors(points: np.ndarray, count: int) -> np.ndarray:
    """(n, count) positions, mostly led by the point itself. Approximate for many points, where -1 is a miss."""
    if len(points) <= EXACT_NEIGHBOR_POINTS:
        return faiss.knn(_rows(points), _rows(points), int(min(count, len(points))))[1]
    index = faiss.index_factory(points.shape[1], f"IVF{int(np.sqrt(len(points)))},Flat")
    index.train(_rows(points))
    index.add(_rows(points))
    faiss.extract_index_ivf(index).nprobe = PROBED_CELLS
    return index.search(_rows(points), int(count))[1]
