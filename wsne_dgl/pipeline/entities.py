"""A fit of entities, stage by stage: compare the records, resolve them, and judge the judgements."""

from dataclasses import asdict, replace

import numpy as np
import scipy.sparse as sp

from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.constraints.contradictions import refuse_broken
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.entities.calibration import calibrated
from wsne_dgl.entities.candidates import distinct_pairs
from wsne_dgl.entities.comparison import compare
from wsne_dgl.entities.linkage import Dendrogram
from wsne_dgl.entities.neighbors import Neighbors
from wsne_dgl.entities.records import Records
from wsne_dgl.entities.resolution import resolve, soft_entities
from wsne_dgl.entities.vectors import Vectors
from wsne_dgl.evaluation.scores import auc
from wsne_dgl.pairs.classifier import PairClassifier
from wsne_dgl.pairs.suspicion import suspicion
from wsne_dgl.pipeline.grain import Grain, guess_grain, tells_entities_apart
from wsne_dgl.pipeline.job import Job
from wsne_dgl.runs.run import Model, Run
from wsne_dgl.runs.summary import described
from wsne_dgl.utils.linear import unit_rows
from wsne_dgl.utils.progress import Progress

CENTRE_NEIGHBORS = 10


def fit_entities(job: Job, progress: Progress) -> Run | None:
    """The run, or None if the job is about classes."""
    graph, settings, constraints = job.graph, job.settings, job.constraints
    grain = guess_grain(job)
    if grain is Grain.CLASSES:
        return None
    with progress.stage("candidates"):
        records = Records.of(graph)
        candidates, z = compare(records, constraints.pairs, settings.dim)
    with progress.stage("clustering"):
        resolution = resolve(candidates, constraints, n_clusters=job.n_clusters, noisy=job.noisy)
    if grain is Grain.UNSURE and not tells_entities_apart(job, candidates, resolution):
        return None
    with progress.stage("clustering"):
        labels = _merged_down(resolution.labels, z, resolution.kept, job.n_clusters)
        if job.strict:
            refuse_broken(constraints, labels, graph.ids)
        soft = soft_entities(candidates, resolution.chances, labels, resolution.kept)
    with progress.stage("pairs"):
        entities = calibrated(records, candidates, constraints, resolution)

    held_out, must = resolution.learnt.held_out, constraints.must
    prior = float(must.mean()) if len(np.unique(must)) == 2 else 0.5
    no_head = ClusterHead(np.zeros((0, settings.dim), np.float32), np.zeros(0, np.float32))
    no_classifier = PairClassifier.uncalibrated(settings.dim, labels)
    run = Run(
        Model(settings, graph.recipe, InputColumns(None), {}, no_head, no_classifier, prior, entities=entities),
        graph.ids,
        z,
        labels=labels,
        confidence=soft.best()[1],
        soft=soft,
        pinned=np.unique(constraints.pairs),
        constraints=constraints,
        suspicion=suspicion(held_out, constraints.at_mean_weight_one(), labels),
        curves={},
        checksums=records.checksums(),
    )
    chosen = {"strategy": "entities", "noisy": job.noisy, "seed": job.seed, "searched": False}
    facts = {
        "settings": asdict(settings) | chosen | {"device": "cpu", "ranks": 1},
        "pair_auc_estimate": auc(held_out[must], held_out[~must]),
        "candidate_pairs": len(candidates.pairs),
        "seconds": progress.seconds,
    }
    return described(run, graph, facts)


def _merged_down(labels: np.ndarray, z: np.ndarray, kept: Constraints, n_clusters: int | None) -> np.ndarray:
    """Where the candidates left more clusters than were asked for, merge those whose centres are nearest."""
    while n_clusters is not None and (count := labels.max() + 1) > n_clusters:
        members = sp.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
        centres = Vectors(unit_rows(members @ z), np.ones(count, bool))
        pairs = distinct_pairs(Neighbors.of(centres, np.arange(count), CENTRE_NEIGHBORS).pairs())
        closeness = (2 + centres.similarity(pairs)) / 4
        apart = replace(kept[~kept.must], pairs=labels[kept.pairs[~kept.must]])
        merged = Dendrogram.grow(pairs, closeness, apart, np.zeros(count, bool), floor=0).labels(n_clusters)
        if merged.max() + 1 == count:  # only cannot-links are in the way
            kept = kept[:0]
        labels = merged[labels]
    return labels
