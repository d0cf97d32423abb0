"""A fit of classes, stage by stage: prepare, search, train, infer, cluster, and judge the judgements."""

from dataclasses import asdict, replace

import numpy as np

from wsne_dgl.clustering.assignment import assign, soft_clusters
from wsne_dgl.clustering.strategy import find_clusters
from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.contradictions import find_doubts, refuse_broken
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.pairs.classifier import PairClassifier
from wsne_dgl.pairs.suspicion import chance_wrong, suspicion
from wsne_dgl.pipeline.job import Job
from wsne_dgl.runs.run import Model, Run
from wsne_dgl.runs.summary import described
from wsne_dgl.training.checkpoints import Checkpoints
from wsne_dgl.training.embedder import Embedder, refuse_collapsed
from wsne_dgl.tuning.candidates import MAX_HOPS, SampleHops
from wsne_dgl.tuning.sample import Sample
from wsne_dgl.tuning.search import MIN_PAIRS, HeldOut, search
from wsne_dgl.utils.progress import Progress

# Structure features cost more than all the rest of a large fit, so there they are tried only beside narrow features.
STRUCTURE_TRIAL_NODES = 100_000
NARROW_FEATURES = 16
NARROW_STRUCTURE_WEIGHT = 0.4


def fit_classes(job: Job, embedder: Embedder, checkpoints: Checkpoints, progress: Progress) -> Run:
    graph, seed, ranks = job.graph, job.seed, embedder.workspace.ranks
    constraints = job.constraints.at_mean_weight_one()
    with progress.stage("features"):
        sample = Sample.draw(embedder.graph, constraints, job.n_clusters or 0, seed)
        settings, columns = _prepare_columns(job, embedder)
    with progress.stage("search"):
        settings, held_out = _search(job, settings, columns, sample, embedder, checkpoints)
        columns = columns.used_at(settings.structure_weight)
    with progress.stage("closure"):
        in_doubt = find_doubts(constraints, job.noisy)
        trusted = _discounted(constraints, in_doubt, sample, held_out)
        closure = Closure.of(trusted, in_doubt)
    with progress.stage("propagation"):
        problem = embedder.problem(columns, settings, closure)
    with progress.stage("training", settings.steps) as on_step:
        encoder, curves = embedder.train(
            problem,
            closure,
            settings,
            seed,
            make_encoder=job.encoder,
            callbacks=job.callbacks,
            checkpoints=checkpoints,
            on_step=on_step,
        )
    with progress.stage("inference"):
        z = embedder.embed(problem, encoder)
        refuse_collapsed(z)
        del problem
    with progress.stage("clustering"):
        in_sample = replace(sample.constraints, weights=trusted.weights[sample.rows])
        found = ranks.on_first(
            lambda: find_clusters(z[sample.nodes], in_sample, in_doubt[sample.rows], job.n_clusters, settings, seed)
        )
        head = found.head.sharpened(held_out.sharpness if held_out else 1)
        soft = soft_clusters(z, head)
    with progress.stage("pairs"):
        if held_out:
            classifier = held_out.classifier
        elif settings.refine:
            classifier = PairClassifier.uncalibrated(settings.dim, soft.best()[0])
        else:
            classifier = PairClassifier.from_products(z, constraints[sample.rows])
        # Before the judgements reach the soft clusters, where each would vouch for itself.
        log_odds = classifier.log_odds(z, soft, constraints.pairs)
        if held_out:
            log_odds[sample.rows] = held_out.log_odds
    with progress.stage("clustering"):
        result = assign(z, head, soft, trusted, in_doubt, noisy=job.noisy, n_clusters=job.n_clusters or head.n_clusters)
        if job.strict:
            refuse_broken(constraints, result.labels, graph.ids)

    prior = float(constraints.must.mean()) if len(np.unique(constraints.must)) == 2 else 0.5
    weights = {name: tensor.cpu().numpy() for name, tensor in encoder.state_dict().items()}
    run = Run(
        Model(settings, graph.encoding, columns, weights, head, classifier, prior),
        graph.ids,
        z,
        **vars(result),
        constraints=job.constraints,
        suspicion=suspicion(log_odds, constraints, result.labels),
        curves=curves,
    )
    chosen = {"strategy": found.strategy, "noisy": job.noisy, "seed": seed, "searched": held_out is not None}
    facts = {
        "settings": asdict(settings) | chosen | {"device": str(embedder.device), "ranks": ranks.size},
        "pair_auc_estimate": held_out.auc if held_out else None,
        "seconds": progress.seconds,
    }
    return described(run, graph, facts)


def _searches(job: Job) -> bool:
    return job.settings.tune and len(job.constraints) >= MIN_PAIRS


def _prepare_columns(job: Job, embedder: Embedder) -> tuple[Settings, InputColumns]:
    settings, features = job.settings, job.graph.features
    may_choose = settings.normalise_inputs and "structure_weight" not in job.fixed
    if may_choose and features is not None and features.shape[1] < NARROW_FEATURES:
        settings = replace(settings, structure_weight=NARROW_STRUCTURE_WEIGHT)
    on_trial = may_choose and _searches(job) and job.graph.n_nodes <= STRUCTURE_TRIAL_NODES
    columns = embedder.fit_columns(settings, on_trial or settings.structure_weight > 0, job.seed)
    return settings if columns.feature_map else replace(settings, structure_weight=1.0), columns


def _search(
    job: Job, start: Settings, columns: InputColumns, sample: Sample, embedder: Embedder, checkpoints: Checkpoints
) -> tuple[Settings, HeldOut | None]:
    workspace = embedder.workspace
    if not _searches(job):
        return start, None
    if saved := workspace.ranks.on_first(lambda: checkpoints.read("search")):
        classifier = PairClassifier(**saved["held_out"].pop("classifier"))
        return start.updated(saved["settings"]), HeldOut(classifier, **saved["held_out"])
    # The search runs on A, not A*, so that no held-out pair reaches a fold as an edge.
    graph, n_hops = GCNOperator.of(embedder.adjacency), max(MAX_HOPS, len(start.hop_weights))
    hops = SampleHops.collect(
        graph, embedder.table(columns, start, weigh_structure=False), columns, sample.nodes, n_hops, workspace
    )
    settings, held_out = search(
        hops,
        sample,
        start,
        job.fixed,
        n_clusters=job.n_clusters,
        noisy=job.noisy,
        seed=job.seed,
        device=embedder.device,
        ranks=workspace.ranks,
    )
    workspace.ranks.on_first(lambda: checkpoints.write("search", {"settings": settings, "held_out": held_out}))
    return settings, held_out


def _discounted(
    constraints: Constraints, in_doubt: np.ndarray, sample: Sample, held_out: HeldOut | None
) -> Constraints:
    """Weigh each judgement in doubt by the chance, out of fold, that it is right."""
    if held_out is None:
        return constraints
    weights = constraints.weights.copy()
    weights[sample.rows] *= 1 - in_doubt[sample.rows] * chance_wrong(held_out.log_odds, sample.constraints)
    return replace(constraints, weights=np.maximum(weights, 1e-3 * constraints.weights))
