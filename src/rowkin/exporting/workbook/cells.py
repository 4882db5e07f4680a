"""The formulas that read what the user typed: a number, a gap, or a level.

They match text by EXACT, since MATCH and = ignore letter case, and MATCH takes * and ? for
wildcards.
"""

from functools import cached_property

import numpy as np

from rowkin.arithmetic.levels import SPACES, Level, lowered
from rowkin.arithmetic.nodes import IsGap, Number
from rowkin.data.kinds.texts import MISSING_AMONG_VALUES, MISSING_MARKERS
from rowkin.exporting.workbook.blocks import BlockSheet
from rowkin.exporting.workbook.steps import Steps

# A spreadsheet's number for 1970-01-01.
SERIAL_OF_1970 = 25_569
# A serial number holds a moment to about a microsecond, so it is rounded to what was typed.
_MILLISECONDS_A_DAY = 86_400_000
# The capital sigma and the dotted I, which LOWER would treat by their place or the locale.
_LOWERED_BY_CONTEXT = "\u03a3\u0130"
_DIGITS = "{0,1,2,3,4,5,6,7,8,9}"


class CellReader:
    """`typed` gives the reference to each column's cell."""

    def __init__(self, steps: Steps, lists: BlockSheet, typed: dict[str, str]) -> None:
        self._steps = steps
        self._lists = lists
        self._typed = typed

    @cached_property
    def _markers(self) -> str:
        markers = np.array([*MISSING_MARKERS, *MISSING_AMONG_VALUES], object)
        return self._lists.add("What stands for an empty number", markers[markers != ""]).grid

    def is_gap(self, node: IsGap) -> str:
        cell = self._typed[node.column.name]
        is_marker = f"SUMPRODUCT(--EXACT({self._markers},LOWER(TRIM({cell}))))>0"
        return f'IF(ISNUMBER({cell}),FALSE,OR(TRIM({cell})="",{is_marker}))'

    def number(self, node: Number) -> str:
        """Any other text is an error, which then shows in place of the prediction."""
        cell = number = self._typed[node.column.name]
        if node.column.kind != "number":
            days = f"({cell}-{SERIAL_OF_1970})" if node.column.kind == "date" else cell
            number = f"ROUND({days}*{_MILLISECONDS_A_DAY},0)/{_MILLISECONDS_A_DAY}"
        return f"IF(ISNUMBER({cell}),{number},IF({self.is_gap(IsGap(node.column))},0,NA()))"

    def level(self, node: Level) -> str:
        """By the rules of `Level`."""
        name = node.column.name
        text = self._typed[name]
        for space in SPACES.replace(" ", ""):
            text = _substituted(text, space, " ")
        tidied = self._steps.working(f"{name}: tidied", f"TRIM({text})")
        small = self._steps.working(f"{name}: in small letters", _lowered(tidied))
        folded = tidied if node.keeps_case else small
        rules = (
            ("empty", dict.fromkeys(node.gaps, node.gap), small),
            ("spellings", node.spellings, folded),
            ("levels", node.keys, self._loosened(name, folded)),
        )
        index = str(node.other)
        for title, indices, key in reversed(rules):
            if listed := {text: each for text, each in indices.items() if text}:
                found = self._found(f"{name}: {title}", listed, key)
                index = f"IF({found}>0,{found}-1,{index})"
        return f'IF({tidied}="",{node.index("")},{index})'

    def _found(self, title: str, indices: dict[str, int], key: str) -> str:
        """One more than the index of a key, or 0 if it is not listed."""
        rows = np.array([(text, index + 1) for text, index in indices.items()], object)
        block = self._lists.add(title, rows, headings=["text", "level"])
        formula = f"SUMPRODUCT(EXACT({block.column(0)},{key})*{block.column(1)})"
        return self._steps.working(title, formula)

    def _loosened(self, name: str, text: str) -> str:
        """As `levels.loosened`, without the regular expressions that Excel long lacked."""
        head = f'LEFT({text},FIND(".",SUBSTITUTE({text},",",".")&".")-1)'
        head = self._steps.working(f"{name}: before any decimal mark", head)
        tail = f"MID({text},LEN({head})+2,LEN({text}))"
        is_whole = _are_digits(f'MID({head},1+(LEFT({head},1)="-"),LEN({head}))')
        has_zeros = f'AND({tail}<>"",SUBSTITUTE({tail},"0","")="",{is_whole})'
        text = self._steps.working(f"{name}: without .00", f"IF({has_zeros},{head},{text})")
        others = f'SUBSTITUTE({text},"0","")'
        unpadded = f'IF({others}="","0",MID({text},FIND(LEFT({others},1),{text}),LEN({text})))'
        has_stop = f'AND(LEN({text})>1,RIGHT({text},1)=".")'
        formula = (
            f"IF({has_stop},LEFT({text},LEN({text})-1),IF({_are_digits(text)},{unpadded},{text}))"
        )
        return self._steps.working(f"{name}: without a full stop or leading zeros", formula)


def _substituted(text: str, old: str, new: str) -> str:
    return f'SUBSTITUTE({text},_xlfn.UNICHAR({ord(old)}),"{new}")'


def _lowered(text: str) -> str:
    for capital in _LOWERED_BY_CONTEXT:
        text = _substituted(text, capital, lowered(capital))
    return f"LOWER({text})"


def _are_digits(text: str) -> str:
    n_digits = f'SUMPRODUCT(LEN({text})-LEN(SUBSTITUTE({text},{_DIGITS},"")))'
    return f"AND(LEN({text})>0,{n_digits}=LEN({text}))"
