"""People, policies and other things that have several rows each."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect, WithGroups
from rowkin.checks.identifiers import name_words, named_like_id
from rowkin.data.frames import with_columns
from rowkin.data.ids import entity_keys
from rowkin.data.schema import Column
from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.problem.problem import Problem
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
# A column of fewer values is more likely a kind of subject than the subjects themselves.
_FEWEST_SUBJECTS = 15
# Ids are spread evenly, and either fill their range or are too large to be counts.
_MOST_SHARE_OF_A_SUBJECT = 0.1
_MOST_RANGE_AN_ID = 1.1
_LEAST_LONG_ID = 100

# An id that repeats in more rows than this does so by design.
_MOST_SHARE_REPEATED = 0.2

# With no name to go by, there must be twice the values, each with a few rows.
_FEWEST_ENTITIES = 2 * _FEWEST_SUBJECTS
_FEWEST_ROWS_AN_ENTITY = 1.5
_MOST_ROWS_AN_ENTITY = 100
# Pairs of rows of one entity: enough to tell agreement from chance, and to measure it closely.
_FEWEST_PAIRS = 15
_MOST_PAIRS = 5_000
# A column is fixed if such pairs agree in it but for slips, where any two rows often would not.
_FIXED_AGREEMENT = 0.98
_MOST_CHANCE_AGREEMENT = 0.6
_MOST_LISTED = 4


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
    if not _FEWEST_SUBJECTS <= n_distinct < cells.count():
        return False
    if cells.value_counts().iloc[0] > _MOST_SHARE_OF_A_SUBJECT * len(cells):
        return False
    if column.has_levels:
        return True
    if (cells % 1 > 0).any():
        return False
    fills_its_range = np.ptp(cells.dropna()) < _MOST_RANGE_AN_ID * n_distinct
    return bool("id" in name_words(column.name) or fills_its_range or cells.min() >= _LEAST_LONG_ID)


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
    message = (
        f"{name!r} repeats {counted(len(has_differing_rows), 'id')} ({examples}), "
        f"{has_differing_rows.sum():,} of them with different values. Keep one row of each, or say "
        f"{option('group', name)}."
    )
    rows = problem.row_numbers(is_repeated)
    yield Defect("duplicate_rows", message, "medium", columns=(name,), rows=rows)


def repeated_entities(problem: Problem) -> Iterator[Defect]:
    """A column of many values, each with a few rows that agree in other, varied columns."""
    if problem.roles.group:
        return
    frame = problem.frame
    fewest = max(_FEWEST_ENTITIES, len(frame) / _MOST_ROWS_AN_ENTITY)
    most = len(frame) / _FEWEST_ROWS_AN_ENTITY
    for column in problem.schema.columns:
        is_named_id = named_like_id(column.name)
        if not column.has_levels and not is_named_id:
            continue
        entity, values = pd.factorize(frame[column.name])
        if not fewest <= len(values) <= most:
            continue
        fixed = _fixed_columns(frame, column.name, entity)
        # One may be a mere hierarchy, as a town fixes its region.
        if len(fixed) >= (1 if is_named_id else 2):
            yield _entity_finding(problem, column.name, len(values), fixed)
            return


def _fixed_columns(frame: pd.DataFrame, entity_name: str, entity: Array) -> list[str]:
    """The other columns in which the rows of one entity agree, far more than by chance."""
    order = np.argsort(entity, kind="stable")
    is_pair = (np.diff(entity[order]) == 0) & (entity[order][1:] >= 0)
    first = order[:-1][is_pair][:_MOST_PAIRS]
    second = order[1:][is_pair][:_MOST_PAIRS]
    if len(first) < _FEWEST_PAIRS:
        return []
    fixed = []
    for name in frame.columns.drop(entity_name):
        codes, _ = pd.factorize(frame[name])
        agreement = np.mean(codes[first] == codes[second])
        chance_agreement = np.sum((np.bincount(codes + 1) / len(codes)) ** 2)
        if agreement > _FIXED_AGREEMENT and chance_agreement < _MOST_CHANCE_AGREEMENT:
            fixed.append(name)
    return fixed


def _entity_finding(problem: Problem, name: str, n_entities: int, fixed: list[str]) -> Defect:
    message = (
        f"{name!r} has {n_entities:,} values, and the rows of each agree in "
        f"{listing(fixed, _MOST_LISTED)}. If the model is meant for new ones, say "
        f"{option('group', name)}; otherwise the score will be too kind."
    )
    groups = pd.Series(read_groups(problem.table, name), index=problem.table.cells.index)
    mended = WithGroups(groups)
    return Defect("repeated_entities", message, "medium", columns=(name,), mended=mended)
