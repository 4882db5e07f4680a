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
from rowkin.findings import Severity, counted
from rowkin.plot_spec import with_plot_spec
from rowkin.prepare.bands import banded
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.scoring.groups import row_hashes
from rowkin.spelling import option

# Numbers are compared by deciles, and categories by their commonest levels.
_N_BANDS = 10
_MOST_LEVELS = 20
# For the whole table: Bonferroni's rule shares it among the columns.
_SIGNIFICANCE = 1e-3
# In large tables any drift is significant, so this share of the rows must also have moved.
_LEAST_TOTAL_VARIATION = 0.1
# Any later table brings a few rare levels of its own.
_USUAL_NEW_SHARE = 0.02
# Honest twins are about as common between two tables as within one. Copies are far commoner.
_HONEST_TWIN_RATIO = 2
_HONEST_TWIN_MARGIN = 0.02
_MOST_LISTED = 4


def drift(problem: Problem, other: Table) -> Iterator[Defect]:
    inputs = [column for column in problem.schema.columns if other.find(column.name)]
    if not inputs or not len(other):
        raise DataError(
            f"The table of {option('against')} has no rows, or none of the input columns. Check "
            "its name."
        )
    yield from _missing_columns(problem, other)

    target = problem.task.column
    compared = [*inputs, target] if other.find(target.name) else inputs
    both = _stacked_tables(problem, other, Schema(tuple(compared)))
    is_other = np.arange(len(both)) >= len(problem.frame)
    for column in compared:
        cells = both[column.name]
        # Rows with no target are those to predict, and no sign of drift.
        is_used = cells.notna().to_numpy() if column is target else np.ones(len(cells), bool)
        if is_other[is_used].any():
            significance = _SIGNIFICANCE / len(compared)
            yield from _shift(column, cells[is_used], is_other[is_used], significance)
            yield from _new_levels(column, cells[is_used], is_other[is_used])

    overlap = _shared_ids(problem, other)
    if overlap is None:
        hashes = row_hashes(both[[column.name for column in inputs]])
        overlap = _shared_inputs(problem, hashes[~is_other], hashes[is_other])
    if overlap is not None:
        yield overlap


def _missing_columns(problem: Problem, other: Table) -> Iterator[Defect]:
    absent = tuple(name for name in problem.schema.names if not other.find(name))
    if absent:
        message = (
            f"The other table lacks {listing(absent)}, which a model of this one would need. Add "
            f"them, or leave them out with {option('drop')}."
        )
        yield Defect("missing_columns", message, "medium", columns=absent)


def _stacked_tables(problem: Problem, other: Table, schema: Schema) -> pd.DataFrame:
    """The problem's rows over those of the other table, typed alike."""
    ours = schema.apply(problem.table).loc[problem.frame.index]
    theirs = schema.apply(other)
    return pd.DataFrame(
        {each.name: _stacked(each, ours[each.name], theirs[each.name]) for each in schema.columns}
    )


def _stacked(column: Column, ours: pd.Series, theirs: pd.Series) -> pd.Series:
    """One column over the other, with each category in the first table's spelling."""
    if column.is_numeric:
        return pd.concat([ours, theirs], ignore_index=True)
    spellings = pd.Series([*ours.array.categories, *theirs.array.categories], dtype="str")
    yes_no = column.kind == "boolean"
    keys = spellings if column.is_exact else category_keys(spellings, yes_no=yes_no)
    level_of_spelling, _ = pd.factorize(keys)
    _, first_spellings = np.unique(level_of_spelling, return_index=True)
    their_codes = theirs.array.codes.astype(np.intp) + len(ours.array.categories)
    codes = np.append(ours.array.codes, np.where(theirs.isna(), -1, their_codes))
    # A missing cell has the code -1, which picks the appended -1.
    levels = np.append(level_of_spelling, -1)[codes]
    return pd.Series(pd.Categorical.from_codes(levels, spellings[first_spellings]))


def _shift(
    column: Column, cells: pd.Series, is_other: Array, significance: float
) -> Iterator[Defect]:
    """The total variation distance between the tables' bands, with Pearson's test."""
    band, labels = banded(column, cells, _N_BANDS if column.is_numeric else _MOST_LEVELS)
    counts = pd.DataFrame(
        {
            "this table": np.bincount(band[~is_other], minlength=len(labels)),
            "the other": np.bincount(band[is_other], minlength=len(labels)),
        },
        index=pd.Index(labels, name=column.name),
    )
    counts = counts[counts.any(axis=1)]
    shares = counts / counts.sum()
    changes = (shares["the other"] - shares["this table"]).abs()
    total_variation = changes.sum() / 2
    expected = np.outer(counts.sum(axis=1), counts.sum()) / len(cells)
    statistic = np.sum((counts.to_numpy() - expected) ** 2 / expected)
    is_significant = chdtrc(len(counts) - 1, statistic) < significance
    if total_variation < _LEAST_TOTAL_VARIATION or not is_significant:
        return
    most_changed = shares.iloc[changes.argmax()]
    message = (
        f"{column.name!r} has drifted: {total_variation:.0%} of the rows would have to move to "
        f"match. {most_changed.name!r} holds {most_changed['this table']:.0%} here and "
        f"{most_changed['the other']:.0%} in the other table. Check a model there with evaluate."
    )
    view = with_plot_spec(shares, "shares")
    yield Defect("drift", message, "medium", columns=(column.name,), view=view)


def _new_levels(column: Column, cells: pd.Series, is_other: Array) -> Iterator[Defect]:
    if not column.has_levels:
        return
    is_known = cells.isin(cells[~is_other].unique())
    new = cells[is_other & ~is_known].dropna()
    if len(new) > _USUAL_NEW_SHARE * is_other.sum():
        message = (
            f"In {counted(len(new), 'row')} of the other table, {column.name!r} holds a level that "
            f"this one lacks ({listing(new.unique(), _MOST_LISTED)}). A model counts those as "
            "average."
        )
        yield Defect("new_levels", message, "low", columns=(column.name,))


def _shared_ids(problem: Problem, other: Table) -> Defect | None:
    name = problem.roles.id
    their_name = other.find(name) if name else None
    if not (name and their_name):
        return None
    ids = pd.concat([problem.cells(name).astype(object), other.cells[their_name].astype(object)])
    ours, theirs = np.split(entity_keys(ids).codes, [len(problem.frame)])
    rows = problem.row_numbers((ours >= 0) & np.isin(ours, theirs))
    if not rows:
        return None
    message = (
        f"In {counted(len(rows), 'row')}, the {name!r} is also in the other table, so that may "
        "be no independent test. evaluate leaves out those that are copies."
    )
    return Defect("overlap", message, "high", columns=(name,), rows=rows)


def _shared_inputs(problem: Problem, our_hashes: Array, their_hashes: Array) -> Defect | None:
    ours = pd.Series(our_hashes)
    has_twin_here = pd.Series(their_hashes).isin(our_hashes)
    if not has_twin_here.any():
        return None
    share_between = has_twin_here.mean()
    share_within = ours.duplicated(keep=False).mean()
    message = (
        f"{counted(has_twin_here.sum(), 'row')} of the other table ({share_between:.1%}) have a "
        f"twin here with the same inputs. Within this table {share_within:.1%} have one. Delete "
        "any that are copies."
    )
    most_honest = _HONEST_TWIN_RATIO * share_within + _HONEST_TWIN_MARGIN
    severity: Severity = "high" if share_between > most_honest else "low"
    rows = problem.row_numbers(ours.isin(their_hashes).to_numpy())
    return Defect("overlap", message, severity, rows=rows)
