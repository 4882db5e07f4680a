"""Rating tables in the user's terms: as frames to read, and as files to hand over."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.data.output import replacing, write_table
from rowkin.data.workbook import write_workbook
from rowkin.errors import require
from rowkin.predictors.tables import Axis, RatingTable, Tables
from rowkin.prepare.features import EMPTY, OTHER, Feature, range_label, spell
from rowkin.records import Array
from rowkin.stats.intervals import Z_95
from rowkin.tasks import Task

BASE = "(base)"
TARIFF_FILES = ("rating_tables.csv", "rating_tables.xlsx")

# The columns of `Tariff.lookup` that say what falls in a cell, for each of up to two axes.
_AXIS_KEYS = (
    ("column", "level", "from", "to"),
    ("column_2", "level_2", "from_2", "to_2"),
)
# A peak or a trough is one turn, and a hump beside a dip two. Real effects seldom have more.
_FEWEST_TURNS_OF_ZIGZAG = 3
# A step below this share of a table's range would not be seen on its chart.
_LEAST_VISIBLE_STEP = 0.02

_ON_SMALL_CELLS = f"A pair's cell of under {FEWEST_ROWS} rows shows an exposure of 0."
_ON_INTERVALS = (
    "Intervals are of 95%, for each level or band of a cell against the table's base cell. "
    "They allow for the other columns, and for shrinking and merging."
)
_ON_NO_INTERVALS = (
    "The intervals are empty: in fine tables, the rows do not settle how the pairs share out each "
    "column's effect. Standard tables have intervals."
)


@dataclass(frozen=True, kw_only=True)
class Condition:
    """A level, or the numbers from `low` up to but not including `high`."""

    level: str | None = None
    low: float = np.nan
    high: float = np.nan

    def label(self, feature: Feature) -> str:
        if self.level:
            return self.level
        return range_label(
            self.low,
            self.high,
            is_date=feature.is_date,
            is_time=feature.is_time,
            is_whole=feature.is_whole,
        )

    def keys(self, feature: Feature) -> tuple[str | None, ...]:
        """What a program needs to test it: the column, the level and the two ends."""
        return feature.name, self.level, _exact(self.low, feature), _exact(self.high, feature)


def _exact(end: float, feature: Feature) -> str | None:
    if not np.isfinite(end):
        return None
    if feature.is_time:
        return spell(end, is_time=True)
    if feature.is_date and end % 1 == 0:
        return spell(end, is_date=True)
    return repr(float(end))


def conditions_by_row(axis: Axis, feature: Feature) -> list[list[Condition]]:
    """What falls in each row of a table."""
    conditions: list[list[Condition]] = [[] for _ in range(axis.size)]
    *rows, last_row = axis.groups.tolist()
    cuts = feature.cuts if feature.cuts is not None else axis.cuts
    if cuts is None or feature.is_ranked:
        levels = (feature.levels or ())[: len(rows)]
        for level, row in zip(levels, rows, strict=True):
            conditions[row].append(Condition(level=level))
        is_for_gaps = feature.is_ranked and feature.has_gaps
        conditions[last_row].append(Condition(level=EMPTY if is_for_gaps else OTHER))
        return conditions
    edges = [-np.inf, *cuts, np.inf]
    start = 0
    for row, run in groupby(rows):
        stop = start + len(list(run))
        conditions[row].append(Condition(low=edges[start], high=edges[stop]))
        start = stop
    if feature.has_gaps or not conditions[last_row]:
        conditions[last_row].append(Condition(level=EMPTY))
    return conditions


def row_labels(axis: Axis, feature: Feature) -> list[str]:
    return [
        ", ".join(condition.label(feature) for condition in conditions)
        for conditions in conditions_by_row(axis, feature)
    ]


class Turns(NamedTuple):
    """How often a table of bands changes direction, and whether it rises or falls on the whole."""

    n_turns: int
    trend: str


class TariffFiles:
    """The files of whatever has `tables`, a `lookup` and `instructions`."""

    def save(self: Any, path: str | os.PathLike[str]) -> None:
        """Write `lookup` as .csv or .parquet, or `tables` as an .xlsx workbook."""
        suffix = Path(path).suffix.lower()
        require(
            suffix in (".csv", ".parquet", ".xlsx"), f"{path} must end in .csv, .parquet or .xlsx."
        )
        with replacing(path) as scratch:
            if suffix == ".xlsx":
                write_workbook(self.tables, self.instructions, scratch)
            else:
                write_table(self.lookup, scratch)


@dataclass(frozen=True, repr=False)
class Tariff(TariffFiles):
    """The tables of a model. The prediction is the product of their factors, or their sum.

    For two classes that product is the odds of the positive class; for several, each class's
    product is in proportion to its probability.

    `tables` gives them for a reader, `lookup` for a program, and `save` writes either. A
    `caveat` says that they are not the model that predicts by default. The name of a
    `peril` goes before that of each table.
    """

    predictor: Tables
    info: tuple[Feature, ...]
    task: Task
    caveat: str = ""
    peril: str = ""

    @property
    def value_name(self) -> str:
        return "factor" if self.task.family.scale.is_multiplicative else "effect"

    @property
    def has_intervals(self) -> bool:
        return not any(np.isnan(table.errors).all() for table in self.predictor.tables)

    def name(self, table: RatingTable) -> str:
        name = " × ".join(feature.name for feature in self._features(table)) or BASE
        return f"{self.peril}: {name}" if self.peril else name

    def shown(self, linear_predictor: Array) -> Array:
        """Terms of the linear predictor as factors, or as amounts to add."""
        return self.task.family.scale.effect(linear_predictor)

    def numbers(self, table: RatingTable) -> pd.DataFrame:
        """A row for each cell and output, in the order of the table's own array."""
        n_outputs = self.task.family.n_outputs
        values = table.values.ravel()
        half_width = Z_95 * table.errors.ravel()
        columns = {}
        if n_outputs > 1:
            columns["class"] = np.resize(self.task.classes, len(values))
        columns["exposure"] = np.repeat(table.exposure.ravel(), n_outputs)
        columns[self.value_name] = self.shown(values)
        columns["low"] = self.shown(values - half_width)
        columns["high"] = self.shown(values + half_width)
        return pd.DataFrame(columns)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """A frame for each table. A cell's row has its label, exposure, value and 95% interval."""
        return {self.name(table): self._labelled(table) for table in self._base_and_tables()}

    @property
    def lookup(self) -> pd.DataFrame:
        """All tables in one frame for programs, with a row for each level or range of a cell."""
        frames = [self._lookup_rows(table) for table in self._base_and_tables()]
        return pd.concat(frames, ignore_index=True)

    @property
    def instructions(self) -> list[str]:
        """How to use the tables without the model."""
        verb = "Multiply" if self.task.family.scale.is_multiplicative else "Add"
        offset = self.predictor.offset
        imposed = f", and the row's own {self.info[offset.index].name}" if offset else ""
        return [
            f"{verb} the base and one {self.value_name} from each table{imposed}. That gives "
            f"{self.task.tariff_result}. {self.caveat}".rstrip(),
            *self._trend_instructions,
            "A value beyond the bands takes the nearest band; a level that is not listed takes "
            f"{OTHER}.",
            *([_ON_SMALL_CELLS] if self._has_unexposed_pair_cell else []),
            _ON_INTERVALS if self.has_intervals else _ON_NO_INTERVALS,
        ]

    @property
    def _has_unexposed_pair_cell(self) -> bool:
        return any(
            len(each.axes) == 2 and not each.exposure.all() for each in self.predictor.tables
        )

    @property
    def _trend_instructions(self) -> list[str]:
        trend = self.predictor.trend
        if trend is None:
            return []
        feature = self.info[trend.index]
        start = spell(trend.start, is_date=feature.is_date, is_time=feature.is_time)
        step, slope = (
            ", ".join(f"{value:.9g}" for value in self.shown(each))
            for each in (trend.step, trend.slope)
        )
        unit = "day" if feature.is_date or feature.is_time else "unit"
        return [
            f"The trend carries on. Where {feature.name} is after {start}, apply a further "
            f"{self.value_name} of {step}, and one of {slope} for each {unit} after it."
        ]

    def zigzags(self) -> dict[str, Turns]:
        """The tables of bands that turn three times or more, by their column."""
        found = {}
        for table in self.predictor.tables:
            feature = self.info[table.axes[0].index]
            is_one_curve = len(table.axes) == 1 and table.values.shape[-1] == 1
            if not (is_one_curve and feature.is_ordered):
                continue
            bands = np.unique(table.axes[0].groups[:-1])
            values = table.values[bands, 0]
            n_turns = _count_turns(values)
            if n_turns >= _FEWEST_TURNS_OF_ZIGZAG:
                covariance = np.cov(bands, values, aweights=table.exposure[bands])[0, 1]
                trend = "increasing" if covariance > 0 else "decreasing"
                found[feature.name] = Turns(n_turns, trend)
        return found

    def _features(self, table: RatingTable) -> list[Feature]:
        return [self.info[index] for index in table.feature_indices]

    def _base_and_tables(self) -> Iterator[RatingTable]:
        """The base, as a table of no axes, and then the others."""
        base = self.predictor.base
        unknown = np.full(len(base), np.nan)
        yield RatingTable(axes=(), values=base, errors=unknown, exposure=np.array(np.nan))
        yield from self.predictor.tables

    def _labelled(self, table: RatingTable) -> pd.DataFrame:
        frame = self.numbers(table)
        features = self._features(table)
        cell_labels = list(product(*map(row_labels, table.axes, features, strict=True)))
        for side, feature in enumerate(features):
            labels = np.repeat([cell[side] for cell in cell_labels], self.task.family.n_outputs)
            # The user's column may be called "exposure" or "factor".
            heading = f"{feature.name} (level)" if feature.name in frame else feature.name
            frame.insert(side, heading, labels)
        return frame

    def _lookup_rows(self, table: RatingTable) -> pd.DataFrame:
        n_outputs = self.task.family.n_outputs
        name = self.name(table)
        features = self._features(table)
        records = []
        rows_of_numbers = []
        cells = product(*map(conditions_by_row, table.axes, features, strict=True))
        for cell, conditions_by_axis in enumerate(cells):
            for conditions in product(*conditions_by_axis):
                record: dict[str, object] = {"table": name, "cell": cell + 1}
                for side, condition in enumerate(conditions):
                    keys = condition.keys(features[side])
                    record.update(zip(_AXIS_KEYS[side], keys, strict=True))
                for output in range(n_outputs):
                    records.append(record)
                    rows_of_numbers.append(cell * n_outputs + output)
        key_columns = [key for axis_keys in _AXIS_KEYS for key in axis_keys]
        frame = pd.DataFrame(records, columns=["table", "cell", *key_columns])
        numbers = self.numbers(table).iloc[rows_of_numbers].reset_index(drop=True)
        return frame.astype(dict.fromkeys(key_columns, "str")).join(numbers)


def _count_turns(values: Array) -> int:
    steps = np.diff(values)
    visible = steps[np.abs(steps) > _LEAST_VISIBLE_STEP * np.ptp(values)]
    rises = visible > 0
    return int(np.count_nonzero(rises[1:] != rises[:-1]))
