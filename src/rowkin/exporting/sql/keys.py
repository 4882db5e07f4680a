"""A category's cell as the key of its level, by `Level`'s rules and with no regular expression.

SQLite has none. A rule that could not change any answer is left out, which spares the reader and
the engine.
"""

from dataclasses import replace

from rowkin.arithmetic.levels import SPACES, Level
from rowkin.exporting.sql.choices import Branch, among, case
from rowkin.exporting.sql.dialects import Dialect, text
from rowkin.exporting.sql.query import Query, Sql, made_of, simple

_GAP = ""
_DIGITS = "'0123456789'"


def indices_by_key(level: Level) -> dict[str, int]:
    """Any other key is that of any other category."""
    unkeyed = sorted(set(level.spellings.values()) - {*level.keys.values(), level.gap, level.other})
    # No tidied text begins with a space.
    made_up = {f" {level.labels[index]}": index for index in unkeyed}
    return {**level.keys, **made_up, _GAP: level.gap}


def level_key(level: Level, cell: str, query: Query) -> Sql:
    name = level.column.name
    dialect = query.dialect
    known = [*level.keys, *level.spellings, *level.gaps]
    has_inner_spaces = any(" " in each for each in known)
    tidied = _tidied(f"COALESCE(CAST({cell} AS TEXT), '')", dialect, has_inner_spaces)
    spelling = tidied if level.keeps_case else _lowered(tidied, level, dialect)
    spelled = query.store(Sql(spelling), name, "text")
    stem = spelled
    if any(key.removeprefix("-").isdigit() for key in level.keys):
        stem = query.store(_without_zero_decimals(spelled), name, "stem")
    branches = [*_exceptions(level, spelled, dialect), *_loosenings(level, stem)]
    return query.store(case(branches, stem, depth=1), name, "key")


def _tidied(cell: str, dialect: Dialect, has_inner_spaces: bool) -> str:
    others = [f"{dialect.character}({ord(each)})" for each in SPACES if each != " "]
    if not has_inner_spaces:
        return f"TRIM({cell}, {' || '.join(["' '", *others])})"
    for other in others:
        cell = f"REPLACE({cell}, {other}, ' ')"
    # Follow each space with a mark. Of a run, only the first space then has no mark before it.
    mark = others[0]
    marked = f"REPLACE(TRIM({cell}), ' ', ' ' || {mark})"
    return f"REPLACE(REPLACE({marked}, {mark} || ' ', ''), {mark}, '')"


def _lowered(spelling: str, level: Level, dialect: Dialect) -> str:
    capitals = {} if dialect.lowers_as_predict else level.capitals
    for capital, small in capitals.items():
        if not capital.isascii():
            spelling = f"REPLACE({spelling}, {text(capital)}, {text(small)})"
    return f"LOWER({spelling})"


def _exceptions(level: Level, spelled: Sql, dialect: Dialect) -> list[Branch]:
    lowered = spelled
    if level.keeps_case:
        lowered = made_of(_lowered(spelled.text, level, dialect), [spelled])
    without_gaps = replace(level, gaps=(), keeps_case=False)
    gaps = [
        each
        for each in level.gaps
        if each != _GAP and (level.keeps_case or without_gaps.index(each) != level.gap)
    ]
    branches = [(among(lowered, gaps, depth=1), simple(text(_GAP)))] if gaps else []
    key_of = {index: text(key) for key, index in reversed(indices_by_key(level).items())}
    for index in dict.fromkeys(level.spellings.values()):
        spellings = [each for each, found in level.spellings.items() if found == index]
        branches.append((among(spelled, spellings, depth=1), simple(key_of.get(index, "NULL"))))
    return branches


def _without_last(spelling: str) -> str:
    return f"SUBSTR({spelling}, 1, LENGTH({spelling}) - 1)"


def _without_zero_decimals(spelled: Sql) -> Sql:
    up_to_mark = f"RTRIM({spelled.text}, '0')"
    whole = _without_last(up_to_mark)
    conditions = (
        f"{spelled.text} LIKE '%0'",
        f"({up_to_mark} LIKE '_%.' OR {up_to_mark} LIKE '_%,')",
        f"RTRIM({whole}, {_DIGITS}) IN ('', '-')",
        f"{whole} <> '-'",
    )
    return case([(Sql("\n      AND ".join(conditions)), Sql(whole))], spelled, depth=1)


def _loosenings(level: Level, stem: Sql) -> list[Branch]:
    name = stem.text
    branches = [(Sql(f"{name} LIKE '_%.'"), Sql(_without_last(name)))]
    if any(key.isdigit() for key in level.keys):
        is_padded = Sql(f"{name} LIKE '0%' AND RTRIM({name}, {_DIGITS}) = ''")
        branches.append((is_padded, Sql(f"COALESCE(NULLIF(LTRIM({name}, '0'), ''), '0')")))
    return branches
