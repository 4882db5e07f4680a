"""How predictions follow one column, and which columns work together."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from rowkin.data.schema import Column
from rowkin.explanation.subject import Subject
from rowkin.explanation.words import spell_cell
from rowkin.plot_spec import with_plot_spec
from rowkin.prepare.bands import FEWEST_ROWS, banded
from rowkin.records import Array
from rowkin.runtime.parallel import parallel_map, single_threaded
from rowkin.stats.intervals import estimate, ratio


@dataclass(frozen=True)
class Sample:
    """Rows in random order, as typed columns and as features."""

    subject: Subject
    frame: pd.DataFrame
    values: Array

    @property
    def _size(self) -> int:
        """How many rows a curve or an interaction rests on: fewer where each is dear."""
        return int(np.clip(20_000 // self.subject.cost, 50, 200))

    def _set(self, rows: Array, donors: Array, *players: int) -> Array:
        """The links of all `rows` with each donor's columns: (donors, rows, outputs)."""
        mixed = self.subject.with_players(rows[None], donors[:, None], *players)
        with single_threaded():
            linear_predictor = self.subject.mean_link(mixed.reshape(-1, rows.shape[1]))
        return linear_predictor.reshape(len(donors), len(rows), -1)

    def individual_curves(self, column: Column, output: int) -> pd.DataFrame:
        """A column for each of some rows: its prediction at each value, the rest held fixed."""
        cells = self.frame[column.name]
        band, labels = banded(column, cells, int(np.clip(len(cells) // 15, 3, 24)))
        order = np.argsort(cells.to_numpy(float) if column.is_numeric else band, kind="stable")
        members = [order[band[order] == each] for each in np.unique(band)]
        donors = [
            rows[len(rows) // 2]
            for rows in members
            if len(rows) >= min(FEWEST_ROWS, len(cells) // 4)
        ]
        index = [labels[band[row]] for row in donors]
        if column.is_numeric:
            index = [
                label if np.isnan(value) else spell_cell(column, value)
                for label, value in zip(index, cells.iloc[donors], strict=True)
            ]
        if not donors:
            return pd.DataFrame(index=pd.Index([], name=column.name))
        linear_predictor = self._set(
            self.values[: self._size], self.values[donors], self.subject.columns.index(column.name)
        )
        rate = self.subject.family.inverse_link(
            linear_predictor.reshape(-1, linear_predictor.shape[2])
        )[:, output]
        return pd.DataFrame(
            rate.reshape(linear_predictor.shape[:2]),
            pd.Index(index, name=column.name),
            self.frame.index[: self._size],
        )

    def interactions(self, names: Sequence[str], jobs: int | None) -> pd.DataFrame:
        """Friedman and Popescu's (2008) H of each pair, on the link scale, strongest first.

        H² is the share of the variance of a pair's partial dependence that the two columns do not
        explain apart. `strength` is the standard deviation of that part.
        """
        places = [self.subject.columns.index(name) for name in names]
        sets: list[tuple[int, ...]] = [*combinations(places, 1), *combinations(places, 2)]

        def dependence(players: tuple[int, ...]) -> Array:
            mean = self._set(
                self.values[-(self._size // 8 - 1) :], self.values[: self._size], *players
            ).mean(1)
            return mean - mean.mean(0)

        found, rows = dict(zip(sets, parallel_map(dependence, sets, jobs=jobs), strict=True)), []
        for first, second in combinations(places, 2):
            joint = found[first, second]
            rest = np.sum((joint - found[first,] - found[second,]) ** 2, 1)
            rest, whole = rest * (rest > 1e-20), np.sum(joint**2, 1) + 1e-300
            share = estimate(
                [ratio(rest, whole / whole.mean(), "positive")], [np.arange(len(rest))]
            ).map(1 / whole.mean())
            rows.append(
                [
                    *(self.subject.columns[each] for each in (first, second)),
                    *np.sqrt(np.clip(astuple(share), 0, 1)),
                    np.sqrt(rest.mean()),
                ]
            )
        table = pd.DataFrame(rows, columns=["first", "second", "h", "low", "high", "strength"])
        return with_plot_spec(
            table.sort_values("strength", ascending=False, kind="stable", ignore_index=True),
            "interactions",
        )


def mean_curve(curves: pd.DataFrame) -> pd.DataFrame:
    """The partial dependence, with the error that comes from using a sample of the rows."""
    mean, reach = curves.mean(axis=1), 1.96 * curves.sem(axis=1)
    return pd.DataFrame({"value": mean, "low": mean - reach, "high": mean + reach})
