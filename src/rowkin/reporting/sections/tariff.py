"""Rating tables, drawn and printed."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rowkin.findings import counted
from rowkin.handover.tariff import TARIFF_FILES, Tariff
from rowkin.predictors.tables import RatingTable
from rowkin.reporting.charts.tariff import rating_table_chart
from rowkin.reporting.page import Block, Section, TextTable
from rowkin.reporting.wording import format_number

# These bound the size of the page. The tariff's own files always have everything.
MOST_TABLES_DRAWN = 40
_MOST_CELLS_PRINTED = 1_500
# One more than elsewhere, since a reader may multiply several factors together.
_DIGITS = 4


def tariff_sections(
    tariff: Tariff, *, most_drawn: int, zigzag_notes: Mapping[str, str]
) -> list[Section]:
    """The tables as charts, and then as numbers."""
    return [
        Section("The rating tables", _drawn_tariff(tariff, most_drawn, zigzag_notes)),
        Section("The rating tables, cell by cell", _printed_tariff(tariff), folded=True),
    ]


def _drawn_tariff(tariff: Tariff, most_drawn: int, notes: Mapping[str, str]) -> list[Block]:
    """How to use the tables, a note on each that zigzags, and charts of the strongest."""
    tables = tariff.predictor.tables
    opening = f"The model has {size_in_words(tariff)}. {tariff.instructions[0]}"
    if len(tables) > most_drawn:
        opening += f" The strongest {most_drawn} are drawn."
    charts = [
        rating_table_chart(tariff, table, zigzags=tariff.name(table) in notes)
        for table in strongest(tables, most_drawn)
    ]
    controls = [
        rating_table_chart(tariff, table) for table in tariff.predictor.controls[:most_drawn]
    ]
    return [opening, *tariff.remarks, *notes.values(), *charts, *controls]


def strongest(tables: Sequence[RatingTable], count: int) -> list[RatingTable]:
    """Those that move the rows' predictions most, in the order that they had."""
    ranked = np.argsort([-_variance(table) for table in tables], kind="stable")
    return [tables[index] for index in sorted(ranked[:count])]


def _variance(table: RatingTable) -> float:
    share = table.exposure.ravel() / max(table.exposure.sum(), 1e-300)
    values = table.values.reshape(len(share), -1)
    return float(np.sum(share @ (values - share @ values) ** 2))


def _n_cells(tariff: Tariff) -> int:
    return sum(table.exposure.size for table in tariff.predictor.tables)


def size_in_words(tariff: Tariff) -> str:
    n_tables = len(tariff.predictor.tables)
    return f"{counted(n_tables, 'table')} of {counted(_n_cells(tariff), 'cell')} in all"


def _printed_tariff(tariff: Tariff) -> list[Block]:
    # The first instruction and the remarks open the section of charts.
    instructions = [each for each in tariff.instructions[1:] if each not in tariff.remarks]
    if _n_cells(tariff) * tariff.task.family.n_outputs > _MOST_CELLS_PRINTED:
        return [*instructions, f"The cells are too many to print. {TARIFF_FILES[1]} has them all."]
    grids = [TextTable(name, as_text(frame)) for name, frame in tariff.tables.items()]
    return [*instructions, *grids]


def as_text(frame: pd.DataFrame, digits: int = _DIGITS) -> pd.DataFrame:
    """A table's cells, less any column that is empty, as the intervals of a base are."""
    known = frame.dropna(axis="columns", how="all")
    return known.assign(**known.select_dtypes(float).map(format_number, digits=digits))
