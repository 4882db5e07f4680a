"""The rows from which intervals are drawn."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rowkin.outcome import Outcome
from rowkin.prepare.features import Features
from rowkin.prepare.parts.rows import Rows
from rowkin.prepare.projection import Projection
from rowkin.records import Array


@dataclass(frozen=True, kw_only=True)
class Blocks:
    """Large sets of rows that lie near each other, each a `unit` of the `whole`.

    `labels` count from 0. In a graph, `links` is the sparse matrix of which rows are neighbours.
    """

    labels: Array
    unit: str
    whole: str
    links: Any = None

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


class Gap(NamedTuple):
    """The rows that lack one column, and the indices of the features that are made from it."""

    features: Array
    is_missing: Array


@dataclass(frozen=True, kw_only=True)
class Gaps:
    """The `columns` that were filled in some `features`, before any `projection` of them."""

    features: Features
    columns: list[Gap]
    projection: Projection | None = None
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class Sample:
    """The training rows as they were observed: none merged, and none made by oversampling.

    Attributes
    ----------
    outcome
        Its weights have a mean of 1. Its groups are those that depend on each other, and not those
        of a split, which also keeps rows of identical inputs together.
    selected_share
        The share of the columns that were kept, if they were selected on these rows.
    in_parts
        All the rows, if they are in parts. The features and the outcome are then of a sample.
    blocks, gaps
        For effects alone: the further ways in which rows may depend on each other, and which
        values were filled in.
    """

    features: Features
    outcome: Outcome
    selected_share: float = 1.0
    in_parts: Rows | None = None
    blocks: tuple[Blocks, ...] = ()
    gaps: Gaps | None = None

    @classmethod
    def of(
        cls, features: Features, outcome: Outcome, groups: Array | None, selected_share: float = 1.0
    ) -> Self:
        """Without `groups`, each row is independent of the others."""
        group = np.arange(len(outcome)) if groups is None else pd.factorize(groups)[0]
        outcome = replace(outcome, group=group, weight=outcome.weight / outcome.weight.mean())
        return cls(features=features, outcome=outcome, selected_share=selected_share)

    @classmethod
    def of_parts(cls, rows: Rows, has_groups: bool) -> Self:
        if not has_groups:
            rows = rows.with_outcome(_each_alone)
        features, outcome = rows.sample()
        return replace(cls.of(features, outcome, outcome.group), in_parts=rows)

    @property
    def rows(self) -> Rows:
        return self.in_parts or Rows(self.features, self.outcome)

    @property
    def n_groups(self) -> int:
        return int(self.outcome.group.max()) + 1


def _each_alone(outcome: Outcome) -> Outcome:
    return replace(outcome, group=np.arange(len(outcome)))
