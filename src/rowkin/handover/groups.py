"""The zones and groups of a long column, which a table names, and their members."""

from collections.abc import Iterator, Sequence
from itertools import product

from rowkin.handover.conditions import KEY_COLUMNS, Condition, conditions_by_row, keys_of
from rowkin.predictors.tables import MOST_LISTED_LEVELS, RatingTable
from rowkin.prepare.features import OTHER, Feature

# `grouped` is the table's own column, and `group` what the table gives as its level.
GROUP_COLUMNS = ("grouped", "group", *KEY_COLUMNS)


def grouped_sides(table: RatingTable, info: Sequence[Feature]) -> list[bool]:
    """For each axis, whether its rows go by a name and not by their levels."""
    return [
        table.stand_in is not None
        or (not info[axis.index].is_ordered and len(axis.groups) - 1 > MOST_LISTED_LEVELS)
        for axis in table.axes
    ]


def group_name(table: RatingTable, row: int) -> str:
    """The brackets keep it apart from the user's own levels."""
    return f"({'zone' if len(table.axes) == 1 else 'group'} {row + 1})"


def filed_conditions(table: RatingTable, info: Sequence[Feature]) -> list[list[list[Condition]]]:
    """For each axis, what falls in each of its rows, with a name in place of a long list."""
    by_axis = []
    for axis, is_grouped in zip(table.axes, grouped_sides(table, info), strict=True):
        conditions = conditions_by_row(axis, info[axis.index])
        if is_grouped:
            conditions = [_named(table, row, each) for row, each in enumerate(conditions)]
        by_axis.append(conditions)
    return by_axis


def _named(table: RatingTable, row: int, conditions: list[Condition]) -> list[Condition]:
    others = [each for each in conditions if each.level == OTHER]
    if others and len(conditions) == 1:
        return conditions
    return [Condition(level=group_name(table, row)), *others]


def on_borrowing(table: RatingTable, info: Sequence[Feature]) -> str:
    """What a table's stand-in did in the fit, and does in a prediction."""
    own, *others = (info[index].own_name for index in table.input_indices)
    if len(others) == 1:
        (parent,) = others
        return (
            f"Each {own} borrows from its {parent}, so the zones hold the effect of {parent} too. "
            f"An unlisted {own} takes the zone that is given for its {parent}."
        )
    coordinates = " and ".join(others)
    return (
        f"Each {own} borrows from its neighbours by {coordinates}, so the zones hold their effect "
        f"too. An unlisted {own} takes the zone that is given for its square of the map."
    )


def members(table: RatingTable, info: Sequence[Feature]) -> Iterator[dict[str, object]]:
    """A record for each level of a named row, and then those of any stand-in."""
    for axis, is_grouped in zip(table.axes, grouped_sides(table, info), strict=True):
        if not is_grouped:
            continue
        feature = info[axis.index]
        for row, conditions in enumerate(conditions_by_row(axis, feature)):
            group = {"grouped": feature.own_name, "group": group_name(table, row)}
            for level in sorted(conditions, key=lambda each: each.level or ""):
                if level.level != OTHER:
                    yield group | keys_of([level], [feature])
    yield from _stand_in_members(table, info)


def _stand_in_members(table: RatingTable, info: Sequence[Feature]) -> Iterator[dict[str, object]]:
    if table.stand_in is None:
        return
    (axis,) = table.axes
    features = [info[index] for index in table.stand_in.feature_indices]
    cells = product(*map(conditions_by_row, table.stand_in.axes, features, strict=True))
    for of_cell, row in zip(cells, table.stand_in.rows.ravel().tolist(), strict=True):
        if row != axis.groups[-1]:
            group = {"grouped": info[axis.index].own_name, "group": group_name(table, row)}
            for conditions in product(*of_cell):
                yield group | keys_of(conditions, features)
