"""What a model remembers of how one column is read."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["number", "date", "time", "boolean", "category", "ordered", "code", "text"]

# POSIX's rule for a year of two digits: 69 to 99 are the last century's.
POSIX_FIRST_YEAR = 1969
# A value that fewer rows share could point at a person, so it is neither stored nor reported.
FEWEST_ROWS = 5
_MANY_LEVELS = 50


def fewest_rows_of_level(n_levels: int) -> int:
    """How many rows a level needs to be stored. Among many levels, rare ones are often names."""
    return FEWEST_ROWS if n_levels > _MANY_LEVELS else 2


@dataclass(frozen=True)
class Column:
    """A column's name and kind, and all that is needed to read a later file alike.

    The fields are part of the model file. Their defaults are how its first format was read.

    Parameters
    ----------
    name
        The name in the header.
    kind
        A `time` is a time of day or a duration. A `code` is a number that stands for a category.
    notation
        The decimal mark of numbers; "dmy", "mdy", "ymd" or "month" for dates; and for times,
        whether 12:30 is hours and minutes ("hm") or minutes and seconds ("ms").
    is_declared
        Whether the user gave the notation. It then outranks what a later file's other columns say.
    unit
        The unit, currency or percent sign of numbers: empty for none, and None if not known.
    zone
        The time zone whose clock dates are read on. None takes each on its own clock.
    first_year
        The earliest year that two digits stand for.
    levels
        The levels of an ordered category, from the lowest.
    is_abridged
        Whether rare levels were left out of `levels`, since they could name a person.
    is_exact
        Whether levels are kept as typed. Otherwise stray capitals, spaces and full stops merge.
    missing
        Spellings and codes of a missing value, beyond the usual ones.
    not_missing
        Spellings and codes that look like a missing value, but are real.
    """

    name: str
    kind: Kind
    notation: str | None = None
    is_declared: bool = False
    unit: str | None = None
    zone: str | None = "UTC"
    first_year: int = POSIX_FIRST_YEAR
    levels: tuple[str, ...] = ()
    is_abridged: bool = False
    is_exact: bool = False
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "date", "time")

    @property
    def has_levels(self) -> bool:
        """Whether it holds names of categories, ordered or not."""
        return self.kind in ("category", "ordered")

    @property
    def is_ordered(self) -> bool:
        return self.is_numeric or self.kind == "ordered"
