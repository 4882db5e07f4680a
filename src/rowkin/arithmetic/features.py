"""From the user's columns to a model's features, as `prepare.coders` does it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowkin.arithmetic.algebra import (
    clip,
    either,
    equal,
    floor,
    join,
    less,
    log,
    lookup,
    maximum,
    take,
    where,
)
from rowkin.arithmetic.levels import describe_level
from rowkin.arithmetic.nodes import Band, Inexpressible, IsGap, Named, Node, Number
from rowkin.data.cells import parse_dates
from rowkin.data.kinds.number_text import parse_codes
from rowkin.data.kinds.time_text import SECONDS_A_DAY
from rowkin.data.schema import Column
from rowkin.options.notation import DATE_ORDERS
from rowkin.persistence.saved import SavedModel
from rowkin.prepare.coders import BandCoder, CategoryCoder, Coder, Cycle, NumberCoder
from rowkin.prepare.design import Design, DesignTerm
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.projection import DESIGN_SCALE
from rowkin.records import Array
from rowkin.spelling import option

# From the first of March of the year 0 to 1970, and the Gregorian cycle of 400 years.
DAYS_TO_1970 = 719_468
_DAYS_AN_ERA = 146_097
# `predict` rounds the time of day to a millisecond before it takes the hour.
_HALF_A_MILLISECOND = 0.0005
# Far more than a logarithm and an exponential lose between them, as a share.
_NEARLY = 1e-10
# A tree's last threshold may be infinite.
_LARGEST_LOG_CUT = 700


@dataclass(frozen=True)
class Continuous:
    """A number. Where it `is_gap` it is harmless to compute with, and means nothing.

    If it is the logarithm of `unlogged` plus `log_shift`, its bands are found in those own units,
    since an engine's logarithm may differ from numpy's in the last digit and so cross a cut.
    """

    number: Node
    is_gap: Node | None = None
    unlogged: Node | None = None
    log_shift: float = 0.0

    def band(self, cuts: Array, *, closed_above: bool = False) -> Band:
        if self.unlogged is None:
            return Band(self.number, self.is_gap, cuts, closed_above)
        own_cuts = [_unlogged_cut(cut, self.log_shift, closed_above) for cut in cuts]
        return Band(self.unlogged, self.is_gap, np.array(own_cuts), closed_above)


@dataclass(frozen=True)
class Discrete:
    """A feature that is `values[index]`, so that any function of it is a table."""

    index: Node
    values: Array

    def tabulated(self, function: Callable[[Array], Array]) -> Node:
        return lookup(self.index, function(self.values))


type Feature = Continuous | Discrete


class Features:
    """The features of a saved model's encoders. What several of them share is described once."""

    def __init__(self, saved: SavedModel) -> None:
        self._saved = saved
        self._cells: dict[str, Continuous] = {}
        self._coded: dict[str, list[Feature]] = {}

    def of(self, encoder: Encoder) -> list[Feature]:
        features = [each for coder in encoder.coders for each in self._of_coder(coder)]
        if obstacle := self._obstacle(encoder):
            return [Continuous(obstacle) for _ in encoder.info]
        if not (projection := encoder.projection):
            return features
        centred = design_matrix(projection.design, features) - projection.centre
        components = centred @ (DESIGN_SCALE * projection.components.T)
        return [Continuous(take(components, [index])) for index in range(components.width)]

    def cells(self, column: Column) -> Continuous:
        """A column of numbers, dates or times, in which the codes of a missing value are gaps."""
        if column.name not in self._cells:
            number = Number(column)
            day_or_number = floor(number) if column.kind == "date" else number
            codes = [equal(day_or_number, code) for code in _missing_codes(column)]
            self._cells[column.name] = Continuous(number, either(IsGap(column), *codes))
        return self._cells[column.name]

    def _obstacle(self, encoder: Encoder) -> Inexpressible | None:
        if self._saved.network:
            return Inexpressible(
                "it reads a graph, in which each row bears on the others",
                f"Fit again without {option('edges')}.",
            )
        if encoder.donors:
            return Inexpressible(
                "it fills gaps from the nearest training rows, which an export must not hold",
                f"Fit again without {option('impute')}: every model takes gaps as they are.",
            )
        return None

    def _of_coder(self, coder: Coder) -> list[Feature]:
        # Records compare by identity, and a file gives each of its models a copy.
        key = repr(coder)
        if key not in self._coded:
            self._coded[key] = self._described(coder)
        return self._coded[key]

    def _described(self, coder: Coder) -> list[Feature]:
        if isinstance(coder, NumberCoder):
            return list(self._numbers(coder))
        if isinstance(coder, BandCoder):
            own = self._numbers(coder.number)[0]
            band = own.band(np.array(coder.cuts))
            return [Discrete(band, np.arange(band.size, dtype=float))]
        if isinstance(coder, CategoryCoder):
            level = describe_level(self._saved.schema[coder.column], coder)
            return [Discrete(level, np.append(np.arange(level.other), np.nan))]
        words = Inexpressible(
            f"it reads the words of the free text {coder.column!r}",
            f"Fit again with {option('drop', coder.column)}.",
        )
        return [Continuous(words) for _ in coder.features()]

    def _numbers(self, coder: NumberCoder) -> list[Continuous]:
        exposure = self._saved.exposure
        if exposure and exposure.name == coder.column:
            # As an input, an exposure that is not given is that of the rate: one unit.
            cells = self.cells(exposure)
            given = Continuous(where(cells.is_gap, 1, cells.number))
        else:
            given = self.cells(self._saved.schema[coder.column])
        pairs = zip(_coded_numbers(coder, given), coder.features(), strict=True)
        return [
            replace(each, number=Named(each.number, feature.name, "feature", (coder.column,)))
            for each, feature in pairs
        ]


def _unlogged_cut(cut: float, shift: float, closed_above: bool) -> float:
    """The number that parts the same bands as a cut of its logarithm. A round one, if one does."""

    def is_above(number: float) -> bool:
        with np.errstate(divide="ignore"):
            logarithm = np.log(np.array([max(number + shift, 0)]))[0]
        return logarithm > cut if closed_above else logarithm >= cut

    middle = np.exp(np.clip(cut, -_LARGEST_LOG_CUT, _LARGEST_LOG_CUT))
    rounded = float(f"{middle - shift:.12g}")
    if rounded + shift > 0 and np.log(np.array([rounded + shift]))[0] == cut:
        return rounded
    below, above = middle * (1 - _NEARLY) - shift, middle * (1 + _NEARLY) - shift
    while below < (halfway := (below + above) / 2) < above:
        below, above = (below, halfway) if is_above(halfway) else (halfway, above)
    return below if closed_above else above


def _missing_codes(column: Column) -> list[float]:
    if not column.missing or column.kind == "time":
        return []
    if column.kind == "date":
        order = column.notation if column.notation in DATE_ORDERS else "dmy"
        codes = parse_dates(pd.Series(column.missing, dtype="str"), order)
    else:
        exact = parse_codes(column.missing)
        # A table in single precision holds -999.9 as the nearest number that it can.
        with np.errstate(over="ignore"):
            codes = np.append(exact, exact.astype(np.float32))
    return np.unique(codes[np.isfinite(codes)]).tolist()


def _coded_numbers(coder: NumberCoder, given: Continuous) -> list[Continuous]:
    number, is_gap = given.number, given.is_gap
    if coder.fence:
        number = _fenced(number, coder, *coder.fence)
    if coder.fill is not None:
        number, is_gap = where(is_gap, coder.fill, number), None
    if coder.log_shift is not None:
        positive = where(less(-coder.log_shift, number), number, coder.low)
        unlogged = Named(where(is_gap, 1, positive), coder.column, "feature", (coder.column,))
        return [Continuous(log(unlogged + coder.log_shift), is_gap, unlogged, coder.log_shift)]
    if not coder.is_date:
        return [Continuous(number * 10.0**coder.exponent, is_gap)]
    no_day = given.is_gap if coder.is_trend else is_gap
    cycles = [Continuous(_position_in(cycle, number), no_day) for cycle in coder.cycles]
    return [Continuous(number, is_gap), *cycles]


def _fenced(number: Node, coder: NumberCoder, lowest: float, highest: float) -> Node:
    is_wild = either(less(number, lowest), less(highest, number))
    return where(is_wild, clip(number, coder.low, coder.high), number)


def _position_in(cycle: Cycle, days: Node) -> Node:
    whole_days = floor(days)
    if cycle == "month":
        return _month(whole_days)
    if cycle == "weekday":
        # 1970 began on a Thursday.
        return _remainder(whole_days + 3, 7) + 1
    return floor(((days - whole_days) * SECONDS_A_DAY + _HALF_A_MILLISECOND) / 3_600)


def _remainder(number: Node, divisor: int) -> Node:
    return number - divisor * floor(number / divisor)


def _month(days: Node) -> Node:
    """By Hinnant's `civil_from_days`, whose years begin in March and so end with the leap day."""
    day = _remainder(days + DAYS_TO_1970, _DAYS_AN_ERA)
    leap_days = floor(day / 1_460) - floor(day / 36_524) + floor(day / (_DAYS_AN_ERA - 1))
    year = floor((day - leap_days) / 365)
    day_of_year = day - (365 * year + floor(year / 4) - floor(year / 100))
    months_since_march = floor((5 * day_of_year + 2) / 153)
    return _remainder(months_since_march + 2, 12) + 1


def centred(term: DesignTerm, number: Node) -> Node:
    if term.floor is not None:
        number = log(maximum(number, term.floor) + float(term.floor == 0))
    return number - (term.centre or 0.0)


def per_unit(term: DesignTerm) -> float:
    # Dividing by a constant's vast scale would underflow, which is an error in PostgreSQL.
    return 0.0 if term.is_constant else 1 / term.scale


def standardised(term: DesignTerm, number: Node) -> Node:
    return centred(term, number) * per_unit(term)


def design_matrix(design: Design, features: list[Feature]) -> Node:
    return join([_design_columns(*pair) for pair in zip(design.terms, features, strict=False)])


def _design_columns(term: DesignTerm, feature: Feature) -> Node:
    if isinstance(feature, Discrete):
        indices, entries = term.entries(feature.values)
        columns = np.eye(term.width)[indices - term.start] * entries[:, None]
        return lookup(feature.index, columns)
    number = where(feature.is_gap, 0, standardised(term, feature.number))
    return join([number, where(feature.is_gap, 1, 0)]) if term.flags_missing else number
