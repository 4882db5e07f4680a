"""Held-out predictions in groups of rows: where they are worst, and column by column."""

import numpy as np
import pandas as pd

from rowkin.api.study import Study
from rowkin.reporting.grids import text_table
from rowkin.reporting.page import Block, Section, TextTable
from rowkin.reporting.plots import chart, charts
from rowkin.reporting.sections.pricing import is_pricing, most_columns_drawn
from rowkin.reporting.wording import metric_name


def worst_section(study: Study) -> Section:
    grids = [_group_grid(study, name, groups) for name, groups in study.groups.items()]
    segments: Block = "No band of any input is fitted worse than chance would explain."
    if len(study.worst_segments):
        segments = _segment_grid(study)
    return Section("Where it does worst", [segments, *grids])


def _segment_grid(study: Study) -> TextTable:
    loss = study.problem.task.loss_name
    caption = (
        f"Held-out rows, with 95% intervals. Over all of them the {metric_name(loss)} is "
        f"{study.scores[loss].value:.4g}. Actual and expected are the {study.problem.unit}. "
        "In these, the misfit is more than luck, even allowing for the many that were searched."
    )
    return text_table("Segments", study.worst_segments, caption)


def _group_grid(study: Study, name: str, groups: pd.DataFrame) -> TextTable:
    shown = groups.filter(["rows", "actual", "expected", *study.problem.task.group_metrics])
    caption = (
        "Held-out rows, with 95% intervals. A group is treated differently where its intervals do "
        "not overlap another's, or its expected rate lies outside the actual one's."
    )
    return text_table(f"By {name}", shown.reset_index(), caption)


def column_sections(study: Study) -> list[Section]:
    """Columns come in the order of how far the prediction varies along them."""
    views = study.views
    tables = {name: views.actual_vs_expected(name) for name in study.problem.schema.names}
    names = [name for name, bands in tables.items() if len(bands) > 1]
    names.sort(key=lambda name: -_variance_of_expected(tables[name]))
    drawn = names[: most_columns_drawn(study)]

    comparisons: list[Block] = []
    if len(drawn) < len(names):
        comparisons.append(
            f"These are the {len(drawn)} columns along which predictions vary most. study.views "
            "has the others."
        )
    comparisons += [chart(tables[name]) for name in drawn]
    one_ways = [chart(views.one_way(name)) for name in drawn] if is_pricing(study) else []
    return [
        Section("Actual against expected", comparisons),
        Section("Predictions by several columns", charts(_multi_way_tables(study, names))),
        Section("One-way rates", one_ways, folded=True),
    ]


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
