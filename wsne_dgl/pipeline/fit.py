"""A whole fit: from a job to a run of classes or of entities, in a folder that can be resumed."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from wsne_dgl.entities.neighbor_graph import with_neighbor_edges
from wsne_dgl.entities.records import Records
from wsne_dgl.io.text_model import with_text_vectors
from wsne_dgl.pipeline.entities import fit_entities
from wsne_dgl.pipeline.job import Job
from wsne_dgl.runs.folder import CHECKPOINT, check_destination, read_run
from wsne_dgl.runs.resuming import prepare_folder
from wsne_dgl.runs.run import Run
from wsne_dgl.training.checkpoints import Checkpoints
from wsne_dgl.training.ranks import Ranks
from wsne_dgl.training.searches import searches_on
from wsne_dgl.utils.progress import Progress
from wsne_dgl.utils.threads import thread_limit

if TYPE_CHECKING:
    import torch


def fit(
    job: Job,
    *,
    device: "str | torch.device",
    ranks: Ranks,
    n_threads: int | None,
    folder: Path | None,
    resume: bool,
    progress: Progress,
) -> Run:
    """Checkpoints and scratch files go in `folder`. With `resume`, a finished run there is the result."""
    job.check()
    if device not in ("auto", "cpu"):
        from wsne_dgl.training.devices import resolve_device

        resolve_device(device)  # refuses one that is not there, before anything is written
    as_read, identity = job.graph, {}
    if folder is not None:
        identity = ranks.on_first(lambda: job.identity(ranks.size))
        ranks.on_first(lambda: check_destination(folder))
        if resume and ranks.on_first(lambda: prepare_folder(folder, identity, resume=True)):
            return ranks.read(lambda: read_run(folder))

    with searches_on(device):
        with thread_limit(n_threads):
            if job.text_model:
                job = replace(job, graph=with_text_vectors(as_read, job.text_model, device=device, progress=progress))
            run = ranks.on_first(lambda: fit_entities(job, progress))
        if run is None:
            run = _fit_classes(job, device, ranks, n_threads, folder, {} if resume else identity, progress)
            if as_read.n_edges == 0:
                run = replace(run, checksums=Records.of_features(as_read).checksums())
    return run if folder is None else replace(run, summary=run.summary | {"identity": identity})


def _fit_classes(
    job: Job,
    device: "str | torch.device",
    ranks: Ranks,
    n_threads: int | None,
    folder: Path | None,
    new_identity: dict[str, int],
    progress: Progress,
) -> Run:
    """With a `new_identity`, the folder's checkpoint starts afresh, but only once the job is known to fit."""
    # Importing torch takes longer than a whole fit of a few thousand records.
    from wsne_dgl.pipeline.classes import fit_classes
    from wsne_dgl.training.devices import resolve_device
    from wsne_dgl.training.embedder import Embedder

    if job.graph.n_edges == 0:
        with thread_limit(n_threads), progress.stage("neighbours"):
            job = replace(job, graph=with_neighbor_edges(job.graph))
    embedder = Embedder(job.graph, job.settings, resolve_device(device), ranks, folder)
    if folder is not None and new_identity:
        ranks.on_first(lambda: prepare_folder(folder, new_identity, resume=False))
    with thread_limit(n_threads):
        return fit_classes(job, embedder, Checkpoints(None if folder is None else folder / CHECKPOINT), progress)
