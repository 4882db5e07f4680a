"""The formulas of one row, before it is known where on a sheet each will stand."""

import re
from collections.abc import Callable
from dataclasses import dataclass

_REFERENCE = re.compile(r"@([0-9]+)")


@dataclass(frozen=True, kw_only=True)
class Step:
    """A cell of one row. With no `formula` it is typed in. `value` is that of the typical row.

    A formula holds none of the user's text, and refers to another step by its `reference`.
    """

    number: int
    label: str
    formula: str
    value: float | str | bool

    @property
    def reference(self) -> str:
        return f"@{self.number}"

    def formula_at(self, address: Callable[[int], str]) -> str:
        """Given the address of the step with each number."""
        return "=" + _REFERENCE.sub(lambda found: address(int(found[1])), self.formula)


class Steps(list[Step]):
    def add(self, label: str, formula: str, value: float | str | bool = "") -> Step:
        """A spreadsheet works out a formula whose value is "" as soon as it opens the file."""
        self.append(Step(number=len(self), label=label, formula=formula, value=value))
        return self[-1]

    def working(self, label: str, formula: str, value: float | str | bool = "") -> str:
        """The reference to a new step, or to the one that the formula only repeats."""
        if _REFERENCE.fullmatch(formula):
            return formula
        return self.add(label, formula, value).reference
