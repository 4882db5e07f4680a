"""The one source of random numbers."""

import numpy as np

# Any fixed number would serve; this one spells "rowk". Changing it changes every seeded result.
_OWN_STREAM = 0x726F776B


def generator(*keys: int) -> np.random.Generator:
    """A stream apart from `default_rng(seed)`, with which the user may have simulated the data.

    The same stream would tie a row's chance of being drawn to its values.
    """
    return np.random.default_rng([_OWN_STREAM, *keys])
