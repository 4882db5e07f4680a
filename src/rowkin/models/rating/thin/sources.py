"""The columns from which a thin category can borrow: its parents, or its coordinates."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from rowkin.errors import DataError
from rowkin.models.rating.constraints import Constraints
from rowkin.prepare.features import EMPTY, Feature, Features, level_codes
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array

# A shorter column, such as a vehicle's fuel, is a rating factor that people expect to see.
_FEWEST_PARENT_LEVELS = 10
_FEWEST_CHILDREN_A_PARENT = 2
# Two rows of a level may differ in their parent this often, as a share of any two rows: a few
# makes share a model's name.
_MOST_STRAY_SHARE = 0.1
# The same for a parent that the user names, where only a plain mistake is refused.
_MOST_STRAY_SHARE_IF_STATED = 0.5
# Coordinates that vary more than this within a level say more than the level does.
_MOST_VARIANCE_WITHIN = 1e-4
# The words that name two coordinates, northwards first.
_COORDINATE_WORDS = (
    ({"lat", "latitude"}, {"lon", "long", "lng", "longitude"}),
    ({"northing", "north"}, {"easting", "east"}),
    ({"y"}, {"x"}),
)
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Source(NamedTuple):
    """Features: parents from the nearest upwards, or two coordinates."""

    indices: tuple[int, ...]
    is_map: bool = False


def sources(
    features: Features, index: int, constraints: Constraints, free: Collection[int]
) -> Iterator[Source]:
    """The one that the user stated, or else those that are evident among the `free` features."""
    if index in constraints.coordinates:
        yield Source(constraints.coordinates[index], is_map=True)
    elif index in constraints.parents:
        chain = constraints.ancestors(index)
        for child, parent in zip((index, *chain), chain, strict=False):
            _require_nested(features, child, parent)
        yield Source(chain)
    elif constraints.finds_sources:
        if coordinates := _evident_coordinates(features, index, free):
            yield Source(coordinates, is_map=True)
        if chain := _evident_parents(features, index, free):
            yield Source(chain)


def known_codes(features: Features, index: int) -> Array:
    return level_or_none(features.values[:, index], features.info[index].levels or ())


def level_or_none(column: Array, levels: tuple[str, ...]) -> Array:
    """Each row's level, or the number of levels where it is unlisted or empty."""
    codes = level_codes(column, len(levels))
    return np.where(codes == levels.index(EMPTY), len(levels), codes) if EMPTY in levels else codes


def n_levels(feature: Feature) -> int:
    return len(feature.levels or ())


def commonest_parents(rows: Rows, child: int, parent: int) -> Array:
    """For each level and then the unlisted ones, a parent; or the number of parents for none."""
    levels = {each: rows.info[each].levels or () for each in (child, parent)}
    n_children, n_parents = map(len, levels.values())
    pairs = rows.sum(_rows_of_pairs, levels)[:n_children].tocoo()
    counts = pd.DataFrame({"rows": pairs.data, "child": pairs.row, "of": pairs.col})
    rising = counts.sort_values(["rows", "of"]).drop_duplicates("child", keep="last")
    parents = np.full(n_children + 1, n_parents)
    parents[rising["child"]] = rising["of"]
    return parents


def _rows_of_pairs(part: Part, levels: dict[int, tuple[str, ...]]) -> Any:
    codes = tuple(level_or_none(part.column(index), each) for index, each in levels.items())
    shape = tuple(len(each) + 1 for each in levels.values())
    return sparse.csr_array((np.ones(len(codes[0])), codes), shape)


def _stray_share(features: Features, child: int, parent: int) -> float:
    """How often a row's parent is not that of its level's first row, over chance."""
    children = known_codes(features, child)
    is_listed = children < n_levels(features.info[child])
    parents = known_codes(features, parent)[is_listed]
    _, first_rows, level = np.unique(children[is_listed], return_index=True, return_inverse=True)
    shares = np.bincount(parents) / max(len(parents), 1)
    by_chance = (len(parents) - len(first_rows)) * (1 - shares @ shares)
    n_strays = np.count_nonzero(parents != parents[first_rows][level])
    return float(n_strays / by_chance) if by_chance > 0 else np.nan


def _require_nested(features: Features, child: int, parent: int) -> None:
    if _stray_share(features, child, parent) > _MOST_STRAY_SHARE_IF_STATED:
        inner, outer = (features.info[each].name for each in (child, parent))
        raise DataError(
            f"{outer!r} cannot be the parent of {inner!r}: the rows of one {inner!r} mostly "
            f"differ in their {outer!r}. Join the two into one column, or name another parent."
        )


def _evident_parents(features: Features, index: int, free: Collection[int]) -> tuple[int, ...]:
    sizes = {each: n_levels(features.info[each]) for each in (index, *free)}
    candidates = [
        each
        for each in free
        if not features.info[each].is_ordered and sizes[each] >= _FEWEST_PARENT_LEVELS
    ]
    chain = [index]
    for candidate in sorted(candidates, key=lambda each: (-sizes[each], each)):
        is_coarser = _FEWEST_CHILDREN_A_PARENT * sizes[candidate] <= sizes[chain[-1]]
        if is_coarser and _stray_share(features, chain[-1], candidate) <= _MOST_STRAY_SHARE:
            chain.append(candidate)
    return tuple(chain[1:])


def _evident_coordinates(features: Features, index: int, free: Collection[int]) -> tuple[int, ...]:
    words = {each: _words(features.info[each]) for each in sorted(free)}
    for sides in _COORDINATE_WORDS:
        named = [[each for each in words if words[each] & side] for side in sides]
        north, east = (
            [each for each in of_side if _is_constant_within(features, index, each)]
            for of_side in named
        )
        if len(north) == len(east) == 1 and north != east:
            return north[0], east[0]
    return ()


def _words(feature: Feature) -> set[str]:
    is_plain = feature.levels is None and feature.name == feature.source
    return {word.lower() for word in _WORDS.findall(feature.name)} if is_plain else set()


def _is_constant_within(features: Features, index: int, number: int) -> bool:
    codes = known_codes(features, index)
    column = features.values[:, number]
    is_known = (codes < n_levels(features.info[index])) & ~np.isnan(column)
    known = pd.Series(column[is_known])
    within = (known - known.groupby(codes[is_known]).transform("mean")).var()
    return bool(within < _MOST_VARIANCE_WITHIN * known.var())


def in_one_unit(places: Array, info: Sequence[Feature]) -> Array:
    """Away from the equator, a degree of longitude is shorter than one of latitude."""
    latitude_words, _ = _COORDINATE_WORDS[0]
    for side, feature in enumerate(info):
        if _words(feature) & latitude_words and np.nanmax(np.abs(places[:, side])) <= 90:
            lengths = np.full(2, np.cos(np.radians(np.nanmedian(places[:, side]))))
            lengths[side] = 1
            return places * lengths
    return places
