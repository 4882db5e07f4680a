"""Each factor of a tariff beside what was observed in its cell, as a filing shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.handover.tariff import Tariff
from rowkin.models.rating.cells import OnAxes
from rowkin.predictors.cells import base_cell, covering_cells, table_like
from rowkin.predictors.joining import cell_totals
from rowkin.predictors.placing import Placing
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.prepare.bands import FEWEST_ROWS
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array

RELATIVITIES_FILE = "relativities.csv"


@dataclass(frozen=True, kw_only=True)
class Experience:
    """Some policies, as features, with the `actual` total that a tariff should price for each.

    `n_claims` counts each one's claims, and `capped` is their total up to the cap, if those are
    known. The tariff is a product of any `parts`.
    """

    values: Array
    exposure: Array
    actual: Array
    n_claims: Array | None = None
    capped: Array | None = None
    parts: Mapping[str, Tables] = field(default_factory=dict)


def relativities(tariff: Tariff, experience: Experience) -> dict[str, pd.DataFrame]:
    """For each table, by its name, a row for each cell, whose index is the cell's label.

    `observed` is the cell's actual rate over the base cell's, with nothing else allowed for, and
    `fitted` is the same of the tariff's premiums. They differ from the `factor` as far as the cell
    differs from the base cell in other columns.
    """
    cells = list(map(Placing(experience.values).cells, tariff.predictor.tables))
    return _exhibits(tariff, _cell_sums(tariff.predictor, cells, experience), experience)


def relativities_of_rows(tariff: Tariff, rows: Rows) -> dict[str, pd.DataFrame]:
    """The same of a study's rows, however they are held."""
    return _exhibits(tariff, rows.sum(_sums_of_part, tariff.predictor), experience=None)


class _CellSums(NamedTuple):
    rows: Array
    claimants: Array
    exposure: Array
    actual: Array
    expected: Array
    n_claims: Array | None
    capped: Array | None


def _sums_of_part(part: Part, tables: Tables) -> list[_CellSums]:
    outcome = part.outcome
    actual = outcome.weight * outcome.y
    experience = Experience(values=part.values, exposure=outcome.volume, actual=actual)
    cells = [OnAxes(each.axes, each.exposure.shape, each.stand_in)(part) for each in tables.tables]
    return _cell_sums(tables, cells, experience)


def _cell_sums(tables: Tables, cells: list[Array], experience: Experience) -> list[_CellSums]:
    placing = Placing(experience.values)
    terms = (
        table.values.ravel().take(cell) for table, cell in zip(tables.tables, cells, strict=True)
    )
    expected = np.exp(sum(terms, placing.beside_tables(tables))) * experience.exposure
    actual = experience.actual
    summed = (
        actual > 0,
        experience.exposure,
        actual,
        expected,
        experience.n_claims,
        experience.capped,
    )

    def sums(cell: Array, size: int) -> _CellSums:
        totals = (None if each is None else np.bincount(cell, each, size) for each in summed)
        return _CellSums._make([np.bincount(cell, minlength=size), *totals])

    return [
        sums(cell, table.exposure.size) for table, cell in zip(tables.tables, cells, strict=True)
    ]


def _exhibits(
    tariff: Tariff, sums: Sequence[_CellSums], experience: Experience | None
) -> dict[str, pd.DataFrame]:
    return {
        tariff.name(table): _exhibit(tariff, table, own, experience)
        for table, own in zip(tariff.predictor.tables, sums, strict=True)
        if not tariff.predictor.is_of_time(table)
    }


def _exhibit(
    tariff: Tariff, table: RatingTable, sums: _CellSums, experience: Experience | None
) -> pd.DataFrame:
    base = base_cell(table)
    # A cell of a few rows, or the cost of a few claims, would tell of them.
    is_shown = sums.rows >= FEWEST_ROWS
    has_few_claims = (sums.claimants > 0) & (sums.claimants < FEWEST_ROWS)
    exposure = np.where(is_shown, sums.exposure, np.nan)

    def relative(values: Array) -> Array:
        rates = values / exposure
        return rates / (rates[base] if rates[base] > 0 else np.nan)

    columns = {"exposure": np.nan_to_num(exposure)}
    if sums.n_claims is not None:
        columns["claims"] = np.where(is_shown, sums.n_claims, np.nan)
    for name, amounts in (("observed", sums.actual), ("capped", sums.capped)):
        if amounts is not None:
            columns[name] = relative(np.where(has_few_claims, np.nan, amounts))
    columns["fitted"] = relative(sums.expected)
    if experience:
        for name, part in experience.parts.items():
            effects = _effects_of_part(table, part, experience)
            columns[name] = np.exp(effects - effects[base])
    filed = tariff.numbers(table)
    columns |= {name: filed[name].to_numpy() for name in ("factor", "low", "high")}
    labels = [" × ".join(sides) for sides in product(*tariff.labels(table))]
    return pd.DataFrame(columns, index=pd.Index(labels, name="level"))


def _effects_of_part(table: RatingTable, part: Tables, experience: Experience) -> Array:
    """A part's term in each cell of the table. A zone spans several, and takes their mean."""
    own = table_like(table, part)
    if own is None:
        return np.zeros(table.exposure.size)
    values = experience.values
    # A cell that cannot be placed has the index -1, which picks the appended gap.
    effects = np.append(own.values, np.nan)[covering_cells(table, own, values)]
    of_rows = own.values[own.cells(values)][:, 0]
    exposure = cell_totals(table, values, experience.exposure).ravel()
    totals = cell_totals(table, values, experience.exposure * of_rows).ravel()
    return np.divide(totals, exposure, out=effects, where=exposure > 0)


def in_one_frame(by_table: Mapping[str, pd.DataFrame]) -> pd.DataFrame | None:
    """With each row's `table` and `cell` as the rating tables' own file has them."""
    if not by_table:
        return None
    numbered = {
        name: frame.reset_index().set_axis(pd.RangeIndex(1, len(frame) + 1))
        for name, frame in by_table.items()
    }
    return pd.concat(numbered, names=["table", "cell"]).reset_index()
