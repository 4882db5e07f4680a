"""Checks that every group of options makes of itself."""

from dataclasses import fields
from numbers import Number
from typing import Any, Literal, get_args, get_origin

from rowkin.errors import OptionError, listing


def normalise(options: Any) -> None:
    """Let one name stand for a list of one, and check the choices."""
    for option in fields(options):
        value = getattr(options, option.name)
        if get_origin(option.type) is tuple:
            values = [] if value is None else [value] if isinstance(value, str | Number) else value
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
