"""Levels, dates and times from strings.

ONNX cannot change a string but by the machine's locale. It can match one, so each rule of a `Level`
becomes the regular expression of all the spellings that it accepts.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import batched

import numpy as np

from rowkin.arithmetic.features import DAYS_TO_1970
from rowkin.arithmetic.levels import SPACES, Level, loosened
from rowkin.data.kinds.texts import MISSING_AMONG_VALUES, MISSING_MARKERS
from rowkin.data.kinds.time_text import SECONDS_A_DAY
from rowkin.data.schema import Column
from rowkin.exporting.onnx.graph import Graph, Value

# With none, that makes 256 answers, or eight expressions. RE2 refuses one that is too long.
_PATTERNS_AT_ONCE = 255
_ZERO_DECIMALS = "(?:[.,]0+)?"
_CLOCK = r"\d\d?:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
_MONTH_AND_DAY = r"(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d)|(?:0[13-9]|1[0-2])-30|(?:0[13578]|1[02])-31"
_DATE = rf"\d{{4}}-(?:{_MONTH_AND_DAY})(?:[ T]{_CLOCK})?"


def _escaped(text: str) -> str:
    return "".join(
        each if each.isascii() and each.isalnum() else rf"\x{{{ord(each):x}}}" for each in text
    )


_SPACE = f"[{_escaped(SPACES)}]"


def _literal(text: str, capitals: Mapping[str, str]) -> str:
    """Of all that is this text once it is tidied, and its `capitals` are lowered."""
    patterns = []
    for letter in text:
        forms = [letter, *(capital for capital, small in capitals.items() if small == letter)]
        one_of = f"[{_escaped(''.join(forms))}]" if forms[1:] else _escaped(letter)
        patterns.append(f"{_SPACE}+" if letter == " " else one_of)
    return "".join(patterns)


def _loose(key: str, capitals: Mapping[str, str]) -> str:
    """Of all that is this key once it is loosened."""
    literal = _literal(key, capitals)
    if loosened(key) != key:
        return rf"{literal}\."
    if not re.fullmatch("-?[0-9]+", key):
        return rf"{literal}\.?"
    return rf"{literal}\.|{'0*' * key.isdigit()}{literal}{_ZERO_DECIMALS}"


def _matches(graph: Graph, texts: Value, patterns: Iterable[str]) -> Value:
    return graph("RegexFullMatch", texts, pattern=f"{_SPACE}*(?:{'|'.join(patterns)}){_SPACE}*")


def _found(graph: Graph, texts: Value, indices: Mapping[str, int], otherwise: Value) -> Value:
    """The index of the one pattern that matches. An expression finds each bit of its number."""
    for heap in batched(sorted(indices), _PATTERNS_AT_ONCE, strict=False):
        bits = []
        for bit in (1 << at for at in range(len(heap).bit_length())):
            with_bit = [pattern for number, pattern in enumerate(heap, 1) if number & bit]
            bits.append(graph("Where", _matches(graph, texts, with_bit), bit, 0))
        number = graph("Sum", *bits)
        table = np.array([0, *(indices[pattern] for pattern in heap)])
        index = graph("Gather", table, graph.cast(number, np.int64))
        otherwise = graph("Where", graph("Less", 0, number), index, otherwise)
    return otherwise


def _by_distinct(graph: Graph, name: str, usual: str, read: Callable[[Value], Value]) -> Value:
    """Read each distinct text once. With a `usual` one among them, there is always one to read."""
    texts = graph("Concat", graph.text([usual]), name, axis=0)
    distinct, _, places, _ = graph.several("Unique", 4, texts)
    after_first = graph("Slice", places, graph.integers([1]), graph.integers([2**62]))
    return graph("Gather", read(distinct), after_first)


def read_level(graph: Graph, level: Level) -> Value:
    capitals = {} if level.keeps_case else level.capitals
    keys = {_loose(key, capitals): index for key, index in level.keys.items()}
    spellings = {_literal(text, capitals): index for text, index in level.spellings.items()}
    gaps = [_literal(text, level.capitals) for text in level.gaps]

    def read(texts: Value) -> Value:
        index = _found(graph, texts, keys, graph.constant(level.other))
        index = _found(graph, texts, spellings, index)
        return graph("Where", _matches(graph, texts, gaps), level.gap, index)

    return _by_distinct(graph, level.column.name, "", read)


def read_moment(graph: Graph, column: Column) -> Value:
    """A date in days since 1970 or a time in days, and NaN for a gap."""
    is_date = column.kind == "date"
    usual = "1970-01-01" if is_date else "00:00"
    example = "2024-12-31" if is_date else "08:30"

    def read(texts: Value) -> Value:
        markers = [_literal(each, {}) for each in (*MISSING_MARKERS, *MISSING_AMONG_VALUES)]
        is_gap = _matches(graph, texts, [f"(?i:{'|'.join(markers)})"])
        is_readable = _matches(graph, texts, [_DATE if is_date else _CLOCK])
        # A graph has no way to raise an error, but for an index that is out of bounds.
        is_stray = graph.cast(graph("Not", graph("Or", is_gap, is_readable)), np.int64)
        rule = f"{column.name!r} must hold {column.kind}s such as {example}"
        zero = graph("Gather", np.zeros(1), is_stray, name=rule)
        readable = graph("Where", is_readable, texts, graph.text(usual))
        seconds = (_seconds_since_1970 if is_date else _seconds_of_time)(graph, readable)
        return graph(
            "Where", is_gap, np.nan, graph("Div", graph("Add", seconds, zero), SECONDS_A_DAY)
        )

    return _by_distinct(graph, column.name, usual, read)


def _fields(graph: Graph, texts: Value, ending: str, delimiter: str, count: int) -> list[Value]:
    """The `ending` supplies any that a text lacks. With no delimiter, spaces part the fields."""
    padded = graph("StringConcat", texts, graph.text(ending))
    fields, _ = graph.several("StringSplit", 2, padded, delimiter=delimiter)
    return [graph.column(fields, at) for at in range(count)]


def _seconds_of_time(graph: Graph, texts: Value) -> Value:
    hours, minutes, seconds = (graph.cast(e, float) for e in _fields(graph, texts, ":0", ":", 3))
    return graph("Sum", graph("Mul", hours, 3_600), graph("Mul", minutes, 60), seconds)


def _seconds_since_1970(graph: Graph, texts: Value) -> Value:
    """By Hinnant's `days_from_civil`, whose years begin in March."""
    before, after = _fields(graph, texts, "T", "T", 2)
    spaced = graph("StringConcat", graph("StringConcat", before, graph.text(" ")), after)
    date, time = _fields(graph, spaced, " 00:00", "", 2)
    year, month, day = (graph.cast(each, float) for each in _fields(graph, date, "", "-", 3))
    year = graph("Sub", year, graph.cast(graph("Less", month, 3), float))
    leap_days = [
        graph("Mul", graph("Floor", graph("Div", year, period)), sign)
        for period, sign in ((4, 1), (100, -1), (400, 1))
    ]
    months_since_march = (np.arange(13) + 9) % 12
    days_before = (153 * months_since_march + 2) // 5 - 1 - DAYS_TO_1970
    start_of_month = graph("Gather", days_before, graph.cast(month, np.int64))
    days = graph("Sum", graph("Mul", year, 365), *leap_days, start_of_month, day)
    return graph("Add", graph("Mul", days, SECONDS_A_DAY), _seconds_of_time(graph, time))
