"""What differs between the engines: literals, limits, and how a cell is read."""

import re
from dataclasses import dataclass
from math import inf

import numpy as np

from rowkin.arithmetic.program import CannotExpress
from rowkin.data.kinds.texts import MISSING_AMONG_VALUES, MISSING_MARKERS
from rowkin.data.kinds.time_text import SECONDS_A_DAY

_PLAIN_NAME = re.compile(r"[a-z_][a-z0-9_]*")
# A larger whole number is written with an exponent, so that no product of integers overflows.
_LARGEST_INTEGER = 40_000
_LARGEST_NUMBER = 1e308


def quoted(name: str) -> str:
    return _enclosed(name, '"')


def own_name(name: str) -> str:
    """One that the query made up. It ends in a number or a role, and so is no keyword."""
    return name if _PLAIN_NAME.fullmatch(name) else quoted(name)


def text(value: str) -> str:
    return _enclosed(value, "'")


def _enclosed(value: str, mark: str) -> str:
    if "\0" in value:
        raise CannotExpress(f"SQL cannot hold the null character in {value!r}", "Mend the table.")
    return mark + value.replace(mark, 2 * mark) + mark


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """As DuckDB takes it, unless a subclass says otherwise.

    Attributes
    ----------
    fence
        What ends a step, so that the planner cannot copy its columns into each later use.
    transpiled_to
        sqlglot's name for a dialect that is written as DuckDB's and then translated.
    lowers_as_predict
        Whether LOWER takes any script a letter at a time. Elsewhere it may know only English, or
        give a word a final sigma.
    """

    title: str
    fence: str = ""
    most_columns: float = inf
    most_bytes: float = inf
    transpiled_to: str | None = None
    lowers_as_predict: bool = False
    least: str = "LEAST"
    greatest: str = "GREATEST"
    character: str = "CHR"

    def number(self, value: float) -> str:
        is_small_integer = abs(value) <= _LARGEST_INTEGER and value == int(value)
        return str(int(value)) if is_small_integer else self.real(value)

    def real(self, value: float) -> str:
        """A literal in double precision, where a bare 0.1 would be a decimal."""
        digits = _digits(value)
        return digits if "e" in digits else f"{digits.removesuffix('.0')}e0"

    def exp(self, power: str) -> str:
        return f"EXP({power})"

    def read_number(self, cell: str) -> str:
        return f"NULLIF(CAST({cell} AS DOUBLE), CAST('NaN' AS DOUBLE))"

    def read_date(self, cell: str) -> str:
        return f"EPOCH_US(CAST({cell} AS TIMESTAMP)) / {self.real(SECONDS_A_DAY * 1e6)}"

    def read_time(self, cell: str) -> str:
        return f"EPOCH(CAST(CAST({cell} AS TEXT) AS INTERVAL)) / {self.real(SECONDS_A_DAY)}"


def _digits(value: float) -> str:
    return repr(float(np.clip(value, -_LARGEST_NUMBER, _LARGEST_NUMBER)))


class _Transpiled(Dialect):
    """Only what sqlglot can translate for every engine."""

    def read_date(self, cell: str) -> str:
        start = "CAST('1970-01-01' AS TIMESTAMP)"
        microseconds = f"DATE_DIFF('MICROSECOND', {start}, CAST({cell} AS TIMESTAMP))"
        return f"{microseconds} / {self.real(SECONDS_A_DAY * 1e6)}"

    def read_time(self, cell: str) -> str:
        return self.read_date(f"'1970-01-01 ' || CAST({cell} AS TEXT)")


class _Snowflake(_Transpiled):
    def real(self, value: float) -> str:
        # Even with an exponent, a literal is a decimal here, whose products are rounded.
        return f"CAST('{_digits(value)}' AS DOUBLE)"


class _BigQuery(_Transpiled):
    def read_number(self, cell: str) -> str:
        # NaN does not equal itself here.
        number = f"CAST({cell} AS DOUBLE)"
        return f"CASE WHEN NOT ISNAN({number}) THEN {number} END"


class _Postgres(Dialect):
    def real(self, value: float) -> str:
        return f"{_digits(value).removesuffix('.0')}::float8"

    def exp(self, power: str) -> str:
        # An underflow is an error here, in a later product too. This floor gives 1e-100.
        return f"EXP(GREATEST({power}, -230))"

    def read_number(self, cell: str) -> str:
        return f"NULLIF(CAST({cell} AS float8), 'NaN')"

    def read_date(self, cell: str) -> str:
        # The server would read 01/02/2024 by its own DateStyle, so a text that does not start
        # with the year is spoiled. JSON writes a true date that way under any style.
        as_text = f"(TO_JSON({cell}) #>> '{{}}')"
        complaint = "'Not a date such as 2024-12-31: '"
        checked = f"REGEXP_REPLACE({as_text}, '^(?! *[0-9]{{4}})', {complaint})"
        return self._days(f"CAST({checked} AS TIMESTAMP)")

    def read_time(self, cell: str) -> str:
        return self._days(f"CAST({cell} AS INTERVAL)")

    def _days(self, span: str) -> str:
        return f"CAST(EXTRACT(EPOCH FROM {span}) AS float8) / {SECONDS_A_DAY}"


class _Sqlite(Dialect):
    """Any column may hold anything here, and a cast reads what it cannot as 0 or as NULL."""

    def real(self, value: float) -> str:
        return _digits(value)

    def read_number(self, cell: str) -> str:
        # The comparison turns a text into a number only if all of it is one.
        is_number = f"CAST({cell} AS REAL) = {cell}"
        return _checked(cell, is_number, f"CAST({cell} AS REAL)", "a number")

    def read_date(self, cell: str) -> str:
        is_date = f"{cell} LIKE '____-__-__%' AND DATE({cell}) IS NOT NULL"
        return _checked(cell, is_date, _days(cell), "a date such as 2024-12-31")

    def read_time(self, cell: str) -> str:
        moment = f"'1970-01-01 ' || {cell}"
        is_time = f"{cell} LIKE '__:__%' AND DATE({moment}) IS NOT NULL"
        return _checked(cell, is_time, _days(moment), "a time such as 08:30")


def _days(moment: str) -> str:
    fraction = f"STRFTIME('%f', {moment}) - STRFTIME('%S', {moment})"
    return f"(STRFTIME('%s', {moment}) + ({fraction})) / {float(SECONDS_A_DAY)}"


def _checked(cell: str, is_readable: str, value: str, expected: str) -> str:
    """A query has no way to raise an error, but for asking something impossible, as of JSON."""
    usual = [each for each in MISSING_AMONG_VALUES if each in ("none", "-", ".", "\\n")]
    gaps = ", ".join(map(text, [*MISSING_MARKERS, *usual]))
    return (
        f"CASE WHEN {is_readable} THEN {value} WHEN LOWER(TRIM({cell})) NOT IN ({gaps}) "
        f"THEN JSON_EXTRACT('{{}}', 'Not {expected}: ' || {cell}) END"
    )


DIALECTS = {
    "duckdb": Dialect(title="DuckDB", lowers_as_predict=True),
    "postgres": _Postgres(title="PostgreSQL", fence="OFFSET 0", most_columns=1_600),
    "sqlite": _Sqlite(
        title="SQLite",
        fence="LIMIT -1 OFFSET 0",
        most_columns=2_000,
        least="MIN",
        greatest="MAX",
        character="CHAR",
    ),
    "spark": _Transpiled(title="Spark", transpiled_to="spark"),
    "snowflake": _Snowflake(title="Snowflake", transpiled_to="snowflake"),
    "bigquery": _BigQuery(
        title="BigQuery", transpiled_to="bigquery", most_columns=10_000, most_bytes=1_000_000
    ),
}
