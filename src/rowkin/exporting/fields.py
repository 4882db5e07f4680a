"""The columns that a person fills in, with the made-up rows that stand for those of training."""

import re
from dataclasses import dataclass

import numpy as np

from rowkin.arithmetic.nodes import Input, Node
from rowkin.data.kinds.time_text import MINUTES_A_DAY
from rowkin.data.schema import Column
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.fitted import FittedModel
from rowkin.prepare.coders import BandCoder, CategoryCoder, Coder, NumberCoder, OrderedCoder
from rowkin.prepare.features import EMPTY, OTHER, level_codes, spell
from rowkin.records import Array

# A number, with NaN for a gap, or a text, with "" for one.
type Cell = float | str


@dataclass(frozen=True, kw_only=True)
class Field:
    """One column of a form.

    Attributes
    ----------
    background
        Its cell in each of the model's made-up rows. An exposure that is no input has none.
    levels
        Of a category, in the order in which to offer them.
    coder
        Of a number, a date or a time that is an input.
    """

    column: Column
    typical: Cell
    background: list[Cell]
    levels: tuple[str, ...] = ()
    coder: NumberCoder | None = None
    is_exposure: bool = False

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def has_clock(self) -> bool:
        """Whether it is a date whose time of day matters."""
        return bool(self.coder and _has_clock(self.coder))

    @property
    def hint(self) -> str:
        """What to type, and the range that training had."""
        if self.is_exposure:
            return "The exposure, zero or more."
        if self.coder is None:
            return ""
        kind = {"is_date": self.coder.is_date, "is_time": self.coder.is_time}
        low, high = self.coder.low, self.coder.high
        if self.coder.is_whole:
            # Bounds are rounded outwards, so that they tell of no one row.
            low, high = np.ceil(low), np.floor(high)
        span = f"Fitted within {spell(low, **kind)} to {spell(high, **kind)}"
        if self.column.unit == "%":
            return f"{span}, as a share: 0.12 for 12%."
        if self.coder.is_date and self.column.zone:
            return f"{span} ({self.column.zone})." if self.has_clock else f"{span}."
        return f"{span} {self.column.unit}." if self.column.unit else f"{span}."


def fields_of(saved: SavedModel, name: str, nodes: list[Node]) -> list[Field]:
    """Those that some nodes of the model with this name read, in the table's order."""
    read = {node.column.name for node in nodes if isinstance(node, Input)}
    exposure = saved.exposure
    fields = {}
    # An interval may read a column that the model's own encoder lacks.
    for member in (saved.baseline, saved.models[name].members[0]):
        for coder, feature in _first_features(member):
            if coder.column in read:
                is_exposure = bool(exposure and exposure.name == coder.column)
                fields[coder.column] = _field(
                    saved.schema[coder.column], coder, feature, is_exposure
                )
    if exposure and exposure.name not in fields:
        fields[exposure.name] = Field(column=exposure, typical=1.0, background=[], is_exposure=True)
    return list(fields.values())


def _first_features(member: FittedModel) -> list[tuple[Coder, Array]]:
    """Each coder with the background of its first feature, from which any others follow."""
    assert member.background is not None
    coders = member.encoder.coders
    starts = np.cumsum([0, *(len(coder.features()) for coder in coders)])
    return [
        (coder, member.background[:, start])
        for coder, start, stop in zip(coders, starts[:-1], starts[1:], strict=True)
        if stop > start
    ]


def _field(column: Column, coder: Coder, feature: Array, is_exposure: bool) -> Field:
    if isinstance(coder, CategoryCoder):
        return _category(column, coder, feature)
    if isinstance(coder, BandCoder):
        number, cells = coder.number, _within_bands(coder, feature)
    else:
        assert isinstance(coder, NumberCoder)
        number, cells = coder, coder.features()[0].in_own_units(feature) / 10.0**coder.exponent
    known = np.sort(cells[~np.isnan(cells)])
    typical = float(known[len(known) // 2]) if len(known) else np.nan
    if number.is_trend and number.fill is not None:
        # A new row is of the end of training at the earliest.
        typical = number.fill
    return Field(
        column=column,
        typical=_as_typed(typical, number),
        background=cells.tolist(),
        coder=number,
        is_exposure=is_exposure,
    )


def _has_clock(coder: NumberCoder) -> bool:
    return coder.is_date and "hour" in coder.cycles


def _as_typed(value: float, coder: NumberCoder) -> float:
    """A date is typed to the day, a time to the minute, and a fraction to six digits."""
    if coder.is_time or _has_clock(coder):
        return float(np.round(value * MINUTES_A_DAY) / MINUTES_A_DAY)
    if coder.is_date or coder.is_whole:
        return float(np.floor(value))
    return float(f"{value:.6g}")


def _within_bands(coder: BandCoder, bands: Array) -> Array:
    lowest = min(coder.number.low, np.nextafter(coder.cuts[0], -np.inf))
    return np.array([lowest, *coder.cuts, np.nan])[level_codes(bands, len(coder.cuts) + 1)]


def _category(column: Column, coder: CategoryCoder, feature: Array) -> Field:
    texts = ["" if level == EMPTY else level for level in (*coder.levels, OTHER)]
    cells = [texts[index] for index in level_codes(feature, len(coder.levels))]
    levels = [level for level in coder.levels if level != EMPTY]
    typical = levels[0] if levels else ""
    if isinstance(coder, OrderedCoder):
        typical = max(levels, key=cells.count, default="")
    else:
        levels.sort(key=_reading_order)
    return Field(column=column, typical=typical, background=[*cells], levels=tuple(levels))


def _reading_order(level: str) -> list[tuple[float, str]]:
    """Letter case aside, and with 9 before 10."""
    parts = re.findall(r"([0-9]{1,15})|([^0-9]+)", level.casefold())
    return [(int(digits), "") if digits else (np.inf, words) for digits, words in parts]
