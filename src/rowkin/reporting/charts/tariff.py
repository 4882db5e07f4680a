"""Rating tables, drawn and printed."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rowkin.export.tariff import Tariff, row_labels
from rowkin.findings import counted
from rowkin.predictors.tables import RatingTable
from rowkin.reporting.charts.drawing import (
    band_axes,
    heat_map,
    intervals,
    legend,
    log_scale,
    styled,
)
from rowkin.reporting.page import COLOURS, GREY, Chart, Section, TextTable

_MOST_CELLS_PRINTED = 1_500


def tariff_sections(
    tariff: Tariff, most: int, notes: Mapping[str, str] | None = None
) -> list[Section]:
    """Charts of the first `most` tables, with a note under any, and the cells as numbers."""
    tables, notes = tariff.predictor.tables, notes or {}
    cells = sum(table.exposure.size for table in tables)
    rest = f" The strongest {most} are drawn." if len(tables) > most else ""
    opening = (
        f"The model has {counted(len(tables), 'table')} of {counted(cells, 'cell')} in all. "
        f"{tariff.instructions[0]}{rest}"
    )
    charts = [
        _single(tariff, table, notes.get(tariff.name(table), ""))
        if len(table.axes) == 1
        else _pair(tariff, table)
        for table in tables[:most]
    ]
    grids = []
    if cells * tariff.task.family.n_outputs <= _MOST_CELLS_PRINTED:
        for name, frame in tariff.tables.items():
            numbers = frame.select_dtypes(float).map(
                lambda value: (
                    ""
                    if np.isnan(value)
                    else f"{value:,.0f}"
                    if abs(value) >= 1e3
                    else f"{value:.4g}"
                )
            )
            grids.append(TextTable(name, frame.assign(**numbers)))
    return [
        Section("The rating tables", [opening, *notes.values(), *charts]),
        Section(
            "The rating tables, cell by cell",
            [*tariff.instructions[1:], *grids] if grids else [],
            folded=True,
        ),
    ]


@styled
def _single(tariff: Tariff, table: RatingTable, note: str) -> Chart:
    name, feature = tariff.name(table), tariff.info[table.axes[0].index]
    labels, outputs = row_labels(table.axes[0], feature), tariff.task.family.n_outputs
    axes = band_axes(pd.Series(table.exposure, labels), name, tariff.value_name)
    axes.axhline(tariff.shown(np.zeros(1))[0], color=GREY, linewidth=0.8)
    numbers, at = tariff.numbers(table), np.arange(len(labels))
    for output, colour in zip(range(outputs), COLOURS, strict=False):
        own = numbers.iloc[output::outputs]
        intervals(
            axes,
            at,
            own,
            tariff.value_name,
            colour,
            str(tariff.task.classes[output]) if outputs > 1 else None,
        )
        if feature.is_ordered:
            bands = table.axes[0].groups[:-1].max() + 1
            axes.plot(at[:bands], own[tariff.value_name][:bands], color=colour, linewidth=0.8)
    if tariff.value_name == "factor":
        log_scale(axes, "y")
    if outputs > 1:
        legend(axes)
    caption = (
        f"Each cell's {tariff.value_name} against the base cell, with its 95% interval, over grey "
        "bars of exposure."
    )
    return Chart(f"Table: {name}", axes.figure, caption + " It zigzags." * bool(note))


def _pair(tariff: Tariff, table: RatingTable) -> Chart:
    features = [tariff.info[axis.index] for axis in table.axes]
    labels = [
        pd.Index(row_labels(axis, each), name=each.name)
        for axis, each in zip(table.axes, features, strict=True)
    ]
    output = int(table.values.var((0, 1)).argmax())
    link = pd.DataFrame(table.values[..., output], *labels)
    link = link if link.shape[0] >= link.shape[1] else link.T
    which = f" for {tariff.task.classes[output]}" if tariff.task.family.n_outputs > 1 else ""
    return Chart(
        f"Table: {tariff.name(table)}",
        heat_map(link, tariff.shown(link.to_numpy())),
        f"A further {tariff.value_name}{which}, on top of each column's own. Orange raises the "
        "prediction and blue lowers it.",
    )
