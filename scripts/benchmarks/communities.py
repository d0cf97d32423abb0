"""Time, memory and pair AUC on a graph with many overlapping communities. A must-link means sharing one.

    python scripts/benchmarks/communities.py com_dblp.npz [--clusters 1000] [--pairs 3000 100000]

The file holds the memberships as `labels_indices`, `labels_indptr` and `labels_shape`.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from measuring import measure_fit, report

from wsne_dgl import load
from wsne_dgl.evaluation.scores import auc

TEST_PAIRS = 10_000


def draw_pairs(member: sp.csr_array, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Half are two members of a random community, and half are random nodes that share none."""
    by_community = member.tocsc()
    sizes = np.diff(by_community.indptr)
    chosen = rng.choice(np.flatnonzero(sizes > 1), count)
    inside = by_community.indices[by_community.indptr[chosen] + rng.integers(sizes[chosen], size=(2, count))]
    pairs = pd.DataFrame(np.sort(inside.T), columns=["source", "target"])
    random = pd.DataFrame(np.sort(rng.integers(member.shape[0], size=(count, 2))), columns=pairs.columns)
    apart = random[(member[random.source] * member[random.target]).sum(axis=1) == 0]
    kinds = pairs.assign(link="must"), apart.assign(link="cannot")
    return pd.concat(kind.query("source != target").drop_duplicates()[: count // 2] for kind in kinds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("graph", type=Path)
    parser.add_argument("--clusters", type=int, default=1000)
    parser.add_argument("--pairs", type=int, nargs="+", default=[3000, 100_000])
    args = parser.parse_args()
    data, rng = np.load(args.graph), np.random.default_rng(0)
    indices = data["labels_indices"]
    member = sp.csr_array((np.ones(len(indices)), indices, data["labels_indptr"]), data["labels_shape"])
    for count in args.pairs:
        given, test = draw_pairs(member, count, rng), draw_pairs(member, TEST_PAIRS, rng)
        test = test.merge(given, how="left_anti")
        with tempfile.TemporaryDirectory() as folder:
            pairs, run = Path(folder, "pairs.csv"), Path(folder, "run")
            given.to_csv(pairs, index=False)
            result = measure_fit(args.graph, run, "--constraints", pairs, "--clusters", args.clusters)
            model = load(run)
            chances, must = model.predict_pairs(test[["source", "target"]]), (test.link == "must").to_numpy()
            scores = {"pair_auc": auc(chances[must], chances[~must]), "satisfied": model.constraints_.satisfied.mean()}
        report(pairs=len(given), **result, **scores)


if __name__ == "__main__":
    main()
