import sys

import pytest
from browser import marked_up_run

from wsne_dgl.interview.page.server import PageServer
from wsne_dgl.runs.folder import write_run


@pytest.fixture
def folder(tmp_path):
    write_run(marked_up_run(), tmp_path / "run")
    return tmp_path / "run"


@pytest.fixture
def open_server(folder):
    """Makes servers for `folder`, whose refit runs the given Python code in place of a fit."""
    servers = []

    def open_server(refit_code="pass"):
        servers.append(PageServer(folder, [sys.executable, "-c", refit_code]))
        return servers[-1]

    yield open_server
    for server in servers:
        server.close()
