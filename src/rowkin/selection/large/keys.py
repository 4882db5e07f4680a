"""What keeps rows together when a table is split in parts: a key that each row has by itself."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.ids import NO_ID, id_numbers
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import uniform_of
from rowkin.scoring.groups import ROWS_OF_A_CELL, row_hashes

# It keeps a row's role apart from every other draw by its key.
_STREAM = 3


class Together(NamedTuple):
    """Rows stay together `by` a `group` column, by identical inputs, or not at all."""

    by: Literal["group", "inputs", "row"]
    group: str | None = None

    def keys(self, table: Table, inputs: Mapping[int, Array]) -> Array:
        """Of a table's rows, whose inputs are numbers or the codes of levels."""
        if self.by == "inputs":
            return row_hashes(pd.DataFrame(inputs, copy=False)).view(np.int64)
        # No whole number that a column could hold as an id lies so low.
        alone = NO_ID + table.cells.index.to_numpy()
        if self.group is None:
            return alone
        numbers = id_numbers(table.cells[self.group])
        return np.where(numbers == NO_ID, alone, numbers)


def draws(keys: Array, seed: int) -> Array:
    """The number from 0 to 1 by which the rows of each key get their role in a study."""
    return uniform_of(keys, seed, _STREAM)


def usual_group_rows(group: Array, sampled_share: float) -> float:
    """How many rows a row's group has on average, judging by the groups of a sample of rows."""
    sizes = np.bincount(group).astype(float)
    return float(1 + sizes @ (sizes - 1) / len(group) / sampled_share)


def kept_together(sample: Problem, sampled_share: float, most_rows: float) -> Together:
    """As in memory, identical inputs are parted where new rows would only repeat their profiles.

    So are they where the usual profile has over `most_rows`, too many to hold any out.
    """
    if sample.roles.group:
        return Together("group", sample.roles.group)
    if any(finding.kind == "few_profiles" for finding in sample.findings):
        return Together("row")
    profile = sample.outcome.group
    n_seen = np.bincount(np.bincount(profile), minlength=3)
    # Chao's (1984) estimate, from the profiles that the sample has once and twice.
    n_profiles = n_seen[1:].sum() + n_seen[1] * (n_seen[1] - 1.0) / (2 * n_seen[2] + 2)
    are_few = len(profile) / sampled_share >= ROWS_OF_A_CELL * n_profiles
    is_crowded = usual_group_rows(profile, sampled_share) > most_rows
    return Together("row" if are_few or is_crowded else "inputs")
