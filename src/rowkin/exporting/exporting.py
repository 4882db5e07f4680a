"""The command: describe a model, have a target render it, and write the file."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Unpack

from rowkin.api.predict import prediction_request, prepared
from rowkin.arithmetic.intervals import with_interval
from rowkin.arithmetic.program import CannotExpress, describe, with_perils
from rowkin.data.output import check_destination, replacing
from rowkin.errors import OptionError
from rowkin.exporting.rendered import Rendered
from rowkin.options.exporting import ExportKeywords, ExportOptions, Target, target_of
from rowkin.options.network import Edges
from rowkin.options.public import public
from rowkin.options.study import BASELINE
from rowkin.options.using import PREDICT_ALIASES
from rowkin.persistence.saved import SavedModel
from rowkin.predictors.base import Predictor
from rowkin.predictors.bayes import BayesRule
from rowkin.predictors.densities import Kernels
from rowkin.predictors.stack import Stack
from rowkin.spelling import option

# Each has a function `render`, and is imported only when it is asked for.
_TARGETS = {
    "sql": "rowkin.exporting.sql.statement",
    "onnx": "rowkin.exporting.onnx.model",
    "xlsx": "rowkin.exporting.workbook.book",
    "html": "rowkin.exporting.calculator.page",
}


@dataclass(frozen=True)
class Exported:
    """The file of one `model`, with `notes` for whoever runs it."""

    model: str
    content: bytes
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<rowkin export of {self.model}: {len(self.content):,} bytes>"

    @property
    def text(self) -> str:
        """The content, if it is SQL or a page."""
        return self.content.decode()


@public(ExportOptions, aliases=PREDICT_ALIASES)
def export(
    model: Any,
    to: Target | None = None,
    out: str | os.PathLike[str] | None = None,
    **options: Unpack[ExportKeywords],
) -> Exported:
    """Export a whole model, from the raw columns to those of `predict`, to run without Python.

    Parameters
    ----------
    model
        A model file, a loaded model or a study.
    to
        The kind of file. By default, what `out` ends in.
    out
        The file to write, if any. It is replaced only once it is complete.

    Returns
    -------
    Exported
        The name of the `model`, the file's `content` or `text`, and `notes` on running it.

    Raises
    ------
    OptionError
        If the target cannot express the model. The message names the best one that it can.
    """
    target = target_of(to, out)
    given: dict[str, Any] = dict(options)
    asked = ExportOptions(**given)
    asked.check_for(target)
    sources = [model] if isinstance(model, str | os.PathLike) else []
    if out is not None:
        check_destination([out], sources)
    saved, predicting = prepared(model, Edges(), given)

    def rendered(name: str) -> Rendered:
        render = import_module(_TARGETS[target]).render
        program = describe(saved, name, prediction_request(predicting))
        # A calculator always has an interval, and shows a set in its own way.
        if asked.interval is not None and target != "html":
            program = with_interval(program, saved, asked.interval)
        return render(saved, with_perils(program) if asked.perils else program, asked)

    name = saved.pick(asked.use)
    try:
        result = rendered(name)
    except CannotExpress as refusal:
        best = next((each for each in _others(saved, name) if _can(rendered, each)), None)
        raise OptionError(_refusal(name, target, refusal, best)) from None
    if out is not None:
        with replacing(Path(out), sources) as scratch:
            scratch.write_bytes(result.content)
    return Exported(name, result.content, (*_notes_on_rows(saved, name), *result.notes))


def _others(saved: SavedModel, name: str) -> list[str]:
    """Best first. An older file has no ranking, and lists the simplest first."""
    ranked = dict.fromkeys([*saved.ranking, saved.chosen, *reversed(saved.models)])
    return [each for each in ranked if each in saved.models and each not in (name, BASELINE)]


def _can(rendered: Callable[[str], Rendered], name: str) -> bool:
    try:
        rendered(name)
    except OptionError:
        return False
    return True


def _refusal(name: str, target: str, refusal: CannotExpress, best: str | None) -> str:
    other = "No other model of this file can be, but for the baseline."
    if best:
        other = f"The best model of this file that can be is {best}: give {option('use', best)}."
    sentences = f"{name} cannot be exported to {target}, because {refusal.cause}. {other}"
    return f"The model {sentences} {refusal.remedy}".strip()


def _notes_on_rows(saved: SavedModel, name: str) -> list[str]:
    if not any(_holds_rows(member.predictor) for member in saved.models[name].members):
        return []
    return ["The export holds training rows, as the model does. Guard it as you guard the table."]


def _holds_rows(predictor: Predictor) -> bool:
    if isinstance(predictor, Stack):
        return any(map(_holds_rows, predictor.parts))
    return isinstance(predictor, BayesRule) and isinstance(predictor.evidence.density, Kernels)
