"""Belief propagation: each item's cluster probabilities, given its own evidence and the pairs that it is in."""

import numpy as np

from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.utils.jit import kernel

SWEEPS = 4


def propagate_beliefs(candidates: np.ndarray, logits: np.ndarray, links: Constraints, costs: np.ndarray) -> np.ndarray:
    """Posterior logits over each item's (g, m) candidate clusters. Breaking a link costs its entry of `costs`."""
    beliefs = np.array(logits, np.float32, order="C")
    if len(links):
        # Two links on one pair would be a loop, round which evidence echoes. They become one, of their net cost.
        keys, link = np.unique(np.sort(links.pairs) @ [len(beliefs), 1], return_inverse=True)
        net = np.bincount(link, np.where(links.must, costs, -costs))
        pairs = np.stack(np.divmod(keys, len(beliefs)), axis=1)
        _sweep(np.array(candidates, np.int32, order="C"), beliefs, pairs, net > 0, np.exp(-np.minimum(abs(net), 30.0)))
    return beliefs


@kernel(fastmath=True)
def _sweep(candidates: np.ndarray, beliefs: np.ndarray, pairs: np.ndarray, must: np.ndarray, slack: np.ndarray) -> None:
    width = beliefs.shape[1]
    messages = np.zeros((len(pairs), 2, width), np.float32)
    cavity, by_cluster = np.empty(width, np.float32), np.zeros(candidates.max() + 1)
    for sweep in range(SWEEPS):
        for turn in range(2 * len(pairs)):
            link, side = divmod(2 * len(pairs) - 1 - turn if sweep % 2 else turn, 2)
            sender, receiver = pairs[link, side], pairs[link, 1 - side]
            top, total = np.float32(-1e30), 0.0
            for place in range(width):
                cavity[place] = beliefs[sender, place] - messages[link, side, place]
                top = max(top, cavity[place])
            for place in range(width):
                by_cluster[candidates[sender, place]] = np.exp(cavity[place] - top)
                total += by_cluster[candidates[sender, place]]
            for place in range(width):
                same = by_cluster[candidates[receiver, place]] / total
                holds = same if must[link] else max(0.0, 1 - same)
                message = np.log(np.float32(holds + (1 - holds) * slack[link]))
                beliefs[receiver, place] += message - messages[link, 1 - side, place]
                messages[link, 1 - side, place] = message
            for place in range(width):
                by_cluster[candidates[sender, place]] = 0
