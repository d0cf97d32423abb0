"""Time and score WSNE, node2vec and RolX beside NS4GC, MS2CAG, fastnode2vec and GraphRole, at equal threads.

Each tool runs in a process of its own, and is timed from a graph in memory to its result. Imports and a first run on
a tiny graph, which compiles the numba kernels, are left out for all of them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

DIM, WALKS, LENGTH, WINDOW, P, Q = 128, 10, 80, 10, 0.25, 0.25
SPLITS = 10
MS2CAG_COLUMNS = 256

Outputs = dict[str, np.ndarray]


class Problem(NamedTuple):
    adjacency: sp.csr_array
    features: sp.csr_array | None
    labels: np.ndarray | None  # give the number of clusters, and WSNE its judgements
    threads: int


# A peer's Python runs this same file, so every tool imports its own libraries.


def run_wsne(problem: Problem) -> Outputs:
    from wsne_dgl import WSNE
    from wsne_dgl.evaluation.synthetic import draw_judgements

    judgements = draw_judgements(problem.labels, 1500 if len(problem.labels) > 10_000 else 200)
    model = WSNE(problem.labels.max() + 1, device="cpu", random_state=0)
    return {"clusters": model.fit_predict(problem.adjacency, features=problem.features, constraints=judgements)}


def run_ns4gc(problem: Problem) -> Outputs:
    """With the settings that PyAGC's own benchmark has for Cora. It takes no judgements."""
    import torch
    from pyagc.encoders import create_tuned_gnn
    from pyagc.models import NS4GC
    from pyagc.transforms import GSSLTransform
    from torch_geometric.data import Data

    torch.manual_seed(0)
    edges = torch.tensor(np.array(problem.adjacency.nonzero())).long()
    graph = Data(x=torch.tensor(problem.features.toarray()), edge_index=edges)
    model = NS4GC(create_tuned_gnn("gcn", graph.num_features, 64, 2), GSSLTransform(0.2, 0.3), GSSLTransform(0.2, 0.3))
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3, weight_decay=1e-5)
    for epoch in range(200):
        model.train_full(graph, optimizer, epoch, verbose=False)
    return kmeans_clusters(model.infer_full(graph).numpy(), problem, starts=10)


def run_ms2cag(problem: Problem) -> Outputs:
    """With PyAGC's defaults. It takes no judgements, and needs dense features, so wide ones are reduced by SVD."""
    import torch
    from pyagc.models import MS2CAG
    from pyagc.models.s2cag import snem_rounding
    from sklearn.decomposition import TruncatedSVD

    torch.manual_seed(0)
    n_clusters = int(problem.labels.max()) + 1
    if problem.features.shape[1] > MS2CAG_COLUMNS:
        features = TruncatedSVD(MS2CAG_COLUMNS, random_state=0).fit_transform(problem.features)
    else:
        features = problem.features.toarray()
    edges = torch.tensor(np.array(problem.adjacency.nonzero())).long()
    vectors = MS2CAG(n_clusters).embed(torch.tensor(features).float(), edges)
    return {"clusters": snem_rounding(vectors, n_clusters).numpy()}


def run_fastnode2vec_kmeans(problem: Problem) -> Outputs:
    """Unbiased walks, its fastest. It takes no judgements and no features."""
    return kmeans_clusters(run_fastnode2vec(problem, p=1, q=1)["embedding"], problem, starts=1)


def kmeans_clusters(embedding: np.ndarray, problem: Problem, starts: int) -> Outputs:
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize

    model = KMeans(problem.labels.max() + 1, n_init=starts, random_state=0)
    return {"clusters": model.fit_predict(normalize(embedding))}


def run_node2vec(problem: Problem) -> Outputs:
    from wsne_dgl import Node2Vec

    model = Node2Vec(dim=DIM, p=P, q=Q, walks_per_node=WALKS, walk_length=LENGTH, window=WINDOW, random_state=0)
    return {"embedding": model.fit_transform(problem.adjacency)}


def run_fastnode2vec(problem: Problem, p: float = P, q: float = Q) -> Outputs:
    from fastnode2vec import Graph, Node2Vec

    edges = np.transpose(sp.triu(problem.adjacency).nonzero()).tolist()
    graph = Graph(edges, directed=False, weighted=False, verbose=False)
    # Given a seed, it restarts its generator for every batch of walks, and scores far lower.
    model = Node2Vec(graph, dim=DIM, walk_length=LENGTH, window=WINDOW, p=p, q=q, workers=problem.threads)
    model.train(epochs=WALKS, verbose=False)
    return {"embedding": np.stack([model.wv[node] for node in range(problem.adjacency.shape[0])])}


def run_rolx(problem: Problem) -> Outputs:
    from wsne_dgl import RolX

    model = RolX(random_state=0).fit(problem.adjacency)
    return {"embedding": model.embedding_, "roles": model.memberships_}


def run_graphrole(problem: Problem) -> Outputs:
    import networkx as nx
    from graphrole import RecursiveFeatureExtractor, RoleExtractor

    graph = nx.Graph(nx.from_scipy_sparse_array(problem.adjacency).edges)
    features = RecursiveFeatureExtractor(graph).extract_features()
    roles = RoleExtractor()
    roles.extract_role_factors(features)
    # Its features are raw counts, which would handicap the linear classifier.
    return {
        "features": np.log1p(features.sort_index().to_numpy(float)),
        "roles": roles.node_role_factor.sort_index().to_numpy(float),
    }


# Our tool, its peer, the peer's graph, and any other graphs for ours.
CONTESTS = [
    ("wsne", "ns4gc", "cora", "pubmed"),
    ("wsne", "ms2cag", "wordnet"),
    ("wsne", "fastnode2vec_kmeans", "ogbn_arxiv_nofeat"),
    ("node2vec", "fastnode2vec", "blogcatalog"),
    ("rolx", "graphrole", "airports_usa"),
]


def time_tool(tool: str, dataset: str, threads: str, out: str) -> None:
    data, run = np.load(dataset), globals()[f"run_{tool}"]

    def matrix(name: str) -> sp.csr_array:
        return sp.csr_array(
            tuple(data[f"{name}_{part}"] for part in ("data", "indices", "indptr")), data[f"{name}_shape"]
        )

    lollipop = np.eye(30, k=1, dtype=np.float32)
    lollipop[:10, :10] = np.triu(np.ones((10, 10)), 1)
    lollipop = sp.csr_array(lollipop + lollipop.T)
    run(Problem(lollipop, lollipop, np.arange(30) // 10, int(threads)))
    problem = Problem(matrix("adj"), matrix("attr") if "attr_data" in data else None, data.get("labels"), int(threads))
    wall, cpu = time.perf_counter(), time.process_time()
    outputs = run(problem)
    np.savez(out, seconds=[time.perf_counter() - wall, time.process_time() - cpu], **outputs)


def score_multi_label(embedding: np.ndarray, data: Outputs) -> str:
    """DeepWalk's protocol: half the nodes labelled, and each other node gets as many labels as it truly has."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import f1_score
    from sklearn.model_selection import ShuffleSplit
    from sklearn.multiclass import OneVsRestClassifier

    indices = data["labels_indices"]
    labels = sp.csr_array((np.ones(len(indices)), indices, data["labels_indptr"]), shape=data["labels_shape"]).toarray()
    scores = []
    for train, test in ShuffleSplit(SPLITS, train_size=0.5, random_state=0).split(embedding):
        classifier = OneVsRestClassifier(LogisticRegression(max_iter=1000)).fit(embedding[train], labels[train])
        ranks = (-classifier.decision_function(embedding[test])).argsort().argsort()
        predicted = ranks < labels[test].sum(axis=1, keepdims=True)
        scores.append([f1_score(labels[test], predicted, average=mean, zero_division=0) for mean in ("micro", "macro")])
    return "Micro-F1 {:.3f}, Macro-F1 {:.3f}".format(*np.mean(scores, axis=0))


def score_single_label(embedding: np.ndarray, data: Outputs) -> str:
    """Accuracy with 80% of the nodes labelled, of a linear and of a non-linear classifier."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    splits = StratifiedShuffleSplit(SPLITS, train_size=0.8, random_state=0)
    linear = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    forest = RandomForestClassifier(random_state=0)
    accuracies = [cross_val_score(model, embedding, data["labels"], cv=splits).mean() for model in (linear, forest)]
    return "logistic regression {:.3f}, random forest {:.3f}".format(*accuracies)


def report(tool: str, python: str, dataset: Path, threads: int) -> np.ndarray:
    """Run one tool, print its time and scores, and return its (wall, CPU) seconds."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), str(threads))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "outputs.npz"
        command = [python, __file__, "--time-tool", tool, str(dataset), str(threads), str(out)]
        subprocess.run(command, env=os.environ | limits, check=True)
        outputs = dict(np.load(out))
    seconds, data = outputs.pop("seconds"), dict(np.load(dataset))
    print(f"{tool} on {dataset.stem}, {threads} thread(s): {seconds[0]:.2f} s wall, {seconds[1]:.2f} s CPU")
    if "clusters" in outputs:
        from wsne_dgl.evaluation.scores import cluster_scores

        print(f"  accuracy {cluster_scores(data['labels'], outputs.pop('clusters'))['accuracy']:.3f}", flush=True)
    score = score_single_label if "labels" in data else score_multi_label
    for name, values in outputs.items():
        print(f"  {name}, {values.shape[1]} columns: {score(values, data)}", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default="data", help="a folder with a NAME.npz for each graph")
    for _, peer, *_ in CONTESTS:
        option = "--" + peer.replace("_", "-")
        parser.add_argument(option, metavar="PYTHON", help="the Python of an environment that has this peer")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--time-tool", nargs=4, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.time_tool:
        time_tool(*args.time_tool)
        return
    for ours, peer, *names in CONTESTS:
        if python := getattr(args, peer):
            theirs = report(peer, python, args.data / f"{names[0]}.npz", args.threads)
            for name in names:
                wall, cpu = theirs / report(ours, sys.executable, args.data / f"{name}.npz", args.threads)
                print(f"  {wall:.1f}× as fast as {peer} on {names[0]} in wall time, {cpu:.1f}× in CPU time")


if __name__ == "__main__":
    main()
