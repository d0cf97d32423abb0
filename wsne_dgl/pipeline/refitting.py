"""What a fit takes from its folder: the answers given there, and the numbers and names of the run before it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from wsne_dgl.constraints.contradictions import contradicted
from wsne_dgl.constraints.judgements import Constraints
from wsne_dgl.interview.answers import Answer, Evidence
from wsne_dgl.runs.answer_file import AnswerFile
from wsne_dgl.runs.folder import earlier_run
from wsne_dgl.runs.names import group_names, read_names, with_names
from wsne_dgl.runs.run import Run
from wsne_dgl.runs.succession import succeeding


@dataclass(frozen=True)
class Inheritance:
    """The judgements to fit on, and how to tie the result to what its folder held. Without a folder, little changes."""

    folder: Path | None
    constraints: Constraints
    answered: np.ndarray | None = None  # (m, 2) the pairs that only the folder's answers brought
    facts: dict[str, int] | None = None

    @classmethod
    def of(cls, folder: Path | None, given: Constraints, ids: pd.Index) -> Self:
        """Add the folder's answers to the `given` judgements. As on the page, a later one overrules an earlier."""
        file = AnswerFile.read(folder) if folder else None
        if file is None or file.rows.empty:
            return cls(folder, given)
        known = file.about(ids)
        answers = known[known["verdict"] != "unsure"]
        pairs, must = answers[["first", "second"]].to_numpy(), (answers["verdict"] == "same").to_numpy()
        joined = standing = _joined(given, pairs, must)
        if contradicted(joined).sum() > contradicted(given).sum():
            evidence = Evidence(given)
            for first, second, verdict in answers.itertuples(index=False):
                evidence = evidence.after(Answer((first, second), verdict))
            standing = evidence.judgements
        constraints = replace(given, pairs=standing.pairs, must=standing.must, weights=standing.weights, where=None)
        unsure = known.loc[known["verdict"] == "unsure", ["first", "second"]].to_numpy()
        constraints = replace(constraints, unsure=np.r_[given.unsure, unsure])
        facts = {"used": len(answers), "overruled": len(joined) - len(standing), "unknown": len(file.rows) - len(known)}
        return cls(folder, constraints, joined.pairs[len(given) :], facts)

    def applied_to(self, run: Run) -> Run:
        """The fitted run, with the earlier run's numbers and with every name that has a cluster."""
        if "format_version" in run.summary:  # resumed from a finished run, which has been through this
            return run
        if self.facts:
            run = replace(run, answered=self.answered, summary=run.summary | {"answers": self.facts})
        if self.folder and (earlier := earlier_run(self.folder)):
            run = succeeding(run, earlier)
        names = group_names(self.constraints, run.ids) + (read_names(self.folder) if self.folder else [])
        run = with_names(run, names)
        if changes := run.summary.get("changes"):
            changes["names_gone"] = [name for name in changes["names_gone"] if name not in run.names]
        return run


def _joined(given: Constraints, pairs: np.ndarray, must: np.ndarray) -> Constraints:
    """`given`, then the answers that it lacks: the user may have passed answers.csv as well."""
    weight = given.weights.mean() if len(given) else 1.0
    both = Constraints(
        np.r_[given.pairs, pairs], np.r_[given.must, must], np.r_[given.weights, np.full(len(must), weight)]
    )
    kept = ~pd.DataFrame(np.c_[np.sort(both.pairs), both.must]).duplicated().to_numpy()
    kept[: len(given)] = True
    return both[kept]
