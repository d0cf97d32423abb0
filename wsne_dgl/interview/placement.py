"""From judgements to classes: put each judged group in a class, and let a kernel regression label the rest.

Each starting cluster has a seed, a typical member. Seeds that the judge calls the same merge their clusters, and a
node that the judge parts from every likely class founds a new one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.linalg import cho_solve, solve_triangular

from wsne_dgl.interview.answers import Evidence
from wsne_dgl.interview.start import Points, Start
from wsne_dgl.utils.linear import softmax

# The first four were chosen together on five labelled graphs.
NOISE = 0.5  # the variance of a node's class about what its place suggests
SHARPNESS = 6.0  # from the regression's scores to logits
NEW_CLASS = 0.02  # a node founds a class when no class that it may join has this chance,
MOST_REFUSALS = 5  # or when it has been parted from this many: asking about them all costs too much
VOTE_SHARPNESS = 9.0  # the same for a node's final votes, which its neighbours' and the lapse then soften
LAPSES = np.linspace(0.02, 0.92, 19)
USUAL_LAPSE = 0.5  # the scale of an exponential prior over those
# The regression is cubic in its nodes. Older ones keep their class, but stop pulling others.
MOST_EXAMPLES = 800


@dataclass(frozen=True, eq=False)
class Group:
    """Nodes that are known to be the same, the best to ask about first."""

    nodes: np.ndarray
    unit: int
    cluster: int | None  # the starting cluster whose class it is in; None leaves that to the regression
    seeded: bool


@dataclass(frozen=True, eq=False)
class Placement:
    """The classes under some evidence. `examples` are the nodes of the regression, group after group."""

    seeds: np.ndarray  # one for each starting cluster
    class_of_cluster: np.ndarray
    anchors: list[np.ndarray]  # for each class, the group that defines it
    loose: list[tuple[np.ndarray, int]]  # groups that are only guessed to be in a class, with that class
    examples: np.ndarray
    points: Points
    targets: np.ndarray  # (examples, classes) one-hot, or spread for a loose group
    precision: np.ndarray  # the inverse of the examples' covariance
    weights: np.ndarray  # (examples, classes)
    prior: np.ndarray  # (starting clusters, classes) the scores before any example

    @classmethod
    def of(cls, start: Start, seeds: np.ndarray, evidence: Evidence, groups: list[Group], trust: float) -> Self:
        """Place the groups in order, each given those before it. `trust`, up to 1, is that in the starting clusters."""
        class_of_unit = {group.unit: place for place, group in enumerate(groups) if group.seeded}
        class_of_cluster = np.array([class_of_unit[evidence.unit(seed)] for seed in seeds.tolist()])
        anchors = [group.nodes for group in groups if group.seeded]
        width = len(anchors) + sum(group.cluster is None for group in groups)
        prior = trust * np.eye(width, dtype=np.float32)[class_of_cluster]

        examples = np.concatenate([group.nodes for group in groups])
        points = start.points(examples)
        factor = np.linalg.cholesky(points.kernel(points) + NOISE * np.eye(len(examples)))
        means = points.shares @ prior
        targets, innovations = np.zeros((2, len(examples), width))

        # The groups whose class is known come first, and one solve serves them all.
        known = [(group, int(class_of_cluster[group.cluster])) for group in groups if group.cluster is not None]
        class_of_unit |= {group.unit: chosen for group, chosen in known}
        classes = [chosen for group, chosen in known for _ in group.nodes]
        rows = slice(len(classes))
        targets[np.arange(len(classes)), classes] = 1
        innovations[rows] = solve_triangular(factor[rows, rows], targets[rows] - means[rows], lower=True)

        foes, loose = _foes(evidence), []
        for group in groups[len(known) :]:
            rows = slice(rows.stop, rows.stop + len(group.nodes))
            scores = means[rows] + factor[rows, : rows.start] @ innovations[: rows.start]
            barred = {class_of_unit[foe] for foe in foes.get(group.unit, ()) if foe in class_of_unit}
            chances = _chances_to_join(scores[:, : len(anchors)], barred)
            if chances is None:
                chosen = len(anchors)
                anchors.append(group.nodes)
                targets[rows, chosen] = 1
            else:
                chosen = int(chances.argmax())
                loose.append((group.nodes, chosen))
                targets[rows, : len(chances)] = chances
            class_of_unit[group.unit] = chosen
            innovations[rows] = solve_triangular(factor[rows, rows], targets[rows] - scores, lower=True)

        used = slice(len(anchors))
        precision = cho_solve((factor, True), np.eye(len(examples))).astype(np.float32)
        weights = precision @ (targets - means)[:, used].astype(np.float32)
        return cls(
            seeds,
            class_of_cluster,
            anchors,
            loose,
            examples,
            points,
            targets[:, used],
            precision,
            weights,
            prior[:, used],
        )

    def scores(self, points: Points) -> np.ndarray:
        """(nodes, classes): near 1 for a node's class, and near 0 for the others."""
        return points.shares @ self.prior + points.kernel(self.points) @ self.weights

    def left_out_scores(self) -> np.ndarray:
        """(examples, classes): what each example would score had it not been one."""
        return self.targets - self.weights / self.precision.diagonal()[:, None]

    def lapse(self, answered: np.ndarray) -> float:
        """The share of nodes whose class the scores say nothing about, by how they foretell the `answered` nodes."""
        is_test = np.isin(self.examples, answered)
        is_test &= ~np.isin(self.examples, np.r_[self.seeds, [nodes[0] for nodes in self.anchors]])
        possible = self.targets[is_test] > 0
        foretold = (softmax(VOTE_SHARPNESS * self.left_out_scores()[is_test]) * possible).sum(axis=1)
        likelihoods = np.outer(1 - LAPSES, foretold) + np.outer(LAPSES, possible.mean(axis=1))
        log_posterior = np.log(likelihoods).sum(axis=1) - LAPSES / USUAL_LAPSE
        return float(softmax(log_posterior[None])[0] @ LAPSES)


def chances_of(scores: np.ndarray) -> np.ndarray:
    """The probability of each class, from the regression's scores."""
    return softmax(SHARPNESS * scores)


def groups_to_place(start: Start, seeds: np.ndarray, evidence: Evidence, is_new: np.ndarray) -> list[Group]:
    """The groups of the seeds, then those that the fit has placed, then the rest, the best attested first."""
    judgements = evidence.judgements
    # Seeds first and then the oldest, so that the node which stands for a group does not change.
    by_age = pd.unique(np.r_[seeds, judgements.pairs.ravel()])
    # Every group that an answer is about needs a member here, or it would stay where the fit put it.
    answered = pd.Series(judgements.pairs[is_new].ravel())
    leaders = answered.groupby(evidence.closure.group_of(answered.to_numpy()), sort=False).first()
    recent = np.r_[seeds, pd.unique(np.r_[leaders[::-1], judgements.pairs[::-1].ravel()])[:MOST_EXAMPLES]]
    members: dict[int, list[int]] = {}
    for node in by_age[np.isin(by_age, recent)].tolist():
        members.setdefault(evidence.unit(node), []).append(node)

    cluster_of_unit = {evidence.unit(seed): cluster for cluster, seed in enumerate(seeds.tolist())}
    questioned = {evidence.unit(node) for node in leaders.tolist()}
    groups = []
    for unit, nodes in members.items():
        fitted_in = None if unit in questioned else int(start.labels[nodes[0]])
        groups.append(Group(np.array(nodes), unit, cluster_of_unit.get(unit, fitted_in), unit in cluster_of_unit))
    return sorted(groups, key=lambda group: (not group.seeded, group.cluster is None, -len(group.nodes)))


def _foes(evidence: Evidence) -> dict[int, list[int]]:
    foes: dict[int, list[int]] = {}
    for first, second in evidence.closure.links.pairs.tolist():
        foes.setdefault(first, []).append(second)
        foes.setdefault(second, []).append(first)
    return foes


def _chances_to_join(scores: np.ndarray, barred: set[int]) -> np.ndarray | None:
    """A group's chance of each class, or None if it is better off in a new one."""
    chances = chances_of(scores).mean(axis=0)
    chances[list(barred)] = 0
    if chances.max() < NEW_CLASS or len(barred) >= MOST_REFUSALS:
        return None
    return chances / chances.sum()
