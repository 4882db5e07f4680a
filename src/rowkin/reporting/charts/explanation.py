"""A chart for each frame of an explanation."""

import numpy as np
import pandas as pd

from rowkin.explanation.dependence import mean_curve
from rowkin.explanation.words import sized, times
from rowkin.prepare.bands import banded
from rowkin.prepare.features import spell
from rowkin.reporting.charts.drawing import (
    dot_rows,
    intervals,
    labelled_axes,
    legend,
    new_axes,
    row_axes,
    short,
    styled,
)
from rowkin.reporting.page import COLOURS, GREY, Chart
from rowkin.reporting.wording import metric_name
from rowkin.runtime.seeding import generator

_MOST_ROWS = 20
_MOST_STEPS = 9
_RANK_COLOURS = ("#0072B2", "#7FB3D5", "#E8A87C", "#D55E00")


def _on_scale(scale: str) -> str:
    return "contribution" if scale == "identity" else f"contribution, {scale} scale"


@styled
def importance(table: pd.DataFrame) -> Chart:
    kind, unit, shown = table.attrs["kind"], table.attrs["unit"], table.head(_MOST_ROWS)
    if kind == "contribution":
        title, across = "Importance by contribution", f"mean size of {_on_scale(unit)}"
        caption = "How far each column moves a prediction, on average, with 95% intervals."
    elif kind == "permutation":
        title, across = "Importance by permutation", f"rise in {metric_name(unit)}"
        caption = (
            "How much worse held-out predictions get when a column is shuffled, with 95% "
            "intervals. A line that reaches zero is a column that may not help."
        )
    else:
        title, across = "The network's first weights", "share of the first layer's spread"
        caption = "A rough guide only: later layers can cancel or magnify what the first one sees."
    axes = row_axes(shown.index, across)
    axes.barh(
        range(len(shown)), shown["value"], 0.65, color=GREY if kind == "weights" else "#7FB3D5"
    )
    if "low" in shown:
        axes.hlines(range(len(shown)), shown["low"], shown["high"], color="#1C2128", linewidth=1)
    rest = f" The first {_MOST_ROWS} of {len(table):,} are shown." * (len(table) > _MOST_ROWS)
    return Chart(title, axes.figure, caption + rest)


def interactions(table: pd.DataFrame) -> Chart:
    shown = table.head(8)
    labels = [
        f"{short(a, 14)} × {short(b, 14)}"
        for a, b in zip(shown["first"], shown["second"], strict=True)
    ]
    return Chart(
        "Interactions",
        dot_rows(shown.rename(columns={"h": "value"}).set_axis(labels), "Friedman's H"),
        "0 means that two columns simply add up, and 1 that they only matter together. The pair "
        "that moves predictions most is on top. Intervals are of 95%.",
    )


@styled
def curves(table: pd.DataFrame) -> Chart:
    name, at, line = str(table.index.name), np.arange(len(table)), "-" * table.attrs["is_ordered"]
    axes, caption = labelled_axes(table.index, name, table.attrs["unit"]), ""
    if "value" not in table:
        axes.plot(at, table.iloc[:, :30], line or "_", color=GREY, linewidth=0.5, alpha=0.6)
        table, caption = mean_curve(table), " Each grey line is one row."
    axes.plot(at, table["value"], linestyle=line, color=COLOURS[0])
    intervals(axes, at, table, "value")
    return Chart(
        f"Partial dependence: {name}",
        axes.figure,
        f"The mean prediction if every row had this value.{caption} It describes the model, not a "
        "cause.",
    )


@styled
def beeswarm(table: pd.DataFrame) -> Chart:
    columns = dict(list(table.groupby("column", sort=False)))
    axes = row_axes(list(columns), _on_scale(table.attrs["unit"]), row=0.34)
    width = max(np.ptp(table["contribution"]), 1e-300) / 80
    heights = []
    for place, points in enumerate(columns.values()):
        turn = points.groupby((points["contribution"] / width).round()).cumcount()
        heights.append(place + 0.42 * (-1) ** turn * np.sqrt(turn / max(turn.max(), 10)))
    quarter = np.minimum(4 * table["rank"].fillna(-1).to_numpy(), 3.9).astype(int)
    colours = np.array([*_RANK_COLOURS, *[GREY] * 4])[quarter]
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.scatter(
        table["contribution"], np.concatenate(heights), 4, colours, linewidths=0, rasterized=True
    )
    return Chart(
        "Every row's contributions",
        axes.figure,
        "A dot for each row of a sample. Orange is a high value of the column, blue a low one, and "
        "grey a category or a gap. Dots to the right raise the prediction.",
    )


@styled
def dependence(table: pd.DataFrame) -> Chart:
    column, partner, up = (
        table.attrs["column"],
        table.attrs["partner"],
        _on_scale(table.attrs["unit"]),
    )
    if column.is_numeric:
        axes, across = new_axes(column.name, up), table["value"].to_numpy()
        if column.kind == "date":
            axes.xaxis.set_major_formatter(lambda day, _: spell(day, is_date=True)[:7])
    else:
        band, labels = banded(column, table["value"], 20)
        used, band = np.unique(band, return_inverse=True)
        axes = labelled_axes([labels[each] for each in used], column.name, up)
        across = band + generator(0).uniform(-0.3, 0.3, len(band))
    group, names = (
        banded(partner, table["partner"], 4) if partner else (np.zeros(len(table), int), [""])
    )
    palette = (*_RANK_COLOURS, GREY, "#000000") if partner and partner.is_numeric else COLOURS
    for each in np.unique(group):
        rows = group == each
        axes.plot(
            across[rows],
            table["contribution"][rows],
            ".",
            markersize=3,
            color=palette[each],
            label=names[each] or "rows",
            rasterized=True,
        )
    if partner:
        legend(axes, title=short(partner.name), fontsize=8, markerscale=3)
    colouring = (
        f", coloured by {partner.name}, its strongest partner. Colours that part show an "
        "interaction"
        if partner
        else ""
    )
    return Chart(
        f"Dependence: {column.name}", axes.figure, f"A dot for each row of a sample{colouring}."
    )


@styled
def waterfall(table: pd.DataFrame) -> Chart:
    scale, base, shown = table.attrs["scale"], table.attrs["base"], table.head(_MOST_STEPS)
    labels = [f"{short(name, 17)} = {short(value, 12)}" for name, value in shown["value"].items()]
    steps = shown["contribution"].tolist()
    if len(table) > len(shown):
        labels.append(f"{len(table) - len(shown)} more")
        steps.append(table["contribution"].iloc[len(shown) :].sum())
    ends = base + np.cumsum([0, *steps])
    across = {"log odds": f"odds of {table.attrs['of']}", "log": "prediction, on a log scale"}.get(
        scale, "prediction"
    )
    axes = row_axes(labels, across, row=0.27)
    axes.barh(
        range(len(steps)), steps, 0.65, ends[:-1], color=[COLOURS[int(step > 0)] for step in steps]
    )
    for place, step in enumerate(steps):
        axes.text(
            ends[place : place + 2].max(),
            place,
            f" {sized(step, scale)}",
            va="center",
            fontsize=8.5,
        )
    axes.axvline(base, color=GREY, linewidth=0.8, linestyle="--")
    axes.plot(ends[-1], len(steps) - 0.55, "^", color="#1C2128", markersize=7, clip_on=False)
    reach = max(np.ptp(ends), 1e-6)
    axes.set_xlim(ends.min() - 0.05 * reach, ends.max() + 0.3 * reach)
    axes.locator_params(axis="x", nbins=4)
    if scale != "identity":
        axes.xaxis.set_major_formatter(lambda link, _: times(link))
    return Chart(
        f"From the {table.attrs['start']} to {table.attrs['row']}",
        axes.figure,
        "Start at the dashed line; each bar moves on from the last, and the triangle is the "
        "prediction.",
    )
