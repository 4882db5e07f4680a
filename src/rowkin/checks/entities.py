"""People, policies and other things that have several rows each."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowkin.checks.defect import Defect, with_groups
from rowkin.checks.identifiers import named_like_id, words
from rowkin.data.frames import with_columns
from rowkin.data.ids import entity_keys
from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.problem.problem import Problem
from rowkin.problem.rows import read_groups
from rowkin.records import Array
from rowkin.scoring.groups import row_hashes

_SUBJECTS = {
    "patient",
    "subject",
    "subj",
    "person",
    "participant",
    "individual",
    "customer",
    "client",
    "user",
    "member",
    "student",
    "household",
    "policy",
    "policyholder",
}
_FILLERS = {"id", "no", "nr", "num", "number", "code", "key", "name", "uuid"}
_FEWEST = 15


def subject_column(problem: Problem) -> str | None:
    """An input that is named for the subject of the rows, such as patient_id, and that repeats."""
    for column in problem.schema.columns:
        named, cells = words(column.name), problem.frame[column.name]
        is_whole = column.kind == "category" or (
            column.kind == "number" and not (cells % 1 > 0).any()
        )
        if (
            is_whole
            and named & {*_SUBJECTS, "id"}
            and named <= _SUBJECTS | _FILLERS
            and _FEWEST <= cells.nunique() < cells.count()
            and _evenly_repeated(cells)
        ):
            return column.name
    return None


def _evenly_repeated(cells: pd.Series) -> bool:
    """A count of patients, unlike their ids, piles up on a few values or leaves many out."""
    return bool(
        cells.value_counts().iloc[0] <= 0.1 * len(cells)
        and (
            cells.dtype == "category"
            or "id" in words(cells.name)
            or np.ptp(cells.dropna()) < 1.1 * cells.nunique()
            or cells.min() >= 100
        )
    )


def repeated_ids(problem: Problem, name: str) -> Iterator[Defect]:
    """An identifier that names a few rows twice."""
    if problem.table.cells[name].is_unique:
        return
    codes = entity_keys(problem.cells(name)).codes
    repeated = (codes >= 0) & pd.Series(codes).duplicated(keep=False).to_numpy()
    if not repeated.any() or repeated.mean() > 0.2:
        return
    whole = row_hashes(
        with_columns(problem.frame[repeated], {problem.task.target: problem.outcome.y[repeated]})
    )
    differing = pd.Series(whole).groupby(codes[repeated]).nunique() > 1
    ids = problem.cells(name)[repeated].astype("str").unique()
    message = (
        f"{name!r} repeats {counted(len(differing), 'id')} ({listing(ids, 4)}), "
        f"{differing.sum():,} of them with different values. Keep one row of each, or say --group "
        f"{name!r}."
    )
    yield Defect("duplicate_rows", message, "medium", (name,), problem.row_numbers(repeated))


def repeated_entities(problem: Problem) -> Iterator[Defect]:
    """A column of many values, each with a few rows that agree in other, varied columns."""
    if problem.roles.group:
        return
    frame = problem.frame
    for column in problem.schema.columns:
        if column.kind != "category" and not named_like_id(column.name):
            continue
        codes, values = pd.factorize(frame[column.name])
        if not max(2 * _FEWEST, len(frame) / 100) <= len(values) <= len(frame) / 1.5:
            continue
        order = np.argsort(codes, kind="stable")
        first, second = (
            each[(np.diff(codes[order]) == 0) & (codes[order][1:] >= 0)][:5_000]
            for each in (order[:-1], order[1:])
        )
        fixed = [
            name
            for name in frame
            if name != column.name and _is_fixed(pd.factorize(frame[name])[0], first, second)
        ]
        if len(fixed) >= (1 if named_like_id(column.name) else 2):
            message = (
                f"{column.name!r} has {len(values):,} values, and the rows of each agree in "
                f"{listing(fixed, 4)}. "
                f"If the model is meant for new ones, say --group {column.name!r}; otherwise the "
                "score will be too kind."
            )
            groups = pd.Series(read_groups(problem.table, column.name), problem.table.cells.index)
            yield Defect(
                "repeated_entities", message, "medium", (column.name,), mended=with_groups(groups)
            )
            return


def _is_fixed(codes: Array, first: Array, second: Array) -> bool:
    by_chance = np.sum((np.bincount(codes + 1) / len(codes)) ** 2)
    return bool(
        len(first) >= _FEWEST and by_chance < 0.6 and np.mean(codes[first] == codes[second]) > 0.98
    )
