"""Telling whole numbers that name something, such as postcodes, from those that measure it."""

import numpy as np

from wsne_dgl.io.tables.table import name_words

CODE_WORDS = {"id", "code", "key", "zip", "zipcode", "postcode", "postalcode", "phone", "telephone", "tel", "fax"}
CODE_WORDS |= {"phonenumber", "dept", "department", "category", "type", "region", "district", "isbn", "sku", "ssn"}
CODE_WORDS |= {"mobile", "postal", "plz", "fips", "occupation", "industry", "sector", "branch", "country", "county"}
MAX_LEVELS = 30  # more distinct values than this, lying close together, are taken for a quantity such as age
MIN_ROWS_PER_LEVEL = 5  # or else any short table would have levels
MIN_REPEATED_SHARE = 0.1  # of the rows, that repeat an earlier one


def has_code_name(name: str) -> bool:
    """Whether the name ends in a word for a code: "customer_id" and "Phone no." do, and "phone_calls" does not."""
    words = name_words(name)
    if len(words) > 1 and words[-1] in ("number", "no", "nr", "num"):
        words.pop()
    return bool(words) and words[-1] in CODE_WORDS


def look_like_codes(values: np.ndarray) -> bool:
    """Whether whole numbers of about one length repeat far more than measurements spread so thinly would."""
    distinct = np.unique(values)
    if len(distinct) < 3 or distinct[0] < 100 or distinct[-1] >= 100 * distinct[0]:
        return False
    # Prices and salaries are rounded, so gaps are counted in the step that most of them keep to.
    step = max(step for step in (1, 5, 10, 50, 100, 500, 1000) if np.mean(values % step == 0) > 0.5)
    step = max(step, int(np.gcd.reduce(np.diff(distinct).astype(np.int64))))
    low, high = np.quantile(values, [0.25, 0.75])
    density = ((distinct >= low) & (distinct <= high)).sum() / ((high - low) / step + 1)
    repeated_share = 1 - len(distinct) / len(values)
    return bool(repeated_share > max(MIN_REPEATED_SHARE, 2 * density))


def levels_of(values: np.ndarray) -> list[float]:
    """The few whole numbers that a column keeps to, which may be a scale or codes; or none."""
    distinct = np.unique(values)
    is_few = 3 <= len(distinct) <= min(MAX_LEVELS, len(values) / MIN_ROWS_PER_LEVEL)
    return distinct.tolist() if is_few else []
