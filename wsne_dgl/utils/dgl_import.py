"""Import DGL, including PyPI's 2.1.0 on a torch that is newer than its GraphBolt."""

import os
import sys
from functools import cache
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType
from unittest.mock import patch


@cache
def import_dgl() -> ModuleType:
    if "dgl" not in sys.modules and not _has_graphbolt_for_torch():
        sys.modules["dgl.graphbolt"] = ModuleType("dgl.graphbolt")
    # Without a backend named, DGL prints a notice and writes to the home folder.
    with patch.dict(os.environ, DGLBACKEND="pytorch"):
        return import_module("dgl")


def _has_graphbolt_for_torch() -> bool:
    """GraphBolt ships one library for each torch release that it was built against."""
    spec = util.find_spec("dgl")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'dgl'", name="dgl")
    release = metadata.version("torch").split("+")[0]
    return any((Path(spec.origin).parent / "graphbolt").glob(f"*graphbolt_pytorch_{release}.*"))
