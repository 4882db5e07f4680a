"""The words of a column's name, and which name that exists is the one that a user typed."""

import re
from collections.abc import Iterable

from rowkin.data.cells import fold

# Between "patient" and "ID", or "ID" and "pol"; but not inside "IDEAL" or "IDENT".
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=^ID)(?=[A-Za-z]{3})(?!(?i:e[an]))")


def words_in_order(name: str) -> list[str]:
    """The words of a column's name, in lower case, whether spaced or in camel case."""
    return re.findall(r"[a-z]+", _WORD_BOUNDARY.sub(" ", name).lower())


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
