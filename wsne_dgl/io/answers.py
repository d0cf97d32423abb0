"""The column of a table that says whether each pair belongs together, and what its words mean."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsne_dgl.data.arrow import matches
from wsne_dgl.errors import InputError
from wsne_dgl.io.tables.patterns import share_matching
from wsne_dgl.io.tables.table import Table, list_names

SAME = r"(?i:must([-_ ]?link)?|ml|same|match(ed)?|duplicate|together|similar)"
DIFFERENT = (
    r"(?i:can(not|['’]?t| not)([-_ ]?link)?|must[-_ ]not([-_ ]link)?|cl|diff(erent)?|distinct|apart|separate|dissimilar"
    r"|(no|not|non|mis|un)[-_ ]?(the |a )?(match(ed)?|same|duplicate))"
)
# Excel saves true and false in its own language.
YES = r"(?i:\+?1([.,]0+)?|true|t|yes|y|ja|oui|s[iíì]|sim|wahr|vrai|verdadero|vero|waar)"
NO = r"(?i:(0|-1)([.,]0+)?|false|f|no|n|nein|nee|non|não|falsch|faux|falso|onwaar)"
UNSURE = r"(?i:|unsure|not sure|uncertain|unknown|don['’]?t know|maybe|skip(ped)?|\?|na|n/a|nan)"
MUST, CANNOT = f"{SAME}|{YES}", f"{DIFFERENT}|{NO}"  # under a header that means "same"

# Headers, in the form of `name_key`, under which a yes has one meaning.
_THING = "(entity|person|record|group|class|cluster|community|as)?"
_TOGETHER = (
    rf"((the)?same{_THING}|a?match(es|ed|ing)?|dup|duplicates?|together|must(link)?|link(ed)?|similar|identical)"
)
_NOT_TOGETHER = rf"(not?|non|cannot|cant|dont){_TOGETHER}"
_APART = rf"(diff(ers?|erent)?{_THING}|distinct|dissimilar|apart|separate|conflict(s|ing)?|cannot(link)?|mismatch)"
_VERB = "(is|are|keep|belongs?|should|must)?a?"
SAME_HEADER = rf"{_VERB}{_TOGETHER}"
DIFFERENT_HEADER = rf"{_VERB}({_APART}|{_NOT_TOGETHER})"
# These ask "the same?" by custom.
ANSWER_HEADERS = ("constraint", "answer", "judgement", "judgment", "label")
# same_team is the question where no other column could be, and beside one it is a fact about the pair.
SAME_WHAT, DIFFERENT_WHAT = rf"{_VERB}same(?!.*diff).+", rf"{_VERB}(different|notsame)(?!.*same).+"
SIGN_HEADERS = ("sign", "type", "constrainttype", "linktype", "relation", "value", "y")


def is_answer_header(key: str) -> bool:
    """Whether a yes under this header has a known meaning."""
    return key in ANSWER_HEADERS or bool(re.fullmatch(f"{SAME_HEADER}|{DIFFERENT_HEADER}", key))


def find_answers(table: Table, places: list[int]) -> int:
    """Which of these columns holds the answers: one whose header says so, or else whose words do."""
    places = [place for place in places if not pa.types.is_nested(table.columns[place].type)]
    link = table.named(["link"])
    if link is not None and link in places and _share(table, link, r"https?://.*") < 0.5:
        return link
    answered = [place for place in places if _share(table, place, f"{MUST}|{CANNOT}") > 0.5]
    named = [place for place in places if is_answer_header(table.keys[place])]
    fitting = [place for place in answered if place in named or _share(table, place, f"{SAME}|{DIFFERENT}") > 0.5]
    fitting = [place for place in fitting if table.keys[place] != "label"] or fitting  # which labels many things
    candidates = fitting or named
    if not candidates and (len(places) == 1 or not table.has_header):
        candidates = places
    elif not candidates and len(answered) == 1:
        candidates = answered
    if not candidates:
        found = list_names(table.names) if table.has_header else "two columns and no header"
        raise InputError(f"{table.source}: expected the columns source,target,link or node,group, found {found}")
    if len(fitting) > 1 and len({read_answers(table, place).tobytes() for place in fitting}) > 1:
        names = list_names([table.names[place] for place in fitting])
        raise InputError(f"{table.source}: {names} all hold answers, and they disagree: keep only the right one")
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

    key = table.keys[place]
    means_different = re.fullmatch(f"{DIFFERENT_HEADER}|{DIFFERENT_WHAT}", key) is not None
    is_clear = means_different or is_answer_header(key) or re.fullmatch(SAME_WHAT, key) is not None
    if is_negative.any():  # 1 beside -1 has a meaning of its own, which a header can only contradict
        is_clear = not means_different and (is_clear or not table.has_header or key in SIGN_HEADERS)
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
    return share_matching(text.filter(pc.invert(matches(text, UNSURE))), pattern)
