"""Expressions, and the chain of steps that works out each shared one only once.

Every step selects from the one before it. Nothing is joined, grouped or sorted, so the rows keep
their order.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import batched, count

from rowkin.arithmetic.program import CannotExpress
from rowkin.exporting.sql.dialects import Dialect, own_name, quoted

SOURCE = "source"
# Engines limit the depth of an expression to 1,000, and each term of a sum is one deeper.
_TERMS_A_BRACKET = 32
_MOST_NAMES_A_LINE = 3
# After so many columns, later ones wait for them, so that a blend's parts do not all lie abreast.
_COLUMNS_ABREAST = 200
# Up to this many, a step hands on all its columns with a star, which is easier to read.
_MOST_STARRED = 200
# PostgreSQL cuts names at 63 bytes, and a letter may take three.
_LONGEST_STEM = 16
_LONGEST_PLAIN_STEM = 48


class Binding(IntEnum):
    """How tightly an expression holds together."""

    EITHER = 0
    COMPARISON = 1
    SUM = 2
    PRODUCT = 3
    WHOLE = 4
    SIMPLE = 5


@dataclass(frozen=True, eq=False)
class Stored:
    """A column of some step. One that needs no other reads the user's table."""

    name: str
    value: Sql


@dataclass(frozen=True)
class Sql:
    """An expression, and the stored columns that it names. A simple one is a name or a literal."""

    text: str
    needs: frozenset[Stored] = frozenset()
    binding: Binding = Binding.WHOLE

    def within(self, binding: Binding) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def simple(text: str) -> Sql:
    return Sql(text, binding=Binding.SIMPLE)


def made_of(text: str, parts: Iterable[Sql], binding: Binding = Binding.WHOLE) -> Sql:
    return Sql(text, frozenset().union(*(part.needs for part in parts)), binding)


def call(function: str, *arguments: Sql) -> Sql:
    return made_of(f"{function}({', '.join(each.text for each in arguments)})", arguments)


def chain(operator: str, operands: Sequence[Sql], binding: Binding) -> Sql:
    """Operands with an operator between them, worked out from the left."""
    if len(operands) == 1:
        return operands[0]
    if len(operands) > _TERMS_A_BRACKET:
        brackets = batched(operands, _TERMS_A_BRACKET, strict=False)
        return chain(operator, [chain(operator, each, binding) for each in brackets], binding)
    first, *others = operands
    texts = [first.within(binding), *(each.within(Binding(binding + 1)) for each in others)]
    is_list = len(operands) > _MOST_NAMES_A_LINE and all(map(_is_name, operands))
    space = "\n    " if is_list else " "
    return made_of(f"{space}{operator} ".join(texts), operands, binding)


def _is_name(value: Sql) -> bool:
    return value.binding == Binding.SIMPLE and bool(value.needs)


class Query:
    """Gathers the stored columns, and then lays out those that the outputs need."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._by_text: dict[str, Stored] = {}
        self._names: set[str] = set()

    def number(self, value: float) -> Sql:
        return simple(self.dialect.number(value))

    def store(self, value: Sql, name: str = "", role: str = "") -> Sql:
        """A name for an expression. A `role` is for a reader, and then even a literal gets one."""
        if value.binding == Binding.SIMPLE and (value.needs or not role):
            return value
        if value.text not in self._by_text:
            self._by_text[value.text] = Stored(self._new_name(name, role), value)
        stored = self._by_text[value.text]
        return Sql(stored.name, frozenset([stored]), Binding.SIMPLE)

    def _new_name(self, name: str, role: str) -> str:
        if not role:
            return f"v{len(self._by_text)}"
        stem = "_".join(re.findall(r"[^\W_]+", name.replace("×", "by").lower()))
        stem = stem[: _LONGEST_PLAIN_STEM if stem.isascii() else _LONGEST_STEM]
        names = (f"{stem}_{role}" + (f"_{number}" if number > 1 else "") for number in count(1))
        free = next(each for each in names if each not in self._names)
        self._names.add(free)
        return own_name(free)

    def text(self, outputs: Mapping[str, Sql], table: str) -> str:
        born = self._steps(outputs.values())
        n_steps = max(born.values(), default=0) + 1
        last_read = {need: n_steps for output in outputs.values() for need in output.needs}
        for stored, step in born.items():
            for need in stored.value.needs:
                last_read[need] = max(last_read.get(need, 0), step)
        steps = []
        source = f"{table} AS {SOURCE}"
        for step in range(n_steps):
            carried = [each.name for each in born if born[each] < step < last_read[each]]
            new = [f"{each.value.text} AS {each.name}" for each in born if born[each] == step]
            self._check_width(len(carried) + len(new))
            if step and len(born) <= _MOST_STARRED:
                carried = ["*"]
            columns = [", ".join(carried), *new] if carried else new
            select = _select(columns or ["1 AS nothing_read"], f"{source} {self.dialect.fence}")
            source = f"rowkin_step_{step + 1}"
            steps.append(f"{source} AS (\n{select}\n)")
        self._check_width(len(outputs))
        named = [f"{value.text} AS {quoted(name)}" for name, value in outputs.items()]
        return "WITH " + ",\n".join(steps) + "\n" + _select(named, source)

    def _steps(self, outputs: Iterable[Sql]) -> dict[Stored, int]:
        """The step in which each needed column is worked out."""
        needed = {need for output in outputs for need in output.needs}
        for stored in reversed(self._by_text.values()):
            if stored in needed:
                needed |= stored.value.needs
        steps: dict[Stored, int] = {}
        earliest = 0
        for stored in filter(needed.__contains__, self._by_text.values()):
            after = [steps[need] + 1 for need in stored.value.needs]
            steps[stored] = max([earliest, *after]) if after else 0
            if len(steps) % _COLUMNS_ABREAST == 0:
                earliest = max(earliest, steps[stored])
        return steps

    def _check_width(self, n_columns: int) -> None:
        dialect = self.dialect
        if n_columns > dialect.most_columns:
            raise CannotExpress(
                f"it takes {n_columns:,} columns at once, and {dialect.title} allows "
                f"{dialect.most_columns:,}",
                "DuckDB and ONNX have no such limit.",
            )


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source.rstrip()}"
