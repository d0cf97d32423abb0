"""The clustering step alone, for an embedding from anywhere."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wsne_dgl.clustering.assignment import assign, soft_clusters
from wsne_dgl.clustering.whole import find_head
from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure, check_cluster_count
from wsne_dgl.constraints.contradictions import find_doubts, refuse_broken, refuse_contradictions
from wsne_dgl.errors import InputError
from wsne_dgl.io.arrays import as_features
from wsne_dgl.io.constraints import as_constraints
from wsne_dgl.utils.chunks import row_chunks
from wsne_dgl.utils.linear import unit_rows
from wsne_dgl.utils.seeds import resolve_seed

HEIGHT = 0.5  # of the plane that is projected on the sphere, in typical distances from the mean


@dataclass(frozen=True)
class Clusters:
    """What `wsne.cluster` finds.

    Parameters
    ----------
    labels_ : ndarray of shape (n,)
        Each row's cluster, numbered from 0.
    confidence_ : ndarray of shape (n,)
        How clearly the row belongs there. The embedding may have been trained on the judgements, so nothing is held
        out to calibrate this: take it as a ranking.
    n_clusters_ : int
        How many clusters there are.
    satisfied_ : ndarray of shape (m,)
        Whether each judgement holds.

    Examples
    --------
    >>> cluster([[0, 0], [0, 1], [9, 9], [9, 8]], n_clusters=2, cannot_link=[(0, 2)]).satisfied_.tolist()
    [True]
    """

    labels_: np.ndarray
    confidence_: np.ndarray
    n_clusters_: int
    satisfied_: np.ndarray


def cluster(
    z: Any,
    constraints: Any = None,
    n_clusters: int | None = None,
    *,
    must_link: Any = None,
    cannot_link: Any = None,
    noisy: bool = False,
    strict: bool = False,
    random_state: int | None = 0,
) -> Clusters:
    """Cluster the rows of any embedding under judgements, as the last step of a fit does.

    Parameters
    ----------
    z : array-like or Tensor of shape (n, d)
        The embedding, on any device. Judgements name its rows by number, or by the index of a DataFrame.
    constraints : path or DataFrame, default=None
        Judgements as `source,target,link` or `node,group`.
    n_clusters : int or None, default=None
        None chooses it from the judgements and the embedding.
    must_link, cannot_link : array-like of shape (m, 2) or (m, 3), default=None
        More judgements, with a weight in any third column.
    noisy : bool, default=False
        Let strong evidence overrule a judgement.
    strict : bool, default=False
        Refuse judgements that cannot all hold.
    random_state : int or None, default=0
        None draws a fresh seed.

    Returns
    -------
    Clusters
        With `labels_`, `confidence_`, `n_clusters_` and `satisfied_`.

    Examples
    --------
    >>> z = np.repeat(np.eye(3), 20, axis=0) + np.random.default_rng(0).normal(scale=0.05, size=(60, 3))
    >>> np.bincount(cluster(z, must_link=[(0, 1)], cannot_link=[(0, 59)]).labels_).tolist()
    [20, 20, 20]
    """
    if noisy and strict:
        raise InputError("noisy lets judgements be overruled and strict forbids it: choose one")
    points = _on_sphere(as_features(z))
    ids = z.index if isinstance(z, pd.DataFrame) else pd.RangeIndex(len(points))
    given = as_constraints(ids, must_link, cannot_link, constraints).at_mean_weight_one()
    in_doubt = find_doubts(given, noisy)
    check_cluster_count(1 if n_clusters is None else n_clusters, len(points), Closure.of(given, in_doubt))
    if strict:
        refuse_contradictions(given, ids)

    head = find_head(points, given, in_doubt, n_clusters, Settings(), resolve_seed(random_state)).head
    soft = soft_clusters(points, head)
    found = assign(points, head, soft, given, in_doubt, noisy=noisy, n_clusters=n_clusters or head.n_clusters)
    if strict:
        refuse_broken(given, found.labels, ids)
    return Clusters(found.labels, found.confidence, len(np.unique(found.labels)), given.satisfied_by(found.labels))


def _on_sphere(z: Any) -> np.ndarray:
    """Unit rows, which the clustering works on. One more column keeps apart points that differ only in length."""
    if not isinstance(z, np.ndarray):
        raise InputError("an embedding must be dense: give sparse features to WSNE.fit, as features=")
    mean, chunks = z.mean(axis=0, dtype=np.float64), row_chunks(*z.shape)
    spread = np.sqrt(sum(np.square(z[rows] - mean).sum() for rows in chunks) / len(z)) or 1.0
    points = np.full((len(z), z.shape[1] + 1), HEIGHT, np.float32)
    for rows in chunks:
        points[rows, :-1] = (z[rows] - mean) / spread
        points[rows] = unit_rows(points[rows])
    return points
