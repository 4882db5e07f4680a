"""CASE expressions: picking by a number's band, by an index, or by a category's key."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import batched, count

from rowkin.exporting.sql.dialects import text
from rowkin.exporting.sql.query import Binding, Query, Sql, chain, made_of, simple

type Branch = tuple[Sql, Sql]

# A list is easier to read, and halving is quicker where there are many.
_MOST_LISTED = 8
_MOST_LISTED_FOR_A_READER = 60
# Beyond this, keys are first sorted into heaps by their last characters.
MOST_KEYS_IN_TURN = 120
# DuckDB makes a join of any longer list after IN, and its threads then mix up the rows' order.
LONGEST_LIST = 4


def case(branches: Sequence[Branch], otherwise: Sql, depth: int | None = None) -> Sql:
    """With a `depth`, a line for each branch, indented so far."""
    if not branches:
        return otherwise
    end = " " if depth is None else "\n" + "  " * depth
    line = end if depth is None else f"{end}  "
    whens = "".join(f"{line}WHEN {when.text} THEN {then.text}" for when, then in branches)
    parts = [otherwise, *(part for branch in branches for part in branch)]
    return made_of(f"CASE{whens}{line}ELSE {otherwise.text}{end}END", parts)


def comparison(left: Sql, operator: str, right: Sql) -> Sql:
    sides = f"{left.within(Binding.SUM)} {operator} {right.within(Binding.SUM)}"
    return made_of(sides, (left, right), Binding.COMPARISON)


def by_band(
    is_below: Sequence[Sql],
    values: Sequence[Sql],
    if_gap: Branch | None = None,
    depth: int | None = None,
) -> Sql:
    """`is_below` says, for each band but the last, whether a number is in it or in a lower one."""
    last = values[-1]
    bands = [(each, values[at]) for at, each in enumerate(is_below) if values[at] != values[at + 1]]
    return _halved(bands, last, [if_gap] if if_gap else [], depth)


def _halved(bands: list[Branch], last: Sql, first: list[Branch], depth: int | None) -> Sql:
    if depth is not None and len(bands) <= _MOST_LISTED_FOR_A_READER:
        return case([*first, *bands], last, depth)
    while len(bands) > _MOST_LISTED:
        middle = len(bands) // 2
        is_below, value = bands[middle]
        first = [*first, (is_below, _halved(bands[:middle], value, [], None))]
        bands = bands[middle + 1 :]
    return case([*first, *bands], last, depth)


def by_index(index: Sql, values: Sequence[Sql], depth: int | None = None, first: int = 0) -> Sql:
    """`index` is simple, and a whole number that counts from `first`."""
    numbered = list(zip(map(simple, map(str, count(first))), values, strict=False))
    # Of equally common values the last, so that a list reads in order.
    commonest, n_same = Counter(reversed(values)).most_common(1)[0]
    if len(values) - n_same > (_MOST_LISTED if depth is None else _MOST_LISTED_FOR_A_READER):
        return by_band([comparison(index, "<=", at) for at, _ in numbered[:-1]], values)
    branches = [(comparison(index, "=", at), value) for at, value in numbered if value != commonest]
    return case(branches, commonest, depth)


def among(key: Sql, keys: Sequence[str], depth: int | None = None) -> Sql:
    if len(keys) == 1:
        return comparison(key, "=", simple(text(keys[0])))
    if len(keys) > MOST_KEYS_IN_TURN:
        parts = batched(keys, MOST_KEYS_IN_TURN, strict=False)
        return chain("OR", [among(key, each, depth) for each in parts], Binding.EITHER)
    between = " OR " if depth is None else "\n" + "  " * (depth + 2) + "OR "
    lists = (", ".join(map(text, each)) for each in batched(keys, LONGEST_LIST, strict=False))
    tests = (f"{key.within(Binding.SUM)} IN ({each})" for each in lists)
    return made_of(between.join(tests), [key], Binding.EITHER)


def by_key(
    key: Sql, values: Mapping[str, Sql], otherwise: Sql, query: Query, depth: int | None = None
) -> Sql:
    """`key` is simple."""
    listed = {each: value for each, value in values.items() if value != otherwise}
    if len(listed) <= MOST_KEYS_IN_TURN:
        return _in_turn(key, listed, otherwise, depth)
    heaps: dict[str, dict[str, Sql]] = defaultdict(dict)
    for each in sorted(listed):
        heaps[each[-2:].rjust(2)][each] = listed[each]
    ending = query.store(made_of(f"SUBSTR('  ' || {key.text}, LENGTH({key.text}) + 1, 2)", [key]))
    branches = [
        (among(ending, [end]), _in_turn(key, heap, otherwise, None)) for end, heap in heaps.items()
    ]
    return case(branches, otherwise, depth=1)


def _in_turn(key: Sql, values: Mapping[str, Sql], otherwise: Sql, depth: int | None) -> Sql:
    keys_of: dict[Sql, list[str]] = defaultdict(list)
    for each, value in values.items():
        keys_of[value].append(each)
    branches = [(among(key, keys, depth), value) for value, keys in keys_of.items()]
    return case(branches, otherwise, depth)
