import os
import subprocess
import sys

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
