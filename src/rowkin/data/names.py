"""Match a name as a user typed it to one of the names that exist."""

from collections.abc import Iterable

from rowkin.data.cells import fold


def name_key(name: object) -> str:
    """What is left of a name without letter case, spacing and underscores."""
    return fold(str(name).replace("_", " "))


def match_name(name: object, known: Iterable[str]) -> str | None:
    """The one of `known` that is `name`, exactly or but for letter case, spacing and underscores.

    An inexact name that could be either of two matches neither.

    >>> match_name("Driver Age", ["driver_age", "region"])
    'driver_age'
    >>> match_name("AGE", ["age", "Age"]) is None
    True
    """
    distinct = dict.fromkeys(known)
    if str(name) in distinct:
        return str(name)
    key = name_key(name)
    alike = [each for each in distinct if name_key(each) == key]
    return alike[0] if len(alike) == 1 else None
