"""A batch of questions as a table, to be answered in a spreadsheet."""

import pandas as pd

from wsne_dgl.interview.session import Interview
from wsne_dgl.runs.answer_file import AnswerFile
from wsne_dgl.runs.run import Run


def question_table(run: Run, answered: AnswerFile, count: int) -> pd.DataFrame:
    """`source`, `target`, a blank `link`, and each shown field of the two nodes side by side."""
    earlier = answered.about(run.ids)
    interview = Interview(run).replay(
        zip(run.ids[earlier["first"]], run.ids[earlier["second"]], earlier["verdict"], strict=True)
    )
    pairs = run.ids.get_indexer(interview.next_pairs(count).ravel()).reshape(-1, 2)
    table = run.pair_table(pairs, link="")
    if run.context is not None:
        sources, targets = run.context.fields(pairs[:, 0]), run.context.fields(pairs[:, 1])
        for name in sources:
            table[f"{name} of source"], table[f"{name} of target"] = sources[name], targets[name]
    return table
