"""Import DGL, including PyPI's 2.1.0 on a torch that is newer than its GraphBolt."""

import os
import shlex
import sys
import sysconfig
from functools import cache
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType


@cache
def import_dgl() -> ModuleType:
    """Import DGL where a plain `import dgl` fails, even after one has failed.

    PyPI's DGL has no GraphBolt library for a current torch, so on such a build `dgl.graphbolt` is left empty. After
    this call, `import dgl` and `from dgl.nn import …` work as usual.

    Returns
    -------
    module
        `dgl`, on the torch backend.

    Raises
    ------
    ModuleNotFoundError
        If DGL 2 is not installed. The message has the command that installs it.

    Examples
    --------
    >>> dgl = import_dgl()
    >>> dgl.graph(([0], [1])).num_nodes()
    2
    """
    if "dgl" not in sys.modules:
        # A failed import, which OGB's package attempts, leaves submodules that a new `dgl` would not get as attributes.
        for name in [name for name in sys.modules if name.startswith("dgl.")]:
            del sys.modules[name]
        if not _has_graphbolt_for_torch():
            sys.modules["dgl.graphbolt"] = ModuleType("dgl.graphbolt")
    # Without a backend named, DGL prints a notice and writes to the home folder. A loader's workers inherit it too.
    os.environ["DGLBACKEND"] = "pytorch"
    return import_module("dgl")


def install_command() -> str:
    """The shell command that adds DGL to this Python.

    DGL's last wheel is marked for Python 3.12. It runs on later ones, where it calls its library through ctypes.
    """
    pip = [sys.executable, "-m", "pip", "install", "dgl==2.1.0", "--no-deps", "--upgrade"]
    return shlex.join([*pip, "--python-version", "3.12", "--target", sysconfig.get_path("platlib")])


def _has_graphbolt_for_torch() -> bool:
    """GraphBolt ships one library for each torch release that it was built against."""
    spec = util.find_spec("dgl")
    # On a Python after 3.12, a plain `pip install dgl` takes a release from 2018, which has no GraphBolt folder.
    if spec is None or spec.origin is None or not (Path(spec.origin).parent / "graphbolt").is_dir():
        raise ModuleNotFoundError(f"this needs DGL 2. Install it with: {install_command()}", name="dgl")
    release = metadata.version("torch").split("+")[0]
    return any((Path(spec.origin).parent / "graphbolt").glob(f"*graphbolt_pytorch_{release}.*"))
