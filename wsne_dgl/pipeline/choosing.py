"""The stages before the final training: the input columns, the linear model's settings, and the network's trial."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from wsne_dgl.clustering.strategy import MIN_MUST_LINKS
from wsne_dgl.config import Settings
from wsne_dgl.constraints.contradictions import find_doubts
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.data.input_columns import InputColumns
from wsne_dgl.errors import InputError
from wsne_dgl.nn.network import Network
from wsne_dgl.pairs.suspicion import chance_wrong
from wsne_dgl.pipeline.job import Job
from wsne_dgl.training.checkpoints import Checkpoints
from wsne_dgl.training.embedder import Embedder
from wsne_dgl.training.network_fitting import NetworkModel
from wsne_dgl.tuning.candidates import ONE_HOP, SampleHops
from wsne_dgl.tuning.folds import MIN_PAIRS, Fold, HeldOut, judge_folds, novel_rows
from wsne_dgl.tuning.sample import Sample
from wsne_dgl.tuning.search import Search, search
from wsne_dgl.tuning.trial import Validation, try_network
from wsne_dgl.utils.archive import rebuild

# Structure features cost more than all the rest of a large linear fit, so there they join only narrow features.
STRUCTURE_TRIAL_NODES = 100_000
NARROW_FEATURES = 16
NARROW_STRUCTURE_WEIGHT = 0.4
# With fewer must-links the network only memorises them.
NETWORK_MUST_LINKS = 600
# The linear model must get this many of one fold's judgements wrong, or a gain could not be told from luck.
NETWORK_MISSES = 55
LEAST_GAIN = 0.01  # in mean log likelihood: a tie goes to the simpler model
CLEAR_GAIN = 0.05  # in estimated accuracy: about twice its error


@dataclass(frozen=True)
class Choice:
    """What the final model is to be."""

    settings: Settings
    columns: InputColumns
    trusted: Constraints  # at mean weight 1, and then each in doubt weighed by the chance that it is right
    held_out: HeldOut | None = None  # None without a search
    network: NetworkModel | None = None  # with its embedding trained, and no head yet
    inputs: Tensor | None = None  # the linear model's, where the search had already propagated them


def choose_columns(job: Job, embedder: Embedder) -> Choice:
    """Fit the preprocessing of the features, and find structure features if they may be needed."""
    settings, features = job.settings, job.graph.features
    if settings.capacity == "network" and not (_searches(job) and job.constraints.must.sum() >= MIN_MUST_LINKS):
        raise InputError(f"the network needs tune=true and {MIN_PAIRS} judgements, {MIN_MUST_LINKS} of them must-links")
    may_choose = settings.normalise_inputs and "structure_weight" not in job.fixed
    if may_choose and features is not None and features.shape[1] < NARROW_FEATURES:
        settings = replace(settings, structure_weight=NARROW_STRUCTURE_WEIGHT)
    on_trial = may_choose and _searches(job) and job.graph.n_nodes <= STRUCTURE_TRIAL_NODES
    columns = embedder.fit_columns(settings, with_structure=on_trial or settings.structure_weight > 0, seed=job.seed)
    if columns.feature_map is None:
        settings = replace(settings, structure_weight=1.0)
    return Choice(replace(settings, capacity="linear"), columns, job.constraints.at_mean_weight_one())


def choose_model(job: Job, start: Choice, embedder: Embedder, checkpoints: Checkpoints) -> Choice:
    """Let held-out judgements choose the linear model's settings, and then between that model and the network."""
    if not _searches(job):
        return replace(start, columns=start.columns.used_at(start.settings.structure_weight))
    sample = Sample.draw(embedder.graph, start.trusted, job.n_clusters or 0, job.seed)
    linear = _choose_linear(job, start, sample, embedder, checkpoints)
    if _network_may_win(job, linear):
        if not embedder.can_hold_views(start.columns):
            if job.settings.capacity == "network":
                raise InputError("the network's tables fit neither in memory nor in scratch space")
            return linear
        linear = replace(linear, inputs=None)  # the network's tables need the room
        network = _try_network(job, linear, start.columns, sample, embedder, checkpoints)
        assert network.held_out and linear.held_out

        if job.settings.capacity == "network" or _is_better(network.held_out, linear.held_out):
            return network
    return linear


def _searches(job: Job) -> bool:
    return job.settings.tune and len(job.constraints) >= MIN_PAIRS


def _choose_linear(job: Job, start: Choice, sample: Sample, embedder: Embedder, checkpoints: Checkpoints) -> Choice:
    ranks, inputs = embedder.workspace.ranks, None
    found = rebuild(Search, ranks.on_first(lambda: checkpoints.read("search")))
    if found is None:
        # The search runs on A, not A*, so that no held-out pair reaches a fold as an edge.
        hops = SampleHops.collect(embedder, start.columns, sample.nodes, start.settings)
        found = search(
            hops,
            sample,
            start.settings,
            job.fixed,
            n_clusters=job.n_clusters,
            noisy=job.noisy,
            seed=job.seed,
            device=embedder.device,
            ranks=ranks,
        )
        ranks.on_first(lambda: checkpoints.write("search", vars(found)))
        if found.settings.hop_weights == ONE_HOP and not found.settings.topology_optimisation:
            inputs = hops.first_hop
    trusted = _discounted(start.trusted, job.noisy, found.held_out)
    columns = start.columns.used_at(found.settings.structure_weight)
    return Choice(found.settings, columns, trusted, found.held_out, inputs=inputs)


def _discounted(constraints: Constraints, noisy: bool, held_out: HeldOut) -> Constraints:
    """Weigh each judgement in doubt by the chance, out of fold, that it is right."""
    weights, rows = constraints.weights.copy(), held_out.rows
    weights[rows] *= 1 - find_doubts(constraints, noisy)[rows] * chance_wrong(held_out.log_odds, constraints[rows])
    return replace(constraints, weights=np.maximum(weights, 1e-3 * constraints.weights))


def _network_may_win(job: Job, linear: Choice) -> bool:
    settings, held_out = job.settings, linear.held_out
    if settings.capacity != "auto" or held_out is None:
        return settings.capacity == "network"
    # These describe the linear model, or ask for no training at all.
    shaped_by_user = {"hop_weights", "self_share", "structure_weight", "hidden"} & set(job.fixed)
    is_default_method = settings.spherical and settings.refine and settings.normalise_inputs and settings.cel_weight > 0
    if shaped_by_user or not is_default_method or settings.topology_optimisation or settings.steps == 0:
        return False
    tally = held_out.tally
    misses_per_fold = tally.misses * len(held_out.first_fold) / len(held_out.rows)
    return (
        held_out.n_clusters > 1
        and job.constraints.must.sum() >= NETWORK_MUST_LINKS
        and misses_per_fold >= NETWORK_MISSES
    )


def _is_better(network: HeldOut, linear: HeldOut) -> bool:
    """The likelihood is the finer test, but it hardly minds a large class in many pieces, which accuracy does."""
    if network.likelihood > linear.likelihood + LEAST_GAIN:
        return True
    if network.reliability is None or linear.reliability is None:
        return False
    return network.reliability.accuracy > linear.reliability.accuracy + CLEAR_GAIN


def _try_network(
    job: Job, linear: Choice, columns: InputColumns, sample: Sample, embedder: Embedder, checkpoints: Checkpoints
) -> Choice:
    """The network, trained without the pairs that the linear model's first fold lacked."""
    assert linear.held_out is not None
    ranks, settings = embedder.workspace.ranks, replace(linear.settings, capacity="network")
    columns = embedder.network_columns(columns, job.seed)
    views = embedder.views(columns)
    network = Network(views.widths, settings.dim, torch.Generator().manual_seed(job.seed))
    model = NetworkModel(
        network.to(embedder.device),
        views,
        columns.communities,
        settings,
        n_clusters=job.n_clusters,
        n_expected=linear.held_out.n_clusters,
        noisy=job.noisy,
        seed=job.seed,
        ranks=ranks,
        checkpoints=checkpoints,
    )

    held = linear.held_out.first_fold
    novel = np.searchsorted(sample.rows, novel_rows(sample.rows[held], job.constraints))
    known = linear.trusted[np.delete(np.arange(len(linear.trusted)), sample.rows[held])]
    places, unseen = sample.around(novel if len(novel) else held)
    trial, steps = try_network(model, known, Validation(sample.nodes[places], unseen))

    def judge() -> HeldOut:
        fold = Fold(held, novel, trial.embed(trial.inputs_of(sample.nodes)), trial.cluster_head(), tempered=True)
        return judge_folds([fold], sample, job.noisy)

    if "steps" not in job.fixed:
        settings = replace(settings, steps=steps)
    return Choice(settings, columns, linear.trusted, ranks.on_first(judge), network=model)
