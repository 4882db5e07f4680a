"""Turn a study file into the options of a call. The call's own options win."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import msgspec

from rowkin.config.columns import (
    ROLE_OPTIONS,
    ColumnEntry,
    as_list,
    notation_options,
    role_options,
)
from rowkin.data.names import match_name
from rowkin.errors import DataError, OptionError, listing, require, suggestion
from rowkin.options.notation import Notation
from rowkin.options.study import FitOptions
from rowkin.problem.roles import SINGLE_ROLES
from rowkin.selection.candidates import Request

FILE_OPTIONS = ("table", "edges", "policies", "claims")
_NOTATION_LISTS = ("type", "missing", "not_missing", "letter_case")
# For an option of the whole table, the details of a column's kind that it overrules.
_OVERRULED_DETAILS = {
    "decimal": re.compile(r"(?<=number):(point|comma)$"),
    "date_order": re.compile(r"(?<=date:)(dmy|mdy),?"),
}


def with_config(
    config: str | os.PathLike[str], given: Mapping[str, Any], known: Collection[str]
) -> dict[str, Any]:
    """The options of the file and of the call together. `known` are those that a file may hold."""
    path = Path(config).expanduser()
    document = _document(path)
    try:
        entries = msgspec.convert(document.pop("columns", {}), dict[str, ColumnEntry])
        stored = {_option_name(key, known): value for key, value in document.items()}
        _check_types(stored)
        from_columns = role_options(entries)
    except (msgspec.ValidationError, OptionError) as error:
        raise OptionError(f"In {path}: {str(error).rstrip('.')}.") from None
    stored |= _located_files(stored, given, path)
    roles = _roles_under(_roles_under(from_columns, stored), given)
    notation = _notation_under(_notation_under(notation_options(entries), stored), given)
    return {**stored, **given, **roles, **notation, **_model_options(stored, given)}


def stored_options(config: str | os.PathLike[str], given: Collection[str]) -> dict[str, Any]:
    """The options at the top of a valid file, with the paths of any files that are not `given`."""
    path = Path(config).expanduser()
    stored = {key.replace("-", "_"): value for key, value in _document(path).items()}
    return stored | _located_files(stored, given, path)


def _located_files(
    stored: Mapping[str, Any], given: Collection[str], config: Path
) -> dict[str, Path]:
    return {
        key: _locate(stored[key], config)
        for key in FILE_OPTIONS
        if key in stored and key not in given
    }


def _document(path: Path) -> dict[str, Any]:
    try:
        # Notepad may put a byte order mark first.
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise OptionError(f"Cannot open {path}: {error.strerror}.") from error
    except ValueError as error:
        raise OptionError(f"{path} is not valid TOML in UTF-8: {error}.") from error


def _option_name(key: str, known: Collection[str]) -> str:
    name = key.replace("-", "_")
    name = "options" if name == "set" else name
    require(name in known, f"There is no option {key!r}. {suggestion(name, known)}")
    return name


def _check_types(stored: Mapping[str, Any]) -> None:
    """Text in place of a number, or of true, would fail far from its cause or not at all."""
    kinds: dict[str, Any] = {
        **dict.fromkeys((*FILE_OPTIONS, *SINGLE_ROLES), str),
        **dict.fromkeys(("seed", "seeds", "shuffles", "select", "project", "jobs"), int),
        **dict.fromkeys(("impute", "oversample", "in_parts", "two_mode"), bool),
        "tweedie_power": float,
    }
    for key in stored.keys() & kinds.keys():
        try:
            msgspec.convert(stored[key], kinds[key])
        except msgspec.ValidationError as error:
            raise OptionError(f"{key} cannot be {stored[key]!r}: {error}") from None


def _locate(name: str, config: Path) -> Path:
    """A path is kept as it was typed, in the folder of that time: the file's own or one above."""
    path = Path(name).expanduser()
    folder = config.absolute().parent
    candidates = (start / path for start in (Path(), folder, *folder.parents))
    found = {each.resolve(): each for each in candidates if each.exists()}
    if len(found) == 1:
        return next(iter(found.values()))
    problem = (
        f"could be {listing(map(str, found))}"
        if found
        else "is not here, nor in or above its folder"
    )
    raise DataError(f"{config} names {name!r}, which {problem}. Give the path in full.")


def _roles_under(roles: Mapping[str, Any], winners: Mapping[str, Any]) -> dict[str, Any]:
    """A column that the `winners` name has the roles that they give it, in place of its others."""
    stated = {key: winners[key] for key in ROLE_OPTIONS if key in winners}
    moved = [str(name) for key, names in stated.items() if key != "keep" for name in as_list(names)]
    kept = list(map(str, as_list(stated.get("keep"))))
    merged = {}
    for key in ROLE_OPTIONS:
        # To keep a column undoes only a drop: an exposure or a group may be an input too.
        displaced = [*moved, *kept] if key == "drop" else moved
        names = [name for name in as_list(roles.get(key)) if not match_name(name, displaced)]
        if key not in SINGLE_ROLES:
            merged[key] = [*names, *as_list(stated.get(key))]
        elif key in stated or names:
            merged[key] = stated[key] if key in stated else names[0]
    return merged


def _notation_under(
    lists: Mapping[str, list[str]], winners: Mapping[str, Any]
) -> dict[str, list[str]]:
    """Of two entries for one column the later holds, so the `winners` come last."""
    stated = Notation(**{key: winners[key] for key in _NOTATION_LISTS if key in winners})
    types = lists["type"]
    for key, details in _OVERRULED_DETAILS.items():
        if winners.get(key):
            types = [details.sub("", entry) for entry in types]

    def without(entries: list[str], opposed: tuple[str, ...]) -> list[str]:
        return [
            entry
            for entry in entries
            if entry not in opposed and entry.rpartition("=")[2] not in opposed
        ]

    is_case_settled = any("=" not in entry for entry in stated.letter_case)
    return {
        "type": [*types, *stated.type],
        "missing": [*without(lists["missing"], stated.not_missing), *stated.missing],
        "not_missing": [*without(lists["not_missing"], stated.missing), *stated.not_missing],
        "letter_case": [*([] if is_case_settled else lists["letter_case"]), *stated.letter_case],
    }


def _model_options(stored: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Each model's options and each column's bands are overruled one by one."""
    of_file, of_call = (
        FitOptions(options=each.get("options", {}), bands=each.get("bands", {}))
        for each in (stored, given)
    )
    by_model = dict(of_file.options)
    if given.get("models") is not None:
        entered = Request.of(FitOptions(models=given["models"])).models
        by_model = {name: own for name, own in by_model.items() if name in entered}
    for name, own in of_call.options.items():
        by_model[name] = {**by_model.get(name, {}), **own}
    return {"options": by_model, "bands": {**of_file.bands, **of_call.bands}}
