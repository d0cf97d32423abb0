"""The column of a table that says whether each pair belongs together, and what its words mean."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import matches
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.table import Table, list_names

SAME = r"(?i:must([-_ ]?link)?|ml|same|match|duplicate|together)"
DIFFERENT = (
    r"(?i:can(not|['’]?t| not)([-_ ]?link)?|cl|different|distinct|apart|(no|not|non|mis)[-_ ]?(match|same|duplicate))"
)
YES = r"(?i:\+?1([.,]0+)?|true|yes|y)"
NO = r"(?i:(0|-1)([.,]0+)?|false|no|n)"
UNSURE = r"(?i:|unsure|not sure|uncertain|unknown|don['’]?t know|maybe|skip(ped)?|\?|na|n/a|nan)"
MUST, CANNOT = f"{SAME}|{YES}", f"{DIFFERENT}|{NO}"  # under a header that means "same"

# Headers, in the form of `name_key`, under which a yes has one meaning.
_THING = "(entity|person|record|group|class|cluster|community|as)?"
_TOGETHER = rf"(same{_THING}|match(es|ed|ing)?|dup|duplicates?|together|must(link)?|link(ed)?)"
_NOT_TOGETHER = rf"(not?|non|cannot|dont){_TOGETHER}"
_APART = rf"(differ(s|ent)?{_THING}|distinct|apart|separate|conflict(s|ing)?|cannot(link)?|mismatch|{_NOT_TOGETHER})"
_VERB = "(is|are|keep|belongs?|should|must)?a?"
SAME_HEADER = rf"{_VERB}{_TOGETHER}"
DIFFERENT_HEADER = rf"{_VERB}{_APART}"
# These ask "the same?" by custom, and give way to a header that says so.
ANSWER_HEADERS = ("constraint", "answer", "judgement", "judgment", "label")


def is_answer_header(key: str) -> bool:
    """Whether a yes under this header has a known meaning."""
    return key in ANSWER_HEADERS or bool(re.fullmatch(f"{SAME_HEADER}|{DIFFERENT_HEADER}", key))


def find_answers(table: Table, places: list[int]) -> int:
    """Which of these columns holds the answers: one whose header says so, or else whose words do."""
    places = [place for place in places if not pa.types.is_nested(table.columns[place].type)]
    if (link := table.named(["link"])) in places and link is not None and _share(table, link, r"https?://.*") < 0.5:
        return link
    named = [place for place in places if is_answer_header(table.keys[place])]
    explicit = [place for place in named if table.keys[place] not in ANSWER_HEADERS]
    worded = [place for place in places if _share(table, place, f"{SAME}|{DIFFERENT}") > 0.5]
    fitting = [place for place in explicit or worded or named if _share(table, place, f"{MUST}|{CANNOT}") > 0.5]
    candidates = fitting or worded or named or (places[:1] if len(places) == 1 or not table.has_header else [])
    if not candidates:
        found = list_names(table.names) if table.has_header else "two columns and no header"
        raise InputError(f"{table.source}: expected the columns source,target,link or node,group, found {found}")
    if len(fitting) > 1 and len({read_answers(table, place).tobytes() for place in fitting}) > 1:
        names = list_names([table.names[place] for place in fitting])
        raise InputError(f"{table.source}: {names} all hold answers, and they disagree: call the right one link")
    return candidates[0]


def read_answers(table: Table, place: int) -> np.ndarray:
    """1 for each must-link, -1 for each cannot-link, and 0 where there is no answer."""
    text = table.text(place)
    same, different, yes, no, unsure = (
        np.asarray(matches(text, words)) for words in (SAME, DIFFERENT, YES, NO, UNSURE)
    )
    if not (is_known := same | different | yes | no | unsure).all():
        table.refuse(~is_known, place, "must, cannot or a blank")
    is_zero, is_negative = (np.asarray(pc.starts_with(text, start)) for start in "0-")
    if is_zero.any() and is_negative.any():
        table.refuse(is_zero, place, "1, -1 or a blank", ", which beside -1 could mean either cannot or unknown")

    means_different = re.fullmatch(DIFFERENT_HEADER, table.keys[place]) is not None
    # 1 beside -1 has a meaning of its own, which a header can only contradict.
    is_clear = not means_different if is_negative.any() else is_answer_header(table.keys[place])
    if not is_clear and (yes | no).any():
        header = "call the column" if table.has_header else "add a header that calls the column"
        advice = f", which could mean either: {header} same or different, whichever a yes means"
        table.refuse(yes | no, place, "must or cannot", advice)
    if means_different:
        yes, no = no, yes
    return (same | yes).astype(np.int8) - (different | no)


def _share(table: Table, place: int, pattern: str) -> float:
    """The share of a column's answered cells that match."""
    text = table.text(place)
    answered = text.filter(pc.invert(matches(text, UNSURE)))
    return pc.mean(matches(answered, pattern)).as_py() or 0.0
