"""What the user asks of rating tables, with each column's name resolved to a feature's index."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from rowkin.data.cells import as_text, fold
from rowkin.data.names import match_name
from rowkin.errors import OptionError, require, suggestion
from rowkin.predictors.zoning import MOST_ZONES
from rowkin.prepare.features import Feature, checked_cuts
from rowkin.records import Array
from rowkin.spelling import option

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
    controls: frozenset[int] = frozenset()
    time: int | None = None
    trend: float | None = None
    parents: Mapping[int, int] = field(default_factory=dict)
    coordinates: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    n_zones: Mapping[int, int] = field(default_factory=dict)
    finds_sources: bool = True

    @classmethod
    def resolve(cls, info: Sequence[Feature], options: Any) -> Self:
        """`options` is the `Tabular` that holds them."""
        directions = {
            _number_index(info, name, "monotone", may_be_banded=True): _direction(direction)
            for name, direction in (options.monotone or {}).items()
        }
        levels = {
            _index(info, name, "base_levels"): level
            for name, level in (options.base_levels or {}).items()
        }
        offset = options.offset
        return cls(
            directions=directions,
            cuts=dict(_cuts(info, *each) for each in (options.bands or {}).items()),
            base_levels=levels,
            offset=None if offset is None else _number_index(info, offset, "offset"),
            forced_pairs=tuple(dict.fromkeys(_pair(info, pair) for pair in options.forced_pairs)),
            forbidden_pairs=frozenset(_pair(info, pair) for pair in options.forbidden_pairs),
            controls=_control_indices(info, options.control_columns),
            time=next((index for index, each in enumerate(info) if each.is_trend), None),
            trend=options.trend,
            parents={
                _category_index(info, child, "parents"): _category_index(info, parent, "parents")
                for child, parent in (options.parents or {}).items()
            },
            coordinates={
                _category_index(info, name, "coordinates"): _coordinates(info, pair)
                for name, pair in (options.coordinates or {}).items()
            },
            n_zones={
                _category_index(info, name, "zones"): count
                for name, count in (options.zones or {}).items()
            },
            finds_sources=options.find_sources,
        )

    @property
    def unpaired_features(self) -> set[int]:
        time = () if self.time is None else (self.time,)
        return {*self.directions, *self.controls, *time}

    @property
    def zoned_features(self) -> set[int]:
        """Those that are treated as thin, however few their levels."""
        return {*self.parents, *self.coordinates, *self.n_zones}

    @property
    def source_features(self) -> set[int]:
        return {*self.parents.values(), *chain.from_iterable(self.coordinates.values())}

    @property
    def named_features(self) -> set[int]:
        """Those that must be tried, however many columns there are."""
        in_pairs = chain.from_iterable(self.forced_pairs)
        return {*self._with_own_table, *in_pairs, *self.zoned_features, *self.source_features}

    @property
    def _with_own_table(self) -> set[int]:
        return {*self.unpaired_features, *self.cuts, *self.base_levels, *self.n_zones}

    def ancestors(self, index: int) -> tuple[int, ...]:
        """A feature's stated parent, that one's parent, and so on."""
        line = [index]
        while line[-1] in self.parents:
            require(self.parents[line[-1]] not in line, "parents makes a column its own ancestor.")
            line.append(self.parents[line[-1]])
        return tuple(line[1:])

    def check(self, info: Sequence[Feature]) -> None:
        """Refuse options that contradict each other, and base levels that do not exist."""
        unpairable = {*self.unpaired_features, self.offset}
        for pair in self.forced_pairs:
            names = " and ".join(repr(info[index].name) for index in pair)
            require(
                pair not in self.forbidden_pairs,
                f"The pair of {names} is both forced and forbidden.",
            )
            require(
                unpairable.isdisjoint(pair),
                f"The pair of {names} cannot be forced: a monotone or offset column joins no pair, "
                "nor does a control or the time.",
            )
        for index, level in self.base_levels.items():
            encode_base_level(info[index], level)
        require(self.offset not in self.controls, "A column cannot be both offset and control.")
        require(
            self.trend is None or self.time is not None,
            f"trend needs a column of time that is an input. Name it with {option('time')}.",
        )
        self._check_zones(info)

    def _check_zones(self, info: Sequence[Feature]) -> None:
        for index in self.zoned_features:
            name = info[index].name
            self.ancestors(index)
            has_source = index in self.parents or index in self.coordinates
            require(
                not (index in self.parents and index in self.coordinates),
                f"Give {name!r} a parent or coordinates, not both.",
            )
            require(
                not (has_source and index in self.controls),
                f"{name!r} is a control, so it takes no parent or coordinates.",
            )
            count = self.n_zones.get(index, MOST_ZONES)
            require(
                isinstance(count, Integral) and 2 <= int(count) <= MOST_ZONES,
                f"{name!r} can have 2 to {MOST_ZONES} zones, not {count}.",
            )
        for index in self.source_features:
            require(
                index not in {*self._with_own_table, *self.coordinates, self.offset},
                f"{info[index].name!r} is a parent or a coordinate, and so has no table of its "
                "own. It takes no other option.",
            )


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
        with np.errstate(divide="ignore", invalid="ignore"):
            # A number that has no logarithm lies below every band.
            return np.nan_to_num(feature.from_own_units(number), nan=-np.inf)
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


def _cuts(info: Sequence[Feature], name: str, points: Any) -> tuple[int, Array]:
    """The points are in the column's own units, even if its feature is a logarithm."""
    cuts = checked_cuts(name, points)
    index = _index(info, name, "bands")
    shift = info[index].log_shift
    if shift is None:
        return _number_index(info, name, "bands"), cuts
    require(cuts[0] + shift > 0, f"{name!r} is logged, so its cut points must be above zero.")
    return index, info[index].from_own_units(cuts)


def _control_indices(info: Sequence[Feature], names: Iterable[str]) -> frozenset[int]:
    """A column's name stands for all that is made from it, but for the trend, which carries on."""
    indices = set()
    for name in names:
        named = _index(info, name, "controls")
        source = info[named].source
        is_whole_column = match_name(name, [source]) is not None
        indices |= {
            index
            for index, each in enumerate(info)
            if (index == named or (is_whole_column and each.source == source)) and not each.is_trend
        }
    return frozenset(indices)


def _category_index(info: Sequence[Feature], name: object, named_by: str) -> int:
    index = _index(info, name, named_by)
    require(
        not info[index].is_ordered,
        f"{named_by} needs categories without an order, and {name!r} is not read as such. If it "
        f"holds codes, say {option('category', str(name))}, or give it a categorical dtype.",
    )
    return index


def _coordinates(info: Sequence[Feature], pair: str | Sequence[str]) -> tuple[int, ...]:
    names = re.split("[,:]", pair) if isinstance(pair, str) else pair
    indices = tuple(_number_index(info, name, "coordinates") for name in names)
    require(
        len(set(indices)) == len(indices) == 2,
        f"coordinates takes two columns, as in latitude,longitude, not {pair!r}.",
    )
    return indices


def _pair(info: Sequence[Feature], pair: str | Sequence[str]) -> tuple[int, int]:
    names = pair.split(":") if isinstance(pair, str) else pair
    message = f"A pair names two columns, as in a:b, not {pair!r}."
    require(len(names) == 2, message)
    first, second = sorted(_index(info, name, "A pair") for name in names)
    require(first != second, message)
    return first, second
