"""Where each part of a page goes: the order of its sections, their anchors, and how tables wrap."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, groupby
from typing import NamedTuple

import pandas as pd
from markupsafe import Markup, escape

from rowkin.findings import Finding, counted
from rowkin.reporting.page import Block, Chart, Page, TextTable

FINDINGS_ANCHOR = "findings"
# So many findings can be read at a glance. Of more, those that are only for the record are folded.
_MOST_FINDINGS_UNFOLDED = 4
# A sentence may always wrap. So may a phrase in a tight table, and a label too, except on a phone.
_LONGEST_LABEL = 16
_LONGEST_PHRASE = 34
# What fits across a sheet of A4 or a window of 900 pixels, in characters. A wider table is tight.
_PAGE_CHARACTERS = 88
_COLUMN_GAP_CHARACTERS = 3
# A longer table scrolls in a box of its own, so that what follows stays within reach.
_MOST_ROWS_UNBOXED = 60
_NUMBER = r"[-+−~<]? ?\d[\d,.]*(?:e[-+]\d+)?%?"
_INTERVAL = rf"\((?:{_NUMBER}) to (?:{_NUMBER})\)"
_FIGURE = re.compile(rf"{_NUMBER}(?: \({_NUMBER}\))?|–")
_ESTIMATE = re.compile(rf"({_NUMBER}) ({_INTERVAL})")
_OPTION = re.compile(r"(?<![\w-])--[a-z]+(?:-[a-z]+)*")


@dataclass(frozen=True)
class Part:
    """A section in its place. Its `runs` are neighbouring blocks of one class, by its name."""

    anchor: str
    title: str
    runs: list[tuple[str, list[Block]]]
    folded: bool
    extent: str


def parts(page: Page) -> list[Part]:
    """The sections that have content: the open ones, and then the folded."""
    sections = sorted((each for each in page.sections if each.blocks), key=lambda each: each.folded)
    anchors = _anchors([section.title for section in sections])
    return [
        Part(
            anchor=anchor,
            title=section.title,
            runs=[(kind.__name__, list(run)) for kind, run in groupby(section.blocks, type)],
            folded=section.folded,
            extent=_extent(section.blocks),
        )
        for section, anchor in zip(sections, anchors, strict=True)
    ]


def _anchors(titles: Sequence[str]) -> Iterator[str]:
    """Made of a title's words, so that a link still holds for the report of another run."""
    taken = {FINDINGS_ANCHOR}
    for title in titles:
        stem = "-".join(re.findall("[a-z0-9]+", title.lower())) or "section"
        variants = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
        anchor = next(each for each in variants if each not in taken)
        taken.add(anchor)
        yield anchor


def _extent(blocks: Sequence[Block]) -> str:
    counts = Counter(map(type, blocks))
    nouns = {Chart: "chart", TextTable: "table"}
    return ", ".join(counted(counts[kind], noun) for kind, noun in nouns.items() if counts[kind])


def split_findings(findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    """Those to show, and those to fold."""
    minor = [each for each in findings if each.severity == "low"]
    if len(findings) <= _MOST_FINDINGS_UNFOLDED or len(minor) < 2:
        return list(findings), []
    return [each for each in findings if each.severity != "low"], minor


def prose(text: str) -> Markup:
    """Escaped text, in which no line breaks at the hyphens of an option's name.

    >>> str(prose("Say --edge-weight <b>."))
    'Say <span class="option">--edge-weight</span> &lt;b&gt;.'
    """
    return Markup(_OPTION.sub(r'<span class="option">\g<0></span>', escape(text)))


class Cell(NamedTuple):
    """An estimate's `interval` is set apart from its `text`, and may go on a line below."""

    text: str
    interval: str = ""


@dataclass(frozen=True)
class Grid:
    """A table's cells, and each column's style: figures, labels, phrases or sentences."""

    rows: list[list[Cell]]
    styles: list[str]
    is_tight: bool

    @property
    def is_long(self) -> bool:
        return len(self.rows) > _MOST_ROWS_UNBOXED


def grid(cells: pd.DataFrame) -> Grid:
    columns = [[str(cell) for cell in column] for _, column in cells.items()]
    styles = [_style(column) for column in columns]
    # The first column names the rows, even if it does so by numbers.
    if styles[1:] and styles[0] == "figures":
        styles[0] = "labels"
    # Headings and sentences can wrap, though not within a word.
    widths = [
        max(min(_longest(column), _LONGEST_PHRASE), _longest(str(heading).split()))
        for heading, column in zip(cells.columns, columns, strict=True)
    ]
    return Grid(
        rows=[[_cell(text) for text in row] for row in zip(*columns, strict=True)],
        styles=styles,
        is_tight=sum(widths) + _COLUMN_GAP_CHARACTERS * len(widths) > _PAGE_CHARACTERS,
    )


def _longest(texts: Sequence[str]) -> int:
    return max(map(len, texts), default=0)


def _style(column: Sequence[str]) -> str:
    texts = [_cell(text).text for text in column if text]
    if _longest(texts) > _LONGEST_PHRASE:
        return "sentences"
    # Some cells may say why they have no figure.
    n_figures = sum(bool(_FIGURE.fullmatch(text)) for text in texts)
    if 2 * n_figures > len(texts):
        return "figures"
    return "phrases" if _longest(texts) > _LONGEST_LABEL else "labels"


def _cell(text: str) -> Cell:
    estimate = _ESTIMATE.fullmatch(text)
    return Cell(estimate[1], estimate[2]) if estimate else Cell(text)
