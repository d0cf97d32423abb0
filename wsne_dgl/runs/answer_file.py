"""RUN/answers.csv: a constraints file, oldest answer first, that the page writes and every refit reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from wsne_dgl.data.arrow import matches
from wsne_dgl.data.node_ids import find
from wsne_dgl.errors import InputError
from wsne_dgl.io.answers import CANNOT, MUST
from wsne_dgl.io.tables.reading import read_user_table
from wsne_dgl.io.tables.writing import write_table

ANSWERS = "answers.csv"
COLUMNS = ["source", "target", "link"]


@dataclass(frozen=True)
class AnswerFile:
    """The file's cells as text. Columns that the user added, and rows about other nodes, are written back as found."""

    rows: pd.DataFrame

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The answers in a run folder, which are none if it has no such file."""
        path = folder / ANSWERS
        if not path.is_file() or path.stat().st_size == 0:
            return cls(pd.DataFrame(columns=COLUMNS, dtype=object))
        table = read_user_table(path, lambda cells: True, lambda *_: True)
        names = list(table.names)
        for name in COLUMNS:
            place = table.named([name])
            if place is None:
                raise InputError(f"{path}: expected the columns source,target,link, found no {name!r}")
            names[place] = name
        link = names.index("link")
        understood = np.asarray(matches(table.text(link), f"{MUST}|{CANNOT}|(?i:unsure)|"))
        if not understood.all():
            table.refuse(~understood, link, "same, different or a blank")
        cells = [table.text(place).to_pylist() for place in range(len(names))]
        return cls(pd.DataFrame(zip(*cells, strict=True), columns=names, dtype=object))

    def write(self, folder: Path) -> None:
        """Replace the file whole, and return once it is on disk."""
        write_table(self.rows, folder / ANSWERS)

    def about(self, ids: pd.Index) -> pd.DataFrame:
        """The rows that name two of these nodes, as positions `first` and `second` with a `verdict`."""
        if self.rows.empty:
            return pd.DataFrame({"first": [], "second": [], "verdict": []}).astype({"first": int, "second": int})
        first, second = find(ids, self.rows[["source", "target"]]).T
        link = self.rows["link"].str
        verdict = np.select([link.fullmatch(MUST), link.fullmatch(CANNOT)], ["same", "different"], "unsure")
        answers = pd.DataFrame({"first": first, "second": second, "verdict": verdict})
        return answers[(first >= 0) & (second >= 0) & (first != second)]

    def with_answer(self, source: Any, target: Any, verdict: str) -> Self:
        """With one more row. "unsure" is a blank, as in any constraints file."""
        cells = {"source": str(source), "target": str(target), "link": "" if verdict == "unsure" else verdict}
        row = pd.DataFrame([[cells.get(name, "") for name in self.rows]], columns=self.rows.columns, dtype=object)
        return type(self)(pd.concat([self.rows, row], ignore_index=True))

    def without_latest(self, ids: pd.Index) -> Self:
        """Without the last row that is `about` these nodes."""
        latest = self.about(ids).index[-1]
        return type(self)(self.rows.drop(index=latest).reset_index(drop=True))
