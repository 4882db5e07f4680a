"""The values of a tariff that set its level and not its relativities: the base and the trend."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec import structs

from rowkin.data.cells import fold
from rowkin.handover.tariff import BASE, Tariff
from rowkin.handover.trend import TREND, trend_rows, trend_unit
from rowkin.predictors.tables import Tables
from rowkin.records import Array
from rowkin.revising.comparison import Comparison, Typed
from rowkin.revising.entries import TableRows, label_heading, typed_value
from rowkin.revising.numbers import term_of
from rowkin.revising.sheets import Faults, Row, value_heading

Role = Literal["base", "step", "slope"]


class RateEntry(NamedTuple):
    """A row of the file. That of a past period has no `role`."""

    role: Role | None
    label: str
    typed: Typed


class Rate(NamedTuple):
    """A term that is imposed once the relativities have been refitted."""

    role: Role
    label: str
    value: float
    reason: str

    def table(self, tariff: Tariff) -> str:
        return tariff.full_name(BASE if self.role == "base" else TREND)

    def old_value(self, tariff: Tariff) -> float:
        trend = tariff.predictor.trend
        if self.role == "base" or trend is None:
            return float(tariff.predictor.base[0])
        return float(trend_rows(trend, tariff.info)[1][int(self.role == "slope"), 0])

    def imposed_on(self, predictor: Tables, tariff: Tariff) -> Tables:
        value = np.array([self.value])
        trend = predictor.trend
        if self.role == "base" or trend is None:
            return structs.replace(predictor, base=value)
        length = trend_unit(tariff.info[trend.index])[1] if self.role == "slope" else 1
        return structs.replace(
            predictor, trend=structs.replace(trend, **{self.role: value / length})
        )


def rate_entries(
    tariff: Tariff, rows: Mapping[str, TableRows], fitted: Tables | None, faults: Faults
) -> list[RateEntry]:
    """`fitted` is the tariff before its first revision, if it has had one."""
    base = tariff.shown(tariff.predictor.base)
    first_base = tariff.shown(fitted.base if fitted else np.zeros(0))
    of_base: list[tuple[Row, Role | None, str, Array]] = [
        (row, "base", "", base) for row in rows[tariff.full_name(BASE)].values
    ]
    return [
        RateEntry(role, label, Typed(row, typed_value(row, old, faults), old, first_base))
        for row, role, label, old in [*of_base, *_trend_rows(tariff, rows)]
    ]


def changed_rates(
    tariff: Tariff, entries: Sequence[RateEntry], comparison: Comparison, faults: Faults
) -> list[Rate]:
    comparison.check(tariff, [entry.typed for entry in entries], faults)
    rates: dict[Role, Rate] = {}
    for role, label, typed in entries:
        if not comparison.is_changed(typed):
            continue
        place = typed.row.place(value_heading(typed.row))
        if role is None:
            faults.add(place, "changes a past period. Edit only the last two rows of a trend.")
        elif role in rates:
            faults.add(place, "gives a second value for one rate. Delete a row.")
        elif not faults:
            rates[role] = Rate(role, label, term_of(tariff, typed.value), typed.row.reason())
    return list(rates.values())


def _trend_rows(
    tariff: Tariff, rows: Mapping[str, TableRows]
) -> Iterator[tuple[Row, Role | None, str, Array]]:
    predictor = tariff.predictor
    if predictor.trend is None:
        return
    conditions, terms = trend_rows(predictor.trend, tariff.info)
    labels = [str(condition.level) for condition in conditions]
    of_time = filter(predictor.is_of_time, predictor.tables)
    past = next((table.values.ravel() for table in of_time), np.zeros(1))
    column = tariff.info[predictor.trend.index].own_name
    for row in rows[tariff.full_name(TREND)].values:
        label = fold(
            row.text("level" if row.sheet.is_lookup else label_heading(row.sheet, column, 0))
        )
        label = f"({label.strip('()')})"
        if label in labels:
            index = labels.index(label)
            yield row, "slope" if index else "step", label, tariff.shown(terms[index])
        else:
            yield row, None, label, tariff.shown(past)
