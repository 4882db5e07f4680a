"""Turn a typed frame into features. An encoder learns from the rows of one fold only."""

from collections.abc import Collection
from numbers import Integral

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.data.cells import from_days
from rowkin.data.schema import Schema
from rowkin.errors import DataError, require
from rowkin.findings import Finding, Severity, counted
from rowkin.prepare.background import SOURCE_ROWS, synthetic_background
from rowkin.prepare.coder_learning import Bands, TimeAxis, learn_coder
from rowkin.prepare.coders import CategoryCoder, Coder, NumberCoder
from rowkin.prepare.features import EMPTY, MOST_BANDS, Feature, Features, checked_cuts
from rowkin.prepare.imputation import ImputerState
from rowkin.prepare.projection import Projection
from rowkin.records import Array, Record
from rowkin.runtime.seeding import generator
from rowkin.spelling import option


class Encoder(Record, frozen=True):
    """Fill gaps from `donors`, if any; code each column; then project, if asked."""

    coders: tuple[Coder, ...]
    donors: ImputerState | None = None
    projection: Projection | None = None

    @classmethod
    def learn(
        cls,
        schema: Schema,
        frame: pd.DataFrame,
        *,
        bands: Bands | None = None,
        log: Collection[str] = (),
        fenced: Collection[str] = (),
        time: TimeAxis | None = None,
    ) -> Encoder:
        """In the `fenced` columns, a wild value counts as the nearest ordinary one."""
        coders = (
            learn_coder(
                each,
                frame[each.name],
                bands=bands or {},
                log=each.name in log,
                is_fenced=each.name in fenced,
                time=time,
            )
            for each in schema.columns
        )
        return cls(tuple(coders))

    @property
    def info(self) -> tuple[Feature, ...]:
        if self.projection:
            return self.projection.info
        return tuple(feature for coder in self.coders for feature in coder.features())

    @property
    def time(self) -> str | None:
        """The column that holds the study's time, if it is an input."""
        numbers = (coder for coder in self.coders if isinstance(coder, NumberCoder))
        return next((coder.column for coder in numbers if coder.is_trend), None)

    @property
    def unprojected(self) -> Encoder:
        return structs.replace(self, projection=None)

    def _filled(self, frame: pd.DataFrame) -> pd.DataFrame:
        return self.donors.fill(frame) if self.donors else frame

    def encode(self, frame: pd.DataFrame) -> Features:
        frame = self._filled(frame)
        info = self.unprojected.info
        values = np.empty((len(frame), len(info)), order="F")
        columns = (each for coder in self.coders for each in coder.encode(frame[coder.column]))
        for index, column in enumerate(columns):
            values[:, index] = column
        if self.projection:
            return Features(self.projection.apply(values), self.info)
        return Features(values, info)

    def decode(self, values: Array) -> pd.DataFrame:
        """Plain numbers, dates, times and categories back from their features."""
        columns = {}
        first_feature = 0
        for coder in self.coders:
            if isinstance(coder, NumberCoder):
                columns[coder.column] = _decoded_numbers(coder, values[:, first_feature])
            elif isinstance(coder, CategoryCoder):
                levels = [None if level == EMPTY else level for level in coder.levels] or [None]
                indices = values[:, first_feature].astype(np.intp)
                columns[coder.column] = np.array(levels, object)[indices]
            first_feature += len(coder.features())
        return pd.DataFrame(columns)

    def values(self, frame: pd.DataFrame) -> Array:
        return self.encode(frame).values

    def background(self, frame: pd.DataFrame) -> Array:
        rows = generator(0).permutation(len(frame))[:SOURCE_ROWS]
        return synthetic_background(self.unprojected.values(frame.iloc[rows]))

    def wild_rows(self, frame: pd.DataFrame) -> Array:
        """Whether each row holds a number so far out that `values` caps it."""
        is_wild = np.zeros(len(frame), bool)
        for coder in self.coders:
            if isinstance(coder, NumberCoder):
                is_wild |= coder.is_wild(frame[coder.column].to_numpy(float))
        return is_wild

    def fallbacks(self, frame: pd.DataFrame) -> list[Finding]:
        """Count the cells that training gave no guidance on, and say what is done with them."""
        frame = self._filled(frame)
        findings = []
        for coder in self.coders:
            for kind, mask, description in coder.fallbacks(frame[coder.column]):
                if not mask.any():
                    continue
                rows = tuple(frame.index[mask].tolist())
                message = f"In {counted(len(rows), 'row')}, {coder.column!r} holds {description}."
                severity: Severity = "medium" if kind == "wild_cell" else "low"
                findings.append(Finding(kind, message, severity, (coder.column,), rows))
        return findings


def _decoded_numbers(coder: NumberCoder, feature: Array) -> Array:
    numbers = feature.round() if coder.is_whole else feature / 10.0**coder.exponent
    if coder.is_time:
        return pd.to_timedelta(numbers, unit="D").round("us").to_numpy()
    return from_days(numbers) if coder.is_date else numbers


def check_preparation(
    schema: Schema, frame: pd.DataFrame, bands: Bands, log: Collection[str]
) -> None:
    """Refuse bands and logs that cannot be applied."""
    for name in (*bands, *log):
        require(name in schema.names, f"{name!r} is not an input, so it takes no bands or log.")
        column = schema[name]
        require(
            column.kind == "number" if name in log else column.is_numeric,
            f"{name!r} is a {column.kind} column. Bands and logs need numbers.",
        )
        require(not (name in bands and name in log), f"Give {name!r} bands or a log, not both.")
    for name in log:
        negative = frame[name][frame[name] < 0]
        if len(negative):
            raise DataError(
                f"{name!r} has no logarithm: row {negative.index[0]} holds {negative.iloc[0]:g}. "
                f"Mend that cell, or leave the column out of {option('log')}."
            )
    for name, cuts in bands.items():
        if isinstance(cuts, int | Integral):
            require(
                2 <= int(cuts) <= MOST_BANDS,
                f"{name!r} can have 2 to {MOST_BANDS} bands, not {cuts}.",
            )
        else:
            checked_cuts(name, cuts)
