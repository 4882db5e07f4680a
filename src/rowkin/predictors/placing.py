"""The same rows, placed in many rating tables."""

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.predictors.cells import cell_of_rows
from rowkin.predictors.tables import Axis, RatingTable, Tables
from rowkin.records import Array


class Placing:
    """Finds the cells of rows of features, at a quarter of the cost of looking each row up.

    A rating factor has few distinct values and is in several tables, so only those are looked up.
    """

    def __init__(self, values: Array) -> None:
        self.values = values
        self._distinct: dict[int, tuple[Array, Array]] = {}

    def __len__(self) -> int:
        return len(self.values)

    def cells(self, table: RatingTable) -> Array:
        """For each row, the flat index of its cell."""
        if table.stand_in:
            return cell_of_rows(table, self.values)
        if len(table.axes) == 1:
            return self._rows(table.axes[0])
        return self._rows(table.axes[0]) * table.exposure.shape[1] + self._rows(table.axes[1])

    def terms(self, table: RatingTable) -> Array:
        """Each row's term in a table of one output."""
        return table.values.ravel().take(self.cells(table))

    def beside_tables(self, tables: Tables) -> Array:
        """The rest of the mean's linear predictor: the base, and any offset and trend."""
        return (
            structs.replace(tables, tables=()).without_shape().linear_predictor(self.values)[:, 0]
        )

    def linear_predictor(self, tables: Tables) -> Array:
        """That of the mean, for tables of one output."""
        return sum(map(self.terms, tables.tables), self.beside_tables(tables))

    def _rows(self, axis: Axis) -> Array:
        if axis.index not in self._distinct:
            self._distinct[axis.index] = pd.factorize(
                self.values[:, axis.index], use_na_sentinel=False
            )
        codes, distinct = self._distinct[axis.index]
        return axis.rows(distinct).astype(np.intp).take(codes)
