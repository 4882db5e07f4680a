"""The options that a study file's entries for its columns stand for."""

from collections.abc import Mapping
from typing import Any

import msgspec

from rowkin.errors import require, suggestion
from rowkin.problem.roles import SINGLE_ROLES

INPUT = "input"
DROPPED = "dropped"
SENSITIVE = "sensitive"
# For each option that lists columns, the role that puts a column on the list.
_LISTED_ROLES = {DROPPED: "drop", SENSITIVE: "sensitive", INPUT: "keep"}
ROLE_OPTIONS = (*SINGLE_ROLES, *_LISTED_ROLES.values())
_ROLES = (*_LISTED_ROLES, *SINGLE_ROLES)

_Values = str | int | float | list[str | int | float]


class ColumnEntry(msgspec.Struct, forbid_unknown_fields=True):
    kind: str | None = None
    role: str | list[str] = INPUT
    reason: str | None = None
    missing: _Values = []
    not_missing: _Values = []
    letter_case: str | None = None

    @property
    def roles(self) -> list[str]:
        return [role.strip().lower() for role in as_list(self.role)]


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def role_options(entries: Mapping[str, ColumnEntry]) -> dict[str, Any]:
    options: dict[str, Any] = {key: [] for key in _LISTED_ROLES.values()}
    for name, entry in entries.items():
        for role in entry.roles:
            require(role in _ROLES, f"{name!r} has no role {role!r}. {suggestion(role, _ROLES)}")
            # A plain input stays open to the checks, since the data may change under the file.
            is_plain_input = entry.roles == [INPUT] and entry.reason is None
            if role in SINGLE_ROLES:
                other = options.setdefault(role, name)
                require(other == name, f"Both {other!r} and {name!r} have the role {role!r}.")
            elif not is_plain_input:
                options[_LISTED_ROLES[role]].append(name)
    return options


def notation_options(entries: Mapping[str, ColumnEntry]) -> dict[str, list[str]]:
    """As entries of the form COLUMN=VALUE."""
    fields = {
        "type": "kind",
        "missing": "missing",
        "not_missing": "not_missing",
        "letter_case": "letter_case",
    }
    return {
        key: [
            f"{name}={value}"
            for name, entry in entries.items()
            for value in as_list(getattr(entry, field))
        ]
        for key, field in fields.items()
    }
