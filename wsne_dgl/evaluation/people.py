"""Tables of made-up people, many of them entered more than once: for the tests and the benchmarks."""

import numpy as np
import pandas as pd

SYLLABLES = [first + second for first in "bcdfghjklmnprstvwz" for second in ("a", "e", "i", "o", "u", "an", "er", "is")]
REPEAT_CHANCE = 0.5  # that a person has yet another record
HOUSEMATE_SHARE = 0.15  # of the people, who have the surname, street and city of the one before
CAPITAL_SHARE = 0.1  # of the people, who all live in one city
TYPO_CHANCE, EMPTY_CHANCE, SWAP_CHANCE = 0.2, 0.12, 0.1  # for each cell


def people_table(n_records: int, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """A table with `id`, `name`, `street`, `city`, `phone` and `employer`, and the person behind each row."""
    rng = np.random.default_rng(seed)
    people = np.repeat(np.arange(n_records), rng.geometric(1 - REPEAT_CHANCE, n_records))[:n_records]
    count = people[-1] + 1

    def words(n_distinct: int) -> pd.Series:
        """One for each person, with the first few words much the commonest."""
        vocabulary = np.array(["".join(parts).title() for parts in rng.choice(SYLLABLES, (n_distinct, 3))])
        return pd.Series(vocabulary[(n_distinct * rng.random(count) ** 2).astype(int)])

    def numbers(low: int, high: int) -> pd.Series:
        return pd.Series(rng.integers(low, high, count)).astype(str)

    home = (np.arange(count) - (rng.random(count) < HOUSEMATE_SHARE)).clip(min=0)
    city = words(20 + count // 500).where(rng.random(count) > CAPITAL_SHARE, "Metropolis")
    fields = {
        "name": words(50 + count // 200) + " " + words(100 + count // 10).to_numpy()[home],
        "street": (numbers(1, 300) + " " + words(50 + count // 30) + " Street")[home],
        "city": city[home],
        "phone": numbers(200, 1000) + "-" + numbers(200, 1000) + "-" + numbers(1000, 10_000),
        "employer": words(20 + count // 50) + " " + rng.choice(["Ltd", "Group", "and Sons", "Trust"], count),
    }
    people = rng.permutation(people)
    table = pd.DataFrame({name: _entered(values.to_numpy()[people], rng) for name, values in fields.items()})
    table.insert(0, "id", [f"r{row}" for row in range(n_records)])
    return table, people


def judge_lookalikes(table: pd.DataFrame, people: np.ndarray, each: int, seed: int = 0) -> pd.DataFrame:
    """`source,target,link`: up to `each` pairs of each kind, of records that are adjacent when sorted by a field."""
    rng = np.random.default_rng(seed)
    filled = [table[name][table[name] != ""] for name in ("name", "street")]
    orders = [cells.sort_values(kind="stable").index.to_numpy() for cells in filled]
    adjacent = np.concatenate([np.c_[order[:-1], order[1:]] for order in orders])
    pairs = rng.permutation(pd.DataFrame(np.sort(adjacent)).drop_duplicates().to_numpy())
    same = people[pairs[:, 0]] == people[pairs[:, 1]]
    drawn = np.r_[np.flatnonzero(same)[:each], np.flatnonzero(~same)[:each]]
    judged = pd.DataFrame(table["id"].to_numpy()[pairs[drawn]], columns=["source", "target"])
    return judged.assign(link=np.where(same[drawn], "must", "cannot"))


def _entered(values: np.ndarray, rng: np.random.Generator) -> list[str]:
    """The values as a hurried clerk would type them."""
    typed = values.tolist()
    for row in np.flatnonzero(rng.random(len(typed)) < SWAP_CHANCE):
        typed[row] = " ".join(reversed(typed[row].split()))
    mistyped = np.flatnonzero(rng.random(len(typed)) < TYPO_CHANCE)
    for row, (where, which) in zip(mistyped, rng.random((len(mistyped), 2)), strict=True):
        text = typed[row]
        place = int(where * len(text))
        typed[row] = text[:place] + text[int(which * len(text))] + text[place + 1 :]
    for row in np.flatnonzero(rng.random(len(typed)) < EMPTY_CHANCE):
        typed[row] = ""
    return typed
