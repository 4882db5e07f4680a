"""Rating tables in the user's terms: as frames to read, and as files to hand over."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.data.output import replacing, write_table
from rowkin.data.workbook import write_workbook
from rowkin.errors import require
from rowkin.handover.conditions import KEY_COLUMNS, Condition, keys_of, labels_of
from rowkin.handover.groups import (
    GROUP_COLUMNS,
    filed_conditions,
    grouped_sides,
    members,
    on_borrowing,
)
from rowkin.handover.trend import TREND, trend_instruction, trend_rows
from rowkin.predictors.perils import cover_table
from rowkin.predictors.tables import Axis, RatingTable, Tables
from rowkin.prepare.features import OTHER, Feature
from rowkin.records import Array
from rowkin.stats.intervals import Z_95
from rowkin.tasks import Task

BASE = "(base)"
TARIFF_FILES = ("rating_tables.csv", "rating_tables.xlsx")
GROUPS_FILE = "rating_groups.csv"
GROUPS_SHEET = "(groups)"

# A peak or a trough is one turn, and a hump beside a dip two. Real effects seldom have more.
_FEWEST_TURNS_OF_ZIGZAG = 3
# A step below this share of a table's range would not be seen on its chart.
_LEAST_VISIBLE_STEP = 0.02

_ON_SMALL_CELLS = f"A pair's cell of under {FEWEST_ROWS} rows shows an exposure of 0."
_ON_COVER = (
    "A factor of 0 is that of the policies without the cover. They played no part in its tables, "
    "and count in no exposure."
)
_ON_GROUPS = (
    f"The sheet {GROUPS_SHEET}, like {GROUPS_FILE}, gives the zone or group of each level of a "
    "long column. Where it also lists a parent or coordinates, they place an unlisted level."
)
_ON_INTERVALS = (
    "Intervals are of 95%, for each level or band of a cell against the table's base cell. "
    "They allow for the other columns, and for shrinking and merging. A cell without rows has none."
)
_ON_NO_INTERVALS = (
    "The intervals are empty: in fine tables, the rows do not settle how the pairs share out each "
    "column's effect. Standard tables have intervals."
)


class Turns(NamedTuple):
    """How often a table of bands changes direction, and whether it rises or falls on the whole."""

    n_turns: int
    trend: str


class TariffFiles:
    """The files of whatever has `tables`, a `lookup`, `groups` and `instructions`."""

    def files(self: Any) -> dict[str, Any]:
        """Its part of a result's folder."""
        groups = self.groups
        for_programs, for_people = TARIFF_FILES
        return {
            for_programs: self.lookup,
            for_people: self,
            GROUPS_FILE: groups if len(groups) else None,
        }

    def save(self: Any, path: str | os.PathLike[str]) -> None:
        """Write `lookup` as .csv or .parquet, or `tables` as an .xlsx workbook.

        Any `groups` are the workbook's last sheet, or else a second file: beside tariff.csv,
        tariff_groups.csv.
        """
        path = Path(path)
        suffix = path.suffix.lower()
        require(
            suffix in (".csv", ".parquet", ".xlsx"), f"{path} must end in .csv, .parquet or .xlsx."
        )
        groups = self.groups
        with replacing(path) as scratch:
            if suffix == ".xlsx":
                filled = groups.dropna(axis="columns", how="all").fillna("")
                sheets = self.tables | ({GROUPS_SHEET: filled} if len(groups) else {})
                write_workbook(sheets, self.instructions, scratch)
                return
            write_table(self.lookup, scratch)
        if len(groups):
            # Each `replacing` locks the folder, so they cannot be nested.
            beside = path.with_stem(f"{path.stem.removesuffix('_tables')}_groups")
            with replacing(beside) as scratch:
                write_table(groups, scratch)


@dataclass(frozen=True, repr=False)
class Tariff(TariffFiles):
    """The tables of a model. The prediction is the product of their factors, or their sum.

    For two classes that product is the odds of the positive class; for several, each class's
    product is in proportion to its probability.

    `tables` gives them for a reader, `lookup` for a program, and `save` writes either. Both only
    name the zones of a long column, whose members are in `groups`. A
    `caveat` says that they are not the model that predicts by default. The name of a
    `peril` goes before that of each table. An `interval_note` replaces the usual one.
    """

    predictor: Tables
    info: tuple[Feature, ...]
    task: Task
    caveat: str = ""
    peril: str = ""
    interval_note: str = ""

    @property
    def value_name(self) -> str:
        return "factor" if self.task.family.scale.is_multiplicative else "effect"

    @property
    def has_intervals(self) -> bool:
        return not any(np.isnan(table.errors).all() for table in self.predictor.tables)

    def name(self, table: RatingTable) -> str:
        if self.predictor.is_of_time(table):
            return self.full_name(TREND)
        columns = " × ".join(feature.own_name for feature in self._features(table))
        return self.full_name(columns or BASE)

    def full_name(self, name: str) -> str:
        """A table's name, after that of any peril."""
        return f"{self.peril}: {name}" if self.peril else name

    def labels(self, table: RatingTable) -> list[list[str]]:
        """For each axis, the label of each of its rows."""
        conditions = filed_conditions(table, self.info)
        return list(map(labels_of, conditions, self._features(table), strict=True))

    def shown(self, linear_predictor: Array) -> Array:
        """Terms of the linear predictor as factors, or as amounts to add."""
        return self.task.family.scale.effect(linear_predictor)

    def numbers(self, table: RatingTable) -> pd.DataFrame:
        """A row for each cell and output, in the order of the table's own array."""
        n_outputs = self.task.family.n_outputs
        values = table.values.ravel()
        exposure = np.repeat(table.exposure.ravel(), n_outputs)
        # Of a cell without rows only the prior speaks, and with few levels it says next to nothing.
        half_width = np.where(exposure == 0, np.nan, Z_95 * table.errors.ravel())
        columns = {}
        if n_outputs > 1:
            columns["class"] = np.resize(self.task.classes, len(values))
        columns["exposure"] = exposure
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
    def groups(self) -> pd.DataFrame:
        """The members of each zone or group that `tables` and `lookup` only name."""
        records = [
            {"table": self.name(table), **member}
            for table in self.predictor.tables
            for member in members(table, self.info)
        ]
        return pd.DataFrame(records, columns=["table", *GROUP_COLUMNS]).astype("str")

    @property
    def instructions(self) -> list[str]:
        """How to use the tables without the model."""
        verb = "Multiply" if self.task.family.scale.is_multiplicative else "Add"
        offset = self.predictor.offset
        imposed = f", and the row's own {self.info[offset.index].own_name}" if offset else ""
        return [
            f"{verb} the base and one {self.value_name} from each table{imposed}. That gives "
            f"{self.task.tariff_result}. {self.caveat}".rstrip(),
            *self.remarks,
            "A value beyond the bands takes the nearest band; a level that is not listed takes "
            f"{OTHER}.",
            *([_ON_GROUPS] if self._has_groups else []),
            *([_ON_SMALL_CELLS] if self._has_unexposed_pair_cell else []),
            self.interval_note or (_ON_INTERVALS if self.has_intervals else _ON_NO_INTERVALS),
        ]

    @property
    def remarks(self) -> list[str]:
        """Those of the instructions that tell of a trend, a cover, controls and borrowing."""
        trend = self.predictor.trend
        return [
            *([trend_instruction(trend, self.info, self.task)] if trend else []),
            *([_ON_COVER] if self.peril and cover_table(self.predictor) else []),
            *(_on_control(*self._features(table)) for table in self.predictor.controls),
            *(on_borrowing(table, self.info) for table in self.predictor.tables if table.stand_in),
        ]

    @property
    def _has_groups(self) -> bool:
        return any(any(grouped_sides(table, self.info)) for table in self.predictor.tables)

    @property
    def _has_unexposed_pair_cell(self) -> bool:
        return any(
            len(each.axes) == 2 and not each.exposure.all() for each in self.predictor.tables
        )

    def zigzags(self) -> dict[str, Turns]:
        """The tables of bands that turn three times or more, by their column."""
        found = {}
        for table in self.predictor.tables:
            feature = self.info[table.axes[0].index]
            is_one_curve = len(table.axes) == 1 and table.values.shape[-1] == 1
            if not (is_one_curve and feature.is_ordered) or self.predictor.is_of_time(table):
                continue
            bands = np.unique(table.axes[0].groups[:-1])
            values = table.values[bands, 0]
            n_turns = _count_turns(values)
            if n_turns >= _FEWEST_TURNS_OF_ZIGZAG:
                covariance = np.cov(bands, values, aweights=table.exposure[bands])[0, 1]
                trend = "increasing" if covariance > 0 else "decreasing"
                found[feature.own_name] = Turns(n_turns, trend)
        return found

    def _features(self, table: RatingTable) -> list[Feature]:
        return [self.info[index] for index in table.feature_indices]

    def _base_and_tables(self) -> Iterator[RatingTable]:
        """The base, as a table of no axes, and then the others. A trend has the last."""
        predictor = self.predictor
        base = predictor.base
        unknown = np.full(len(base), np.nan)
        yield RatingTable(axes=(), values=base, errors=unknown, exposure=np.array(np.nan))
        yield from sorted(predictor.tables, key=predictor.is_of_time)
        if predictor.trend and not any(map(predictor.is_of_time, predictor.tables)):
            always = Axis(index=predictor.trend.index, cuts=np.zeros(0), groups=np.zeros(2, int))
            flat = np.zeros((1, len(base)))
            yield RatingTable((always,), flat, errors=unknown[None], exposure=np.full(1, np.nan))

    def _as_filed(self, table: RatingTable) -> tuple[list[list[list[Condition]]], pd.DataFrame]:
        """For each axis, what falls in each of its rows; and `numbers`, with any trend's."""
        conditions = filed_conditions(table, self.info)
        trend = self.predictor.trend
        if not (trend and self.predictor.is_of_time(table)):
            return conditions, self.numbers(table)
        further, terms = trend_rows(trend, self.info)
        projection = RatingTable((), terms, np.full_like(terms, np.nan), np.full(2, np.nan))
        numbers = pd.concat(map(self.numbers, (table, projection)), ignore_index=True)
        return [[*conditions[0], *([each] for each in further)]], numbers

    def _labelled(self, table: RatingTable) -> pd.DataFrame:
        conditions, frame = self._as_filed(table)
        features = self._features(table)
        cell_labels = list(product(*map(labels_of, conditions, features, strict=True)))
        for side, feature in enumerate(features):
            labels = np.repeat([cell[side] for cell in cell_labels], self.task.family.n_outputs)
            # The user's column may be called "exposure" or "factor".
            name = feature.own_name
            frame.insert(side, f"{name} (level)" if name in frame else name, labels)
        return frame

    def _lookup_rows(self, table: RatingTable) -> pd.DataFrame:
        n_outputs = self.task.family.n_outputs
        name = self.name(table)
        features = self._features(table)
        conditions_by_axis, numbers = self._as_filed(table)
        records = []
        rows_of_numbers = []
        for cell, of_cell in enumerate(product(*conditions_by_axis)):
            for conditions in product(*of_cell):
                record = {"table": name, "cell": cell + 1, **keys_of(conditions, features)}
                for output in range(n_outputs):
                    records.append(record)
                    rows_of_numbers.append(cell * n_outputs + output)
        frame = pd.DataFrame(records, columns=["table", "cell", *KEY_COLUMNS])
        numbers = numbers.iloc[rows_of_numbers].reset_index(drop=True)
        return frame.astype(dict.fromkeys(KEY_COLUMNS, "str")).join(numbers)


def _on_control(feature: Feature) -> str:
    return (
        f"The tables were fitted with {feature.own_name} as a control. It changes no prediction: "
        "the base holds its average over the training rows."
    )


def _count_turns(values: Array) -> int:
    steps = np.diff(values)
    visible = steps[np.abs(steps) > _LEAST_VISIBLE_STEP * np.ptp(values)]
    rises = visible > 0
    return int(np.count_nonzero(rises[1:] != rises[:-1]))
