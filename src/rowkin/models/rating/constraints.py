"""What the user asks of rating tables, with each column's name resolved to a feature's index."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from rowkin.data.cells import as_text, fold
from rowkin.data.names import match_name
from rowkin.errors import OptionError, require, suggestion
from rowkin.prepare.features import Feature, checked_cuts
from rowkin.records import Array

_DIRECTIONS = {"increasing": 1, "decreasing": -1, "1": 1, "+1": 1, "-1": -1}


@dataclass(frozen=True, kw_only=True)
class Constraints:
    """The options of `Tabular`. A direction is 1 or -1, and a pair has its lower index first."""

    directions: Mapping[int, int]
    cuts: Mapping[int, Array]
    base_levels: Mapping[int, Any]
    offset: int | None
    forced_pairs: tuple[tuple[int, int], ...]
    forbidden_pairs: frozenset[tuple[int, int]]

    @classmethod
    def resolve(
        cls,
        info: Sequence[Feature],
        *,
        monotone: Mapping[str, str | int],
        bands: Mapping[str, Any],
        base_levels: Mapping[str, Any],
        offset: str | None,
        forced_pairs: Iterable[str | Sequence[str]],
        forbidden_pairs: Iterable[str | Sequence[str]],
    ) -> Self:
        directions = {
            _number_index(info, name, "monotone", may_be_banded=True): _direction(direction)
            for name, direction in monotone.items()
        }
        cuts = {
            _number_index(info, name, "bands"): checked_cuts(name, points)
            for name, points in bands.items()
        }
        levels = {_index(info, name, "base_levels"): level for name, level in base_levels.items()}
        return cls(
            directions=directions,
            cuts=cuts,
            base_levels=levels,
            offset=None if offset is None else _number_index(info, offset, "offset"),
            forced_pairs=tuple(dict.fromkeys(_pair(info, pair) for pair in forced_pairs)),
            forbidden_pairs=frozenset(_pair(info, pair) for pair in forbidden_pairs),
        )

    @property
    def named_features(self) -> set[int]:
        """Those that must be tried, however many columns there are."""
        in_pairs = {index for pair in self.forced_pairs for index in pair}
        return {*self.directions, *self.cuts, *self.base_levels, *in_pairs}

    def check(self, info: Sequence[Feature]) -> None:
        """Refuse options that contradict each other, and base levels that do not exist."""
        unpairable = {*self.directions, self.offset}
        for pair in self.forced_pairs:
            names = " and ".join(repr(info[index].name) for index in pair)
            require(
                pair not in self.forbidden_pairs,
                f"The pair of {names} is both forced and forbidden.",
            )
            require(
                unpairable.isdisjoint(pair),
                f"The pair of {names} cannot be forced: a monotone or offset column joins no pair.",
            )
        for index, level in self.base_levels.items():
            encode_base_level(info[index], level)


def encode_base_level(feature: Feature, level: object) -> Array:
    """A base level as the feature would hold it, in a column of one row."""
    if feature.levels is not None and (feature.is_ranked or not feature.is_ordered):
        folded_levels = [fold(each) for each in feature.levels]
        folded = fold(as_text(level))
        require(
            folded in folded_levels,
            f"{feature.name!r} has no level {level!r}. {suggestion(str(level), feature.levels)}",
        )
        return np.array([folded_levels.index(folded)], float)
    number = pd.to_numeric(pd.Series([level]), errors="coerce").to_numpy(float)
    require(
        np.isfinite(number[0]),
        f"The base level of {feature.name!r} must be a number, not {level!r}.",
    )
    if feature.cuts is None:
        return number
    return np.searchsorted(feature.cuts, number, side="right").astype(float)


def _direction(given: str | int) -> int:
    spelled = str(given).lower()
    require(spelled in _DIRECTIONS, f"monotone takes increasing or decreasing, not {given!r}.")
    return _DIRECTIONS[spelled]


def _index(info: Sequence[Feature], name: object, named_by: str) -> int:
    """The feature of this name, or else the first that was made from the column of this name."""
    names = [feature.name for feature in info]
    sources = [feature.source for feature in info]
    for known in (names, sources):
        match = match_name(name, known)
        if match is not None:
            return known.index(match)
    hint = suggestion(str(name), dict.fromkeys(sources))
    raise OptionError(f"{named_by} names {name!r}, which is not an input. {hint}")


def _number_index(
    info: Sequence[Feature], name: object, named_by: str, *, may_be_banded: bool = False
) -> int:
    index = _index(info, name, named_by)
    feature = info[index]
    is_plain = feature.levels is None and feature.name == feature.source
    has_an_order = feature.is_ordered and not feature.is_word
    require(
        is_plain or (may_be_banded and has_an_order),
        f"{named_by} needs a column of plain numbers, and {name!r} is not one.",
    )
    return index


def _pair(info: Sequence[Feature], pair: str | Sequence[str]) -> tuple[int, int]:
    names = pair.split(":") if isinstance(pair, str) else pair
    message = f"A pair names two columns, as in a:b, not {pair!r}."
    require(len(names) == 2, message)
    first, second = sorted(_index(info, name, "A pair") for name in names)
    require(first != second, message)
    return first, second
