"""Random streams that depend on nothing but their names, and leave the user's generators alone."""

import numpy as np

from wsne_dgl.errors import InputError

SEED_LIMIT = 2**31  # DGL and FAISS take nothing larger


def resolve_seed(random_state: int | np.random.RandomState | None) -> int:
    """A seed below 2³¹ from scikit-learn's `random_state`. None draws fresh entropy."""
    if random_state is None:
        return int(np.random.default_rng().integers(SEED_LIMIT))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(SEED_LIMIT - 1))
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise InputError(f"the seed must be a whole number of at least 0, found {random_state!r}")
    seed = int(random_state)
    return seed if seed < SEED_LIMIT else derive_seed(seed)


def derive_seed(*keys: int) -> int:
    """Mix keys such as (seed, rank, step) into one seed below 2³¹."""
    return int(np.random.SeedSequence([len(keys), *keys]).generate_state(1)[0] >> 1)
