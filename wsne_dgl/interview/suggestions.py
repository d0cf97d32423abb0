"""The pairs most worth asking about next."""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

from wsne_dgl.clustering.nearest import kmeans, top_products
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.runs.run import Run
from wsne_dgl.utils.checks import check_count
from wsne_dgl.utils.linear import unit_rows

POOL = 20_000
MAX_REGIONS = 1000


def suggest_pairs(run: Run, count: int) -> np.ndarray:
    """(count, 2) node positions, or fewer if fewer pairs are open. None is implied by the constraints.

    The unjudged nodes are split into as many regions as there are questions. Each question pairs the most typical node
    of a region, least certain regions first, with the best-attested node of its cluster. A yes grows a must-link
    group, so that one answer implies many pairs, and a no shows a region that is in the wrong cluster.
    """
    check_count("the number of pairs", count)
    closure = Closure.of(run.constraints)
    n_groups = len(closure.sizes)
    unit = n_groups + np.arange(len(run.ids))  # a judged node's group, and for any other a number of its own
    unit[closure.nodes] = closure.group
    asked = {frozenset(pair) for pair in closure.links.pairs.tolist()}

    def open_pairs() -> Iterator[tuple[int, int]]:
        for pair in _candidates(run, closure, count):
            question = frozenset(unit[list(pair)].tolist())
            if len(question) == 2 and question not in asked:
                asked.add(question)
                yield pair

    return np.array(list(islice(open_pairs(), count)), np.int64).reshape(-1, 2)


def _candidates(run: Run, closure: Closure, count: int) -> Iterator[tuple[int, int]]:
    """Pairs, best first, which in the end take in all that are open."""
    rng = np.random.default_rng(len(run.constraints))
    support = run.confidence.astype(np.float64)
    support[closure.nodes] += closure.sizes[closure.group]
    by_support = np.argsort(-support, kind="stable")
    clusters, first = np.unique(run.labels[by_support], return_index=True)
    anchor = dict(zip(clusters.tolist(), by_support[first].tolist(), strict=True))

    free = rng.permutation(closure.free_nodes(len(run.ids)))[: max(POOL, count)]
    leaders = closure.members[closure.starts]
    nodes = np.r_[_typical_first(run, free, min(count, MAX_REGIONS)), leaders[np.argsort(run.confidence[leaders])]]
    yield from ((node, anchor[run.labels[node]]) for node in nodes)
    yield from ((node, anchor[other]) for other in anchor for node in nodes)
    yield from combinations(nodes, 2)


def _typical_first(run: Run, nodes: np.ndarray, n_regions: int) -> np.ndarray:
    """The centre of each region, least certain region first; then the next most central of each, and so on."""
    if len(nodes) == 0:
        return nodes
    z = unit_rows(run.embedding[nodes])
    centres = kmeans(z, min(n_regions, len(nodes)), seed=0)
    closeness, region = (part[:, 0] for part in top_products(z, centres, 1, -np.square(centres).sum(axis=1) / 2))
    order = np.lexsort((-closeness, region))
    rank = np.arange(len(order)) - np.searchsorted(region[order], region[order])
    doubt = np.bincount(region, 1 - run.confidence[nodes])
    return nodes[order[np.lexsort((-doubt[region[order]], rank))]]
