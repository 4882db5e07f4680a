"""scikit-learn's `random_state`, as the whole number from which rowkin seeds its streams."""

from numbers import Integral

import numpy as np

from rowkin.errors import require

RandomGenerator = np.random.RandomState | np.random.Generator
RandomState = int | RandomGenerator | None

# LightGBM takes a signed 32-bit seed, and a model adds the number of each member to its own.
_SEED_LIMIT = 2**30


def draw_seed(random_state: RandomState) -> int:
    """A whole number as it is, 0 for None, or the next draw of a generator, which moves on.

    >>> draw_seed(None), draw_seed(7)
    (0, 7)
    """
    if random_state is None:
        return 0
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_SEED_LIMIT))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(_SEED_LIMIT))
    require(
        isinstance(random_state, Integral) and random_state >= 0,
        "random_state must be a whole number of 0 or more, a RandomState or a Generator, not "
        f"{random_state!r}.",
    )
    return int(random_state)
