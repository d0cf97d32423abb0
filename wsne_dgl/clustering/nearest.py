"""The distance work, all of it in FAISS, on a GPU when the build has one."""

import faiss
import numpy as np

from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.linear import unit_rows

# Below this many multiplications, copying to a GPU costs more than it saves.
GPU_WORK = 2**32
ITERATIONS = 12
EXACT_NEIGHBOR_POINTS = 30_000


def _rows(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, np.float32)


def top_products(
    queries: np.ndarray, points: np.ndarray, count: int, offsets: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the `count` largest of query·point + offset, in falling order, and their points."""
    if offsets is not None:
        queries, points = np.c_[queries, np.ones(len(queries), np.float32)], np.c_[points, offsets]
    count = int(min(count, len(points)))
    if queries.size * len(points) >= GPU_WORK and faiss.get_num_gpus():
        resources = faiss.StandardGpuResources()
        return faiss.knn_gpu(resources, _rows(queries), _rows(points), count, metric=faiss.METRIC_INNER_PRODUCT)
    return faiss.knn(_rows(queries), _rows(points), count, faiss.METRIC_INNER_PRODUCT)


def kmeans(points: np.ndarray, n_clusters: int, seed: int, restarts: int = 1, sample: int = 40) -> np.ndarray:
    """Centroids of plain k-means. A large input is cut to a `sample` of points for each, or to 5,000 in all."""
    n_clusters = int(n_clusters)
    model = faiss.Kmeans(
        points.shape[1],
        n_clusters,
        niter=ITERATIONS,
        nredo=restarts,
        seed=seed,
        min_points_per_centroid=1,
        max_points_per_centroid=max(sample, 5000 // n_clusters),
        init_method=faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS,
        gpu=points.size * n_clusters >= GPU_WORK,
    )
    model.train(_rows(points))
    return np.asarray(model.centroids)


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
    faiss.extract_index_ivf(index).nprobe = 8
    return index.search(_rows(points), int(count))[1]
