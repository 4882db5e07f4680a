"""The values of a tariff that set its level and not its relativities: the base and the trend."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np
from msgspec import structs

from rowkin.data.cells import fold
from rowkin.export.tariff import BASE, Tariff
from rowkin.export.trend import TREND, trend_rows, trend_unit
from rowkin.predictors.tables import Tables
from rowkin.records import Array
from rowkin.revising.entries import TableRows, label_heading, table_name, typed_value
from rowkin.revising.sheets import Faults, Row

Role = Literal["base", "step", "slope"]


class RateEntry(NamedTuple):
    """A row of the file, and the `old` values that it may show. A past period has no `role`."""

    row: Row
    role: Role | None
    label: str
    old: Array
    typed: float


class Rate(NamedTuple):
    """A term that is imposed once the relativities have been refitted."""

    role: Role
    label: str
    value: float
    reason: str

    def table(self, tariff: Tariff) -> str:
        return table_name(tariff, BASE if self.role == "base" else TREND)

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


def rate_entries(tariff: Tariff, rows: Mapping[str, TableRows], faults: Faults) -> list[RateEntry]:
    base = tariff.shown(tariff.predictor.base)
    described: list[tuple[Row, Role | None, str, Array]] = [
        (row, "base", "", base) for row in rows[table_name(tariff, BASE)].values
    ]
    described += _trend_rows(tariff, rows)
    return [RateEntry(*each, typed=typed_value(each[0], each[3], faults)) for each in described]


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
    for row in rows[table_name(tariff, TREND)].values:
        label = fold(
            row.text("level" if row.sheet.is_lookup else label_heading(row.sheet, column, 0))
        )
        label = f"({label.strip('()')})"
        if label in labels:
            index = labels.index(label)
            yield row, "slope" if index else "step", label, tariff.shown(terms[index])
        else:
            yield row, None, label, tariff.shown(past)
