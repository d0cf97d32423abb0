import os
import subprocess
import sys
from types import SimpleNamespace

from wsne_dgl.cli.main import main
from wsne_dgl.utils import dgl_import

AFTER_A_PLAIN_IMPORT = """
import contextlib, wsne_dgl
with contextlib.suppress(Exception):
    import dgl
dgl = wsne_dgl.import_dgl()
import torch
from dgl.nn import SAGEConv
graph = dgl.graph(([0, 1], [1, 2]))
_, _, (block,) = dgl.dataloading.NeighborSampler([2]).sample(graph, torch.tensor([1]))
print(*SAGEConv(4, 3, "mean")(block, torch.ones(2, 4)).shape, dgl.backend.backend_name)
"""


def test_dgl_works_after_a_plain_import_has_been_tried():
    environment = os.environ | {"DGLBACKEND": "pytorch"}
    done = subprocess.run([sys.executable, "-c", AFTER_A_PLAIN_IMPORT], capture_output=True, text=True, env=environment)
    assert done.stdout.split()[-3:] == ["1", "3", "pytorch"], done.stderr


def test_without_dgl_a_fit_works_and_one_that_needs_it_gives_the_command(tmp_path, monkeypatch, capsys):
    (tmp_path / "edges.csv").write_text("source,target\na,b\nb,c\nc,d\n")
    fit = ["fit", str(tmp_path / "edges.csv"), "--steps", "1", "--out", str(tmp_path / "run")]
    monkeypatch.delitem(sys.modules, "dgl", raising=False)
    monkeypatch.setattr(dgl_import, "util", SimpleNamespace(find_spec=lambda name: None))
    dgl_import.import_dgl.cache_clear()
    assert main(fit) == 0
    assert main([*fit, "--set", "sampler=dgl"]) == 1
    assert dgl_import.install_command() in capsys.readouterr().err
