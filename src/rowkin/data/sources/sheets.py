"""One sheet of a workbook, with each cell's own type."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rowkin.data.sources.body import (
    empty_columns,
    footer_questions,
    is_blank,
    rows_where,
    without_layout,
)
from rowkin.data.sources.header import HEAD_ROWS, read_header
from rowkin.data.sources.part import Part
from rowkin.data.sources.storage import Source
from rowkin.data.sources.values import frame_of, plain_value, typed_column
from rowkin.errors import DataError, listing, stop_if_open, suggestion
from rowkin.findings import Finding, counted
from rowkin.options.reading import Reading
from rowkin.spelling import option

Grid = list[list[Any]]

# A sheet stores every number as a float, which holds whole numbers exactly up to here.
_LARGEST_EXACT = 2**53


@dataclass(frozen=True)
class _Error:
    """The result of a formula that failed, such as #DIV/0!."""

    text: str

    def __str__(self) -> str:
        return self.text


def read_sheet(source: Source, reading: Reading) -> Iterator[Part]:
    grid = _chosen_grid(source, reading)[reading.skip or 0 :]
    margin = _left_margin(grid)
    grid = [row[margin:] for row in grid] if margin else grid
    head = [list(map(_as_typed, row)) for row in grid[:HEAD_ROWS]]
    header = read_header(head, reading, source)

    cells = pd.DataFrame(grid[header.first_row :], columns=header.names, dtype=object)
    cells = _without_footer(cells, reading.footer or 0)
    if header.cells:
        cells = cells.drop(columns=empty_columns([cells], header.unnamed))
    cells, skipped = without_layout(cells, header)
    closing = footer_questions(cells, source) if reading.footer is None else []
    stop_if_open([*header.questions, *closing], source)

    columns = [typed_column(list(map(_value, column))) for _, column in cells.items()]
    yield Part(
        cells=frame_of(columns, cells.columns, len(cells)),
        units=header.units,
        row_labels=header.row_labels,
        findings=(*header.findings, *skipped, *_error_findings(cells)),
    )


def _chosen_grid(source: Source, reading: Reading) -> Grid:
    """The sheet that the user names, or the only one that holds a table."""
    names_member = source.member and source.member.endswith(reading.sheet or "")
    grids, hidden = read_grids(source, None if names_member else reading.sheet)
    tables = [name for name, grid in grids.items() if _holds_table(grid)]
    # A hidden sheet mostly holds the lists behind drop-down cells.
    tables = [name for name in tables if name not in hidden] or tables
    if len(tables) > 1:
        raise DataError(
            f"{source} has tables on the sheets {listing(tables)}. Pick one, as in "
            f"{option('sheet', tables[0])}."
        )
    return grids[tables[0]] if tables else max(grids.values(), key=len, default=[])


def read_grids(source: Source, sheet: str | None) -> tuple[dict[str, Grid], set[str]]:
    """The cells of one sheet or of all, from A1 on, and the names of the hidden sheets."""
    import python_calamine as calamine

    content = io.BytesIO(source.read())
    try:
        with calamine.CalamineWorkbook.from_filelike(content) as book:
            names = [
                each.name
                for each in book.sheets_metadata
                if each.typ == calamine.SheetTypeEnum.WorkSheet
            ]
            hidden = {
                each.name
                for each in book.sheets_metadata
                if each.visible != calamine.SheetVisibleEnum.Visible
            }
            if sheet is not None and sheet not in names:
                raise DataError(f"{source} has no sheet {sheet!r}. {suggestion(sheet, names)}")
            grids = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False, preserve_errors=True, empty_as_none=True
                )
                for name in ([sheet] if sheet else names)
            }
    except calamine.CalamineError as error:
        raise DataError(
            f"Cannot read {source} as a workbook. Save it again as xlsx, with no password."
        ) from error
    marked = {
        name: [
            [_Error(cell.value) if isinstance(cell, calamine.CellError) else cell for cell in row]
            for row in grid
        ]
        for name, grid in grids.items()
    }
    return marked, hidden


def _holds_table(grid: Grid) -> bool:
    """Notes fill only one column, or one row."""
    n_rows = sum(any(cell is not None for cell in row) for row in grid[:HEAD_ROWS])
    return n_rows > 1 and len(grid[0]) - _left_margin(grid) > 1


def _left_margin(grid: Grid) -> int:
    """How many empty columns come before the first cell."""
    width = len(grid[0]) if grid else 0
    return next((each for each in range(width) if any(row[each] is not None for row in grid)), 0)


def _without_footer(cells: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """Empty rows do not count, and those that set a footer apart go with it."""
    if not n_rows:
        return cells
    filled = np.delete(np.arange(len(cells)), rows_where(cells, is_blank))[:-n_rows]
    return cells.iloc[: filled[-1] + 1 if len(filled) else 0]


def _value(cell: Any) -> Any:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < _LARGEST_EXACT else cell
    if isinstance(cell, _Error) or (isinstance(cell, str) and not cell.strip()):
        return None
    return plain_value(cell)


def _as_typed(cell: Any) -> str:
    """A cell as its user would spell it, for the name of a column."""
    value = _value(cell)
    return "" if value is None else str(value)


def _error_findings(cells: pd.DataFrame) -> Iterator[Finding]:
    for name, column in cells.items():
        errors = {row: cell.text for row, cell in enumerate(column, 1) if isinstance(cell, _Error)}
        if errors:
            message = (
                f"{name!r} holds the error {listing(sorted(set(errors.values())))} in "
                f"{counted(len(errors), 'row')}, which is read as a gap."
            )
            yield Finding("error_cells", message, "medium", (str(name),), tuple(errors))
