"""Each factor of a tariff beside what was observed in its cell, as a filing shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.handover.tariff import Tariff
from rowkin.predictors.cells import base_cell, covering_cells, table_like
from rowkin.predictors.locating import OnAxes
from rowkin.predictors.placing import Placing
from rowkin.predictors.tables import RatingTable, Tables
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array

RELATIVITIES_FILE = "relativities.csv"


@dataclass(frozen=True, kw_only=True)
class Experience:
    """Some policies, as features, with the `actual` total that a tariff should price for each."""

    values: Array
    exposure: Array
    actual: Array


@dataclass(frozen=True, kw_only=True)
class Claimants:
    """The policies that have claims, as features, each with their number and their totals."""

    values: Array
    n_claims: Array
    actual: Array
    capped: Array


def relativities(tariff: Tariff, experience: Experience) -> dict[str, pd.DataFrame]:
    """For each table, by its name, a row for each cell, whose index is the cell's label.

    `observed` is the cell's actual rate over the base cell's, with nothing else allowed for, and
    `fitted` is the same of the tariff's premiums. They differ from the `factor` as far as the cell
    differs from the base cell in other columns.
    """
    cells = list(map(Placing(experience.values).cells, tariff.predictor.tables))
    return _exhibits(tariff, _cell_sums(tariff.predictor, cells, experience))


def relativities_of_rows(tariff: Tariff, rows: Rows) -> dict[str, pd.DataFrame]:
    """The same of a study's rows, however they are held."""
    return _exhibits(tariff, rows.sum(_sums_of_part, tariff.predictor, {}))


def relativities_of_peril(
    tariff: Tariff, rows: Rows, claimants: Claimants, parts: Mapping[str, Tables]
) -> dict[str, pd.DataFrame]:
    """The same of a product of some `parts`, beside its claims. The rows' own `y` is not read."""
    tables = tariff.predictor.tables
    placing = Placing(claimants.values)
    sums = [
        _with_claims(own, placing.cells(table), claimants)
        for table, own in zip(tables, rows.sum(_sums_of_part, tariff.predictor, parts), strict=True)
    ]
    return _exhibits(tariff, sums, parts)


class _CellSums(NamedTuple):
    """`terms` has, for each part of the tariff, the exposure times its term."""

    rows: Array
    claimants: Array
    exposure: Array
    actual: Array
    expected: Array
    n_claims: Array | None = None
    capped: Array | None = None
    terms: tuple[Array, ...] = ()


def _sums_of_part(part: Part, tables: Tables, factors: Mapping[str, Tables]) -> list[_CellSums]:
    outcome = part.outcome
    actual = outcome.weight * outcome.y
    experience = Experience(values=part.values, exposure=outcome.volume, actual=actual)
    cells = [OnAxes.of(each)(part) for each in tables.tables]

    def term_totals(table: RatingTable, cell: Array, factor: Tables) -> Array:
        if (own := table_like(table, factor)) is None:
            return np.zeros(table.exposure.size)
        terms = own.values.ravel().take(OnAxes.of(own)(part))
        return np.bincount(cell, experience.exposure * terms, table.exposure.size)

    by_table = zip(tables.tables, cells, _cell_sums(tables, cells, experience), strict=True)
    return [
        sums._replace(terms=tuple(term_totals(table, cell, each) for each in factors.values()))
        for table, cell, sums in by_table
    ]


def _cell_sums(tables: Tables, cells: list[Array], experience: Experience) -> list[_CellSums]:
    placing = Placing(experience.values)
    terms = (
        table.values.ravel().take(cell) for table, cell in zip(tables.tables, cells, strict=True)
    )
    expected = np.exp(sum(terms, placing.beside_tables(tables))) * experience.exposure

    def sums(cell: Array, size: int) -> _CellSums:
        totals = partial(np.bincount, cell, minlength=size)
        return _CellSums(
            rows=totals(),
            claimants=totals(experience.actual > 0),
            exposure=totals(experience.exposure),
            actual=totals(experience.actual),
            expected=totals(expected),
        )

    return [
        sums(cell, table.exposure.size) for table, cell in zip(tables.tables, cells, strict=True)
    ]


def _with_claims(sums: _CellSums, cell: Array, claimants: Claimants) -> _CellSums:
    totals = partial(np.bincount, cell, minlength=len(sums.rows))
    return sums._replace(
        claimants=totals(),
        actual=totals(claimants.actual),
        n_claims=totals(claimants.n_claims),
        capped=totals(claimants.capped),
    )


def _exhibits(
    tariff: Tariff, sums: Sequence[_CellSums], parts: Mapping[str, Tables] | None = None
) -> dict[str, pd.DataFrame]:
    return {
        tariff.name(table): _exhibit(tariff, table, own, parts or {})
        for table, own in zip(tariff.predictor.tables, sums, strict=True)
        if not tariff.predictor.is_of_time(table)
    }


def _exhibit(
    tariff: Tariff, table: RatingTable, sums: _CellSums, parts: Mapping[str, Tables]
) -> pd.DataFrame:
    base = base_cell(table)
    # A cell of a few rows, or the cost of a few claims, would tell of them.
    is_shown = sums.rows >= FEWEST_ROWS
    has_few_claims = (sums.claimants > 0) & (sums.claimants < FEWEST_ROWS)
    exposure = np.where(is_shown, sums.exposure, np.nan)

    def relative(values: Array) -> Array:
        rates = values / np.where(exposure > 0, exposure, np.nan)
        return rates / (rates[base] if rates[base] > 0 else np.nan)

    columns = {"exposure": np.nan_to_num(exposure)}
    if sums.n_claims is not None:
        columns["claims"] = np.where(is_shown, sums.n_claims, np.nan)
    for name, amounts in (("observed", sums.actual), ("capped", sums.capped)):
        if amounts is not None:
            columns[name] = relative(np.where(has_few_claims, np.nan, amounts))
    columns["fitted"] = relative(sums.expected)
    for (name, part), totals in zip(parts.items(), sums.terms, strict=True):
        effects = _effects_of_part(table, part, totals, sums.exposure)
        columns[name] = np.exp(effects - effects[base])
    filed = tariff.numbers(table)
    columns |= {name: filed[name].to_numpy() for name in ("factor", "low", "high")}
    labels = [" × ".join(sides) for sides in product(*tariff.labels(table))]
    return pd.DataFrame(columns, index=pd.Index(labels, name="level"))


def _effects_of_part(table: RatingTable, part: Tables, totals: Array, exposure: Array) -> Array:
    """A part's term in each cell of the table. A zone spans several, and takes their mean."""
    own = table_like(table, part)
    if own is None:
        return np.zeros(table.exposure.size)
    # A cell that cannot be placed has the index -1, which picks the appended gap.
    effects = np.append(own.values, np.nan)[covering_cells(table, own)]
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
