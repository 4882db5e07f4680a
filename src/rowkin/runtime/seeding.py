"""The one source of random numbers."""

import numpy as np

# Any fixed number would serve; this one spells "rowk". Changing it changes every seeded result.
_OWN_STREAM = 0x726F776B


def generator(*keys: int) -> np.random.Generator:
    """A stream apart from `default_rng(seed)`, with which the user may have simulated the data.

    The same stream would tie a row's chance of being drawn to its values.
    """
    return np.random.default_rng([_OWN_STREAM, *keys])


def uniform_of(keys: np.ndarray, *stream: int) -> np.ndarray:
    """A draw from [0, 1) that depends only on each whole-number key, by SplitMix64's mixer.

    Rows can thus be drawn a part at a time, and in any order. `stream` is as for `generator`.
    """
    salt = generator(*stream).integers(2**64, dtype=np.uint64)
    mixed = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + salt
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(multiplier)
    return (mixed >> np.uint64(11)) * 2.0**-53
