"""People, policies and other things that have several rows each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.checks.agreement import Likeness, RowComparer, rank_correlation
from rowkin.checks.defect import Defect, WithGroups
from rowkin.checks.entity_signs import (
    FEWEST_FIXED,
    FEWEST_SUBJECTS,
    are_even,
    could_be_entities,
    has_one_outcome,
    is_repeated_by_design,
)
from rowkin.checks.identifiers import could_be_years, name_words, named_like_id
from rowkin.checks.inputs import sampled
from rowkin.data.frames import with_columns
from rowkin.data.ids import entity_keys
from rowkin.data.kinds.code_names import could_be_codes
from rowkin.data.schema import Column
from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.problem.problem import Problem
from rowkin.problem.roles import DROPPED_ON_REQUEST
from rowkin.problem.rows import read_groups
from rowkin.records import Array
from rowkin.scoring.groups import row_hashes
from rowkin.spelling import option

_SUBJECT_WORDS = {
    *("id", "patient", "subject", "subj", "person", "participant", "individual", "student"),
    *("customer", "client", "user", "member", "household", "policy", "policyholder"),
}
# With any word but these, as in "patient age", the name is of something that the subject has.
_FILLER_WORDS = {"no", "nr", "num", "number", "code", "key", "name", "uuid"}
_QUANTITY_WORDS = {
    *("age", "year", "quarter", "month", "week", "day", "hour", "date", "time", "period"),
}
# Sales by shop and month are laid out just as visits by patient are. Only the name can tell then.
_CATEGORY_WORDS = {
    *_QUANTITY_WORDS,
    *("postcode", "postal", "zip", "zipcode", "area", "district", "region", "territory", "zone"),
    *("city", "town", "county", "state", "province", "country", "site", "location", "station"),
    *("shop", "store", "branch", "school", "hospital", "clinic", "centre", "center"),
    *("lecturer", "teacher", "instructor", "doctor", "agent", "broker"),
    *("prof", "professor", "department", "dept", "village", "variety", "species", "treatment"),
    *("product", "item", "brand", "make", "model", "type", "category", "occupation"),
}
# Ids are spread evenly, and either fill their range or are too large to be counts.
_MOST_SHARE_OF_A_SUBJECT = 0.1
_MOST_RANGE_AN_ID = 1.1
_LEAST_LONG_ID = 100
# Neighbouring values of a quantity have like targets. Neighbouring ids do not.
_SMOOTH_CORRELATION = 0.5
# A column that many rows lack, such as a year of death, does not say whose they are.
_LEAST_SHARE_KNOWN = 0.7
# Enough to see that a column has too few values, or fractions, without reading it all.
_SAMPLE_ROWS = 2_000

# An id that repeats in more rows than this does so by design.
_MOST_SHARE_REPEATED = 0.2

# A column that may be either is worth a word if it has many values, each with a few rows.
_FEWEST_POSSIBLE_ENTITIES = 2 * FEWEST_SUBJECTS
_FEWEST_ROWS_AN_ENTITY = 1.5
_MOST_ROWS_AN_ENTITY = 100
_MOST_LISTED = 4


class RepeatedColumn(NamedTuple):
    """A column of names or codes that repeat, and whether they are those of entities."""

    name: str
    likeness: Likeness
    names_entities: bool


def subject_column(problem: Problem) -> str | None:
    """An input that is named for the subject of the rows, such as patient_id, and that repeats."""
    for column in problem.schema.columns:
        words = name_words(column.name)
        is_named_so = words & _SUBJECT_WORDS and words <= _SUBJECT_WORDS | _FILLER_WORDS
        if is_named_so and _holds_repeated_ids(column, problem.frame[column.name]):
            return column.name
    return None


def _holds_repeated_ids(column: Column, cells: pd.Series) -> bool:
    """A count of patients, unlike their ids, piles up on a few values or leaves many out."""
    if not (column.has_levels or column.kind == "number"):
        return False
    n_distinct = cells.nunique()
    if not FEWEST_SUBJECTS <= n_distinct < cells.count():
        return False
    if cells.value_counts().iloc[0] > _MOST_SHARE_OF_A_SUBJECT * len(cells):
        return False
    if column.has_levels:
        return True
    if (cells % 1 > 0).any():
        return False
    fills_its_range = _fills_its_range(cells.dropna().unique())
    return bool("id" in name_words(column.name) or fills_its_range or cells.min() >= _LEAST_LONG_ID)


def _fills_its_range(distinct: Array) -> bool:
    return bool(np.ptp(distinct) < _MOST_RANGE_AN_ID * len(distinct))


def repeated_ids(problem: Problem, name: str) -> Iterator[Defect]:
    """An identifier that names a few rows twice."""
    if problem.table.cells[name].is_unique:
        return
    ids = problem.cells(name)
    codes = entity_keys(ids).codes
    is_repeated = (codes >= 0) & pd.Series(codes).duplicated(keep=False).to_numpy()
    if not 0 < is_repeated.mean() <= _MOST_SHARE_REPEATED:
        return
    target = {problem.task.target: problem.outcome.y[is_repeated]}
    hashes = row_hashes(with_columns(problem.frame[is_repeated], target))
    has_differing_rows = pd.Series(hashes).groupby(codes[is_repeated]).nunique() > 1
    examples = listing(ids[is_repeated].astype("str").unique(), _MOST_LISTED)
    remedy = f"Keep one row of each, or say {option('group', name)}."
    if name == problem.roles.group:
        remedy = (
            f"It is used as {option('group')}, so the rows of each stay on one side of every "
            "split. If they were entered twice, keep one."
        )
    message = (
        f"{name!r} repeats {counted(len(has_differing_rows), 'id')} ({examples}), "
        f"{has_differing_rows.sum():,} of them with different values. {remedy}"
    )
    rows = problem.row_numbers(is_repeated)
    yield Defect("duplicate_rows", message, "medium", columns=(name,), rows=rows)


def is_named_like_category(name: str) -> bool:
    return _has_word(name, _CATEGORY_WORDS)


def _has_word(name: str, vocabulary: set[str]) -> bool:
    words = name_words(name)
    stems = {word.removesuffix(ending) for word in words for ending in ("s", "id", "code")}
    return not vocabulary.isdisjoint(words | stems)


def repeated_columns(problem: Problem, comparer: RowComparer) -> list[RepeatedColumn]:
    """The columns that might name entities, the likeliest first."""
    found = []
    for name, cells in _possible_ids(problem):
        sets, values = pd.factorize(cells, sort=True)
        is_known = sets >= 0
        if is_known.mean() < _LEAST_SHARE_KNOWN or not could_be_entities(
            np.bincount(sets[is_known])
        ):
            continue
        is_number = pd.api.types.is_numeric_dtype(cells)
        if is_number and not (named_like_id(name) or could_be_codes(values.to_numpy())):
            continue
        likeness = comparer.likeness(sets, [name])
        if is_number and _is_quantity(name, values.to_numpy(), sets, problem.outcome.y):
            names_entities = _are_ids_in_order_of_outcome(values.to_numpy(), likeness)
        else:
            names_entities = _names_entities(name, likeness)
        found.append(RepeatedColumn(name, likeness, names_entities))
    return sorted(found, key=_precedence)


def _precedence(column: RepeatedColumn) -> tuple[float, int]:
    """By how alike the targets are. Of two as good, such as eye and patient, the wider wins."""
    return -round(column.likeness.target_correlation, 1), len(column.likeness.sizes)


def _possible_ids(problem: Problem) -> Iterator[tuple[str, pd.Series]]:
    """Inputs of names or whole numbers, and dropped columns: their rows stay just as alike."""
    rows = sampled(len(problem.frame), _SAMPLE_ROWS)
    for column in problem.schema.columns:
        cells = problem.frame[column.name]
        if column.is_numeric:
            has_fractions = (cells.to_numpy()[rows] % 1 > 0).any()
            if column.kind != "number" or has_fractions:
                continue
        yield column.name, cells
    for name, reason in problem.left_out.items():
        if reason == DROPPED_ON_REQUEST and problem.kind_of(name) not in ("date", "time"):
            cells = problem.cells(name)
            yield name, cells if cells.dtype.kind in "iuf" else cells.astype("str")


def _is_quantity(name: str, distinct: Array, sets: Array, y: Array) -> bool:
    """Whether the order of the numbers matters, as that of ages or years does."""
    if _may_be_named_id(name):
        return False
    is_known = sets >= 0
    means = np.bincount(sets[is_known], y[is_known]) / np.bincount(sets[is_known])
    is_smooth = rank_correlation(means[:-1], means[1:]) > _SMOOTH_CORRELATION
    return is_smooth or could_be_years(distinct) or _has_word(name, _QUANTITY_WORDS)


def _are_ids_in_order_of_outcome(distinct: Array, likeness: Likeness) -> bool:
    """Ids that were given out to the cases first look like a quantity, but for other signs."""
    signs = [
        _fills_its_range(distinct),
        likeness.has_counter,
        len(likeness.fixed) >= FEWEST_FIXED,
    ]
    return has_one_outcome(likeness) and sum(signs) > 1


def _may_be_named_id(name: str) -> bool:
    """As "pid" and "USUBJID" are. It is one sign of several, so "lipid" does no harm."""
    return named_like_id(name) or name.lower().endswith("id")


def _names_entities(name: str, likeness: Likeness) -> bool:
    if has_one_outcome(likeness):
        # A few values that fix nothing but the target are its finer classes, and a plain leak.
        are_many = len(likeness.sizes) >= _FEWEST_POSSIBLE_ENTITIES
        return are_many or bool(likeness.fixed) or are_even(likeness.sizes)
    if is_named_like_category(name):
        return False
    return is_repeated_by_design(likeness, is_named_id=_may_be_named_id(name))


def possible_entities(problem: Problem, repeated: list[RepeatedColumn]) -> Iterator[Defect]:
    """An input that stays one, though its values each have rows that agree in other columns."""
    for name, likeness, _ in repeated:
        is_named_id = named_like_id(name)
        if name not in problem.frame or not (problem.schema[name].has_levels or is_named_id):
            continue
        sizes = likeness.sizes
        has_few_rows = _FEWEST_ROWS_AN_ENTITY <= sizes.mean() <= _MOST_ROWS_AN_ENTITY
        has_fixed_columns = len(likeness.fixed) >= (1 if is_named_id else FEWEST_FIXED)
        if len(sizes) >= _FEWEST_POSSIBLE_ENTITIES and has_few_rows and has_fixed_columns:
            yield _entity_finding(problem, name, len(sizes), likeness.fixed)
            return


def _entity_finding(problem: Problem, name: str, n_entities: int, fixed: list[str]) -> Defect:
    message = (
        f"{name!r} has {n_entities:,} values, and the rows of each agree in "
        f"{listing(fixed, _MOST_LISTED)}. If the model is meant for new ones, say "
        f"{option('group', name)}; otherwise the score will be too kind."
    )
    groups = pd.Series(read_groups(problem.table, name), index=problem.table.cells.index)
    mended = WithGroups(groups)
    return Defect("repeated_entities", message, "medium", columns=(name,), mended=mended)
