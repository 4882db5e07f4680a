"""A chart for each of a study's views."""

import numpy as np
import pandas as pd

from rowkin.reporting.charts.drawing import (
    band_axes,
    dot_rows,
    intervals,
    labelled_axes,
    legend,
    line_chart,
    log_scale,
    panels,
    short,
    styled,
)
from rowkin.reporting.page import COLOURS, Chart
from rowkin.reporting.wording import joined

_MOST_EFFECTS = 30


@styled
def bands(table: pd.DataFrame) -> Chart:
    name, at = str(table.index.name), np.arange(len(table))
    axes = band_axes(table["exposure"], name, table.attrs["unit"])
    intervals(axes, at, table, "actual", label="actual")
    if "expected" not in table:
        return Chart(
            f"One-way: {name}",
            axes.figure,
            "The actual rate in all labelled rows, with 95% intervals, over grey bars of exposure.",
        )
    line = "-" if table.attrs["is_ordered"] else ""
    axes.plot(at, table["expected"], line + "x", color=COLOURS[1], label="expected")
    legend(axes)
    return Chart(
        f"Actual against expected: {name}",
        axes.figure,
        "Held-out rows. A cross outside its dot's 95% interval is a group that the model misses.",
    )


@styled
def multi_way(table: pd.DataFrame) -> Chart:
    names, wide = table.index.names, table["expected"].unstack(0).sort_index(axis=1)
    parts = dict(list(wide.groupby(level=1))) if len(names) == 3 else {"": wide}
    drawn = panels(labelled_axes(wide.columns, names[0], table.attrs["unit"]), len(parts))
    lines = list(wide.index.unique(0))
    for axes, (title, part) in zip(drawn, parts.items(), strict=True):
        for label, line in zip(part.index.get_level_values(0), part.to_numpy(), strict=True):
            place = lines.index(label)
            axes.plot(line, marker="osD^v<>"[place], color=COLOURS[place], label=label)
        axes.set_title(f"{short(names[2])}: {short(title)}" if title else "", fontsize=9)
    legend(drawn[0], title=short(names[1]), ncols=2, fontsize=8)
    title = f"Predicted by {joined(names)}"
    if table.attrs["rebased"]:
        return Chart(
            f"{title}, rebased",
            drawn[0].figure,
            "Each line over its own least value. Lines that part mean that the first column "
            "matters more in some groups.",
        )
    return Chart(
        title,
        drawn[0].figure,
        "The mean prediction for held-out rows. The other columns vary as they do in the data.",
    )


@styled
def lift(table: pd.DataFrame) -> Chart:
    other, at = table.attrs.get("other"), np.arange(len(table))
    across = f"bins by the model's ratio to {short(other)}" if other else "bins by prediction"
    axes = labelled_axes(table.index, f"{across}, of equal exposure", table.attrs["unit"])
    intervals(axes, at, table, "actual", label="actual")
    axes.plot(at, table["expected"], "-x", color=COLOURS[1], label="the model")
    if other:
        axes.plot(at, table["other"], "--+", color=COLOURS[2], label=other)
    legend(axes)
    if other:
        return Chart(
            f"Double lift against {other}",
            axes.figure,
            "The two disagree most at the ends. The better one follows the held-out dots and their "
            "95% intervals. Both are scaled to the actual total.",
        )
    return Chart(
        "Lift",
        axes.figure,
        "Held-out rows, with 95% intervals. A steep rise that the line follows separates risks "
        "well.",
    )


def lorenz(table: pd.DataFrame) -> Chart:
    return Chart(
        "Lorenz curve",
        line_chart(
            table,
            "share of exposure, highest prediction first",
            f"share of {table.attrs['target']}",
            diagonal=True,
        ),
        "How much of the total falls in the rows predicted to be highest. The further above the "
        "straight line, the better the ranking.",
    )


@styled
def counts(table: pd.DataFrame) -> Chart:
    axes = labelled_axes(
        [each.replace(" or more", "+") for each in table.index], "count", "held-out rows", left=0.95
    )
    shown = table.where(table >= 0.1).to_numpy().T
    axes.bar(range(len(table)), shown[0], color="#D5D9DE")
    for name, line, marker in zip(table.columns[1:], shown[1:], "ox+", strict=True):
        axes.plot(line, marker, markersize=7, fillstyle="none", label=name.replace("_", " "))
    log_scale(axes, "y")
    legend(axes)
    return Chart(
        "Observed and expected counts",
        axes.figure,
        "Bars are observed; marks are what each family expects at the same means. The scale is "
        "logarithmic.",
    )


def effects(table: pd.DataFrame) -> Chart:
    name = table.columns[2]
    shown = table[table["size"] > 0].nlargest(_MOST_EFFECTS, "size").sort_index()
    labels = [
        f"{short(column, 17)}: {level}"
        for column, level in zip(shown["column"], shown["level"], strict=True)
    ]
    is_ratio = name != "effect"
    return Chart(
        f"The GLM's {name}s",
        dot_rows(
            shown.rename(columns={name: "value"}).set_axis(labels),
            name,
            neutral=int(is_ratio),
            log=is_ratio,
        ),
        f"The {len(shown)} largest, with 95% intervals and the other columns held fixed. A level "
        "is set against its column's first or commonest.",
    )


def seeds(table: pd.DataFrame) -> Chart:
    moving = table.loc[:, table.iloc[0] > 0].rename(lambda move: 100 * move)
    return Chart(
        "Movement between seeds",
        line_chart(
            100 * (moving if moving.shape[1] else table),
            "a move of more than, %",
            "rows, %",
            mark=10,
        ),
        "The saved models against a refit that differs only in its seed. Lower is steadier. The "
        "GLM and the tables do not move.",
    )
