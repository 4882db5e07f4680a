"""Write down a study: its input, its options, and each column's kind and role."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import msgspec

from rowkin.config.columns import DROPPED, INPUT, ROLE_OPTIONS, SENSITIVE
from rowkin.config.reading import FILE_OPTIONS
from rowkin.data.output import replacing
from rowkin.data.schema import Column, spelled_kind
from rowkin.models.base import Model
from rowkin.models.catalogue import catalogue_name
from rowkin.options.network import Edges
from rowkin.options.public import options_of
from rowkin.options.study import BLEND, FitOptions
from rowkin.problem.problem import Problem
from rowkin.problem.roles import DROPPED_ON_REQUEST, SINGLE_ROLES
from rowkin.selection.candidates import Request

STUDY_FILE = "study.toml"

_OPENING = """\
# To run this study again:  rowkin {command} --config study.toml --out FOLDER
# Any option of {command} may stand above the first [section]. One on the command line wins.
#
# A column's kind is number, category, ordered, date, time, text or boolean, with any details
# after a colon, as in "ordered:low,mid,high". Its role is input, dropped, target, exposure,
# weight, follow_up, entry, id, group, time, current or sensitive, or a list such as
# ["exposure", "input"]. An input is still checked for leaks, unless it has a reason.

"""
# The columns' own entries say what the first of these would. The last never changes a result.
NOT_WRITTEN = {*ROLE_OPTIONS, "type", "category", "models", "options", "jobs"}


@dataclass(frozen=True)
class StudyFile:
    """The text of a study.toml."""

    content: bytes

    def save(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(self.content)


def write_down(
    problem: Problem, options: FitOptions, request: Request, given: Mapping[str, Any]
) -> StudyFile:
    """`given` holds the call's own `table` and options."""
    settings = vars(problem.spec) | vars(options) | vars(problem.table.reading)
    settings |= {key: value for key, value in options_of(Edges, given).items() if key != "edges"}
    kept = {key: value for key, value in settings.items() if key not in NOT_WRITTEN}
    return study_file("fit", problem, given, kept | model_entries(request, options))


def study_file(
    command: str, problem: Problem, given: Mapping[str, Any], settings: Mapping[str, Any]
) -> StudyFile:
    """The `given` files, the settings and the columns. What came from memory is left out."""
    import tomli_w

    document: dict[str, Any] = {
        key: Path(given[key]).as_posix()
        for key in FILE_OPTIONS
        if isinstance(given.get(key), str | os.PathLike)
    }
    document |= {
        key: value for key, value in settings.items() if value is not None and value not in ((), {})
    }
    document["columns"] = {name: _column(problem, name) for name in problem.table.cells}
    plain = msgspec.to_builtins(document, enc_hook=lambda value: value.tolist(), str_keys=True)
    return StudyFile((_OPENING.format(command=command) + tomli_w.dumps(plain)).encode())


def model_entries(request: Request, options: FitOptions) -> dict[str, Any]:
    """An estimator of rowkin's is written as its catalogue name and its settings."""
    entries = []
    settings = {}
    for name, model in request.models.items():
        kind = catalogue_name(model)
        if kind is None or not isinstance(model, Model):
            continue
        # Names on a command line are in lower case.
        name = name.lower()
        entries.append(kind if name == kind else f"{name}={kind}")
        if changed := changed_settings(model, options.seed):
            settings[name] = changed
    if request.wants_blend:
        entries.append(BLEND)
    listed = {} if request.wants_defaults or not entries else {"models": entries}
    return listed | ({"options": settings} if settings else {})


def changed_settings(model: Model, seed: int) -> dict[str, Any]:
    defaults = {field.name: field.default for field in fields(model)} | {"random_state": seed}
    return {
        # TOML has no null, and an option's own type reads this text as none.
        key: "null" if value is None else value
        for key, default in defaults.items()
        if (value := getattr(model, key)) != default
        and key not in ("n_jobs", "family", "tweedie_power")
    }


def _column(problem: Problem, name: str) -> dict[str, Any]:
    roles = _roles(problem, name)
    entry = _notation(problem, name) | {"role": roles[0] if len(roles) == 1 else roles}
    reason = problem.left_out.get(name, DROPPED_ON_REQUEST)
    if roles == [DROPPED] and reason != DROPPED_ON_REQUEST:
        entry["reason"] = reason
    elif roles == [INPUT] and name in problem.spec.keep:
        entry["reason"] = "kept on request"
    return entry


def _roles(problem: Problem, name: str) -> list[str]:
    holders = {role: getattr(problem.spec, role) for role in SINGLE_ROLES}
    holders |= {"id": problem.roles.id, "group": problem.roles.group}
    roles = [role for role, holder in holders.items() if holder == name]
    if name in problem.spec.sensitive:
        roles.append(SENSITIVE)
    if name == problem.spec.time:
        # The time is an input unless it is dropped.
        roles += [DROPPED] if name in problem.spec.drop else []
    elif name not in problem.left_out:
        roles.append(INPUT)
    return roles or [DROPPED]


def _notation(problem: Problem, name: str) -> dict[str, Any]:
    """Its kind, and whatever else was decided that the study's own options do not say."""
    reading = problem.table.reading
    if name in problem.accounts:
        column = problem.all_columns[name]
    else:
        column = Column(name, problem.kind_of(name))
    entry: dict[str, Any] = {"kind": spelled_kind(column)}
    for key in ("missing", "not_missing"):
        given = {each.removeprefix(f"{name}=") for each in getattr(reading, key)}
        if found := [each for each in getattr(column, key) if each not in given]:
            entry[key] = found
    if column.is_exact and column.kind == "category":
        entry["letter_case"] = "keep"
    return entry
