"""Pictures of agent-based models, whether simulated or learned."""

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap

from rowkin.dynamics.fit_check import FitCheck
from rowkin.dynamics.results import Tables
from rowkin.reporting.charts.axes import add_legend, new_axes, row_axes
from rowkin.reporting.charts.drawing import add_diagonal, add_intervals, line_chart
from rowkin.reporting.charts.style import SHADES, THIN_LINE, styled
from rowkin.reporting.page import BLUE, COLOURS, GREY, ORANGE, Chart

# More lines, or more labelled rows, could not be told apart.
_MAX_TRAJECTORIES = 150
_MAX_ACTIONS = 30
# Distances from the middle of the colour map, which is too pale to see on white.
_PALEST_SHADE = 0.2
_SHADE_RANGE = 0.3
# Beyond this, dots make a smaller file as an image than as shapes.
_MAX_VECTOR_DOTS = 500
# A grid changes most at first, so the moments shown are closer together there.
_SNAPSHOT_QUANTILES = (0, 0.1, 0.4, 1)
_BAND_OPACITY = 0.2


def table_charts(tables: Tables) -> list[Chart]:
    """The pictures of whichever tables a result has."""
    charts: list[Chart] = []
    for name, table in tables.items():
        if table is None:
            continue
        if name in ("opinions", "truth_opinions"):
            charts.append(_trajectory_chart(table))
        elif name in ("positions", "truth_actions"):
            charts.append(_position_chart(table))
        elif name == "grids":
            times = np.quantile(table["time"].unique(), _SNAPSHOT_QUANTILES, method="nearest")
            charts += [_grid_chart(table, time) for time in np.unique(times)]
        elif name == "moves":
            charts.append(_moves_chart(table))
        elif name in ("observed", "residents"):
            forecast = tables.get("forecast")
            charts += [_market_chart(table, forecast, column) for column in ("price", "deals")]
    return charts


@styled
def truth_chart(first_opinions: pd.DataFrame) -> Chart:
    axes = new_axes("true first opinion", "estimated")
    add_diagonal(axes)
    has_many_dots = len(first_opinions) > _MAX_VECTOR_DOTS
    axes.plot(first_opinions["true"], first_opinions["estimated"], "o", rasterized=has_many_dots)
    return Chart(
        "Estimated against true",
        axes.figure,
        "A dot for each actor. Dots on the dashed line were recovered exactly.",
    )


@styled
def lag_chart(lags: pd.DataFrame) -> Chart:
    axes = new_axes("steps after the meeting", "share of the fitted pull")
    axes.axhline(0, color=GREY, linewidth=THIN_LINE)
    axes.set_xticks(lags["lag"])
    add_intervals(axes, lags["lag"].to_numpy(), lags, "value")
    return Chart(
        "When actors move with their partners",
        axes.figure,
        "Movement towards a partner, or away from one who repels, beyond that at the other steps "
        "at which the two might have met. Influence makes a peak at 0, the step of the meeting. "
        "A shared source makes none. The lines are 95% intervals.",
    )


def check_charts(check: FitCheck) -> list[Chart]:
    curves = check.points.groupby("curve", sort=False)
    return [_check_chart(str(name), points) for name, points in curves]


@styled
def _check_chart(name: str, points: pd.DataFrame) -> Chart:
    x = points["x"]
    axes = new_axes(points["x_label"].iloc[0], points["y_label"].iloc[0] or name)
    if len(points) > 1:
        axes.fill_between(
            x, points["low"], points["high"], color=BLUE, alpha=_BAND_OPACITY, linewidth=0
        )
        axes.plot(x, points["simulated"], color=BLUE, label="simulated")
    else:
        add_intervals(axes, x.to_numpy(), points, "simulated", label="simulated")
    is_inside = points["observed"].between(points["low"], points["high"])
    axes.plot(x[is_inside], points["observed"][is_inside], "o", color="black", label="observed")
    caption = "The observations stay inside the band of the simulations."
    if not is_inside.all():
        outside = points[~is_inside]
        axes.plot(
            outside["x"], outside["observed"], "X", color=ORANGE, markersize=7, label="outside"
        )
        caption = "The crosses are observations outside the band of the simulations."
    add_legend(axes)
    return Chart(name[:1].upper() + name[1:], axes.figure, caption)


@styled
def _trajectory_chart(opinions: pd.DataFrame) -> Chart:
    n_times = opinions["time"].nunique()
    by_actor = opinions["opinion"].to_numpy().reshape(n_times, -1).T
    trajectories = by_actor[:_MAX_TRAJECTORIES]
    axes = new_axes("step", "opinion")
    for trajectory in trajectories:
        first_opinion = trajectory[0]
        depth = _PALEST_SHADE + _SHADE_RANGE * abs(first_opinion)
        colour = SHADES(0.5 + np.copysign(depth, first_opinion))
        axes.plot(trajectory, color=colour, linewidth=THIN_LINE)
    return Chart(
        "Opinions over time",
        axes.figure,
        f"A line for each of {len(trajectories)} actors, coloured by where they began. Lines that "
        "bunch are camps.",
    )


@styled
def _position_chart(positions: pd.DataFrame) -> Chart:
    evenly_spread = np.linspace(0, len(positions) - 1, _MAX_ACTIONS).round().astype(int)
    shown = positions.sort_values("position").iloc[np.unique(evenly_spread)]
    rows = range(len(shown))
    centre = shown["position"]
    axes = row_axes(shown["action"].tolist(), "position on the opinion axis", row_height=0.18)
    axes.hlines(rows, centre - shown["width"], centre + shown["width"], color=GREY)
    axes.plot(centre, rows, "o")
    return Chart(
        "Actions on the opinion axis",
        axes.figure,
        "Actors favour the actions near their opinion. The line is an action's width. Without an "
        "anchor, left and right are arbitrary.",
    )


@styled
def _grid_chart(grids: pd.DataFrame, time: int) -> Chart:
    cells = grids[grids["time"] == time]
    grid = cells["type"].to_numpy().reshape(cells["row"].nunique(), -1)
    colours = ListedColormap(["white", COLOURS[0], COLOURS[4]])
    axes = new_axes(height=4, left=0.2, bottom=0.1)
    axes.imshow(grid, cmap=colours, vmin=0, vmax=2, interpolation="nearest")
    axes.set_axis_off()
    return Chart(
        f"The grid at step {time}",
        axes.figure,
        "The two types of agent, with empty cells in white. Patches are segregation.",
    )


def _moves_chart(moves: pd.DataFrame) -> Chart:
    share_left = moves.set_index("likeness")[["left"]]
    return Chart(
        "Who leaves",
        line_chart(share_left, "like neighbours", "share who left"),
        "The threshold is where the line drops.",
    )


def _market_chart(observed: pd.DataFrame, forecast: pd.DataFrame | None, column: str) -> Chart:
    caption = "A line for each location."
    last_observed = None
    if forecast is not None:
        caption += " Right of the dashed line is the forecast."
        last_observed = observed["time"].max()
    market = pd.concat([observed, forecast])
    by_location = market.pivot(index="time", columns="location", values=column)
    # Each location shown has a colour of its own.
    shown = by_location.iloc[:, : len(COLOURS)]
    return Chart(
        column.capitalize(), line_chart(shown, "time", column, mark=last_observed), caption
    )
