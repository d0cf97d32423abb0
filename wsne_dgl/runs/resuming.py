"""Getting a run folder ready for a fit that starts or goes on in it."""

import shutil
import sys
from pathlib import Path
from typing import Any

from wsne_dgl.errors import InputError
from wsne_dgl.runs.folder import CHECKPOINT, FORMAT_VERSION, check_destination, is_run, read_summary
from wsne_dgl.training.checkpoints import Checkpoints


def prepare_folder(run_folder: Path, identity: dict[str, Any], resume: bool) -> bool:
    """Make the run folder ready for checkpoints. True if it already holds the finished run that is being resumed."""
    check_destination(run_folder)
    checkpoints = Checkpoints(run_folder / CHECKPOINT)
    started = checkpoints.read("identity") if resume else None
    finished = resume and not started and is_run(run_folder)
    earlier = read_summary(run_folder) if finished else started
    if earlier and earlier["format_version"] != FORMAT_VERSION:
        print(f"{run_folder} was started by another release of wsne, so the fit starts afresh", file=sys.stderr)
    elif earlier:
        earlier_identity = earlier.get("identity", {})
        different = [name for name in identity if earlier_identity.get(name) != identity[name]]
        if different:
            raise InputError(f"cannot resume {run_folder}: it was started with other {' and '.join(different)}")
        return finished
    if (run_folder / CHECKPOINT).exists():
        # The identity goes first, so that a kill here cannot leave it vouching for half of a checkpoint.
        (run_folder / CHECKPOINT / "identity.npz").unlink(missing_ok=True)
        shutil.rmtree(run_folder / CHECKPOINT)
    checkpoints.write("identity", {"format_version": FORMAT_VERSION, "identity": identity})
    return False
