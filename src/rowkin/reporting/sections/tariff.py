"""Rating tables, drawn and printed."""

from collections.abc import Mapping

import pandas as pd

from rowkin.export.tariff import Tariff
from rowkin.findings import counted
from rowkin.reporting.charts.tariff import rating_table_chart
from rowkin.reporting.page import Block, Section, TextTable
from rowkin.reporting.wording import format_number

# These bound the size of the page. The tariff's own files always have everything.
MOST_TABLES_DRAWN = 40
_MOST_CELLS_PRINTED = 1_500
# One more than elsewhere, since a reader may multiply several factors together.
_DIGITS = 4


def tariff_sections(
    tariff: Tariff,
    *,
    most_drawn: int = MOST_TABLES_DRAWN,
    zigzag_notes: Mapping[str, str] | None = None,
) -> list[Section]:
    """The tables as charts, and then as numbers."""
    drawn = drawn_tariff(tariff, most_drawn=most_drawn, zigzag_notes=zigzag_notes)
    return [
        Section("The rating tables", drawn),
        Section("The rating tables, cell by cell", _printed_tariff(tariff), folded=True),
    ]


def drawn_tariff(
    tariff: Tariff,
    *,
    most_drawn: int = MOST_TABLES_DRAWN,
    zigzag_notes: Mapping[str, str] | None = None,
) -> list[Block]:
    """How to use the tables, a note on each that zigzags, and charts of the strongest."""
    tables = tariff.predictor.tables
    notes = zigzag_notes or {}
    opening = (
        f"The model has {counted(len(tables), 'table')} of {counted(_n_cells(tariff), 'cell')} in "
        f"all. {tariff.instructions[0]}"
    )
    if len(tables) > most_drawn:
        opening += f" The strongest {most_drawn} are drawn."
    charts = [
        rating_table_chart(tariff, table, zigzags=tariff.name(table) in notes)
        for table in tables[:most_drawn]
    ]
    return [opening, *notes.values(), *charts]


def _n_cells(tariff: Tariff) -> int:
    return sum(table.exposure.size for table in tariff.predictor.tables)


def _printed_tariff(tariff: Tariff) -> list[Block]:
    if _n_cells(tariff) * tariff.task.family.n_outputs > _MOST_CELLS_PRINTED:
        return []
    grids = [TextTable(name, _as_text(frame)) for name, frame in tariff.tables.items()]
    # The first instruction opens the section of charts.
    return [*tariff.instructions[1:], *grids]


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    numbers = frame.select_dtypes(float).map(format_number, digits=_DIGITS)
    return frame.assign(**numbers)
