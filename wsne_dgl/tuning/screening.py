"""Rank candidate settings on held-out pairs without training, by the closed-form minimum of a linear CEL."""

from collections.abc import Collection
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from wsne_dgl.config import Settings
from wsne_dgl.constraints.closure import Closure
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.evaluation.scores import auc
from wsne_dgl.tuning.candidates import SMOOTHINGS, STRUCTURE_WEIGHTS, SampleHops
from wsne_dgl.utils.linear import principal_components, unit_rows

COMPONENTS = 128
RANDOM_NODES = 2000
# How many must-links' worth of evidence the prior holds, and the pull on trained weights that matches one of them.
PRIOR_STRENGTHS = (100.0, 400.0)
PULL_PER_STRENGTH = 0.02
# A candidate must beat the incumbent's AUC by this much over the root of the number of must-links.
MARGIN = 0.25
# Or by this much over their number, if that is more: among ten candidates, one will suit a few links by luck.
MARGIN_OF_FEW = 2.2
FEWEST_LINKS = 20  # below this, no margin is safe


class Screen:
    """Scores each candidate once for every pair of folds left out.

    That serves the final choice, and also a choice for each fold in which that fold's pairs play no part.
    """

    def __init__(self, hops: SampleHops, constraints: Constraints, fold: np.ndarray, seed: int) -> None:
        self.hops, self.n_folds = hops, fold.max() + 1
        must, self.must_fold = constraints[constraints.must], fold[constraints.must]
        self.weights = np.sqrt(must.weights, dtype=np.float32)[:, None]
        random = np.random.default_rng(seed).permutation(hops.hops.shape[1])[:RANDOM_NODES]
        self.nodes, places = np.unique(np.r_[must.pairs.ravel(), random], return_inverse=True)
        self.ends, self.random = places[: must.pairs.size].reshape(-1, 2).T, places[must.pairs.size :]
        # A pair that the other folds imply is not held out at all.
        self.novel = np.ones(len(must), bool)
        for held in range(self.n_folds):
            rows = self.must_fold == held
            self.novel[rows] = ~Closure.of(must[~rows]).implied(must.pairs[rows])[0]
        self.tables: dict[Settings, np.ndarray] = {}

    def choose(self, start: Settings, fixed: Collection[str], without: int | None = None) -> Settings:
        """Vary one group of settings at a time, apart from those that the user has `fixed`."""
        if self.novel.sum() < FEWEST_LINKS:
            return start
        folds = [fold for fold in range(self.n_folds) if fold != without]

        def scores(settings: Settings) -> np.ndarray:
            table = self._table(settings)
            return np.nanmean(table[:, folds, folds if without is None else without], axis=1)

        groups: list[list[dict[str, Any]]] = [SMOOTHINGS]
        if all(self.hops.columns.widths):
            groups.append([{"structure_weight": weight} for weight in STRUCTURE_WEIGHTS])
        n_links = self.novel.sum()
        best, margin = start, max(MARGIN / np.sqrt(n_links), MARGIN_OF_FEW / n_links)
        for group in groups:
            candidates = [best.updated(changes) for changes in group if changes.keys().isdisjoint(fixed)]
            challenger = max(candidates, key=lambda settings: scores(settings).max(), default=best)
            if scores(challenger).max() > scores(best).max() + margin:
                best = challenger
        if "pull" in fixed:
            return best
        strength = PRIOR_STRENGTHS[scores(best).argmax()]
        return best.updated({"pull": min(start.pull, PULL_PER_STRENGTH * strength / len(self.novel))})

    def _table(self, settings: Settings) -> np.ndarray:
        """[prior, a, b] is the AUC of fold a's must-links against random pairs, learnt without folds a and b."""
        if settings in self.tables:
            return self.tables[settings]
        rows = self.hops.inputs(settings, self.nodes)
        rows -= rows[self.random].mean(axis=0)
        components, variances = principal_components(rows[self.random], COMPONENTS)
        rows = rows @ components.T
        differences = (rows[self.ends[0]] - rows[self.ends[1]]) * self.weights
        parts = [differences[self.must_fold == fold] for fold in range(self.n_folds)]
        scatters = [part.T @ part / 2 for part in parts]
        spreads = np.sqrt(variances + 1e-6 * variances[0] + 1e-12)
        prior = np.eye(len(variances), dtype=np.float32) * (variances.mean() + 1e-12)

        table = np.full((len(PRIOR_STRENGTHS), self.n_folds, self.n_folds), 0.5)
        for left_out in combinations_with_replacement(range(self.n_folds), 2):
            within = sum(scatter for fold, scatter in enumerate(scatters) if fold not in left_out)
            for place, strength in enumerate(PRIOR_STRENGTHS):
                # Each direction counts by its total spread over its spread within must-links. Squaring that
                # ratio leaves the noisy directions out, as clustering will.
                ratio = np.linalg.inv((within + strength * prior) / strength / np.outer(spreads, spreads))
                projection = ratio @ ratio / spreads[:, None]
                random = unit_rows(rows[self.random] @ projection)
                unlinked = np.einsum("ij,ij->i", random[1:], random[:-1])
                for held, other in {left_out, left_out[::-1]}:
                    ends = self.ends[:, (self.must_fold == held) & self.novel]
                    linked = np.einsum("ij,ij->i", *(unit_rows(rows[side] @ projection) for side in ends))
                    table[place, held, other] = auc(linked, unlinked) or 0.5
        self.tables[settings] = table
        return table
