"""What a whole file shows of its notation, for a column that leaves it open."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.kinds.date_text import DateParts, are_dotted_months
from rowkin.data.kinds.declared import Declared
from rowkin.data.kinds.number_text import DECIMAL_MARKS, Quantities, parse_numbers
from rowkin.data.kinds.texts import Texts, extract, matches, to_floats
from rowkin.data.kinds.time_text import time_notation

# A column with so few distinct values may be codes that only look like numbers.
FEW_VALUES = 10
_PROBE_TEXTS = 200

Witness = Callable[[pd.Series], str | None]


class Evidence:
    """Questions about the whole file, each answered once, also where a table is only a part."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._answers = {} if table.stream is None else table.stream.notations

    def own_notation(self, name: str, kind: str) -> str | None:
        """What the column's rows in the other parts of a file prove."""
        if self._table.stream is None:
            return None
        witness = {"number": proved_mark, "date": proved_order, "time": time_notation}[kind]
        proofs = (witness(_written(part, name)) for part in self._parts())
        return self._once(f"{kind} in {name}", lambda: next(filter(None, proofs), None))

    def decimal_mark(self) -> str | None:
        """The mark of the columns that really are numbers, if they all agree."""
        witness = partial(_mark_of_real_numbers, separator=self._table.separator)
        return self._once("decimal mark", lambda: self._agreed(witness))

    def date_order(self) -> str | None:
        return self._once("date order", lambda: self._agreed(proved_order))

    def missing_style(self) -> str | None:
        """How the file leaves a number out: by "NA", or else by a "blank"."""

        def find() -> str | None:
            styles = {_missing_style(cells) for _, cells in self._table.cells.items()}
            return next((style for style in ("NA", "blank") if style in styles), None)

        return self._once("missing style", find)

    def is_empty(self, name: str, is_missing: Callable[[Table], bool]) -> bool:
        """Whether a column is missing in every part of the file, and in more than one row."""

        def find() -> str | None:
            n_rows = 0
            for part in self._parts():
                if part is not self._table and not is_missing(part):
                    return None
                n_rows += len(part)
            return "empty" if n_rows > 1 else None

        return self._once(f"emptiness of {name}", find) is not None

    def _once(self, question: str, find: Callable[[], str | None]) -> str | None:
        if question not in self._answers:
            self._answers[question] = find()
        return self._answers[question]

    def _parts(self) -> Iterable[Table]:
        return [self._table] if self._table.stream is None else self._table.stream

    def _agreed(self, witness: Witness) -> str | None:
        said: dict[str, set[str | None]] = {}
        for part in self._parts():
            for name in _text_columns(part):
                said.setdefault(name, set()).add(witness(_written(part, name)))
        notations = set().union(*said.values()) - {None}
        return notations.pop() if len(notations) == 1 else None


def _text_columns(table: Table) -> Iterator[str]:
    return (name for name, dtype in table.cells.dtypes.items() if dtype in ("str", object))


def _written(table: Table, name: str) -> pd.Series:
    texts = Texts.of(table.cells[name]).as_values().without(Declared.of(table, name).missing)
    return texts.distinct[~texts.is_typed].reset_index(drop=True)


def proved_mark(texts: pd.Series) -> str | None:
    """The one decimal mark under which every text is a number, if there is just one."""
    if not matches(texts[:_PROBE_TEXTS], r"\d").all() or are_dotted_months(texts):
        return None
    numbers = Quantities.of(texts).numbers
    fitting = [mark for mark in DECIMAL_MARKS if not np.isnan(parse_numbers(numbers, mark)).any()]
    return fitting[0] if len(fitting) == 1 else None


def hinted_mark(texts: pd.Series) -> str | None:
    """The decimal mark that texts such as 12.500 suggest, though both marks would read them.

    A program that writes decimals either pads them all (950.000) or trims them all (12.5). So
    12.500 beside a bare 950 is in the thousands.
    """
    if matches(texts, "[$£]").any() and matches(texts, ",").any():
        return "."
    if not matches(texts, r"^\D*[1-9]\d{0,2}\D*$").any():
        return None
    is_dotted = matches(texts, r"\.\d\d0\D*$").any()
    has_commas = matches(texts, r",\d\d0\D*$").any()
    if is_dotted == has_commas:
        return None
    return "," if is_dotted else "."


def are_lists_of_choices(texts: pd.Series) -> bool:
    """Whether texts such as "1,2" and "2,3" are the ticked boxes of a question, not decimals."""
    if not matches(texts, r"^[1-9]\d?(?:,[1-9]\d?)?$").all():
        return False
    pairs = extract(texts[matches(texts, ",")], r"(?P<first>\d+),(?P<second>\d+)")
    is_rising = to_floats(pairs["first"]) < to_floats(pairs["second"])
    are_halves = (pairs["second"] == "5").all()
    return bool(is_rising.all() and not are_halves)


def _mark_of_real_numbers(texts: pd.Series, separator: str | None) -> str | None:
    mark = proved_mark(texts)
    if mark is None:
        is_hint_supported = separator == ";" and len(texts) > FEW_VALUES
        return "," if is_hint_supported and _is_in_dotted_thousands(texts) else None
    if mark == "," and are_lists_of_choices(texts):
        return None
    # Where commas part the cells, a decimal comma is so unusual that a few values prove nothing.
    is_weak = mark == "," and separator == "," and len(texts) <= FEW_VALUES
    return None if is_weak else mark


def _is_in_dotted_thousands(texts: pd.Series) -> bool:
    return hinted_mark(texts) == "," and not np.isnan(Quantities.of(texts).values(",")).any()


def proved_order(texts: pd.Series) -> str | None:
    """The one order of day and month under which every text is a date, if there is just one."""
    if not matches(texts[:_PROBE_TEXTS], r"\d\d").all():
        return None
    if not matches(texts, r"^\d\d?[-/]\d\d?[-/]\d\d").any():
        return None
    parts = DateParts.of(texts)
    fitting = [order for order in ("dmy", "mdy") if not np.isnan(parts.days(order)).any()]
    return fitting[0] if len(fitting) == 1 else None


def _missing_style(cells: pd.Series) -> str | None:
    if cells.dtype.kind in "fmM":
        return "blank" if cells.isna().any() else None
    if cells.dtype not in ("str", object):
        return None
    texts = Texts.verbatim(cells)
    values = texts.without(("", "NA")).distinct
    if values.empty or not matches(values, r"^[-+\d.,:/ e]+$|^(?:TRUE|FALSE)$").all():
        return None
    if (texts.distinct == "NA").any():
        return "NA"
    return "blank" if (texts.distinct == "").any() or cells.isna().any() else None
