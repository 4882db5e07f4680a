"""The page: a form, the model as a tape, and the scripts that play it."""

import base64
import hashlib
import zlib
from dataclasses import replace
from importlib.resources import files
from math import isnan
from typing import Any, Literal, NamedTuple

import numpy as np
from markupsafe import Markup

from rowkin import __version__
from rowkin.arithmetic.algebra import log, maximum, total
from rowkin.arithmetic.intervals import set_members, with_interval
from rowkin.arithmetic.levels import FULL_STOP_OR_ZEROS, SPACES, ZERO_DECIMALS, Level
from rowkin.arithmetic.nodes import Node
from rowkin.arithmetic.outputs import describe_outputs
from rowkin.arithmetic.program import Program, in_order
from rowkin.arithmetic.tape import Operation, Tape, record
from rowkin.conformal.classes import ClassSets
from rowkin.conformal.intervals import gives_sets
from rowkin.data.cells import from_days
from rowkin.data.kinds.time_text import MINUTES_A_DAY
from rowkin.data.schema import Column
from rowkin.exporting.fields import Cell, Field, fields_of
from rowkin.exporting.rendered import Rendered
from rowkin.options.exporting import ExportOptions
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.tables import LEAST_FACTOR
from rowkin.prepare.features import OTHER
from rowkin.reporting.rendering import templates
from rowkin.tasks import PredictionRequest, Task

# A longer list is quicker to type into than to scroll through.
_LONGEST_MENU = 60


class Explained(NamedTuple):
    """What the reasons share out: one number, or one for each of several classes.

    An "amount" and a "chance" are sums of their reasons. A "factor" is the logarithm of a rate, so
    its reasons multiply.
    """

    kind: Literal["amount", "factor", "chance"]
    nodes: list[Node]
    names: list[str]


def render(saved: SavedModel, program: Program, options: ExportOptions) -> Rendered:
    task = saved.task
    level = None if options.priors else saved.interval_level(program.name, options.interval)
    intervals = saved.intervals_at(program.name, level) if level else None
    members = []
    if level and isinstance(intervals, ClassSets):
        members = set_members(program, intervals, level)
    elif level:
        program = with_interval(program, saved, level)
    explained = _explained(task, program)
    results = [*(output.value for output in program.outputs), *members, *explained.nodes]
    fields = fields_of(saved, program.name, in_order(results))
    tape = record(results)
    model = {
        "level": level,
        "classes": task.class_names if members else [],
        "outputs": _outputs(program, explained),
        "explained": {"kind": explained.kind, "names": explained.names},
        "fields": [_field(each) for each in fields],
        "tape": _tape(tape, [each.name for each in fields]),
    }
    return Rendered(_page(program, fields, model).encode(), _notes(saved, level, options))


def _notes(saved: SavedModel, level: float | None, options: ExportOptions) -> tuple[str, ...]:
    if level or not saved.task.interval_kind:
        return ()
    cause = "the model file has none at 90%, and a refit may give it some"
    if options.priors:
        cause = "sets do not hold under other shares of the classes"
    return (f"The calculator shows no interval: {cause}.",)


def _explained(task: Task, program: Program) -> Explained:
    prediction, *others = (output.value for output in program.outputs)
    if gives_sets(task) and task.family.n_outputs > 1:
        return Explained("chance", others, list(map(task.prediction_name, range(len(others)))))
    if gives_sets(task):
        # Ordered classes are explained by the chance of the higher ones, as two are by the second.
        higher = others[getattr(task.family, "split", 1) :]
        return Explained("chance", [total(higher)], [task.prediction_name(0)])
    if task.risk_name:
        return Explained("chance", [prediction], [task.risk_name])
    question = replace(program.question, request=PredictionRequest(rate=True))
    rate = describe_outputs(task, question)[-1].value
    if task.family.scale.is_multiplicative:
        return Explained("factor", [log(maximum(rate, LEAST_FACTOR))], [task.target])
    return Explained("amount", [rate], [task.target])


def _outputs(program: Program, explained: Explained) -> list[dict[str, Any]]:
    # Beside an amount, only the chances of counts are not in its units.
    chances = ("",) if explained.kind == "chance" else ("p_", "inflation")
    return [
        {
            "name": output.name,
            "labels": None if output.labels is None else list(map(str, output.labels)),
            "isChance": output.name.startswith(chances),
        }
        for output in program.outputs
    ]


def _json_cell(cell: Cell) -> Cell | None:
    return None if isinstance(cell, float) and isnan(cell) else cell


def _field(field: Field) -> dict[str, Any]:
    coder = field.coder
    # The time of a study always moves on, and so is never out of range.
    is_bounded = coder and not coder.is_trend
    return {
        "name": field.name,
        "kind": field.column.kind if field.column.is_numeric else "level",
        "range": [coder.low, coder.high] if coder and is_bounded else None,
        "isExposure": field.is_exposure,
        "background": list(map(_json_cell, field.background)),
    }


def _tape(tape: Tape, names: list[str]) -> dict[str, Any]:
    return {
        "operations": {each.name: each.value for each in Operation},
        "size": tape.size,
        "results": tape.results.tolist(),
        "slots": [_slot(each, names) for each in tape.slots],
        "arrays": {name: _packed(array) for name, array in tape.arrays._asdict().items()},
        "spaces": SPACES,
        "slips": [ZERO_DECIMALS, FULL_STOP_OR_ZEROS],
    }


def _slot(slot: Column | Level, names: list[str]) -> dict[str, Any]:
    if isinstance(slot, Column):
        return {"field": names.index(slot.name), "level": None}
    # As pairs, since a level may be called __proto__.
    rules = {
        "keepsCase": slot.keeps_case,
        "gaps": slot.gaps,
        "gap": slot.gap,
        "other": slot.other,
        "spellings": list(slot.spellings.items()),
        "keys": list(slot.keys.items()),
    }
    return {"field": names.index(slot.column.name), "level": rules}


def _packed(array: np.ndarray) -> list[str]:
    """Its type, and its bytes as every browser orders them, deflated."""
    content = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return [array.dtype.name, base64.b64encode(zlib.compress(content)).decode()]


def _control(field: Field) -> dict[str, Any]:
    """The type of a field's input, and the typical value as that input holds it."""
    kind, typical = field.column.kind, field.typical
    if isinstance(typical, str):
        is_menu = len(field.levels) <= _LONGEST_MENU
        return {"type": "select" if is_menu else "text", "value": typical}
    if kind == "date":
        unit, control = ("m", "datetime-local") if field.has_clock else ("D", "date")
        value = str(from_days(np.array([typical]))[0].astype(f"M8[{unit}]"))
    elif kind == "time":
        hours, minutes = divmod(round(abs(np.nan_to_num(typical)) * MINUTES_A_DAY), 60)
        value = f"{'-' if typical < 0 else ''}{hours:02}:{minutes:02}"
        is_clock = field.coder and field.coder.low >= 0 and field.coder.high <= 1
        control = "time" if is_clock else "text"
    else:
        control, value = "number", f"{typical:.12g}"
    return {"type": control, "value": "" if isnan(typical) else value}


def _page(program: Program, fields: list[Field], model: dict[str, Any]) -> str:
    def read(name: str) -> str:
        return files(__package__).joinpath(name).read_text("utf-8")

    script = read("model.js") + read("form.js")
    style = read("page.css")
    return templates.from_string(read("page.html")).render(
        program=program,
        fields=[(each, _control(each)) for each in fields],
        other=OTHER,
        model=model,
        version=__version__,
        script=Markup(script),
        style=Markup(style),
        script_hash=_hash(script),
        style_hash=_hash(style),
    )


def _hash(text: str) -> Markup:
    return Markup(base64.b64encode(hashlib.sha256(text.encode()).digest()).decode())
