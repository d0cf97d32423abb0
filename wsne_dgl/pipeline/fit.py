"""A whole fit: from a job to a run, in a folder that can be resumed."""

from dataclasses import replace
from pathlib import Path

import torch

from wsne_dgl.pipeline.classes import fit_classes
from wsne_dgl.pipeline.job import Job
from wsne_dgl.runs.folder import CHECKPOINT, read_run
from wsne_dgl.runs.resuming import prepare_folder
from wsne_dgl.runs.run import Run
from wsne_dgl.training.checkpoints import Checkpoints
from wsne_dgl.training.embedder import Embedder
from wsne_dgl.training.ranks import Ranks
from wsne_dgl.utils.progress import Progress
from wsne_dgl.utils.threads import thread_limit


def fit(
    job: Job,
    *,
    device: torch.device,
    ranks: Ranks,
    n_threads: int | None,
    folder: Path | None,
    resume: bool,
    progress: Progress,
) -> Run:
    """Checkpoints and scratch files go in `folder`. With `resume`, a finished run there is the result."""
    job.check()
    embedder = Embedder(job.graph, job.settings, device, ranks, folder)
    with thread_limit(n_threads):
        if folder is None:
            return fit_classes(job, embedder, Checkpoints(), progress)
        identity = ranks.on_first(lambda: job.identity(ranks.size))
        if ranks.on_first(lambda: prepare_folder(folder, identity, resume)):
            return ranks.on_first(lambda: read_run(folder))
        run = fit_classes(job, embedder, Checkpoints(folder / CHECKPOINT), progress)
    return replace(run, summary=run.summary | {"identity": identity})
