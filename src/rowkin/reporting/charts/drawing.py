"""The one look of every chart, and the few shapes that most charts take."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib
import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from rowkin.records import Array
from rowkin.reporting.page import COLOURS, GREY

Options = ParamSpec("Options")
Result = TypeVar("Result")

SHADES = LinearSegmentedColormap.from_list("shades", [COLOURS[0], "#F7F7F7", COLOURS[1]])
_WIDTH = 4.8
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "font.size": 9.5,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "rowkin",
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.color": "#444444",
    "ytick.color": "#444444",
}


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with fonts that have the glyphs.
        warnings.filterwarnings("ignore", "Glyph")
        yield


def styled(draw: Callable[Options, Result]) -> Callable[Options, Result]:
    @wraps(draw)
    def in_style(*arguments: Options.args, **options: Options.kwargs) -> Result:
        with _styled():
            return draw(*arguments, **options)

    return in_style


@styled
def to_svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", dpi=144, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]


class _Shown(Figure):
    """A notebook draws a plain figure only once pyplot has been started."""

    def _repr_svg_(self) -> str:
        return to_svg(self)


def short(text: object, most: int = 26) -> str:
    """A label of one line that fits beside a chart."""
    line = "".join(c for c in " ".join(str(text).split()) if c.isprintable())
    return line if len(line) <= most else f"{line[: most - 7]}…{line[-6:]}"


def _number(value: float, _position: object = None) -> str:
    return (f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.4g}").replace("-", "−")


def new_axes(
    across: str = "",
    up: str = "",
    *,
    height: float = 3.0,
    left: float = 0.78,
    bottom: float = 0.52,
    right: float = 0.18,
) -> Any:
    """Margins are in inches, and fixed: measuring the labels would double the cost of a chart."""
    figure = _Shown((_WIDTH, height))
    axes = figure.add_axes(
        (left / _WIDTH, bottom / height, 1 - (left + right) / _WIDTH, 1 - (bottom + 0.22) / height)
    )
    axes.set(xlabel=short(across, 60), ylabel=short(up, 40))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(FuncFormatter(_number))
    return axes


def row_axes(labels: Sequence[object], across: str, *, row: float = 0.24) -> Any:
    """Axes with a labelled row for each item, the first on top."""
    names = [short(label, 32) for label in labels]
    left = 0.25 + 0.074 * max(map(len, names), default=0)
    axes = new_axes(across, height=0.9 + row * len(names), left=left)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    return axes


def labelled_axes(labels: Sequence[object], across: str, up: str, **margins: float) -> Any:
    """Axes with a place along the bottom for each label. Of many labels, only some are written."""
    step = -(-len(labels) // 22)
    names = [short(label, 16) for label in labels][::step]
    longest = max(map(len, names))
    slanted = (longest + 1) * len(names) > 46
    extra = 0.05 * longest * slanted
    axes = new_axes(across, up, height=2.8 + extra, bottom=0.52 + extra, **margins)
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axes.set_xticks(range(0, len(labels), step), names, fontsize=8.5, **slant)
    axes.set_xlim(-0.6, len(labels) - 0.4)
    return axes


def band_axes(exposure: pd.Series, across: str, up: str) -> Any:
    """Labelled axes over bars of exposure, which fill the lowest third and have no scale."""
    axes = labelled_axes(exposure.index, across, up)
    heights = np.full(2 * len(exposure) - 1, 0.0)
    heights[::2] = exposure / max(exposure.max(), 1e-300) / 3
    edges = (np.arange(len(exposure))[:, None] + [-0.42, 0.42]).ravel()
    bars = StepPatch(
        heights, edges, color="#E1E4E8", linewidth=0, transform=axes.get_xaxis_transform(), zorder=0
    )
    axes.add_artist(bars)
    return axes


def panels(bottom: Any, count: int) -> list[Any]:
    """Stack further axes, with the same scales, above the only one of a figure. Top first."""
    figure, box = bottom.figure, bottom.get_position()
    first, step = figure.get_figheight(), box.height * figure.get_figheight() + 0.35
    height = first + 0.2 + step * (count - 1)
    figure.set_figheight(height)
    boxes = [
        (box.x0, (box.y0 * first + step * k) / height, box.width, box.height * first / height)
        for k in range(count)
    ]
    bottom.set_position(boxes[0])
    above = [figure.add_axes(each, sharex=bottom, sharey=bottom) for each in boxes[:0:-1]]
    for axes in above:
        axes.tick_params(labelbottom=False)
    return [*above, bottom]


@styled
def heat_map(shades: pd.DataFrame, numbers: Array) -> Figure:
    """Blue below zero and orange above, with a number written in each cell of a small grid."""
    names = [short(label, 18) for label in shades.index]
    axes = labelled_axes(
        shades.columns,
        str(shades.columns.name or ""),
        str(shades.index.name or ""),
        left=0.45 + 0.07 * max(map(len, names)),
    )
    reach = max(np.nanmax(np.abs(shades.to_numpy())), 1e-12) * 1.3
    axes.pcolormesh(
        np.arange(shades.shape[1] + 1) - 0.5,
        np.arange(len(shades) + 1) - 0.5,
        shades,
        cmap=SHADES,
        vmin=-reach,
        vmax=reach,
    )
    step = -(-len(names) // 16)
    axes.set_yticks(range(0, len(names), step), names[::step], fontsize=8.5)
    axes.set_ylim(len(names) - 0.5, -0.5)
    if max(shades.shape) <= 14:
        for (row, column), number in np.ndenumerate(numbers):
            axes.text(column, row, f"{number:.3g}", ha="center", va="center", fontsize=8)
    return axes.figure


def log_scale(axes: Any, which: str) -> None:
    """A scale of factors, labelled with plain numbers."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    low, high = sorted(axis.get_view_interval())
    spread = high / max(low, 1e-300)
    axis.set_major_locator(
        MaxNLocator(5)
        if spread < 5
        else LogLocator(subs=(1, 2, 5) if spread < 200 else (1,), numticks=7)
    )
    axis.set_major_formatter(FuncFormatter(_number))
    axis.set_minor_locator(NullLocator())


def legend(axes: Any, **options: Any) -> None:
    """Unlike matplotlib's own, this keeps a label that starts with an underscore."""
    lines = [
        line
        for line in (*axes.lines, *axes.collections)
        if not line.get_label().startswith("_child")
    ]
    if len(lines) <= 3 and not options:
        options = {"loc": "lower center", "bbox_to_anchor": (0.5, 0.94), "ncols": 3}
    axes.legend(lines, [f"\u200b{short(line.get_label())}" for line in lines], **options)


def intervals(
    axes: Any,
    at: Array,
    table: pd.DataFrame,
    value: str,
    colour: str = COLOURS[0],
    label: str | None = None,
) -> None:
    """Dots, with a line from each row's `low` to its `high`."""
    axes.vlines(at, table["low"], table["high"], color=colour, linewidth=1.1, alpha=0.7)
    axes.plot(at, table[value], "o", color=colour, **({"label": label} if label else {}))


@styled
def dot_rows(
    table: pd.DataFrame, across: str, *, neutral: float | None = 0, log: bool = False
) -> Figure:
    """A dot and an interval for each row of a table of `value`, `low` and `high`."""
    axes = row_axes(table.index, across)
    at = np.arange(len(table))
    if neutral is not None:
        axes.axvline(neutral, color=GREY, linewidth=0.8)
    axes.hlines(at, table["low"], table["high"], color=COLOURS[0], linewidth=1.4)
    axes.plot(table["value"], at, "o", color=COLOURS[0], markersize=5)
    if log:
        log_scale(axes, "x")
    return axes.figure


@styled
def line_chart(
    table: pd.DataFrame, across: str, up: str, *, diagonal: bool = False, mark: float | None = None
) -> Figure:
    """A line for each column against the index, with an upright line at `mark`."""
    axes = new_axes(across, up)
    if diagonal:
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.8, linestyle="--")
    if mark is not None:
        axes.axvline(mark, color=GREY, linewidth=0.8, linestyle="--")
    for place, (name, line) in enumerate(table.items()):
        axes.plot(
            table.index,
            line,
            label=str(name),
            linestyle=("-", "--", "-.", ":")[place % 4],
            linewidth=1.5,
        )
    if table.shape[1] > 1:
        legend(axes)
    return axes.figure
