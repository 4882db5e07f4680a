"""A report as data: what every command's page is made of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rowkin.findings import Finding

# Okabe and Ito's colours, which stay apart under each common kind of colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C6D31")
BLUE, ORANGE, GREEN = COLOURS[:3]
# For what is only a reference, such as a line at zero.
GREY = "#8A8F98"


@dataclass(frozen=True)
class TextTable:
    """A table of text. The row whose first cell is `marked` stands out.

    One with the name of a `file` is also written beside the report, as CSV.
    """

    title: str
    cells: pd.DataFrame
    caption: str = ""
    marked: str | None = None
    file: str | None = None


@dataclass(frozen=True)
class Chart:
    """A matplotlib figure, or SVG markup that is already safe, and how to read it.

    Charts sit two abreast, unless one is `wide`. One with the name of a `file` is also written
    beside the report, as SVG, and its `data` as CSV.
    """

    title: str
    picture: Any
    caption: str
    wide: bool = False
    file: str | None = None
    data: pd.DataFrame | None = None


# A string is a paragraph.
Block = str | TextTable | Chart


@dataclass(frozen=True)
class Section:
    """One without blocks is left out. The `folded` ones follow the others, and open on a click."""

    title: str
    blocks: Sequence[Block]
    folded: bool = False


def folded(sections: Iterable[Section]) -> list[Section]:
    return [replace(section, folded=True) for section in sections]


@dataclass(frozen=True)
class Page:
    """The verdict, the findings and `headline` are also what the terminal shows."""

    title: str
    verdict: Sequence[str]
    findings: Sequence[Finding]
    sections: Sequence[Section]
    headline: TextTable | None = None
    seed: int | None = None

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]
