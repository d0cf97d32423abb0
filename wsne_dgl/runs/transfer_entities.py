"""Place new records among the entities of a run, without fitting."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from wsne_dgl.clustering.soft import SoftClusters
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.entities.candidates import Candidates
from wsne_dgl.entities.comparison import compare
from wsne_dgl.entities.linkage import Dendrogram
from wsne_dgl.entities.model import Entities
from wsne_dgl.entities.pair_model import score
from wsne_dgl.entities.records import Records
from wsne_dgl.entities.resolution import soft_entities, with_copies
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.progress import Progress


def transfer_entities(run: Run, entities: Entities, records: Records, new_place: np.ndarray, progress: Progress) -> Run:
    """The run's records, which are at `new_place` among `records`, keep their entities. Others join or start one.

    Those whose place is -1 are compared too, so a table may hold only the new records.
    """
    with progress.stage("candidates"):
        n_old, places = len(new_place), np.full(records.n_records, -1)
        places[new_place[new_place >= 0]] = np.flatnonzero(new_place >= 0)
        is_new = places < 0
        places[is_new] = n_old + np.arange(is_new.sum())
        both = entities.records.followed_by(records, np.flatnonzero(is_new), places)
        candidates, z = compare(both, run.constraints.pairs, dim=run.embedding.shape[1])
    with progress.stage("clustering"):
        log_odds = score(entities.pair_model, candidates)
        next_number = max(entities.next_number, int(run.labels.max()) + 1, len(run.names))
        clusters = _grown(run.labels, candidates, expit(log_odds), both.checksums(), cut=entities.pair_model.cut)
        labels = _numbered(clusters, run.labels, next_number)
        soft = soft_entities(candidates, expit(log_odds), labels, run.constraints[run.satisfied])
        confidence = np.r_[run.confidence, soft.best()[1][n_old:]]

    own = candidates.among(places)
    entities = replace(
        entities,
        records=records,
        candidates=own,
        log_odds=log_odds[candidates.find(places[own.pairs])],
        next_number=max(next_number, int(labels.max()) + 1),
    )
    return replace(
        run,
        model=replace(run.model, entities=entities),
        embedding=z[places],
        labels=labels[places],
        confidence=confidence[places],
        soft=SoftClusters(soft.clusters[places], soft.probabilities[places]),
        pinned=np.flatnonzero(~is_new),
    )


def _grown(
    old_labels: np.ndarray, candidates: Candidates, chances: np.ndarray, checksums: np.ndarray, *, cut: float
) -> np.ndarray:
    """Clusters for the old records and then the new. No old entity is split, and no two are merged."""
    n_old = len(old_labels)
    _, firsts, entity = np.unique(old_labels, return_index=True, return_inverse=True)
    # A record that repeats an old one goes with it, even if another entity is as close on average.
    old, new = candidates.pairs.T
    repeats = candidates.pairs[(old < n_old) & (new >= n_old) & (checksums[old] == checksums[new]) & (chances > cut)]
    repeats = repeats[np.unique(repeats[:, 1], return_index=True)[1]]
    links = np.r_[np.c_[np.arange(n_old), firsts[entity]], repeats]
    as_they_are = Constraints(links, np.ones(len(links), bool), np.ones(len(links)))
    kept = with_copies(candidates, chances, as_they_are)
    is_old = np.arange(candidates.n_records) < n_old
    return Dendrogram.grow(candidates.pairs, chances, kept, is_old, floor=cut).labels()


def _numbered(clusters: np.ndarray, old_labels: np.ndarray, next_number: int) -> np.ndarray:
    """A cluster of old records has their number, and any other a new one."""
    numbers = np.full(clusters.max() + 1, -1)
    numbers[clusters[: len(old_labels)]] = old_labels
    is_started = numbers < 0
    numbers[is_started] = next_number + np.arange(is_started.sum())
    return numbers[clusters]
