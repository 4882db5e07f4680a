"""What every group of options needs: its defaults, its lists, and a check of its choices."""

from collections.abc import Iterable
from dataclasses import MISSING, fields
from typing import Any, Literal, get_args, get_origin

from rowkin.errors import OptionError, listing


def as_tuple(given: Any) -> tuple[Any, ...]:
    """A repeatable option's values, whether none, one or several were given.

    >>> as_tuple(None), as_tuple("age"), as_tuple(5), as_tuple([2, 5])
    ((), ('age',), (5,), (2, 5))
    """
    if given is None:
        return ()
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def defaults_of(group: Any) -> dict[str, Any]:
    """The default of each field of a dataclass, or `MISSING`."""
    return {
        field.name: field.default if field.default_factory is MISSING else field.default_factory()
        for field in fields(group)
    }


def changed(options: Any) -> dict[str, Any]:
    """The fields of a dataclass that are not at their defaults."""
    return {
        name: value
        for name, default in defaults_of(options).items()
        if (value := getattr(options, name)) != default
    }


def normalise(options: Any) -> None:
    """Let one name stand for a list of one, and check the choices."""
    for option in fields(options):
        if get_origin(option.type) is tuple:
            values = as_tuple(getattr(options, option.name))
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
