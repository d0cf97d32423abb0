"""What a fit leaves: the model, and its answers for one graph. Using them needs neither torch nor the graph."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.soft import SoftClusters
from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.entities.model import Entities
from wsne_dgl.errors import InputError
from wsne_dgl.pairs.classifier import PairClassifier
from wsne_dgl.runs.context import NodeContext


@dataclass(frozen=True)
class Model:
    """The learnt rules."""

    settings: Settings
    encoding: dict[str, Any] | None  # from a node table to features
    columns: InputColumns  # from features to the encoder's inputs
    encoder: dict[str, np.ndarray]
    head: ClusterHead
    classifier: PairClassifier
    prior: float  # the share of must-links that pair probabilities assume unless told otherwise
    numbers: np.ndarray | None = None  # what the user calls each of the head's clusters, where a refit kept old numbers
    show: list[str] | None = None  # the columns that show a node, where the user chose them
    entities: Entities | None = None  # for many small clusters, in place of the encoder, head and classifier

    def numbered(self, clusters: np.ndarray) -> np.ndarray:
        """The user's number for each of these clusters of the head."""
        if self.numbers is None:
            return clusters
        renumbered = (clusters >= 0) & (clusters < len(self.numbers))
        return np.where(renumbered, self.numbers.take(clusters, mode="clip"), clusters).astype(clusters.dtype)


@dataclass(frozen=True)
class Run:
    """A model and its answers. Arrays have a row for each of `ids`, or for each of `constraints`."""

    model: Model
    ids: pd.Index
    embedding: np.ndarray
    labels: np.ndarray
    confidence: np.ndarray
    soft: SoftClusters
    pinned: np.ndarray  # the nodes whose cluster does not follow from their embedding alone
    constraints: Constraints
    suspicion: np.ndarray
    curves: dict[str, np.ndarray]
    telling_features: list[list[str]] = field(default_factory=list)  # for each cluster
    summary: dict[str, Any] = field(default_factory=dict)
    context: NodeContext | None = None  # None in a run of format 1
    names: list[str] = field(default_factory=list)  # by cluster number as far as the last that has one; "" for none
    answered: np.ndarray | None = None  # (m, 2) the pairs among `constraints` that came from answers.csv
    checksums: np.ndarray | None = None  # of each row, where `apply` must tell a changed row from the one it knew

    @property
    def names_by_number(self) -> dict[int, str]:
        """The clusters that have a name."""
        return {number: name for number, name in enumerate(self.names) if name}

    @property
    def satisfied(self) -> np.ndarray:
        """Whether each constraint holds."""
        return self.constraints.satisfied_by(self.labels)

    def pair_probabilities(self, pairs: np.ndarray, prior: float | None = None) -> np.ndarray:
        """For (m, 2) node positions. A pair that the kept judgements imply gets exactly 1 or 0."""
        prior = self.model.prior if prior is None else prior
        if not 0 < prior < 1:
            raise InputError(f"the prior must be above 0 and below 1, found {prior}")
        if self.model.entities is None:
            log_odds = self.model.classifier.log_odds(self.embedding, self.soft, pairs)
        else:
            log_odds = self.model.entities.pair_log_odds(pairs, self.labels, self.embedding)
        probabilities = expit(log_odds + logit(prior))
        together, apart = Closure.of(self.constraints[self.satisfied]).implied(pairs)
        probabilities[together], probabilities[apart] = 1, 0
        return probabilities

    def cluster_table(self) -> pd.DataFrame:
        """What clusters.csv holds. The `name` column is there only if some cluster has one."""
        confidence = self.confidence.astype(np.float64).round(4)
        table = pd.DataFrame({"node": self.ids, "cluster": self.labels, "confidence": confidence})
        if self.names:
            unnamed = [""] * (self.labels.max() + 1 - len(self.names))
            table["name"] = pd.Index(self.names + unnamed)[self.labels]
        return table

    def pair_table(self, pairs: np.ndarray, **columns: Any) -> pd.DataFrame:
        """`source` and `target` ids for (m, 2) node positions, then `columns`."""
        return pd.DataFrame({"source": self.ids[pairs[:, 0]], "target": self.ids[pairs[:, 1]], **columns})

    def constraint_table(self) -> pd.DataFrame:
        """What constraints.csv holds."""
        given = self.constraints
        link = np.where(given.must, "must", "cannot")
        return self.pair_table(
            given.pairs, link=link, weight=given.weights, satisfied=self.satisfied, suspicion=self.suspicion.round(6)
        )
