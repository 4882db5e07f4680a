"""Rating tables in the user's terms: as frames to read, and as files to hand over."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path

import numpy as np
import pandas as pd

from rowkin.data.output import replacing, write_table
from rowkin.data.workbook import write_workbook
from rowkin.errors import require
from rowkin.predictors.tables import Axis, RatingTable, Tables
from rowkin.prepare.features import EMPTY, OTHER, Feature, range_label, spell
from rowkin.records import Array
from rowkin.tasks import Task

BASE = "(base)"
TARIFF_FILES = ("rating_tables.csv", "rating_tables.xlsx")
_KEYS = ("column", "level", "from", "to")


@dataclass(frozen=True)
class Part:
    """A level, or the numbers from `low` up to but not including `high`."""

    level: str | None = None
    low: float = np.nan
    high: float = np.nan


def parts_by_row(axis: Axis, feature: Feature) -> list[list[Part]]:
    """What falls in each row of a table."""
    rows: list[list[Part]] = [[] for _ in range(axis.size)]
    groups = axis.groups.tolist()
    cuts = feature.cuts if feature.cuts is not None else axis.cuts
    if feature.is_ranked:
        ranked = [level for level in feature.levels or () if level != EMPTY]
        for level, row in zip([*ranked, EMPTY if feature.has_gaps else OTHER], groups, strict=True):
            rows[row].append(Part(level))
        return rows
    if cuts is None:
        for level, row in zip(
            [*(feature.levels or ())[: len(groups) - 1], OTHER], groups, strict=True
        ):
            rows[row].append(Part(level))
        return rows
    ends, first = [-np.inf, *cuts, np.inf], 0
    for row, run in groupby(groups[:-1]):
        last = first + len(list(run))
        rows[row].append(Part(None, ends[first], ends[last]))
        first = last
    if feature.has_gaps or not rows[groups[-1]]:
        rows[groups[-1]].append(Part(EMPTY))
    return rows


def row_labels(axis: Axis, feature: Feature) -> list[str]:
    def label(part: Part) -> str:
        return part.level or range_label(
            part.low,
            part.high,
            is_date=feature.is_date,
            is_time=feature.is_time,
            is_whole=feature.is_whole,
        )

    return [", ".join(map(label, parts)) for parts in parts_by_row(axis, feature)]


@dataclass(frozen=True, repr=False)
class Tariff:
    """The tables of a model. The prediction is the product of their factors, or their sum.

    For two classes that product is the odds of the positive class; for several, each class's
    product is in proportion to its probability.
    """

    predictor: Tables
    info: tuple[Feature, ...]
    task: Task

    @property
    def value_name(self) -> str:
        return "factor" if self.task.family.scale.is_multiplicative else "effect"

    def name(self, table: RatingTable) -> str:
        return " × ".join(self.info[axis.index].name for axis in table.axes) or BASE

    def _all(self) -> Iterator[RatingTable]:
        base = self.predictor.base
        yield RatingTable((), base, np.full(len(base), np.nan), np.array(np.nan))
        yield from self.predictor.tables

    def shown(self, linear_predictor: Array) -> Array:
        return self.task.family.scale.effect(linear_predictor)

    def numbers(self, table: RatingTable) -> pd.DataFrame:
        """A row for each cell and output, in the order of the table's own array."""
        values, reach, outputs = (
            table.values.ravel(),
            1.96 * table.errors.ravel(),
            self.task.family.n_outputs,
        )
        columns = {"class": np.resize(self.task.classes, len(values))} if outputs > 1 else {}
        columns |= {
            "exposure": np.repeat(table.exposure.ravel(), outputs),
            self.value_name: self.shown(values),
        }
        return pd.DataFrame(
            columns | {"low": self.shown(values - reach), "high": self.shown(values + reach)}
        )

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """A frame for each table, with a row for each cell: its label, exposure, value and
        interval.
        """
        frames = {}
        for table in self._all():
            frame = self.numbers(table)
            labels = list(
                product(*(row_labels(axis, self.info[axis.index]) for axis in table.axes))
            )
            for index, axis in enumerate(table.axes):
                name = self.info[axis.index].name
                column = np.repeat([cell[index] for cell in labels], self.task.family.n_outputs)
                frame.insert(index, f"{name} (level)" if name in frame else name, column)
            frames[self.name(table)] = frame
        return frames

    @property
    def lookup(self) -> pd.DataFrame:
        """All tables in one frame for programs, with a row for each level or range of a cell."""
        frames, outputs = [], self.task.family.n_outputs
        for table in self._all():
            keys, indices = [], []
            features = [self.info[axis.index] for axis in table.axes]
            for cell, parts in enumerate(product(*map(parts_by_row, table.axes, features))):
                for chosen, output in product(product(*parts), range(outputs)):
                    keys.append(
                        [
                            self.name(table),
                            cell + 1,
                            *(key for each in map(_keys, features, chosen) for key in each),
                        ]
                    )
                    indices.append(cell * outputs + output)
            names = ["table", "cell", *_KEYS, *(f"{key}_2" for key in _KEYS)]
            frame = pd.DataFrame(
                [row + [None] * (len(names) - len(row)) for row in keys], columns=names
            )
            frames.append(
                frame.astype(dict.fromkeys(names[2:], "str")).join(
                    self.numbers(table).iloc[indices].reset_index(drop=True)
                )
            )
        return pd.concat(frames, ignore_index=True)

    def zigzags(self) -> dict[str, tuple[int, str]]:
        """The ordered tables that turn three times or more: how often, and their overall trend."""
        found = {}
        for table in self.predictor.tables:
            axis, feature = table.axes[0], self.info[table.axes[0].index]
            if table.values.shape[1:] == (1,) and feature.is_ordered:
                bands = np.unique(axis.groups[:-1])
                values, weight = table.values[bands, 0], table.exposure[bands]
                steps = np.diff(values)
                turns = np.count_nonzero(np.diff(steps[np.abs(steps) > 0.02 * np.ptp(values)] > 0))
                if turns >= 3:
                    rises = np.cov(bands, values, aweights=weight)[0, 1] > 0
                    found[feature.name] = int(turns), "increasing" if rises else "decreasing"
        return found

    def save(self, path: str | os.PathLike[str]) -> None:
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

    @property
    def instructions(self) -> list[str]:
        verb = "Multiply" if self.task.family.scale.is_multiplicative else "Add"
        result = self.task.tariff_result
        offset = self.predictor.offset
        imposed = f", and the row's own {self.info[offset.index].name}" if offset else ""
        return [
            f"{verb} the base and one {self.value_name} from each table{imposed}. That gives "
            f"{result}.",
            "A value beyond the bands takes the nearest band; a level that is not listed takes "
            f"{OTHER}.",
            "Intervals are of 95%, against the table's base cell, with the other tables held "
            "fixed.",
        ]


def _keys(feature: Feature, part: Part) -> list[str | None]:
    def end(value: float) -> str | None:
        if not np.isfinite(value):
            return None
        if feature.is_time:
            return spell(value, is_time=True)
        return (
            spell(value, is_date=True) if feature.is_date and value % 1 == 0 else repr(float(value))
        )

    return [feature.name, part.level, end(part.low), end(part.high)]
