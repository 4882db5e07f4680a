"""One axis of an edited table, cut into pieces that no old or new row divides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rowkin.predictors.tables import Axis
from rowkin.records import Array
from rowkin.revising.sheets import Row


class Side(NamedTuple):
    """Where a row of the file says what falls in it, along one axis.

    Attributes
    ----------
    heading
        That of its label or, in the file for programs, of its level.
    ends
        In that file, the headings of its two ends.
    old_row
        The row of the old axis that it seems to have come from, if any.
    """

    row: Row
    heading: str
    ends: tuple[str, str] | None = None
    old_row: int | None = None


@dataclass(frozen=True, kw_only=True)
class Division:
    """The pieces are narrow bands or single levels.

    Attributes
    ----------
    covered
        For each row of the file, its pieces.
    old_rows
        Each piece's row of the old axis.
    home_rows
        The same, but for levels that were moved to another zone.
    labels
        Each piece in words.
    n_bands
        How many of the pieces, from the first, are bands in order.
    axis
        Makes the new axis, given each piece's row in it.
    """

    covered: Sequence[Array]
    old_rows: Array
    home_rows: Array
    labels: Sequence[str]
    n_bands: int
    axis: Callable[[Array], Axis]

    def rows_of_zones(self, new_rows: Array) -> Array:
        """For each old row, the new row of its last piece: for a zone, that of its own name."""
        last_piece = np.zeros(self.old_rows.max() + 1, np.intp)
        np.maximum.at(last_piece, self.old_rows, np.arange(len(self.old_rows)))
        return new_rows[last_piece]
