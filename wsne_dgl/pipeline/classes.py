"""A fit of classes, stage by stage: choose the model, train it, embed, cluster, and judge the judgements."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from torch import nn

from wsne_dgl.clustering.assignment import Assignment, assign, soft_clusters
from wsne_dgl.clustering.head import ClusterHead
from wsne_dgl.clustering.soft import SoftClusters
from wsne_dgl.clustering.strategy import Solution
from wsne_dgl.clustering.whole import draw_uniform, find_head
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.contradictions import find_doubts, refuse_broken
from wsne_dgl.interview.classes import ClassView
from wsne_dgl.interview.relabelling import classes_after, is_from_interview
from wsne_dgl.pairs.classifier import PairClassifier
from wsne_dgl.pairs.suspicion import suspicion
from wsne_dgl.pipeline.choosing import Choice, choose_columns, choose_model
from wsne_dgl.pipeline.job import Job
from wsne_dgl.runs.run import Model, Run
from wsne_dgl.runs.summary import described
from wsne_dgl.training.checkpoints import Checkpoints
from wsne_dgl.training.embedder import Embedder, refuse_collapsed
from wsne_dgl.training.network_fitting import NetworkModel
from wsne_dgl.tuning.folds import MIN_PAIRS
from wsne_dgl.tuning.reliability import verdict
from wsne_dgl.utils.progress import Progress

START_ATTEMPTS = 3  # at a partition for the network's head: their average gains up to two points
PAPER_CLASSIFIER_PAIRS = 6000  # ample for its one weight for each column


@dataclass(frozen=True)
class Trained:
    """The final encoder, and its output."""

    encoder: nn.Module
    curves: dict[str, np.ndarray]
    z: np.ndarray  # (n, dim)
    head: ClusterHead | None = None  # where one was trained with it


@dataclass(frozen=True)
class Clustered:
    """The clusters, the rules behind them, and what those rules say of each judgement."""

    solution: Solution
    classifier: PairClassifier
    assignment: Assignment
    log_odds: np.ndarray  # that each judged pair is a must-link


def fit_classes(job: Job, embedder: Embedder, checkpoints: Checkpoints, progress: Progress) -> Run:
    """Every stage in turn."""
    interviewed = _interviewed_classes(job, embedder, progress)
    if interviewed is not None:
        job = replace(job, n_clusters=interviewed.n_clusters, settings=replace(job.settings, tune=False))
    with progress.stage("features"):
        choice = choose_columns(job, embedder)
    with progress.stage("search"):
        choice = choose_model(job, choice, embedder, checkpoints)
    trained = train_model(job, choice, embedder, checkpoints, progress)
    with progress.stage("clustering"):
        solution = embedder.workspace.ranks.on_first(lambda: find_solution(job, choice, trained))
        clustered = cluster_nodes(job, choice, trained.z, solution)
    run = _as_run(job, choice, trained, clustered)
    if interviewed is not None:
        run = interviewed.in_place_of(run, np.arange(interviewed.n_clusters))
        clustered = replace(clustered, solution=replace(solution, strategy="interview"))
    return described(run, job.graph, _facts(job, choice, clustered, embedder) | {"seconds": progress.seconds})


def _interviewed_classes(job: Job, embedder: Embedder, progress: Progress) -> ClassView | None:
    """The classes by the interview's own rule, if the judgements are its answers and the user has not set another."""
    is_default = job.settings.refine and job.settings.capacity != "network" and job.encoder is None
    if not is_default or not is_from_interview(job.constraints, job.graph.n_nodes):
        return None
    unguided = replace(job, constraints=job.constraints[:0], callbacks=())
    start = fit_classes(unguided, embedder, Checkpoints(None), progress)
    classes = classes_after(start, job.constraints, job.n_clusters)
    return classes if job.n_clusters in (None, classes.n_clusters) else None


def train_model(job: Job, choice: Choice, embedder: Embedder, checkpoints: Checkpoints, progress: Progress) -> Trained:
    """Train on every judgement, and embed every node."""
    if choice.network is None:
        trained = _train_linear(job, choice, embedder, checkpoints, progress)
    else:
        trained = _train_network(job, choice, choice.network, embedder, progress)
    refuse_collapsed(trained.z)
    return trained


def _train_linear(
    job: Job, choice: Choice, embedder: Embedder, checkpoints: Checkpoints, progress: Progress
) -> Trained:
    settings, closure = choice.settings, Closure.of(choice.trusted, find_doubts(choice.trusted, job.noisy))
    with progress.stage("propagation"):
        problem = embedder.problem(choice.columns, settings, closure, choice.inputs)
    with progress.stage("training", settings.steps) as on_step:
        encoder, curves = embedder.train(
            problem,
            closure,
            settings,
            job.seed,
            make_encoder=job.encoder,
            callbacks=job.callbacks,
            checkpoints=checkpoints,
            on_step=on_step,
        )
    with progress.stage("inference"):
        return Trained(encoder, curves, embedder.embed(problem, encoder))


def _train_network(job: Job, choice: Choice, model: NetworkModel, embedder: Embedder, progress: Progress) -> Trained:
    steps = choice.settings.steps
    with progress.stage("training", steps) as on_step:
        model = model.with_head(choice.trusted, attempts=START_ATTEMPTS)
        curves = model.train_head(choice.trusted, steps=steps, decay=True, callbacks=job.callbacks, on_step=on_step)
    with progress.stage("inference"):
        return Trained(model.network, curves, embedder.embed_views(model.views, model.network), model.cluster_head())


def find_solution(job: Job, choice: Choice, trained: Trained) -> Solution:
    """The rule from an embedding to cluster logits, as sharp as held-out pairs bear out."""
    z, sharpness = trained.z, choice.held_out.sharpness if choice.held_out else 1.0
    if trained.head is not None:
        uniform = draw_uniform(len(z), trained.head.n_clusters, np.random.default_rng(job.seed))
        return Solution("network", trained.head.tempered(sharpness, z[uniform]))
    in_doubt = find_doubts(choice.trusted, job.noisy)
    solution = find_head(z, choice.trusted, in_doubt, job.n_clusters, choice.settings, job.seed)
    return replace(solution, head=solution.head.sharpened(sharpness))


def cluster_nodes(job: Job, choice: Choice, z: np.ndarray, solution: Solution) -> Clustered:
    """Place every node, keeping the judgements that can and should be kept."""
    head, constraints, held_out = solution.head, choice.trusted, choice.held_out
    soft = soft_clusters(z, head)
    if held_out and held_out.reliability:
        believed = float(soft.probabilities[:, 0].mean(dtype=np.float64))
        head = replace(head, reliability=min(1.0, held_out.reliability.accuracy / believed))
    classifier = _pair_classifier(job, choice, z, soft)
    # Before the judgements reach the soft clusters, where each would vouch for itself.
    log_odds = classifier.log_odds(z, soft, constraints.pairs)
    if held_out:
        log_odds[held_out.rows] = held_out.log_odds

    in_doubt, n_clusters = find_doubts(constraints, job.noisy), job.n_clusters or head.n_clusters
    assignment = assign(z, head, soft, constraints, in_doubt, noisy=job.noisy, n_clusters=n_clusters)
    if job.strict:
        refuse_broken(constraints, assignment.labels, job.graph.ids)
    return Clustered(replace(solution, head=head), classifier, assignment, log_odds)


def _pair_classifier(job: Job, choice: Choice, z: np.ndarray, soft: SoftClusters) -> PairClassifier:
    if choice.held_out:
        return choice.held_out.classifier
    if choice.settings.refine:
        return PairClassifier.uncalibrated(z.shape[1], soft.best()[0])
    rows = np.random.default_rng(job.seed).permutation(len(choice.trusted))[:PAPER_CLASSIFIER_PAIRS]
    return PairClassifier.from_products(z, choice.trusted[np.sort(rows)])


def _as_run(job: Job, choice: Choice, trained: Trained, clustered: Clustered) -> Run:
    given, assignment = job.constraints, clustered.assignment
    prior = float(given.must.mean()) if len(np.unique(given.must)) == 2 else 0.5
    weights = {name: tensor.cpu().numpy() for name, tensor in trained.encoder.state_dict().items()}
    head = clustered.solution.head
    return Run(
        Model(choice.settings, job.graph.recipe, choice.columns, weights, head, clustered.classifier, prior),
        job.graph.ids,
        trained.z,
        **vars(assignment),
        constraints=given,
        suspicion=suspicion(clustered.log_odds, given.at_mean_weight_one(), assignment.labels),
        curves=trained.curves,
    )


def _facts(job: Job, choice: Choice, clustered: Clustered, embedder: Embedder) -> dict[str, Any]:
    held_out = choice.held_out
    chosen = {
        "strategy": clustered.solution.strategy,
        "noisy": job.noisy,
        "seed": job.seed,
        "searched": held_out is not None,
        "device": str(embedder.device),
        "ranks": embedder.workspace.ranks.size,
    }
    return {
        "settings": asdict(choice.settings) | chosen,
        "pair_auc_estimate": held_out.auc if held_out else None,
        "held_out": asdict(held_out.tally) if held_out else None,
        "verdict": _verdict(job, choice),
    }


def _verdict(job: Job, choice: Choice) -> str | None:
    if choice.held_out is not None:
        return verdict(choice.held_out.tally, choice.held_out.reliability)
    if len(job.constraints) >= MIN_PAIRS:
        return "No judgements were held out, so nothing tells how well the graph and its features predict them."
    return verdict(None, None) if len(job.constraints) else None
