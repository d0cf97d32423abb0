"""Goodness of fit: does a model reproduce the features of a graph that it was not fitted to?

Hunter, Goodreau and Handcock, "Goodness of Fit of Social Network Models", JASA 2008.
"""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import dijkstra

from wsne_dgl.data.graph import Graph
from wsne_dgl.methods.dyads import edge_list
from wsne_dgl.methods.ergm.kernels import Network, graph_statistics, shared_partners
from wsne_dgl.methods.ergm.terms import Model
from wsne_dgl.utils.chunks import row_chunks

MAX_SOURCES = 256  # of the searches that count distances: one from every node would cost n²


def compare(
    observed: Graph, simulated: Iterable[Graph], model: Model, names: list[str], rng: np.random.Generator
) -> pd.DataFrame:
    """One row for each statistic and value, with the observed count beside the simulated ones."""
    sources = rng.permutation(observed.n_nodes)[:MAX_SOURCES]
    profiles = []
    for graph in chain([observed], simulated):
        statistics = graph_statistics(model, edge_list(graph), graph.directed)
        profiles.append({"model": pd.Series(statistics, names)} | _tally(graph, sources))
    parts = {
        name: pd.concat([profile[name] for profile in profiles], axis=1, ignore_index=True, sort=name != "model")
        for name in profiles[0]
    }
    labelled = {name: part.rename(index=lambda value: str(value).removesuffix(".0")) for name, part in parts.items()}
    table = pd.concat(labelled, names=["statistic", "value"]).fillna(0)
    truth, draws = table.to_numpy()[:, :1], table.to_numpy()[:, 1:]
    tied = np.isclose(draws, truth, rtol=1e-9)
    at_most = ((draws < truth) | tied).mean(axis=1)
    at_least = ((draws > truth) | tied).mean(axis=1)
    tail = np.minimum(at_most, at_least)
    low, high = np.quantile(draws, [0.025, 0.975], axis=1)
    columns = {"observed": truth[:, 0], "mean": draws.mean(axis=1), "low": low, "high": high}
    return pd.DataFrame({**columns, "p_value": np.minimum(1, 2 * tail)}, table.index)


def _tally(graph: Graph, sources: np.ndarray) -> dict[str, pd.Series]:
    """Nodes by degree, edges by shared partners, and pairs by distance, estimated from `sources`."""
    n, edges = graph.n_nodes, edge_list(graph)
    network = Network.of(edges, n, graph.directed)
    degrees = {"odegree": network.degrees[:n], "idegree": network.degrees[n:]}
    values = degrees if graph.directed else {"degree": network.degrees}
    counts = {name: pd.Series(value).value_counts() for name, value in values.items()}
    counts["esp"] = pd.Series(shared_partners(network, edges)).value_counts()
    adjacency, reached = graph.adjacency(), pd.Series(dtype=float)
    for rows in row_chunks(len(sources), n):
        distances = dijkstra(adjacency, indices=sources[rows], unweighted=True)
        reached = reached.add(pd.Series(distances[distances > 0]).value_counts(), fill_value=0)
    return counts | {"distance": reached * n / len(sources) / (1 if graph.directed else 2)}
