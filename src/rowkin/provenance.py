"""Which files a result was computed from, so that writing the result can never harm them.

The record belongs to a result, and not to the process: a file that one call read in the morning
may rightly be the output of another call in the afternoon.
"""

import inspect
import os
import weakref
from annotationlib import Format
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from pathlib import Path

_OUTPUT_PARAMETERS = ("out", "folder", "spool")
# Elsewhere, a folder's name is more likely that of a column or a model, such as "claims" or "glm".
_TABLE_PARAMETERS = ("source", "table")
_of_call: ContextVar[set[Path] | None] = ContextVar("inputs_of_call", default=None)
# By identity, since results hold frames and so cannot be hashed.
_of_results: dict[int, frozenset[Path]] = {}


@contextmanager
def collecting_inputs(values: Iterable[object] = ()) -> Iterator[set[Path]]:
    """Gather the files behind `values`, and behind the arguments of traced calls in the block."""
    inputs = {path for value in values for path in _files_behind(value)}
    outer = _of_call.get()
    token = _of_call.set(inputs)
    try:
        yield inputs
    finally:
        _of_call.reset(token)
        if outer is not None:
            outer.update(inputs)


def traced[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Make a function's result remember the files that its arguments name, or came from."""
    if function.__name__ == "save":
        # Its path is an output, whatever the parameter is called.
        return function
    names = list(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters)

    @wraps(function)
    def call(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        given = dict(zip(names, arguments, strict=False)) | options
        values = [value for name, value in given.items() if _may_be_input(name, value)]
        with collecting_inputs(values) as inputs:
            result = function(*arguments, **options)
        # A plain frame or array is the user's to change, so its origin soon means nothing.
        if inputs and type(result).__module__.startswith("rowkin."):
            _remember(result, inputs)
        return result

    return call


def inputs_of(result: object) -> frozenset[Path]:
    """The files that traced calls read for a result, and any that its own `inputs()` names."""
    remembered = _of_results.get(id(result), frozenset())
    # On the class, since a data frame answers to the name of any column.
    declare = getattr(type(result), "inputs", None)
    if not inspect.isfunction(declare):
        return remembered
    return remembered | {Path(path).expanduser() for path in declare(result)}


def note_inputs(values: Iterable[object]) -> None:
    """Add files that the call in progress reads, though its arguments do not name them."""
    with collecting_inputs(values):
        pass


def inputs_of_current_call() -> frozenset[Path]:
    return frozenset(_of_call.get() or ())


def inputs_of_live_results() -> frozenset[Path]:
    return frozenset().union(*list(_of_results.values()))


def _may_be_input(parameter: str, value: object) -> bool:
    if parameter in _OUTPUT_PARAMETERS:
        return False
    is_folder_name = isinstance(value, str) and os.path.isdir(value)  # noqa: PTH112
    return parameter in _TABLE_PARAMETERS or not is_folder_name


def _files_behind(value: object) -> Iterable[Path]:
    if not isinstance(value, str | os.PathLike):
        return inputs_of(value)
    # Any text may come here, such as a column's name, and pathlib raises on some of it.
    path = os.path.expanduser(value)  # noqa: PTH111
    if value and os.path.exists(path):  # noqa: PTH110
        return [Path(path).absolute()]
    return []


def _remember(result: object, inputs: set[Path]) -> None:
    # Records have no weak references, and without one the entry would outlive the result.
    with suppress(TypeError):
        weakref.finalize(result, _of_results.pop, id(result), None)
        _of_results[id(result)] = inputs_of(result) | inputs
