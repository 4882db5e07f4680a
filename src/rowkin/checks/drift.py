"""How a later table differs from this one, and how far the two overlap."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from rowkin.checks.defect import Defect
from rowkin.data.cells import category_keys
from rowkin.data.files import Table
from rowkin.data.ids import entity_keys
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, listing
from rowkin.findings import counted
from rowkin.plot_spec import with_plot_spec
from rowkin.prepare.bands import banded
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.scoring.groups import row_hashes

_MOVED = 0.1


def drift(problem: Problem, other: Table) -> Iterator[Defect]:
    columns = [column for column in problem.schema.columns if other.find(column.name)]
    if not columns or not len(other):
        raise DataError(
            "The table of --against has no rows, or none of the input columns. Check its name."
        )
    if absent := tuple(name for name in problem.schema.names if not other.find(name)):
        yield Defect(
            "missing_columns",
            f"The other table lacks {listing(absent)}, which a model of this one would need. Add "
            "or --drop them.",
            "medium",
            absent,
        )
    inputs = [column.name for column in columns]
    columns += [problem.task.column] * bool(other.find(problem.task.target))
    ours, theirs = (
        Schema(tuple(columns)).apply(problem.table).loc[problem.frame.index],
        Schema(tuple(columns)).apply(other),
    )
    both = pd.DataFrame(
        {
            column.name: _stacked(column, ours[column.name], theirs[column.name])
            for column in columns
        }
    )
    is_theirs = np.arange(len(both)) >= len(ours)
    for column in columns:
        rows = both[column.name].notna().to_numpy() | (column.name in inputs)
        if is_theirs[rows].any():
            yield from _moved(column, both[column.name][rows], is_theirs[rows], 1e-3 / len(columns))
    yield from _overlap(problem, other, *np.split(row_hashes(both[inputs]), [len(ours)]))


def _stacked(column: Column, ours: pd.Series, theirs: pd.Series) -> pd.Series:
    """One column over the other, with each category in the first table's spelling."""
    if column.is_numeric:
        return pd.concat([ours, theirs], ignore_index=True)
    names = pd.Series([*ours.array.categories, *theirs.array.categories], dtype="str")
    keys = names if column.is_exact else category_keys(names, yes_no=column.kind == "boolean")
    merged = np.append(pd.factorize(keys)[0], -1)
    codes = np.append(
        ours.array.codes,
        np.where(
            theirs.isna(), -1, theirs.array.codes.astype(np.intp) + len(ours.array.categories)
        ),
    )
    return pd.Series(
        pd.Categorical.from_codes(
            merged[codes], names[np.unique(merged[:-1], return_index=True)[1]]
        )
    )


def _moved(column: Column, cells: pd.Series, is_theirs: Array, level: float) -> Iterator[Defect]:
    band, labels = banded(column, cells, 10 if column.is_numeric else 20)
    counts = pd.DataFrame(
        {
            "this table": np.bincount(band[~is_theirs], minlength=len(labels)),
            "the other": np.bincount(band[is_theirs], minlength=len(labels)),
        },
        pd.Index(labels, name=column.name),
    )
    counts = counts[counts.any(axis=1)]
    shares, expected = (
        counts / counts.sum(),
        np.outer(counts.sum(axis=1), counts.sum()) / len(cells),
    )
    change = shares["the other"] - shares["this table"]
    if (
        change.abs().sum() / 2 >= _MOVED
        and chdtrc(len(counts) - 1, np.sum((counts.to_numpy() - expected) ** 2 / expected)) < level
    ):
        most = shares.iloc[change.abs().argmax()]
        message = (
            f"{column.name!r} has drifted: {change.abs().sum() / 2:.0%} of the rows would have to "
            f"move to match. {most.name!r} holds {most.iloc[0]:.0%} here and {most.iloc[1]:.0%} in "
            "the other table. "
            "Check a model there with rowkin evaluate."
        )
        yield Defect(
            "drift", message, "medium", (column.name,), view=with_plot_spec(shares, "shares")
        )
    if (
        column.kind == "category"
        and len(new := cells[is_theirs & ~cells.isin(cells[~is_theirs].unique())].dropna())
        > 0.02 * is_theirs.sum()
    ):
        message = (
            f"In {counted(len(new), 'row')} of the other table, {column.name!r} holds a level "
            f"that this one lacks ({listing(new.unique(), 4)}). A model counts those as average."
        )
        yield Defect("new_levels", message, "low", (column.name,))


def _overlap(problem: Problem, other: Table, ours: Array, theirs: Array) -> Iterator[Defect]:
    if (name := problem.roles.id) and (found := other.find(name)):
        codes = entity_keys(
            pd.concat([problem.cells(name).astype(object), other.cells[found].astype(object)])
        ).codes
        shared = (codes[: len(ours)] >= 0) & np.isin(codes[: len(ours)], codes[len(ours) :])
        if shared.any():
            message = (
                f"{counted(shared.sum(), 'row')} have a {name!r} that is also in the other table, "
                "so it is no independent test. rowkin evaluate leaves such rows out."
            )
            yield Defect("overlap", message, "high", (name,), problem.row_numbers(shared))
            return
    if (twins := pd.Series(theirs).isin(ours)).any():
        within = pd.Series(ours).duplicated(keep=False).mean()
        message = (
            f"{counted(twins.sum(), 'row')} of the other table ({twins.mean():.1%}) have a twin "
            f"here with the same inputs. Within this table {within:.1%} have one. Delete any that "
            "are copies."
        )
        yield Defect(
            "overlap",
            message,
            "high" if twins.mean() > 2 * within + 0.02 else "low",
            rows=problem.row_numbers(pd.Series(ours).isin(theirs).to_numpy()),
        )
