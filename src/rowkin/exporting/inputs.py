"""Where an engine must be given a column otherwise than the training table spelled it."""

from rowkin.arithmetic.program import Program
from rowkin.data.schema import Column


def notes_on_inputs(program: Program) -> list[str]:
    """`predict` parses a file's own notation. An engine takes plain numbers and ISO dates."""
    forms = {name: _form(column) for name, column in program.columns_read.items()}
    return [f"Give {name!r} {form}." for name, form in forms.items() if form]


def _form(column: Column) -> str:
    if column.kind == "number" and column.unit == "%":
        return "as a share: 0.12 for 12%"
    if column.kind == "number" and column.unit:
        return f"as a plain number, in the unit {column.unit!r}"
    if column.kind == "number" and column.notation == ",":
        return "as a plain number, with no decimal comma"
    if column.kind == "time" and column.notation == "ms":
        return "with its hours: 00:12:30 for 12:30"
    if column.kind != "date":
        return ""
    clock = f", on the clock of {column.zone!r}" if column.zone not in (None, "UTC") else ""
    if clock or column.notation in ("dmy", "mdy", "month"):
        return f"as a date such as 2024-12-31{clock}"
    return ""
