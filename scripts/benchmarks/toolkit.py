"""The toolkit's speed. Each part prints JSON lines. GRAPH is an .npz with dense or sparse features and labels.

    python scripts/benchmarks/toolkit.py GRAPH [--only sage | pass] [--cpu-seconds]

sage: edges a second of the GraphSAGE in examples/, through `WSNE(encoder=…)` and under DGL's own loader.
pass: one hop over the whole graph, as a share of the bandwidth of a plain read of the same table.
"""

import argparse
import itertools
import runpy
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch
from measuring import report

import wsne_dgl as wsne
from wsne_dgl.evaluation.synthetic import draw_judgements
from wsne_dgl.nn import ConstraintLoss
from wsne_dgl.nn.adjacency import Adjacency
from wsne_dgl.nn.operator import GCNOperator
from wsne_dgl.training.propagation import propagate
from wsne_dgl.training.workspace import Workspace
from wsne_dgl.utils.threads import parallel_map, thread_count

Clock = Callable[[], float]

GraphSage = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples" / "graphsage.py"))["GraphSage"]
BATCH, PAIRS, FANOUT, DIM = 1024, 128, 10, 128
WARM_STEPS, TIMED_STEPS = 10, 30
PASS_WIDTH = 128


class Timed(Exception):
    """Ends a fit once its steps have been timed."""


def our_speed(graph: wsne.Graph, labels: np.ndarray, clock: Clock) -> float:
    times = []

    def note(step: int, losses: dict[str, float]) -> None:
        times.append(clock())
        if step == WARM_STEPS + TIMED_STEPS:
            raise Timed

    sizes = {"batch_size": BATCH, "fanout": FANOUT, "dim": DIM, "settings": {"pairs_per_batch": PAIRS}}
    model = wsne.WSNE(labels.max() + 1, encoder=GraphSage, callbacks=[note], device="cpu", random_state=0, **sizes)
    try:
        model.fit(graph, constraints=draw_judgements(labels, 1500))
    except Timed:
        return TIMED_STEPS * BATCH / (times[-1] - times[WARM_STEPS - 1])
    raise RuntimeError("the fit ended before its steps were timed")


def stock_speed(data: wsne.Graph, labels: np.ndarray, clock: Clock, with_pairs: bool) -> float:
    """DGL's NeighborSampler and edge-prediction loader. The judged pairs take a second sampling call."""
    dgl = wsne.import_dgl()
    graph = dgl.graph(data.adjacency().nonzero(), num_nodes=data.n_nodes).long()
    features = torch.tensor(data.features.toarray() if sp.issparse(data.features) else data.features)
    judged = draw_judgements(labels, 1500)
    kinds = [torch.tensor(judged[judged.link == link].iloc[:, :2].to_numpy()) for link in ("must", "cannot")]

    neighbors = dgl.dataloading.NeighborSampler([FANOUT] * 2)
    negatives = dgl.dataloading.negative_sampler.Uniform(1)
    sampler = dgl.dataloading.as_edge_prediction_sampler(neighbors, negative_sampler=negatives)
    edge_ids = torch.arange(graph.num_edges())
    loader = dgl.dataloading.DataLoader(graph, edge_ids, sampler, batch_size=BATCH, shuffle=True, drop_last=True)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    model = GraphSage(features.shape[1], DIM)
    optimizer = torch.optim.Adam(model.parameters())

    def pair_loss() -> torch.Tensor:
        must, cannot = (pairs[torch.randint(len(pairs), (PAIRS,))] for pairs in kinds)
        drawn = torch.cat([must.flatten(), cannot.flatten(), torch.randint(data.n_nodes, (PAIRS,))])
        seeds, rows = drawn.unique(return_inverse=True)
        inputs, _, blocks = neighbors.sample_blocks(graph, seeds)
        must, cannot, free = rows.split(2 * PAIRS)
        return ConstraintLoss()(model(blocks, features[inputs]), must.view(-1, 2), cannot.view(-1, 2), free)

    def step() -> None:
        inputs, positive, negative, blocks = next(batches)
        z = model(blocks, features[inputs])
        softplus = torch.nn.functional.softplus
        loss = softplus(-dgl.ops.u_dot_v(positive, z, z)).mean() + softplus(dgl.ops.u_dot_v(negative, z, z)).mean()
        optimizer.zero_grad()
        (loss + pair_loss() if with_pairs else loss).backward()
        optimizer.step()

    timeit.timeit(step, number=WARM_STEPS)
    return TIMED_STEPS * BATCH / timeit.timeit(step, number=TIMED_STEPS, timer=clock)


def compare_sage(graph: wsne.Graph, labels: np.ndarray, clock: Clock) -> None:
    ours = our_speed(graph, labels, clock)
    report(part="sage", tool="encoder=", edges_per_s=round(ours))
    for tool, with_pairs in {"DGL's loader": True, "DGL's loader, with no judged pairs": False}.items():
        stock = stock_speed(graph, labels, clock, with_pairs)
        report(part="sage", tool=tool, edges_per_s=round(stock), our_ratio=round(ours / stock, 2))


def measure_pass(graph: wsne.Graph, clock: Clock) -> None:
    """A hop must read a row for each entry and for each node, read the entries, and write a row for each node."""
    operator, workspace, shape = GCNOperator.of(Adjacency.of(graph)), Workspace(), (graph.n_nodes, PASS_WIDTH)
    table = workspace.write(shape, lambda rows, out: out.normal_(), torch.bfloat16)
    parts = np.array_split(table.view(torch.int64).numpy(), thread_count())

    def best(work: Callable[[], object]) -> float:
        return min(timeit.repeat(work, number=1, repeat=6, timer=clock))

    # Several reads a call, so that starting the threads does not count.
    bandwidth = 8 * table.nbytes / best(lambda: parallel_map(lambda part: [part.max() for _ in range(8)], parts))
    seconds = best(lambda: propagate(operator, table, (0.0, 1.0), workspace))
    moved = (len(graph.indices) + 2 * graph.n_nodes) * table[0].nbytes + graph.indices.nbytes
    rates = {"gb_per_s": round(moved / seconds / 1e9, 1), "plain_read_gb_per_s": round(bandwidth / 1e9, 1)}
    share = round(moved / seconds / bandwidth, 2)
    report(part="pass", threads=thread_count(), seconds=round(seconds, 3), **rates, share=share)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--only", choices=["sage", "pass"])
    parser.add_argument("--cpu-seconds", action="store_true", help="for one thread on a busy machine")
    args = parser.parse_args()
    graph, clock = wsne.read_graph(args.graph), time.process_time if args.cpu_seconds else time.perf_counter
    if args.only != "sage":
        measure_pass(graph, clock)
    if args.only != "pass":
        compare_sage(graph, np.load(args.graph)["labels"], clock)


if __name__ == "__main__":
    main()
