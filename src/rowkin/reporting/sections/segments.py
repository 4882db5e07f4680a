"""Held-out predictions in groups of rows: where they are worst, and column by column."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rowkin.api.study import Study
from rowkin.problem.problem import Problem
from rowkin.reporting.grids import text_table
from rowkin.reporting.page import Block, Section, TextTable
from rowkin.reporting.plots import chart, charts
from rowkin.reporting.sections.pricing import is_pricing, most_columns_drawn
from rowkin.reporting.wording import metric_name
from rowkin.stats.intervals import Scores

# Only a few are drawn, and those of a wider table are among its most important.
_MOST_COLUMNS_COMPARED = 200


def worst_section(study: Study) -> Section:
    blocks = misfit_blocks(study.problem, study.scores, study.worst_segments, study.groups)
    return Section("Where it does worst", blocks)


def misfit_blocks(
    problem: Problem, scores: Scores, worst: pd.DataFrame, groups: Mapping[str, pd.DataFrame]
) -> list[Block]:
    """The worst segments, and the groups of each sensitive column."""
    segments: Block = "No band of any input is fitted worse than chance would explain."
    if len(worst):
        segments = _segment_grid(problem, scores, worst)
    return [segments, *(_group_grid(problem, name, each) for name, each in groups.items())]


def _segment_grid(problem: Problem, scores: Scores, worst: pd.DataFrame) -> TextTable:
    loss = problem.task.loss_name
    caption = (
        f"Held-out rows, with 95% intervals. Over all of them the {metric_name(loss)} is "
        f"{scores[loss].value:.4g}. Actual and expected are the {problem.unit}. "
        "In these, the misfit is more than luck, even allowing for the many that were searched."
    )
    return text_table("Segments", worst, caption)


def _group_grid(problem: Problem, name: str, groups: pd.DataFrame) -> TextTable:
    shown = groups.filter(["rows", "actual", "expected", *problem.task.group_metrics])
    caption = (
        "Held-out rows, with 95% intervals. A group is treated differently where its intervals do "
        "not overlap another's, or its expected rate lies outside the actual one's."
    )
    return text_table(f"By {name}", shown.reset_index(), caption)


def column_sections(study: Study) -> list[Section]:
    """Columns come in the order of how far the prediction varies along them."""
    views = study.views
    tables = {name: views.actual_vs_expected(name) for name in _columns_compared(study)}
    names = most_varied(tables)
    drawn = names[: most_columns_drawn(study)]

    comparisons: list[Block] = []
    if len(drawn) < len(names):
        comparisons.append(
            f"These are the {len(drawn)} columns along which predictions vary most. study.views "
            "has the others."
        )
    comparisons += [chart(tables[name]) for name in drawn]
    one_ways = [chart(views.one_way(name)) for name in drawn] if is_pricing(study) else []
    multi_ways = charts(_multi_way_tables(study, names))
    return [
        Section("Actual against expected", comparisons, folded=not is_pricing(study)),
        Section("Predictions by several columns", multi_ways, folded=len(study.options.by) < 2),
        Section("One-way rates", one_ways, folded=True),
    ]


def _columns_compared(study: Study) -> list[str]:
    names = study.problem.schema.names
    if len(names) <= _MOST_COLUMNS_COMPARED:
        return names
    important = set(study.overview.importance.index[:_MOST_COLUMNS_COMPARED])
    return [name for name in names if name in important]


def most_varied(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    """The columns of several bands, by how far the expected rate varies along them."""
    names = [name for name, bands in tables.items() if len(bands) > 1]
    return sorted(names, key=lambda name: -_variance_of_expected(tables[name]))


def _variance_of_expected(bands: pd.DataFrame) -> float:
    return float(np.cov(bands["expected"], aweights=bands["exposure"], bias=True))


def _multi_way_tables(study: Study, strongest_first: list[str]) -> list[pd.DataFrame]:
    """By the columns that the user named or else, for pricing, by the strongest two."""
    columns = list(study.options.by)
    if not columns and is_pricing(study):
        columns = strongest_first[:2]
    if len(columns) < 2:
        return []
    return [study.views.multi_way(*columns, rebased=rebased) for rebased in (False, True)]
