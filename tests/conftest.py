import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import wsne_dgl
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.io.labels import read_labelled_graph

# Importing OGB would ask PyPI for its latest version, unless the package that does so is missing.
sys.modules["outdated"] = None

pytest.register_assert_rewrite("cases")
settings.register_profile("quick", max_examples=50, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    # xdist's main process imports the module of each warning that a worker sends, and a plain `import dgl` fails.
    if config.getoption("numprocesses", None):
        wsne_dgl.import_dgl()


@pytest.fixture(scope="session")
def shared():
    """The folder of public graphs beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the public graphs are not in ../shared")
    return folder


@pytest.fixture(scope="session")
def cora(shared):
    """The graph and its classes."""
    return read_labelled_graph(shared / "data" / "cora.npz", labels="labels")


@pytest.fixture(scope="session")
def planted():
    """Four classes that are clear but not perfectly so, and true judgements about them."""
    graph, classes = planted_graph(1200, n_classes=4, homophily=0.55)
    return SimpleNamespace(graph=graph, classes=classes, judgements=draw_judgements(classes, 150))


@pytest.fixture(scope="session")
def fitted(planted):
    """A default fit of `planted`, search included. Tests must not change it."""
    return wsne_dgl.WSNE(4, device="cpu", random_state=0).fit(planted.graph, constraints=planted.judgements)
