"""Checks that every group of options makes of itself."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Literal, get_args, get_origin

from rowkin.errors import OptionError, listing, require, suggestion


def normalise(options: Any) -> None:
    """Let one name stand for a list of one, and check the choices."""
    for option in fields(options):
        value = getattr(options, option.name)
        if get_origin(option.type) is tuple:
            values = [] if value is None else [value] if isinstance(value, str | int) else value
            object.__setattr__(options, option.name, tuple(map(str, values)))
    check_choices(options)


def check_choices(options: Any) -> None:
    """Refuse a field of a dataclass whose value is not among the choices of its type."""
    for option in fields(options):
        value = getattr(options, option.name)
        for choice in (option.type, *get_args(option.type)):
            if get_origin(choice) is Literal and value not in (None, *get_args(choice)):
                choices = listing(get_args(choice))
                raise OptionError(f"{option.name} must be one of {choices}, not {value!r}.")


def split_options(options: Mapping[str, Any], *kinds: type) -> list[dict[str, Any]]:
    """Share keyword options out among the classes that declare them."""
    names = [[option.name for option in fields(kind)] for kind in kinds]
    known = [name for group in names for name in group]
    for name in options:
        require(name in known, f"There is no option {name!r}. {suggestion(name, known)}")
    return [{name: options[name] for name in group if name in options} for group in names]
