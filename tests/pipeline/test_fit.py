"""The paths that only large problems take, and what a fit may do to the process around it."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
from cases import accuracy

from wsne_dgl import WSNE
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph

GLOBAL_STATE = """
import logging, os, pickle, random, signal
import numpy as np, sklearn, threadpoolctl, torch

torch.set_num_threads(2)
pools = threadpoolctl.ThreadpoolController()

def state():
    return {
        "python generator": random.getstate(),
        "numpy generator": pickle.dumps(np.random.get_state()),
        "torch generator": torch.get_rng_state().tolist(),
        "threads": (torch.get_num_threads(), pools.info()),
        "environment": dict(os.environ),
        "modes": (torch.get_default_dtype(), torch.is_grad_enabled(), np.geterr()),
        "handlers": (logging.root.handlers[:], signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)),
    }

before = state()
import wsne_dgl
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph

graph, classes = planted_graph(200, n_features=300)
for options in ({"settings": {"steps": 3}}, {"preset": "paper", "steps": 3, "n_threads": 1}):
    model = wsne_dgl.WSNE(5, **options).fit(graph, constraints=draw_judgements(classes, 20))
    model.apply(graph).suggest_pairs()
print([name for name, value in state().items() if value != before[name]])
"""


def test_importing_and_fitting_change_no_global_state_and_print_nothing():
    result = subprocess.run([sys.executable, "-c", GLOBAL_STATE], capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("[]\n", "")


def test_a_fit_on_a_sample_with_half_precision_tables_in_files_is_as_good(planted, fitted, monkeypatch, tmp_path):
    for name, value in {
        "clustering.whole.WHOLE_GRAPH_NODES": 100,
        "clustering.whole.UNIFORM_NODES": 200,
        "tuning.sample.EDGES": 200,
        "tuning.sample.PAIRS_OF_EACH_KIND": 100,
        "training.workspace.FILE_BACKED_BYTES": 1,
        "training.workspace.HALF_PRECISION_VALUES": 1,
        "training.workspace.ROUGH_HALF_PRECISION_VALUES": 1,
        "utils.chunks.CHUNK_VALUES": 20_000,
    }.items():
        monkeypatch.setattr(f"wsne_dgl.{name}", value)
    model = WSNE(4, random_state=0).fit(planted.graph, constraints=planted.judgements, checkpoint=tmp_path)
    assert model.constraints_.satisfied.all()
    assert accuracy(planted.classes, model.labels_) > accuracy(planted.classes, fitted.labels_) - 0.06
    assert len(list(tmp_path.iterdir())) == 1


def test_a_must_link_group_of_100_000_nodes_stays_whole_and_leaves_the_other_classes_apart():
    graph, classes = planted_graph(103_000, n_classes=103, degree=2, n_features=0)
    classes = np.maximum(classes - 99, 0)
    features = 4 * np.eye(16)[classes] + np.random.default_rng(0).standard_normal((len(classes), 16))
    group = np.flatnonzero(classes == 0)
    given = draw_judgements(np.where(classes > 0, classes, -1), 50)
    model = WSNE(4, steps=10, dim=16, settings={"hop_weights": [1], "self_share": 1}, random_state=0)
    model.fit(graph, features=features, constraints=given, must_link=np.array(list(pairwise(group))))
    assert model.summary_["constraints"]["satisfied"] == len(group) - 1 + len(given)
    assert accuracy(classes[classes > 0], model.labels_[classes > 0]) > 0.8
