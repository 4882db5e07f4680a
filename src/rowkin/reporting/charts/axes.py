"""Empty axes of the few layouts that charts have, with their labels, scales and legends.

Lengths are in inches. Margins are worked out from the lengths of labels, because measuring the
text would mean drawing each chart twice. Call these only from a function that is `styled`.
"""

import math
import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.patches import StepPatch
from matplotlib.ticker import (
    FixedFormatter,
    FixedLocator,
    Formatter,
    Locator,
    LogLocator,
    MaxNLocator,
    NullLocator,
)

from rowkin.reporting.charts.style import SMALL_FONT, StyledFigure

# Half of the report's page, at which text is about as large as that of the captions.
_WIDTH = 4.8
# Room for tick labels and an axis label to the left and below, and for a line of legend above.
_LEFT = 0.78
_BOTTOM = 0.52
_RIGHT = 0.18
_TOP = 0.22
# For tick labels that may run to millions.
WIDE_LEFT = 0.95
# A generous width for one character of a label, and the height that it takes when slanted.
_CHARACTER_WIDTH = 0.074
_SLANTED_CHARACTER_HEIGHT = 0.05
# What fits along the bottom: so many slanted labels, or so many characters of level ones.
_MOST_BOTTOM_LABELS = 26
_MOST_LEVEL_CHARACTERS = 46
# The most characters that fit in each place.
_X_LABEL_LENGTH = 60
_Y_LABEL_LENGTH = 40
ROW_LABEL_LENGTH = 32
_BOTTOM_LABEL_LENGTH = 16
# Names that begin alike often differ at the end, so a shortened one keeps that.
_ENDING_KEPT = 6
# Items are one unit apart, and the outer ones keep clear of the frame.
_END_PADDING = 0.6
_HALF_BAR = 0.42
# Between panels, for the title of the lower one, and above them all, for that of the first.
_PANEL_GAP = 0.35
_TITLE_HEIGHT = 0.2
# A log scale whose ends are within the first ratio holds too few of 1, 2, 5, 10... to be read by
# them, and one beyond the second holds too many.
_NARROW_RATIO = 5
_WIDE_RATIO = 200
_MOST_IN_A_LEGEND_ROW = 3
# From here on a tick's label would push the axis label out of the figure.
_LEAST_ABBREVIATED = 1e5
_UNITS = {"k": 1e3, "M": 1e6, "bn": 1e9}
# The label of a band of numbers, dates or times.
_BAND = re.compile(
    r"under (?P<high>{0})|(?P<low>{0}) (?:and over|to (?:under )?{0})".format(r"-?\d[\d.:e+-]*")
)
# So many labels of five figures fit beside the names of a chart's rows.
_MOST_FACTOR_TICKS = 5
# Well short of overflow, even for the ratio of two ends.
_LARGEST_LOG_TICK = 300
# A divisor that might be zero is kept above this.
TINY = 1e-300


def shortened(text: object, length: int = 26) -> str:
    """A label of one line that fits beside a chart.

    >>> shortened("the age of the youngest driver", 20)
    'the age of th…driver'
    """
    one_line = " ".join(str(text).split())
    label = "".join(filter(str.isprintable, one_line))
    if len(label) <= length:
        return label
    ending = min(_ENDING_KEPT, length // 2 - 1)
    return f"{label[: length - ending - 1]}…{label[-ending:]}"


class _TickLabels(Formatter):
    """Plain numbers, or on an axis of large ones 250k and 1.5M, which fit the margin."""

    def __call__(self, value: float, pos: int | None = None) -> str:
        return self.format_ticks([value])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        is_large = max(map(abs, values), default=0) >= _LEAST_ABBREVIATED
        spell = _abbreviated if is_large else _in_full
        return [spell(value).replace("-", "−") for value in values]


def _in_full(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e3 else f"{value:.4g}"


def _abbreviated(value: float) -> str:
    """
    >>> _abbreviated(250_000), _abbreviated(-1_500_000), _abbreviated(0), _abbreviated(2e20)
    ('250k', '-1.5M', '0', '2e+20')
    """
    for unit, size in _UNITS.items():
        if size <= abs(value) < 1e3 * size:
            return f"{value / size:g}{unit}"
    return f"{value:.4g}"


def new_axes(
    x_label: str = "",
    y_label: str = "",
    *,
    height: float = 3.0,
    left: float = _LEFT,
    bottom: float = _BOTTOM,
) -> Any:
    """The only axes of a new figure, with a number along each side."""
    figure = StyledFigure((_WIDTH, height))
    width_share = 1 - (left + _RIGHT) / _WIDTH
    height_share = 1 - (bottom + _TOP) / height
    axes = figure.add_axes((left / _WIDTH, bottom / height, width_share, height_share))
    x_label = shortened(x_label, _X_LABEL_LENGTH)
    # Centred under narrow axes, a long label would run off the figure's right edge.
    fits = _CHARACTER_WIDTH * len(x_label) <= _WIDTH - left + _RIGHT
    axes.set_xlabel(x_label, loc="center" if fits else "right")
    axes.set_ylabel(shortened(y_label, _Y_LABEL_LENGTH))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(nbins=6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_TickLabels())
    return axes


def name_ticks(axis: Any, positions: range, names: Sequence[str], **look: Any) -> None:
    """Like `set_ticks`, but it makes only the first tick, from which any others take their look."""
    axis.set_major_locator(FixedLocator(positions))
    axis.set_major_formatter(FixedFormatter(names))
    axis.majorTicks[0].label1.set(**look)


def row_axes(labels: Sequence[object], x_label: str, *, row_height: float = 0.24) -> Any:
    """Axes with a labelled row for each item, the first on top."""
    names = [shortened(label, ROW_LABEL_LENGTH) for label in labels]
    longest = max(map(len, names), default=0)
    # The constant parts are the margins of a chart with no labels and no rows.
    left = 0.25 + _CHARACTER_WIDTH * longest
    height = 0.9 + row_height * len(names)
    axes = new_axes(x_label, height=height, left=left)
    name_ticks(axes.yaxis, range(len(names)), names)
    axes.set_ylim(len(names) - 1 + _END_PADDING, -_END_PADDING)
    axes.tick_params(axis="y", length=0)
    return axes


def labelled_axes(
    labels: Sequence[object], x_label: str, y_label: str, *, left: float = _LEFT
) -> Any:
    """Axes with a position along the bottom for each label. Of many, only some are written."""
    step = math.ceil(len(labels) / _MOST_BOTTOM_LABELS)
    # The last may be that of missing values, which the others give no hint of.
    first = (len(labels) - 1) % step
    names = _bottom_labels([str(label) for label in labels])[first::step]
    longest = max(map(len, names))
    slant: dict[str, Any] = {}
    extra_height = 0.0
    if (longest + 1) * len(names) > _MOST_LEVEL_CHARACTERS:
        slant = {"rotation": 45, "ha": "right"}
        extra_height = _SLANTED_CHARACTER_HEIGHT * longest
    axes = new_axes(
        x_label, y_label, height=2.8 + extra_height, left=left, bottom=_BOTTOM + extra_height
    )
    name_ticks(axes.xaxis, range(first, len(labels), step), names, fontsize=SMALL_FONT, **slant)
    axes.set_xlim(-_END_PADDING, len(labels) - 1 + _END_PADDING)
    return axes


def _bottom_labels(labels: Sequence[str]) -> list[str]:
    """Cutting the middle out of a band would garble its numbers, so long ones give one end."""
    if any(len(label) > _BOTTOM_LABEL_LENGTH and _BAND.fullmatch(label) for label in labels):
        labels = [_one_end(label) for label in labels]
    return [shortened(label, _BOTTOM_LABEL_LENGTH) for label in labels]


def _one_end(label: str) -> str:
    """
    >>> _one_end("3636000 to 9659999"), _one_end("0.05 to under 0.15"), _one_end("under 673300")
    ('from 3.636M', 'from 0.05', 'under 673.3k')
    """
    band = _BAND.fullmatch(label)
    if not band:
        return label
    word, end = ("from", band["low"]) if band["low"] else ("under", band["high"])
    is_large = end.isdecimal() and int(end) >= _LEAST_ABBREVIATED
    return f"{word} {_abbreviated(int(end)) if is_large else end}"


def band_axes(exposure: pd.Series, x_label: str, y_label: str) -> Any:
    """Labelled axes over bars of exposure, which fill the lowest third and have no scale."""
    axes = labelled_axes(exposure.index, x_label, y_label)
    # One outline, which drops to zero between the bars, is quicker to draw than a patch for each.
    heights = np.zeros(2 * len(exposure) - 1)
    heights[::2] = exposure / max(exposure.max(), TINY) / 3
    edges = np.add.outer(np.arange(len(exposure)), [-_HALF_BAR, _HALF_BAR]).ravel()
    bars = StepPatch(
        heights, edges, color="#E1E4E8", linewidth=0, transform=axes.get_xaxis_transform(), zorder=0
    )
    axes.add_artist(bars)
    return axes


def stack_panels(lowest: Any, n_panels: int) -> list[Any]:
    """Stack further axes, with the same scales, above the only one of a figure. Top first."""
    figure = lowest.figure
    box = lowest.get_position()
    old_height = figure.get_figheight()
    panel_height = box.height * old_height
    step = panel_height + _PANEL_GAP
    height = old_height + _TITLE_HEIGHT + step * (n_panels - 1)
    figure.set_figheight(height)

    def position(level: int) -> tuple[float, float, float, float]:
        bottom = box.y0 * old_height + step * level
        return box.x0, bottom / height, box.width, panel_height / height

    lowest.set_position(position(0))
    panels = []
    for level in reversed(range(1, n_panels)):
        axes = figure.add_axes(position(level), sharex=lowest, sharey=lowest)
        axes.tick_params(labelbottom=False)
        panels.append(axes)
    return [*panels, lowest]


def log_scale(axes: Any, which: Literal["x", "y"]) -> None:
    """A scale of factors, labelled with plain numbers. Call it once the data are drawn."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(_log_locator(high / max(low, TINY)))
    axis.set_major_formatter(_TickLabels())
    axis.set_minor_locator(NullLocator())


def label_logarithms(axis: Any) -> None:
    """Mark an axis that holds logarithms with round numbers. Call it once its limits are set."""
    low, high = np.exp(np.clip(axis.get_view_interval(), -_LARGEST_LOG_TICK, _LARGEST_LOG_TICK))
    ticks = np.asarray(_log_locator(high / low).tick_values(low, high))
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    ticks = ticks[:: len(ticks) // (_MOST_FACTOR_TICKS + 1) + 1]
    axis.set_major_locator(FixedLocator(np.log(ticks)))
    axis.set_major_formatter(FixedFormatter(_TickLabels().format_ticks(ticks.tolist())))


def _log_locator(ratio_of_ends: float) -> Locator:
    if ratio_of_ends < _NARROW_RATIO:
        # Steps of these sizes always give a tick at 1, which is no effect.
        return MaxNLocator(nbins=6, steps=[1, 2, 5, 10])
    multiples = (1, 2, 5) if ratio_of_ends < _WIDE_RATIO else (1,)
    return LogLocator(subs=multiples, numticks=7)


def add_legend(axes: Any, **options: Any) -> None:
    """A legend of the labelled lines: in a row above the chart if they are few."""
    # matplotlib calls an artist without a label "_child0", and so on.
    artists = [
        artist
        for artist in (*axes.lines, *axes.collections)
        if not artist.get_label().startswith("_child")
    ]
    if len(artists) <= _MOST_IN_A_LEGEND_ROW and not options:
        options = {
            "loc": "lower center",
            "bbox_to_anchor": (0.5, 0.94),
            "ncols": _MOST_IN_A_LEGEND_ROW,
        }
    # Without a space of no width before it, matplotlib drops a label that starts with "_".
    labels = [f"\u200b{shortened(artist.get_label())}" for artist in artists]
    axes.legend(artists, labels, **options)
