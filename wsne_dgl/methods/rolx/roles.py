"""From rows of structural features to roles: fitting them, choosing how many, and saying what each is like."""

import warnings
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning

from wsne_dgl.errors import InputError
from wsne_dgl.utils.threads import thread_limit

RoleMethod = Literal["nmf", "kmeans"]

MAX_ROLES = 16  # more would be past reading
ROLE_COST = 0.02  # the share of the features' variance that one more role must explain
NOTABLE = 0.25  # standard deviations from the average node
TRAITS = 3  # named for each role


@dataclass(frozen=True)
class RoleModel:
    """Roles fitted to standardised features."""

    solver: NMF | KMeans
    unexplained: float  # mean squared error of a feature, whose variance is 1

    @classmethod
    def fit(cls, features: np.ndarray, method: RoleMethod, n_roles: int | None, seed: int) -> Self:
        """With `n_roles` None, add roles for as long as each is worth `ROLE_COST`."""
        distinct = len(np.unique(features.round(4), axis=0))
        if n_roles is not None:
            if n_roles > distinct:
                raise InputError(f"n_roles is {n_roles}, but the nodes have only {distinct} distinct structures")
            return cls._fit_count(features, method, n_roles, seed)
        best = cls._fit_count(features, method, 1, seed)
        for count in range(2, min(distinct, MAX_ROLES) + 1):
            larger = cls._fit_count(features, method, count, seed)
            if best.unexplained - larger.unexplained < ROLE_COST:
                break
            best = larger
        return best

    @classmethod
    def _fit_count(cls, features: np.ndarray, method: RoleMethod, count: int, seed: int) -> Self:
        # Threads would add k-means' partial sums in a different order each time.
        with thread_limit(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            if method == "kmeans":
                kmeans = KMeans(count, n_init=3, random_state=seed).fit(features)
                return cls(kmeans, kmeans.inertia_ / features.size)
            nmf = NMF(count, random_state=seed).fit(_non_negative(features))
        # At unit length, a node's loadings on different roles can be compared.
        nmf.components_ /= np.linalg.norm(nmf.components_, axis=1, keepdims=True).clip(min=1e-12)
        return cls(nmf, nmf.reconstruction_err_**2 / features.size)

    def memberships(self, features: np.ndarray) -> np.ndarray:
        """(n, roles) float32 rows that sum to 1. Those of k-means are all on one role."""
        if isinstance(self.solver, KMeans):
            return np.eye(self.solver.n_clusters, dtype=np.float32)[self.solver.predict(features)]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            loadings = self.solver.transform(_non_negative(features))
        return loadings / loadings.sum(axis=1, keepdims=True)


def explain_roles(memberships: np.ndarray, measures: pd.DataFrame, distinct: list[str]) -> pd.DataFrame:
    """One row a role: the nodes whose main role it is, its purest member, its traits, and its members' mean measures.

    Means weigh each node by its membership. Traits are those of the `distinct` measures that lie furthest from the
    average node's, on a log scale.
    """
    shares = (memberships / memberships.sum(axis=0, dtype=np.float64).clip(min=1e-12)).T
    logs = np.log1p(measures[distinct])
    deviations = shares @ ((logs - logs.mean()) / logs.std(ddof=0).clip(lower=1e-3))
    summary = pd.DataFrame(
        {
            "nodes": np.bincount(memberships.argmax(axis=1), minlength=len(shares)),
            "example": measures.index[memberships.argmax(axis=0)],
            "traits": [_traits(row) for _, row in deviations.iterrows()],
        }
    )
    return summary.join(shares @ measures).rename_axis("role")


def _traits(deviations: pd.Series) -> str:
    notable = deviations[deviations.abs() >= NOTABLE]
    strongest = notable.sort_values(key=abs, ascending=False, kind="stable")[:TRAITS]
    traits = [f"{'high' if value > 0 else 'low'} {name}" for name, value in strongest.items()]
    return ", ".join(traits) or "average"


def _non_negative(features: np.ndarray) -> np.ndarray:
    """How far each feature is above its mean, and how far below. A shift would make one role of the average node.

    The constant column gives a role to a node that is average in everything, whose row would be all zero.
    """
    parts = np.maximum(np.hstack([features, -features]), 0)
    return np.pad(parts, ((0, 0), (0, 1)), constant_values=1)
