import pytest
from browser import marked_up_run

from wsne_dgl.runs.folder import write_run


@pytest.fixture(scope="session")
def marked_up(tmp_path_factory):
    """The folder of a run with markup in its text and in its own name."""
    folder = tmp_path_factory.mktemp("report") / "<u>run"
    write_run(marked_up_run(), folder)
    return folder
