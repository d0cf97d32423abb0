"""Random streams that depend on nothing but their names, and leave the user's generators alone."""

import numpy as np

from wsne_dgl.errors import InputError


def resolve_seed(random_state: int | np.random.RandomState | None) -> int:
    """A seed from scikit-learn's `random_state`. None draws fresh entropy."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise InputError(f"the seed must be a whole number of at least 0, found {random_state!r}")
    return int(random_state)


def derive_seed(*keys: int) -> int:
    """Mix keys such as (seed, rank, step) into one seed below 2³¹, the most that DGL and FAISS take."""
    return int(np.random.SeedSequence([len(keys), *keys]).generate_state(1)[0] >> 1)
