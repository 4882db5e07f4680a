"""Tell entities, such as patients, from categories that new rows will share, such as postcodes.

Both repeat, and both may fix other columns. An entity has one outcome, or a few rows by design.
"""

import numpy as np

from rowkin.checks.agreement import Likeness
from rowkin.records import Array

# Fewer groups could not fill five folds twice over.
FEWEST_ENTITIES = 10
# A column of fewer values is more likely a kind of subject than the subjects themselves.
FEWEST_SUBJECTS = 15
# A value that holds more of the rows is a default or a category.
_MOST_SHARE_OF_AN_ENTITY = 0.2
# Where fewer rows have a fellow, the repeats may be slips or coincidences.
_LEAST_SHARE_REPEATED = 0.2

# One outcome for each entity, but for a few slips.
_FIXED_TARGET = 0.9
# The set explains half of the target's variance; or enough of it to flatter a score.
_ALIKE_TARGET = 0.5
TELLING_TARGET = 0.2
# The more rows a value has, the likelier that new rows will share it, and the more signs it takes.
_SIGNS_BY_MOST_ROWS = {12: 2, 30: 3}
# One fixed column may be a mere hierarchy, as a town fixes its region.
FEWEST_FIXED = 2
# Rows that fall into categories at random give sizes at least as uneven as Poisson counts.
_MOST_SHARE_OF_POISSON_VARIANCE = 0.3


def could_be_entities(sizes: Array) -> bool:
    """Whether sets of these sizes are many, small and often of several rows."""
    n_rows = sizes.sum()
    if len(sizes) < FEWEST_ENTITIES or sizes.max() > _MOST_SHARE_OF_AN_ENTITY * n_rows:
        return False
    return bool(sizes[sizes > 1].sum() >= _LEAST_SHARE_REPEATED * n_rows)


def are_even(sizes: Array) -> bool:
    return bool(sizes.var() < _MOST_SHARE_OF_POISSON_VARIANCE * (sizes.mean() - 1))


def has_one_outcome(likeness: Likeness) -> bool:
    """A model could then look the target up, which no one wants of it."""
    return likeness.target_kappa >= _FIXED_TARGET


def is_repeated_by_design(likeness: Likeness, *, is_named_id: bool = False) -> bool:
    """Whether the sets have few rows each, and enough signs of being measured repeatedly."""
    sizes = likeness.sizes
    if len(sizes) < FEWEST_SUBJECTS:
        return False
    n_fixed = len(likeness.fixed)
    is_mostly_fixed = n_fixed > max(FEWEST_FIXED, 2 * len(likeness.varying))
    signs = [
        is_named_id,
        likeness.has_counter,
        are_even(sizes) or likeness.are_adjacent,
        n_fixed >= FEWEST_FIXED,
        is_mostly_fixed and likeness.target_correlation >= TELLING_TARGET,
        likeness.target_correlation >= _ALIKE_TARGET,
    ]
    # The size of a typical row's set, which many sets of one row do not hide.
    typical_size = np.average(sizes, weights=sizes)
    return any(
        typical_size <= most_rows and sum(signs) >= n_signs
        for most_rows, n_signs in _SIGNS_BY_MOST_ROWS.items()
    )
