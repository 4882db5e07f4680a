"""A chart for each rating table."""

import numpy as np
import pandas as pd

from rowkin.handover.tariff import Tariff
from rowkin.predictors.tables import RatingTable
from rowkin.reporting.charts.axes import add_legend, band_axes, log_scale
from rowkin.reporting.charts.drawing import add_intervals, heat_map
from rowkin.reporting.charts.style import THIN_LINE, styled
from rowkin.reporting.page import COLOURS, GREY, Chart

ON_ZERO_FACTOR = "A level without the cover has a factor of 0, which is not drawn."


def rating_table_chart(tariff: Tariff, table: RatingTable, *, zigzags: bool = False) -> Chart:
    if len(table.axes) == 1:
        return _one_way_chart(tariff, table, zigzags=zigzags)
    return _two_way_chart(tariff, table)


def cells_in_order(tariff: Tariff, table: RatingTable) -> int:
    """How many cells of a one-way table a line may join, from the first."""
    (axis,) = table.axes
    # The last group is that of missing values, whose own cell the line must not join.
    return int(axis.groups[:-1].max()) + 1 if tariff.info[axis.index].is_ordered else 0


@styled
def _one_way_chart(tariff: Tariff, table: RatingTable, *, zigzags: bool) -> Chart:
    (axis,) = table.axes
    feature = tariff.info[axis.index]
    family = tariff.task.family
    name = tariff.name(table)
    value_name = tariff.value_name
    (labels,) = tariff.labels(table)
    axes = band_axes(pd.Series(table.exposure, labels), feature.own_name, value_name)
    no_effect = tariff.shown(np.zeros(1))[0]
    axes.axhline(no_effect, color=GREY, linewidth=THIN_LINE)

    numbers = tariff.numbers(table)
    lacks_cover = (numbers[value_name] == 0) & family.scale.is_multiplicative
    numbers.loc[lacks_cover, value_name] = np.nan
    x = np.arange(len(labels))
    for output, colour in enumerate(COLOURS[: family.n_outputs]):
        cells = numbers.iloc[output :: family.n_outputs]
        label = tariff.task.classes[output] if family.n_outputs > 1 else ""
        add_intervals(axes, x, cells, value_name, colour=colour, label=label)
        if n_bands := cells_in_order(tariff, table):
            values = cells[value_name].iloc[:n_bands]
            axes.plot(x[:n_bands], values, color=colour, linewidth=THIN_LINE)
    if family.scale.is_multiplicative:
        log_scale(axes, "y")
    if family.n_outputs > 1:
        add_legend(axes)

    caption = _one_way_caption(tariff, table) + (" It zigzags." if zigzags else "")
    if lacks_cover.any():
        caption += f" {ON_ZERO_FACTOR}"
    title = "Control" if _is_control(tariff, table) else "Table"
    return Chart(f"{title}: {name}", axes.figure, caption)


def _is_control(tariff: Tariff, table: RatingTable) -> bool:
    return any(table is each for each in tariff.predictor.controls)


def _one_way_caption(tariff: Tariff, table: RatingTable) -> str:
    value_name = tariff.value_name
    has_intervals = not np.isnan(table.errors).all()
    ending = f"{' with its 95% interval,' if has_intervals else ''} over grey bars of exposure."
    if _is_control(tariff, table):
        against = " Intervals are against the largest cell." if has_intervals else ""
        return f"Each cell's {value_name} against the average,{ending}{against} It is not filed."
    if tariff.predictor.is_of_time(table):
        return f"Each period's level against the base period, after the other tables,{ending}"
    caption = f"Each cell's {value_name} against the base cell,{ending}"
    if has_intervals and not table.exposure.all():
        caption += " A cell without rows has no interval."
    if table.has_zones and has_intervals:
        caption += (
            " An interval is for any one level of the zone, so it is wide if levels are thin."
        )
    return caption


def _two_way_chart(tariff: Tariff, table: RatingTable) -> Chart:
    """Of several outputs, it shows the one that the table moves most."""
    labels = [
        pd.Index(of_axis, name=tariff.info[axis.index].own_name)
        for axis, of_axis in zip(table.axes, tariff.labels(table), strict=True)
    ]
    output = int(table.values.var(axis=(0, 1)).argmax())
    terms = pd.DataFrame(table.values[..., output], index=labels[0], columns=labels[1])
    # A number is wider than it is high, so the longer side runs down.
    if terms.shape[0] < terms.shape[1]:
        terms = terms.T
    figure = heat_map(terms, tariff.shown(terms.to_numpy()))
    for_class = f" for {tariff.task.classes[output]}" if tariff.task.family.n_outputs > 1 else ""
    caption = (
        f"A further {tariff.value_name}{for_class}, on top of each column's own. Orange raises the "
        "prediction and blue lowers it."
    )
    return Chart(f"Table: {tariff.name(table)}", figure, caption)
