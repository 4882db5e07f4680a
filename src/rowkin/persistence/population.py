"""How the training rows were spread over each input, too coarsely to tell of any one of them."""

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.data.kinds.spellings import match_levels
from rowkin.data.schema import Column
from rowkin.prepare.features import EMPTY, OTHER, band_labels, quantile_cuts
from rowkin.problem.problem import Problem
from rowkin.records import Array, Record
from rowkin.runtime.seeding import generator

# Numbers are compared by deciles, and categories by their commonest levels.
_MOST_BANDS = 10
_MOST_LEVELS = 20
# A band then has rows enough for a test of its share.
_ROWS_A_BAND = 20
# More rows would not change a share that is kept to three decimals by much.
_MOST_ROWS = 20_000
_DECIMALS = 3


class Bands(Record, frozen=True):
    """The `cuts` of a numeric column or the `levels` of any other. Gaps have the last band."""

    cuts: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()

    @classmethod
    def learn(cls, column: Column, cells: pd.Series) -> Bands:
        if column.is_numeric:
            known = cells.dropna().to_numpy(float)
            most = int(np.clip(len(known) // _ROWS_A_BAND, 2, _MOST_BANDS))
            cuts = quantile_cuts(known, most, is_time=column.kind == "time")
            return cls(cuts=tuple(map(float, cuts)))
        if column.kind == "text":
            return cls()
        counts = cells.value_counts().head(_MOST_LEVELS)
        return cls(levels=tuple(counts.index[counts >= _ROWS_A_BAND]))

    def __len__(self) -> int:
        return len(self.cuts) + len(self.levels) + 2

    def index(self, column: Column, cells: pd.Series) -> Array:
        """Each row's band."""
        if column.is_numeric:
            band = np.searchsorted(self.cuts, cells.to_numpy(float), "right")
        elif self.levels:
            level = match_levels(
                cells.array.categories,
                self.levels,
                yes_no=column.kind == "boolean",
                is_exact=column.is_exact,
            )
            # The code of a gap, -1, needs something to pick.
            band = np.append(np.where(level < 0, len(self.levels), level), 0)[cells.array.codes]
        else:
            band = np.zeros(len(cells), np.intp)
        return np.where(cells.isna(), len(self) - 1, band)

    def labels(self, column: Column) -> list[str]:
        if column.is_numeric:
            kind = {"is_date": column.kind == "date", "is_time": column.kind == "time"}
            return [*band_labels(self.cuts, **kind), EMPTY]
        return [*self.levels, OTHER if self.levels else "filled", EMPTY]


class Shares(Record, frozen=True):
    """The share of the training rows in each band. That of under five rows is given as zero."""

    bands: Bands
    shares: tuple[float, ...]


class Population(Record, frozen=True):
    """The training rows as a whole.

    Attributes
    ----------
    n_groups
        How many independent rows the shares are worth.
    exposure
        The total exposure to two digits: without an exposure column, the number of rows.
    """

    columns: dict[str, Shares]
    n_groups: float
    exposure: float

    @classmethod
    def of(cls, problem: Problem, names: list[str]) -> Population:
        rows = generator(0).permutation(len(problem.frame))[:_MOST_ROWS]
        columns = {}
        for column in problem.schema.columns:
            if column.name in names:
                columns[column.name] = _shares(column, problem.frame[column.name].iloc[rows])
        # Rows with identical inputs are independent draws, unless a group says otherwise.
        group = problem.outcome.group[rows] if problem.roles.group else rows
        exposure = problem.in_parts.exposure if problem.in_parts else problem.outcome.exposure.sum()
        return cls(
            columns=columns,
            n_groups=round(effective_groups(group)),
            exposure=float(f"{exposure:.2g}"),
        )


def _shares(column: Column, cells: pd.Series) -> Shares:
    bands = Bands.learn(column, cells)
    counts = np.bincount(bands.index(column, cells), minlength=len(bands))
    counts[counts < FEWEST_ROWS] = 0
    shares = np.round(counts / max(int(counts.sum()), 1), _DECIMALS)
    return Shares(bands, tuple(shares.tolist()))


def effective_groups(group: Array) -> float:
    """Kish's number of independent rows, were the rows of each group all alike."""
    sizes = np.bincount(group).astype(float)
    return float(sizes.sum() ** 2 / (sizes @ sizes))
