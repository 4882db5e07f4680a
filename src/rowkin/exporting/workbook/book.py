"""Lay a plan out on sheets. The user's names and levels are only ever written as text."""

import io
from collections.abc import Callable
from datetime import datetime
from functools import cache
from math import isnan
from textwrap import wrap
from typing import Any

from rowkin.arithmetic.program import CannotExpress, Program
from rowkin.data.kinds.numbers import LARGEST_NUMBER
from rowkin.data.workbook import shown_decimals
from rowkin.exporting.fields import Field
from rowkin.exporting.rendered import Rendered
from rowkin.exporting.workbook.blocks import FACTORS_SHEET, BlockSheet, address
from rowkin.exporting.workbook.cells import SERIAL_OF_1970
from rowkin.exporting.workbook.plan import Entry, Plan, Planner
from rowkin.exporting.workbook.steps import Step
from rowkin.options.exporting import ExportOptions
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.base import Predictor, Trend
from rowkin.predictors.linear import Linear
from rowkin.predictors.perils import PerilSum
from rowkin.predictors.stack import Stack
from rowkin.predictors.tables import Tables

ONE_ROW_SHEET = "Rate"
MANY_ROWS_SHEET = "Rows"
WORKINGS_SHEET = "Workings"
# On the sheet of many rows, counted from 0. The notes are above.
HEADER_ROW = 3

_MOST_COLUMNS = 16_384
_MOST_ROWS = 1_048_576
_LONGEST_TEXT = 32_767
_NAME_WIDTH = 38
_VALUE_WIDTH = 16
_LINE_HEIGHT = 15
_MOST_LINES = 12
_NOT_TO_CHANGE = "Nothing here is meant to be changed."
_TO_TYPE_IN = {"bg_color": "#FFF8DC", "border": 1, "border_color": "#C4C9D0"}
_HEADING = {"bold": True, "bottom": 1, "bg_color": "#EEF5FA"}
_NOTE = {"font_color": "#525A64"}


def render(saved: SavedModel, program: Program, _: ExportOptions) -> Rendered:
    members = saved.models[program.name].members
    if len(members) > 1 or not _has_factors(members[0].predictor):
        raise CannotExpress("it is not made of factors or coefficients that cells could show")
    plan = Planner(saved, program).plan()
    n_rows = max(plan.factors.n_rows, plan.lists.n_rows)
    if len(plan.steps) > _MOST_COLUMNS or n_rows > _MOST_ROWS:
        raise CannotExpress("it needs more cells than a sheet has", "Fit again with fewer columns.")

    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        # A fixed date makes the same model give the same bytes.
        book.set_properties({"created": datetime(2000, 1, 1)})
        _Writer(book, plan).write(saved, program)
    note = f"Type a row on the sheet {ONE_ROW_SHEET}, and change factors on {FACTORS_SHEET}."
    return Rendered(content.getvalue(), (note,))


def _has_factors(predictor: Predictor) -> bool:
    if isinstance(predictor, Stack):
        pairs = zip(predictor.parts, predictor.weights, strict=True)
        return all(_has_factors(part) for part, weight in pairs if weight)
    return isinstance(predictor, Linear | Tables | PerilSum | Trend)


class _Writer:
    def __init__(self, book: Any, plan: Plan) -> None:
        self._book = book
        self._plan = plan
        self._formats = cache(lambda *items: book.add_format(dict(items)))

    def _format(self, *styles: dict[str, Any], **more: Any) -> Any:
        return self._formats(*(item for style in (*styles, more) for item in style.items()))

    def write(self, saved: SavedModel, program: Program) -> None:
        plan = self._plan
        noun = "factor" if saved.task.family.scale.is_multiplicative else "effect"
        one_row = self._sheet(
            ONE_ROW_SHEET,
            f"{program.target}, by the model {program.name}",
            "Type in the shaded cells. Leave one empty if its value is not known.",
        )
        factors = self._sheet(
            plan.factors.name,
            f"The {noun}s",
            "Change a shaded cell, and every prediction here follows. The model file does not.",
            "A value beyond the bands takes the nearest, and a level not listed takes (other).",
        )
        many_rows = self._sheet(
            MANY_ROWS_SHEET,
            "Many rows at once",
            f"Copy the whole of row {HEADER_ROW + 2} down, and paste values over its shaded cells.",
        )
        workings = self._sheet(WORKINGS_SHEET, f"The workings of {ONE_ROW_SHEET}", _NOT_TO_CHANGE)
        lists = self._sheet(plan.lists.name, "What the formulas look up", _NOT_TO_CHANGE)
        self._one_row(one_row, workings, noun)
        self._many_rows(many_rows)
        self._blocks(factors, plan.factors, _TO_TYPE_IN)
        self._blocks(lists, plan.lists, {})

    def _sheet(self, name: str, title: str, *notes: str) -> Any:
        sheet = self._book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.set_column(0, 0, _NAME_WIDTH)
        sheet.set_column(1, _MOST_COLUMNS - 1, _VALUE_WIDTH)
        sheet.write_string(0, 0, title, self._format(bold=True, font_size=14))
        for row, note in enumerate(notes, 1):
            sheet.write_string(row, 0, note, self._format(_NOTE))
        return sheet

    def _one_row(self, sheet: Any, workings: Any, noun: str) -> None:
        plan = self._plan
        sections = {
            ("Result", "", ""): plan.results,
            ("Column", "value", ""): [entry.step for entry in plan.entries],
            ("Made up of", noun, "which applies"): [part.step for part in plan.parts],
        }
        rows = self._named_rows(sheet, sections)
        of_workings = self._named_rows(workings, {("Step", "value", ""): plan.workings})

        def where(number: int) -> str:
            if number in rows:
                return address(rows[number], 1, ONE_ROW_SHEET)
            return address(of_workings[number], 1, WORKINGS_SHEET)

        sheet.set_column(2, 2, _NAME_WIDTH * 1.5)
        for step in plan.workings:
            workings.write_formula(
                of_workings[step.number], 1, step.formula_at(where), None, step.value
            )
        for step in plan.results:
            self._formula(sheet, (rows[step.number], 1), step, where, bold=True, align="right")
        for entry in plan.entries:
            row = rows[entry.step.number]
            self._entry(sheet, entry, (row, 1), row)
            sheet.write_string(row, 2, entry.field.hint, self._format(_NOTE, indent=1))
        for step, applies, block in plan.parts:
            row = rows[step.number]
            self._formula(sheet, (row, 1), step, where)
            if applies:
                self._formula(sheet, (row, 2), applies, where, indent=1)
            if block:
                sheet.write_url(row, 3, f"internal:{block.cell(-2, -1)}", string="change")

    def _named_rows(
        self, sheet: Any, sections: dict[tuple[str, str, str], list[Step]]
    ) -> dict[int, int]:
        """Write each section's headings and its steps' labels. Gives the row of each step."""
        rows = {}
        row = HEADER_ROW
        for (first, *others), steps in sections.items():
            sheet.write_string(row, 0, first, self._format(_HEADING))
            sheet.write_string(row, 1, others[0], self._format(_HEADING, align="right"))
            sheet.write_string(row, 2, others[1], self._format(_HEADING, indent=1))
            for step in steps:
                row += 1
                rows[step.number] = row
                sheet.write_string(row, 0, step.label)
            row += 2
        return rows

    def _many_rows(self, sheet: Any) -> None:
        plan = self._plan
        shown = [*plan.results, *(part.step for part in plan.parts)]
        steps = [*(entry.step for entry in plan.entries), *shown, *plan.workings]
        columns = {step.number: column for column, step in enumerate(steps)}
        row = HEADER_ROW + 1
        for column, step in enumerate(steps):
            sheet.write_string(
                HEADER_ROW, column, step.label, self._format(_HEADING, text_wrap=True)
            )
            if step.formula:
                self._formula(sheet, (row, column), step, lambda each: address(row, columns[each]))
        for column, entry in enumerate(plan.entries):
            self._entry(sheet, entry, (row, column), _MOST_ROWS - 1)
        sheet.set_column(0, 0, _VALUE_WIDTH)
        _make_room(sheet, HEADER_ROW, max((step.label for step in shown), key=len), _VALUE_WIDTH)
        if plan.workings:
            folded = {"level": 1, "hidden": True}
            sheet.set_column(len(steps) - len(plan.workings), len(steps) - 1, None, None, folded)
        sheet.freeze_panes(row, 0)

    def _formula(
        self, sheet: Any, at: tuple[int, int], step: Step, where: Callable[[int], str], **style: Any
    ) -> None:
        if isinstance(step.value, float):
            style["num_format"] = _number_format(step.value)
        sheet.write_formula(*at, step.formula_at(where), self._format(style), step.value)

    def _entry(self, sheet: Any, entry: Entry, at: tuple[int, int], last_row: int) -> None:
        """The typical value, and a check of what is typed from there down to `last_row`."""
        field = entry.field
        style = self._format(_TO_TYPE_IN, num_format=_entry_format(field), align="right")
        if isinstance(field.typical, str):
            sheet.write_string(*at, field.typical, style)
        elif isnan(field.typical):
            sheet.write_blank(*at, None, style)
        else:
            is_date = field.column.kind == "date"
            sheet.write_number(*at, field.typical + SERIAL_OF_1970 * is_date, style)
        if entry.choices:
            # A level that is not on the list is no error: it counts as (other).
            check = {"validate": "list", "source": f"={entry.choices.grid}", "show_error": False}
        elif field.column.is_numeric:
            check = {
                "validate": "decimal",
                "criteria": ">=",
                "value": 0 if field.is_exposure else -LARGEST_NUMBER,
                "error_message": f"Type a {field.column.kind}, or leave the cell empty.",
            }
        else:
            return
        sheet.data_validation(*at, last_row, at[1], check)

    def _blocks(self, sheet: Any, blocks: BlockSheet, style: dict[str, Any]) -> None:
        for block in blocks.blocks:
            sheet.write_string(block.top - 2, 0, block.title, self._format(bold=True))
            for column, heading in enumerate(block.headings, 1):
                heading_style = self._format(_HEADING, text_wrap=True, align="right")
                sheet.write_string(block.top - 1, column, heading[:_LONGEST_TEXT], heading_style)
            _make_room(sheet, block.top - 1, max(block.headings, key=len, default=""), _VALUE_WIDTH)
            for row, label in enumerate(block.labels, block.top):
                _make_room(sheet, row, label, _NAME_WIDTH)
                sheet.write_string(row, 0, label[:_LONGEST_TEXT], self._format(text_wrap=True))
            for row, cells in enumerate(block.cells.tolist(), block.top):
                for column, cell in enumerate(cells, 1):
                    if isinstance(cell, str):
                        sheet.write_string(row, column, cell, self._format(num_format="@"))
                    else:
                        shown = _number_format(cell) if style else "General"
                        sheet.write_number(row, column, cell, self._format(style, num_format=shown))


def _make_room(sheet: Any, row: int, text: str, width: int) -> None:
    """LibreOffice does not raise a row for wrapped text. Two characters allow for wide letters."""
    n_lines = len(wrap(text[:_LONGEST_TEXT], width - 2))
    if n_lines > 1:
        sheet.set_row(row, _LINE_HEIGHT * min(n_lines, _MOST_LINES))


def _number_format(number: float) -> str:
    return "#,##0." + "0" * shown_decimals(number)


def _entry_format(field: Field) -> str:
    """That of a category is text, so that 007 and =x stay as they are typed."""
    if field.column.kind == "date":
        return "yyyy-mm-dd hh:mm" if field.has_clock else "yyyy-mm-dd"
    return {"number": "General", "time": "[h]:mm:ss"}.get(field.column.kind, "@")
