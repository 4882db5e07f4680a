"""The pass that types and checks every row of a large table, as its sample was typed."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.schema import Schema
from rowkin.findings import Finding, merged
from rowkin.outcome import Outcome
from rowkin.prepare.parts.part import POSITION
from rowkin.problem.problem import Problem, read_outcome
from rowkin.problem.rows import usable_rows, with_unit_weight
from rowkin.records import Array
from rowkin.runtime.progress import announce
from rowkin.selection.large.dealing import KEY, ROW, TIME, Dealer
from rowkin.selection.large.keys import Together, draws
from rowkin.selection.large.levels import Levels
from rowkin.selection.large.source import FirstLook, LargeSource, joined

# The sample's own findings of these kinds count only its rows, so those of all rows replace them.
_COUNTED_IN_ALL_ROWS = ("impossible_rows", "zero_exposure", "zero_weight", "empty_rows")


class _Typed(NamedTuple):
    frame: pd.DataFrame
    outcome: Outcome
    time: Array | None
    is_usable: Array
    findings: list[Finding]


def _typed(screened: Problem, table: Table) -> _Typed:
    """Some rows, read as those of the `screened` sample were."""
    # The sample has shown what a blank target means, which one part alone may not.
    spec = replace(screened.spec, blank_target=screened.spec.blank_target or "predict")
    needed = {*screened.schema.names, spec.exposure, spec.weight, spec.time}
    columns = tuple(each for each in screened.all_columns.columns if each.name in needed)
    frame, of_cells = Schema(columns).read_later(table)
    outcome = read_outcome(table, spec, screened.task, frame)
    time = frame[spec.time].to_numpy(float) if spec.time else None
    is_usable, of_rows = usable_rows(table, spec, screened.family, outcome, time, is_part=True)
    # A column may well be empty in one stretch of the file.
    findings = [each for each in (*of_cells, *of_rows) if each.kind != "empty_column"]
    return _Typed(frame[screened.schema.names], outcome, time, is_usable, findings)


@dataclass(kw_only=True)
class FullReading:
    """It keeps, as they were typed, the rows of the keys that draw below `sampled_share`.

    Attributes
    ----------
    most_unlabelled
        If there are no more rows to predict than this, they are kept too.
    on_part
        It is shown each part, with the mask of its usable rows.
    weight, exposure
        The totals of the labelled rows.
    """

    screened: Problem
    together: Together
    seed: int
    sampled_share: float
    most_unlabelled: int
    on_part: Callable[[Table, Array], None] | None = None
    n_labelled: int = 0
    n_unlabelled: int = 0
    weight: float = 0.0
    exposure: float = 0.0
    levels: dict[int, Levels] = field(default_factory=dict)
    _findings: list[Finding] = field(default_factory=list)
    _sampled: list[Table] = field(default_factory=list)
    _sampled_keys: list[Array] = field(default_factory=list)
    _unlabelled: list[Table] = field(default_factory=list)

    def run(self, source: LargeSource, look: FirstLook, dealer: Dealer | None) -> None:
        """The `dealer`, if any, gets every labelled row."""
        columns = enumerate(self.screened.schema.columns)
        self.levels = {index: Levels(each) for index, each in columns if not each.is_numeric}
        n_read = 0
        for table in source:
            announce("Reading every row", n_read, look.n_rows)
            n_read += len(table)
            typed = _typed(self.screened, table)
            self._findings = merged([*self._findings, *table.findings, *typed.findings])
            self._keep_unlabelled(table.take(np.isnan(typed.outcome.y)))
            if self.on_part:
                self.on_part(table, typed.is_usable)
            if typed.is_usable.any():
                arrays = self._labelled(table, typed)
                if dealer:
                    dealer.add(arrays)

    def _keep_unlabelled(self, table: Table) -> None:
        self.n_unlabelled += len(table)
        if self.n_unlabelled > self.most_unlabelled:
            self._unlabelled.clear()
        elif len(table):
            self._unlabelled.append(table)

    def _labelled(self, table: Table, typed: _Typed) -> dict[int | str, Array]:
        rows = slice(None) if typed.is_usable.all() else np.flatnonzero(typed.is_usable)
        table, outcome = table.take(rows), typed.outcome.take(rows)
        inputs = {
            index: self.levels[index].codes(cells) if index in self.levels else cells.to_numpy()
            for index, (_, cells) in enumerate(typed.frame.iloc[rows].items())
        }
        keys = self.together.keys(table, inputs)
        is_sampled = draws(keys, self.seed) < self.sampled_share
        self._sampled.append(table.take(is_sampled))
        self._sampled_keys.append(keys[is_sampled])
        arrays: dict[int | str, Array] = {
            KEY: keys,
            ROW: table.cells.index.to_numpy(),
            POSITION: self.n_labelled + np.arange(len(table)),
            "y": outcome.y,
            "weight": outcome.weight,
            "exposure": outcome.exposure,
        }
        arrays.update(inputs.items())
        if typed.time is not None:
            arrays[TIME] = typed.time[rows]
        self.n_labelled += len(table)
        self.weight += float(outcome.weight.sum())
        self.exposure += float(outcome.exposure.sum())
        return arrays

    def kept_rows(self) -> tuple[Table, Array]:
        """They are handed over, with the key of each labelled one."""
        table = replace(joined([*self._sampled, *self._unlabelled]), stream=None, findings=())
        keys = np.concatenate(self._sampled_keys)
        self._sampled, self._sampled_keys, self._unlabelled = [], [], []
        return table, keys

    def sample(self) -> tuple[Problem, Array]:
        """The same as a problem."""
        table, keys = self.kept_rows()
        # The labelled rows come first.
        typed = _typed(self.screened, table.take(slice(len(keys))))
        problem = replace(
            self.screened,
            table=table,
            frame=typed.frame,
            outcome=with_unit_weight(replace(typed.outcome, group=pd.factorize(keys)[0])),
            time=typed.time,
            unlabelled=np.arange(len(keys), len(table)),
            findings=self.findings(self.screened),
        )
        return problem, keys

    def findings(self, sample: Problem) -> tuple[Finding, ...]:
        """Those of a screened sample, and those of all the rows."""
        of_all_rows = {(each.kind, each.columns) for each in self._findings}
        of_sample = [
            each
            for each in sample.findings
            if each.kind not in _COUNTED_IN_ALL_ROWS
            and (each.kind, each.columns) not in of_all_rows
        ]
        return (*of_sample, *self._findings)
