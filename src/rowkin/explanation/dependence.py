"""How predictions follow one column, and which columns work together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from rowkin.data.frames import with_columns
from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.data.schema import Column
from rowkin.explanation.interactions import h_statistic
from rowkin.explanation.reasons import spell_cell
from rowkin.explanation.subject import Subject
from rowkin.plot_spec import with_plot_spec
from rowkin.prepare.bands import banded
from rowkin.prepare.rounding import order_statistics
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map, single_threaded
from rowkin.stats.intervals import Z_95

# Each row of a curve is predicted at every point, so there are fewer where a row costs more.
_FEATURES_A_POINT = 20_000
_FEWEST_CURVES = 50
_MOST_CURVES = 200
# A point of a curve stands for a band of rows, and has a label of its own along the axis.
_ROWS_A_POINT = 15
_FEWEST_POINTS = 3
_MOST_POINTS = 24
# H needs a partial dependence at every row, for every pair, so each averages over fewer rows.
_POINTS_AN_AVERAGED_ROW = 8


@dataclass(frozen=True)
class Sample:
    """Rows in random order, as typed columns and as features."""

    subject: Subject
    frame: pd.DataFrame
    values: Array

    @property
    def _n_curves(self) -> int:
        """How many rows a curve or an interaction rests on."""
        return int(np.clip(_FEATURES_A_POINT // self.subject.cost, _FEWEST_CURVES, _MOST_CURVES))

    def _predict_at(self, rows: Array, points: Array, players: Sequence[int]) -> Array:
        """The linear predictor of all `rows`, with some columns set to those of each point.

        Its shape is (points, rows, outputs and any shape).
        """
        subject = self.subject
        is_set = np.isin(subject.player, players)
        # Points often agree in a column or two, such as categories, and are then predicted once.
        _, first, copied = np.unique(
            points[:, is_set], axis=0, return_index=True, return_inverse=True
        )
        mixed = np.where(is_set, points[first, None], rows[None])
        with single_threaded():
            linear_predictor = subject.linear_predictor(mixed.reshape(-1, rows.shape[1]))
        return linear_predictor.reshape(len(first), len(rows), -1)[copied]

    def individual_curves(self, column: Column, output: int) -> pd.DataFrame:
        """A column for each of some rows: its prediction at each value, the rest held fixed."""
        cells = self.frame[column.name]
        middles, labels = _middle_rows(column, cells)
        if not middles:
            return pd.DataFrame(index=pd.Index(labels, name=column.name))
        points = self.values[middles]
        if column.is_numeric:
            numbers = cells.to_numpy(float)[middles]
            if self.subject.takes_any_number:
                numbers = _rounded(numbers, among=cells.dropna().to_numpy(float))
                moved = with_columns(self.frame.iloc[middles], {column.name: numbers})
                points = self.subject.encode(moved)
            labels = [
                label if np.isnan(number) else spell_cell(column, number)
                for label, number in zip(labels, numbers, strict=True)
            ]
        index = pd.Index(labels, name=column.name)
        rows = slice(self._n_curves)
        player = self.subject.columns.index(column.name)
        linear_predictor = self._predict_at(self.values[rows], points, [player])
        n_points, n_rows, width = linear_predictor.shape
        mean = self.subject.family.inverse_link(linear_predictor.reshape(-1, width))
        curves = mean[:, output].reshape(n_points, n_rows)
        return pd.DataFrame(curves, index=index, columns=self.frame.index[rows])

    def _centred_dependence(self, names: Sequence[str]) -> Array:
        """For each of the last rows, the dependence on some columns at the first rows' values."""
        n_averaged = self._n_curves // _POINTS_AN_AVERAGED_ROW - 1
        players = [self.subject.columns.index(name) for name in names]
        points = self.values[: self._n_curves]
        dependence = self._predict_at(self.values[-n_averaged:], points, players)
        of_mean = dependence[..., : self.subject.family.n_outputs]
        return of_mean - of_mean.mean(axis=0)

    def interactions(self, names: Sequence[str], jobs: int | None) -> pd.DataFrame:
        """Friedman and Popescu's (2008) H of each pair, on the link scale, strongest first."""
        pairs = list(combinations(names, 2))
        subsets: list[tuple[str, ...]] = [*combinations(names, 1), *pairs]
        found = parallel_map(self._centred_dependence, subsets, jobs=jobs)
        dependence = dict(zip(subsets, found, strict=True))
        rows = []
        for first, second in pairs:
            joint = dependence[(first, second)]
            interaction = joint - dependence[(first,)] - dependence[(second,)]
            rows.append([first, second, *h_statistic(interaction, joint)])
        table = pd.DataFrame(rows, columns=["first", "second", "h", "low", "high", "strength"])
        table = table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
        return with_plot_spec(table, "interactions")


def _middle_rows(column: Column, cells: pd.Series) -> tuple[list[int], list[str]]:
    """The middle row of each band of a column, and the band's label."""
    n_bands = int(np.clip(len(cells) // _ROWS_A_POINT, _FEWEST_POINTS, _MOST_POINTS))
    band, band_labels = banded(column, cells, n_bands)
    order = np.argsort(cells.to_numpy(float) if column.is_numeric else band, kind="stable")
    # A smaller band would show one person's value. A tiny table must still get a curve.
    fewest_rows = min(FEWEST_ROWS, len(cells) // 4)
    middles = []
    labels = []
    for each in np.unique(band):
        members = order[band[order] == each]
        if len(members) < fewest_rows:
            continue
        middles.append(members[len(members) // 2])
        labels.append(band_labels[each])
    return middles, labels


def _rounded(numbers: Array, among: Array) -> Array:
    """Round numbers near these, so that a curve's axis shows no single row's value."""
    ascending = np.sort(among)
    is_known = ~np.isnan(numbers)
    rounded = numbers.copy()
    rounded[is_known] = order_statistics(ascending, np.searchsorted(ascending, numbers[is_known]))
    return rounded


def mean_curve(curves: pd.DataFrame) -> pd.DataFrame:
    """The partial dependence, with the error that comes from using a sample of the rows."""
    mean = curves.mean(axis=1)
    half_width = Z_95 * curves.sem(axis=1)
    return pd.DataFrame({"value": mean, "low": mean - half_width, "high": mean + half_width})
