"""What a run keeps of a fit of entities. Loading it and predicting from it compile nothing."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.records import Records
from wsne_dgl.utils.chunks import row_chunks

# A pair that is no candidate is less alike than nearly all that are. The cosine of its embeddings orders such pairs.
STRANGER_LOG_ODDS, STRANGER_SLOPE = -8.0, 4.0
# Where no lookalikes are matches, and where all are: a line through the best cuts of seven kinds of table.
SMALL_ENTITY_CUT, LARGE_ENTITY_CUT = 0.34, 0.05


@dataclass(frozen=True)
class PairModel:
    """The weights of both rounds of the logistic regression, each ending in its intercept."""

    names: list[str]  # of the candidates' columns
    first: np.ndarray
    second: np.ndarray
    share: float  # of the lookalike pairs that are matches
    cut_shift: float = 0.0  # in log odds, where the judgements show that merging should stop sooner or later

    @property
    def cut(self) -> float:
        """The strength down to which clusters merge.

        It is usually below a half, and lowest for large entities, because their means take in their least alike pairs.
        """
        usual = SMALL_ENTITY_CUT + self.share * (LARGE_ENTITY_CUT - SMALL_ENTITY_CUT)
        return float(expit(logit(usual) + self.cut_shift))


@dataclass(frozen=True)
class Entities:
    """Enough to predict, to refit to more judgements and to place new records, without the original files."""

    records: Records
    candidates: Candidates
    pair_model: PairModel
    log_odds: np.ndarray  # of a match, for each candidate
    calibration: np.ndarray  # the weights of those log odds and of sharing a cluster, and an intercept
    next_number: int = 0  # no new entity gets a lower one, though the records that had them may be gone

    def pair_log_odds(self, pairs: np.ndarray, labels: np.ndarray, embedding: np.ndarray) -> np.ndarray:
        """At even prior odds, for any (m, 2) record positions."""
        rows, together = self.candidates.find(self.candidates.stand_ins(pairs)), np.equal(*labels[pairs.T])
        log_odds = np.zeros(len(pairs))
        log_odds[rows >= 0] = self.log_odds[rows[rows >= 0]] - logit(self.pair_model.share)
        strangers = np.flatnonzero((rows < 0) & ~together)
        for chunk in row_chunks(len(strangers), embedding.shape[1]):
            cosines = np.einsum("ij,ij->i", *embedding[pairs[strangers[chunk]].T])
            log_odds[strangers[chunk]] = STRANGER_LOG_ODDS + STRANGER_SLOPE * cosines
        return np.c_[log_odds, together, np.ones(len(pairs))] @ self.calibration
