"""Check CUDA, NCCL and GPU FAISS on this machine against the CPU's results. Exits with 1 if any differs.

python scripts/self_check.py
"""

import runpy
import sys
import tempfile
from pathlib import Path

import faiss
import numpy as np
import torch
from benchmarks.measuring import measure_fit

from wsne_dgl import WSNE, InputError
from wsne_dgl.clustering.nearest import GPU_WORK, top_products
from wsne_dgl.evaluation.scores import cluster_scores
from wsne_dgl.evaluation.synthetic import draw_judgements, planted_graph
from wsne_dgl.io.graphs.store import write_store
from wsne_dgl.training.searches import searches_on

CLASSES = 8
ACCURACY_SLACK = 0.02

graph, labels = planted_graph(20_000, CLASSES)
judgements = draw_judgements(labels, 500)
reference = WSNE(CLASSES, device="cpu", random_state=0).fit(graph, constraints=judgements)
expected = cluster_scores(labels, reference.labels_)["accuracy"]


def as_accurate(found: float) -> tuple[bool, str]:
    return found >= expected - ACCURACY_SLACK, f"accuracy {found:.3f} against {expected:.3f}"


def inference() -> tuple[bool, str]:
    gap = np.abs(reference.set_params(device="cuda").transform(graph) - reference.embedding_).max()
    return gap < 1e-3, f"largest difference {gap:.1e}"


def training(sampler: str) -> tuple[bool, str]:
    model = WSNE(CLASSES, device="cuda", settings={"sampler": sampler}, random_state=0)
    return as_accurate(cluster_scores(labels, model.fit_predict(graph, constraints=judgements))["accuracy"])


def own_encoder() -> tuple[bool | None, str]:
    sage = runpy.run_path(str(Path(__file__).resolve().parents[1] / "examples" / "graphsage.py"))["GraphSage"]
    try:
        model = WSNE(CLASSES, encoder=sage, device="cuda", random_state=0).fit(graph, constraints=judgements)
    except InputError as error:  # DGL is a CPU build
        return None, str(error)
    gap = np.abs(model.embedding_ - model.set_params(device="cpu").transform(graph)).max()
    return gap < 1e-3, f"largest difference from the CPU's inference {gap:.1e}"


def two_ranks(device: str) -> tuple[bool, str]:
    with tempfile.TemporaryDirectory() as folder:
        store, pairs, run = (Path(folder, name) for name in ("store", "pairs.csv", "run"))
        write_store(graph, store)
        judgements.to_csv(pairs, index=False)
        options = ("--constraints", pairs, "--clusters", CLASSES, "--device", device)
        return as_accurate(measure_fit(store, run, *options, labels=labels, ranks=2)["accuracy"])


def gpu_faiss() -> tuple[bool, str]:
    queries = reference.embedding_
    points = queries[: GPU_WORK // queries.size + 1]
    with searches_on("cuda"):
        products, _ = top_products(queries, points, 1)
    gap = np.abs(products[:, 0] - (queries @ points.T).max(axis=1)).max()
    return gap < 1e-3, f"largest difference {gap:.1e}"


gpus = torch.cuda.device_count()
CHECKS = [
    ("two ranks on gloo", True, lambda: two_ranks("cpu")),
    ("CUDA inference", gpus, inference),
    ("CUDA training, sampled on the GPU", gpus, lambda: training("torch")),
    ("CUDA training, sampled by DGL on the host", gpus, lambda: training("dgl")),
    ("DGL's layers on CUDA", gpus, own_encoder),
    ("two ranks on NCCL", gpus > 1, lambda: two_ranks("cuda")),
    ("GPU FAISS", gpus and faiss.get_num_gpus(), gpu_faiss),
]
failed = False
for name, possible, check in CHECKS:
    passed, detail = check() if possible else (None, "this machine or build lacks the GPUs")
    print(f"{'skipped' if passed is None else 'ok' if passed else 'FAILED':8}{name}: {detail}", flush=True)
    failed |= passed is not None and not passed
sys.exit(int(failed))
