"""Perils that a policy may do without: who has the cover, and which claims show that."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from rowkin.data.cells import match_levels
from rowkin.errors import require, suggestion
from rowkin.models.premium.book import Book
from rowkin.models.tables import Tabular
from rowkin.predictors.locating import rows_and_volumes
from rowkin.predictors.perils import NOT_COVERED
from rowkin.predictors.tables import MOST_LISTED_LEVELS, Axis, RatingTable, Tables
from rowkin.prepare.features import EMPTY, Feature
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.spelling import option

# Without one claim where the others' rate would give so many, the 95% bound on a level's rate is
# 6% of theirs. A real risk of a tenth of theirs looks so once in 150.
_EXPECTED_TO_DECIDE = 50
# From so many it is no chance among like risks, but it may be a low risk and not the lack of one.
_EXPECTED_TO_ASK = 10
# A plan has a few levels. Among more, such as regions, some go without a claim for other reasons.
_MOST_LEVELS_OF_A_PLAN = 6
_ZERO_AND_ONE = ("0", "1")


@dataclass(frozen=True)
class Cover:
    """The `levels` of a `column` that have a peril's cover. The other known levels lack it."""

    column: str
    levels: tuple[str, ...]

    @classmethod
    def named(cls, column: str, levels: str | None, rows: Rows) -> Self:
        """`levels` are as the user typed them, between commas. By default they are "yes"."""
        candidates = (each for _, each in _categories(rows) if each.source == column)
        known = next(map(_levels, candidates), ())
        require(
            known,
            f"{option('cover')} needs yes/no, 0/1 or a category of up to {MOST_LISTED_LEVELS} "
            f"levels, and {column!r} is not read as one. If it holds codes, say "
            f"{option('category', column)}.",
        )
        typed = [levels] if levels in known else (levels or "yes").split(",")
        found = match_levels(typed, known, yes_no=True)
        for level, place in zip(typed, found, strict=True):
            require(
                place >= 0,
                f"{column!r} has no level {level!r}. {suggestion(level, known)} Name those that "
                f"have the cover after a colon, as in {column}:{known[0]}.",
            )
        return cls(column, tuple(known[place] for place in np.unique(found)))

    def __str__(self) -> str:
        return f"{self.column}:{','.join(self.levels)}"

    @property
    def condition(self) -> str:
        return f"{self.column!r} is {' or '.join(map(repr, self.levels))}"

    def axis(self, info: Sequence[Feature]) -> Axis:
        """Its row is 1 for a level that lacks the cover, and 0 for any other or an unknown one."""
        index = [each.source for each in info].index(self.column)
        known = _levels(info[index])
        # The rows of a fold may spell a level otherwise, or not have it.
        found = match_levels(self.levels, known, yes_no=True)
        lacks_cover = ~np.isin(np.arange(len(known)), found)
        return _axis(info, index, groups=np.append(lacks_cover, 0))

    def is_lacking(self, values: Array, info: Sequence[Feature]) -> Array:
        axis = self.axis(info)
        return axis.rows(values[:, axis.index]) == 1

    def tables(self, info: Sequence[Feature]) -> Tables:
        """A factor of 1 with the cover, and of 0 without."""
        axis = self.axis(info)
        values = np.array([[0], [NOT_COVERED]])[: axis.size]
        table = RatingTable((axis,), values, errors=0 * values, exposure=np.zeros(axis.size))
        return Tables(np.zeros(1), (table,))

    def check(self, info: tuple[Feature, ...], models: Iterable[Tabular | None]) -> None:
        """Refuse options that would merge a factor of zero, or set the others against it."""
        axis = self.axis(info)
        for constraints in (model.constraints(info) for model in models if model):
            require(
                axis.index not in constraints.zoned_features,
                f"{self.column!r} says who has a cover, so it takes no zones.",
            )
            base = constraints.base_levels.get(axis.index)
            require(
                base is None or match_levels([str(base)], self.levels, yes_no=True)[0] >= 0,
                f"{base!r} of {self.column!r} lacks a cover, so it cannot be its base level. Give "
                "that option to the other perils alone.",
            )


def covered(rows: Rows, cover: Cover | None) -> AbstractContextManager[Rows]:
    """The policies that have the cover, until the end of a block."""
    return rows.where(partial(_has_cover, cover.axis(rows.info))) if cover else nullcontext(rows)


def _has_cover(axis: Axis, part: Part) -> Array:
    return part.apply(axis.rows, axis.index) == 0


def with_some_cover(values: Array, info: Sequence[Feature], covers: Iterable[Cover]) -> Array:
    """Rows of features, in which any level that covers no peril gives way to one that does."""
    axes = [cover.axis(info) for cover in covers]
    values = values.copy()
    for index in {axis.index for axis in axes}:
        own = [axis for axis in axes if axis.index == index]
        has_none = np.all([axis.rows(values[:, index]) == 1 for axis in own], axis=0)
        values[has_none, index] = own[0].groups.argmin()
    return values


class Suspicion(NamedTuple):
    """The levels outside a `cover` have no claim, where the others' rate would give `expected`."""

    cover: Cover
    expected: float
    is_settled: bool


def suspected_covers(book: Book) -> dict[str, Suspicion]:
    """For each peril, the likeliest column of who has its cover. Only one of two levels settles."""
    found: dict[str, list[Suspicion]] = {}
    for index, feature in _categories(book.rows):
        n_levels = len(_levels(feature))
        if n_levels > _MOST_LEVELS_OF_A_PLAN:
            continue
        axis = _axis(book.rows.info, index, groups=np.arange(n_levels + 1))
        unfitted = np.zeros((axis.size, 1))
        table = RatingTable((axis,), unfitted, unfitted, exposure=unfitted[:, 0])
        exposure = rows_and_volumes(table, book.rows)[1]
        level = axis.rows(book.claimants.values[:, axis.index])[book.claims.policy]
        for number, peril in enumerate(book.claims.perils):
            counts = np.bincount(level[book.claims.peril == number], minlength=axis.size)
            if suspicion := _suspicion(feature, counts, exposure):
                found.setdefault(peril, []).append(suspicion)
    return {
        peril: max(own, key=lambda each: (each.is_settled, each.expected))
        for peril, own in found.items()
    }


def _suspicion(feature: Feature, counts: Array, exposure: Array) -> Suspicion | None:
    """The last count and exposure are those of the levels that are too rare to be listed."""
    levels = np.array(_levels(feature), object)
    if not counts[:-1].any():
        return None
    expected = exposure[:-1] * counts.sum() / exposure[counts > 0].sum()
    lacks_cover = (counts[:-1] == 0) & (expected >= _EXPECTED_TO_ASK)
    if not lacks_cover.any():
        return None
    n_expected = float(expected[lacks_cover].sum())
    is_yes_no = len({*levels} - {EMPTY}) <= 2
    cover = Cover(feature.source, tuple(levels[~lacks_cover]))
    return Suspicion(cover, n_expected, is_yes_no and n_expected >= _EXPECTED_TO_DECIDE)


def _categories(rows: Rows) -> Iterator[tuple[int, Feature]]:
    """The columns whose levels a table lists one by one, and the numbers that are all 0 or 1."""
    for index, feature in enumerate(rows.info):
        if feature.name != feature.source:
            continue
        if feature.is_ranked or not feature.is_ordered:
            if 1 < len(_levels(feature)) <= MOST_LISTED_LEVELS:
                yield index, feature
        elif feature.is_whole and feature.levels is None:
            values = rows.outline(index)
            if (np.nanmin(values, initial=1), np.nanmax(values, initial=0)) == (0, 1):
                yield index, feature


def _levels(feature: Feature) -> tuple[str, ...]:
    if feature.levels is None:
        return _ZERO_AND_ONE
    # A gap in an ordered category shares the last bin with any unknown level.
    return feature.levels[: len(feature.cuts) + 1] if feature.cuts else feature.levels


def _axis(info: Sequence[Feature], index: int, *, groups: Array) -> Axis:
    """With a bin for each of its `_levels`, and a last one for any other."""
    return Axis(index=index, cuts=np.ones(1) if info[index].levels is None else None, groups=groups)
