"""Write the generated graph of the speed benchmarks, with its classes, as an .npz file.

    python scripts/benchmarks/make_graph.py OUT.npz NODES

Degrees are heavy-tailed, classes uneven and features noisy. A decoy partition shapes the edges and the features about
as strongly as the classes do, so only judgements can say which of the two is wanted.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from wsne_dgl import Graph
from wsne_dgl.utils.chunks import row_chunks

TAIL = 1.8  # the Pareto exponent of the nodes' expected degrees
EVENNESS = 3.0  # the Dirichlet concentration of the class sizes
CLASS_EDGES, DECOY_EDGES, RANDOM_EDGES = 0.45, 0.40, 0.15
CLASS_SIGNAL, DECOY_SIGNAL = 2.5, 3.0  # the length of a group's mean, where each column's noise has length 1


def decoy_graph(
    n_nodes: int, *, degree: int = 20, n_features: int = 128, n_classes: int = 20, seed: int = 0
) -> tuple[Graph, np.ndarray]:
    """A degree-corrected block model over two unrelated partitions, and the first of them."""
    rng = np.random.default_rng(seed)
    popularity = (1 + rng.pareto(TAIL, n_nodes)).clip(max=np.sqrt(n_nodes))
    classes = _uneven_partition(n_nodes, n_classes, rng)
    decoy = _uneven_partition(n_nodes, n_classes, rng)

    n_edges = n_nodes * degree // 2
    layers = [(classes, CLASS_EDGES), (decoy, DECOY_EDGES), (np.zeros_like(classes), RANDOM_EDGES)]
    edges = np.hstack([_edges_inside(groups, popularity, int(share * n_edges), rng) for groups, share in layers])

    class_means, decoy_means = rng.standard_normal((2, n_classes, n_features)) / np.sqrt(n_features)
    features = rng.standard_normal((n_nodes, n_features), np.float32)
    for rows in row_chunks(n_nodes, n_features):
        features[rows] += CLASS_SIGNAL * class_means[classes[rows]] + DECOY_SIGNAL * decoy_means[decoy[rows]]
    graph = Graph.from_edges(*edges, pd.RangeIndex(n_nodes), features=features)
    return replace(graph, weights=None, notes={}), classes


def _uneven_partition(n_nodes: int, n_groups: int, rng: np.random.Generator) -> np.ndarray:
    shares = rng.dirichlet([EVENNESS] * n_groups)
    return rng.choice(n_groups, size=n_nodes, p=shares)


def _edges_inside(groups: np.ndarray, popularity: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(2, about `count`) ends: deal out the edges' ends by popularity, and pair them at random within each group."""
    ends_per_node = rng.multinomial(2 * count, popularity / popularity.sum())
    edges = []
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group).astype(np.int32)
        ends = rng.permutation(members.repeat(ends_per_node[members]))
        edges.append(ends[: len(ends) // 2 * 2].reshape(2, -1))
    return np.hstack(edges)


def save_graph(path: Path, graph: Graph, **more: np.ndarray) -> None:
    """In the layout of the public graphs: compressed rows under `adj_`, and features under `attr_`."""

    def compressed(prefix: str, matrix: sp.csr_array) -> dict[str, np.ndarray]:
        return {f"{prefix}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}

    arrays = compressed("adj", graph.adjacency())
    if sp.issparse(graph.features):
        arrays |= compressed("attr", graph.features)
    elif graph.features is not None:
        arrays["attr_matrix"] = graph.features
    np.savez(path, **arrays, **more)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("nodes", type=int)
    parser.add_argument("--degree", type=int, default=20)
    parser.add_argument("--features", type=int, default=128)
    parser.add_argument("--classes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    graph, classes = decoy_graph(
        args.nodes, degree=args.degree, n_features=args.features, n_classes=args.classes, seed=args.seed
    )
    save_graph(args.out, graph, labels=classes)
    print(f"Wrote {graph} to {args.out}")


if __name__ == "__main__":
    main()
