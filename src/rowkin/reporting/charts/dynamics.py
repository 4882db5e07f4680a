"""Pictures of agent-based models, whether simulated or learned."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap

from rowkin.reporting.charts.drawing import SHADES, line_chart, new_axes, row_axes, styled
from rowkin.reporting.page import COLOURS, GREY, Chart


@styled
def trajectories(opinions: pd.DataFrame) -> Chart:
    steps = opinions["time"].nunique()
    lines, axes = (
        opinions["opinion"].to_numpy().reshape(steps, -1)[:, :150],
        new_axes("step", "opinion"),
    )
    for line in lines.T:
        axes.plot(
            line, color=SHADES(0.5 + np.copysign(0.2 + 0.3 * abs(line[0]), line[0])), linewidth=0.8
        )
    return Chart(
        "Opinions over time",
        axes.figure,
        f"A line for each of {lines.shape[1]} actors, coloured by where they began. Lines that "
        "bunch are camps.",
    )


@styled
def positions(table: pd.DataFrame) -> Chart:
    ordered = table.sort_values("position")
    shown = ordered.iloc[np.unique(np.linspace(0, len(table) - 1, 30).round().astype(int))]
    axes = row_axes(shown["action"].tolist(), "position on the opinion axis", row=0.18)
    axes.hlines(
        range(len(shown)),
        shown["position"] - shown["width"],
        shown["position"] + shown["width"],
        color=GREY,
    )
    axes.plot(shown["position"], range(len(shown)), "o")
    return Chart(
        "Actions on the opinion axis",
        axes.figure,
        "Actors favour the actions near their opinion. The line is an action's width. Without an "
        "anchor, left and right are arbitrary.",
    )


@styled
def against_truth(both: pd.DataFrame) -> Chart:
    axes = new_axes("true first opinion", "estimated")
    axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8, linestyle="--")
    axes.plot(both["true"], both["estimated"], "o", rasterized=len(both) > 500)
    return Chart(
        "Estimated against true",
        axes.figure,
        "A dot for each actor. Dots on the dashed line were recovered exactly.",
    )


@styled
def grids(table: pd.DataFrame) -> list[Chart]:
    charts = []
    for time in np.unique(np.quantile(table["time"].unique(), [0, 0.1, 0.4, 1], method="nearest")):
        axes, cells = new_axes(height=4, left=0.2, bottom=0.1), table[table["time"] == time]
        axes.imshow(
            cells["type"].to_numpy().reshape(cells["row"].nunique(), -1),
            cmap=ListedColormap(["white", COLOURS[0], COLOURS[4]]),
            vmin=0,
            vmax=2,
            interpolation="nearest",
        )
        axes.set_axis_off()
        charts.append(
            Chart(
                f"The grid at step {time}",
                axes.figure,
                "The two types of agent, with empty cells in white. Patches are segregation.",
            )
        )
    return charts


def by_location(table: pd.DataFrame, name: str, title: str, mark: float | None = None) -> Chart:
    lines = table.pivot(index="time", columns="location", values=name).iloc[:, : len(COLOURS)]
    return Chart(
        title,
        line_chart(lines, "time", name, mark=mark),
        "A line for each location."
        + " Right of the dashed line is the forecast." * (mark is not None),
    )


def table_charts(tables: Mapping[str, pd.DataFrame | None]) -> list[Chart]:
    """The pictures of whichever tables a result has."""
    charts: list[Chart] = []
    for name, table in tables.items():
        if table is None:
            continue
        if name in ("opinions", "truth_opinions"):
            charts.append(trajectories(table))
        elif name in ("positions", "truth_actions"):
            charts.append(positions(table))
        elif name == "grids":
            charts += grids(table)
        elif name == "moves":
            charts.append(
                Chart(
                    "Who leaves",
                    line_chart(
                        table.set_index("likeness")[["left"]], "like neighbours", "share who left"
                    ),
                    "The threshold is where the line drops.",
                )
            )
        elif name in ("observed", "residents"):
            mark = table["time"].max() if name == "residents" else None
            charts += [
                by_location(
                    pd.concat([table, tables.get("forecast")]), each, each.capitalize(), mark
                )
                for each in ("price", "deals")
            ]
    return charts
