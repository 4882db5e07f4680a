"""One column on its way to being typed, with the record of what was done and what is open."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.kinds.column import Column
from rowkin.data.kinds.declared import Declared
from rowkin.data.kinds.evidence import Evidence
from rowkin.data.kinds.number_text import parse_codes, parse_numbers
from rowkin.data.kinds.plain import plain_numbers
from rowkin.data.kinds.texts import MISSING_AMONG_VALUES, MISSING_MARKERS, Texts, is_among, matches
from rowkin.errors import listing
from rowkin.findings import MOST_ROWS_LISTED, Finding, Severity, counted
from rowkin.records import Array
from rowkin.spelling import option


@dataclass
class ColumnSource:
    """A column's cells, with the options and the evidence that bear on them.

    `fitted` is how a model read the column, if this is a later table. A reader that meets an open
    question adds it to `questions` and carries on, so that one message can list them all. `gaps`
    counts the rows of each spelling that was read as missing.
    """

    table: Table
    name: str
    evidence: Evidence
    fitted: Column | None = None
    questions: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    gaps: dict[str, int] = field(default_factory=dict)
    merged: str = ""
    has_short_years: bool = False

    @cached_property
    def cells(self) -> pd.Series:
        return self.table.cells[self.name]

    @cached_property
    def declared(self) -> Declared:
        return Declared.of(self.table, self.name)

    @cached_property
    def missing(self) -> tuple[str, ...]:
        remembered = self.fitted.missing if self.fitted else ()
        return _updated(remembered, self.declared.missing, self.declared.not_missing)

    @cached_property
    def not_missing(self) -> tuple[str, ...]:
        remembered = self.fitted.not_missing if self.fitted else ()
        return _updated(remembered, self.declared.not_missing, self.declared.missing)

    @cached_property
    def plain_numbers(self) -> tuple[Array, str | None] | None:
        """The column as numbers, with their decimal mark, if it is text that one cast reads."""
        is_overruled = self.declared.decimal == "," or "NA" in self.not_missing
        if self.cells.dtype != "str" or is_overruled:
            return None
        return plain_numbers(self.cells)

    @cached_property
    def texts(self) -> Texts:
        """Every distinct text, those of missing values too."""
        return Texts.verbatim(self.cells)

    def is_declared_missing(self, distinct: pd.Series) -> Array:
        """Which texts the user, or the model, names as missing. Numbers match by value."""
        found = is_among(distinct, self.missing)
        codes = parse_codes(self.missing)
        if len(codes):
            # Neither a thousands mark nor a leading zero: -999.0 and -999,00, but not 099.
            is_simple = matches(distinct, r"^[-−]?(?:0|[1-9]\d*)(?:[.,](?:\d\d?|\d{4,}))?$")
            numbers = parse_numbers(distinct[is_simple].str.replace(",", "."), ".")
            found[is_simple] |= np.isin(numbers, codes)
        return found

    def is_missing(self, *, among_values: bool) -> Array:
        """Which of `texts` stand for a missing value."""
        distinct = self.texts.distinct
        usual = (*MISSING_MARKERS, *MISSING_AMONG_VALUES) if among_values else MISSING_MARKERS
        is_real = distinct.isin(self.not_missing).to_numpy()
        # "NA" may be a region and "na" a gap, but unless both are there, either names the other.
        unmatched = set(self.not_missing) - set(distinct[is_real])
        is_real = is_real | is_among(distinct, unmatched)
        return (is_among(distinct, usual) & ~is_real) | self.is_declared_missing(distinct)

    @cached_property
    def values(self) -> Texts:
        """The texts that stand for a value, should the column hold numbers, dates or times."""
        return self.texts.only(~self.is_missing(among_values=True))

    def record_gaps(self, is_missing: Array, *, among_values: bool) -> None:
        """Count the texts that are read as missing, and list those that could have been values."""
        distinct = self.texts.distinct
        is_written = is_missing & (distinct != "").to_numpy()
        if not is_written.any():
            return
        counts = self.texts.counts()
        for spelling, count in zip(distinct[is_written], counts[is_written], strict=True):
            self.gaps[spelling] = self.gaps.get(spelling, 0) + int(count)
        is_notable = is_written & ~self.is_declared_missing(distinct)
        if among_values or self.fitted:
            is_notable &= ~is_among(distinct, MISSING_MARKERS)
        if not is_notable.any():
            return
        spellings = sorted(set(distinct[is_notable]))
        remedy = option("not_missing", f"{self.name}={spellings[0]}")
        self.note(
            "missing_spelling",
            f"holds {listing(spellings, 4)}, read as empty. If that is a real value, say {remedy}.",
            self.texts.rows_of(is_notable),
        )

    def note(self, kind: str, predicate: str, rows: Array, severity: Severity = "low") -> None:
        """Add a finding about a mask of rows. `predicate` follows the column's name."""
        numbers = self.cells.index[rows]
        listed = tuple(numbers[:MOST_ROWS_LISTED].tolist())
        finding = Finding(
            kind=kind,
            message=f"In {counted(len(numbers), 'row')}, {self.name!r} {predicate}",
            severity=severity,
            columns=(self.name,),
            rows=listed,
            unlisted=len(numbers) - len(listed),
        )
        self.findings.append(finding)

    def ask(self, predicate: str) -> None:
        self.questions.append(f"Column {self.name!r} {predicate}")

    def first(self, texts: Texts, mask: Array) -> tuple[str, int]:
        """The first of some distinct texts, and the number of its first row."""
        index = int(np.argmax(texts.rows_of(mask)))
        return texts.distinct[texts.codes[index]], self.cells.index[index]

    def ask_about_strays(self, texts: Texts, is_stray: Array, kind: str) -> None:
        if not is_stray.any():
            return
        text, row = self.first(texts, is_stray)
        others = sorted(set(texts.distinct[is_stray]) - {text})
        also = f" (others hold {listing(others, 4)})" if others else ""
        self.ask(
            f"holds {kind}s, but row {row} holds {text!r}{also}. Mend that cell, read it as a gap "
            f"with {option('missing', text)}, or fit with {self.type_option('category')}."
        )

    def type_option(self, kind: str) -> str:
        return option("type", f"{self.name}={kind}")


def _updated(
    remembered: tuple[str, ...], added: tuple[str, ...], removed: tuple[str, ...]
) -> tuple[str, ...]:
    kept = [each for each in remembered if each not in removed]
    return tuple(dict.fromkeys([*kept, *added]))
