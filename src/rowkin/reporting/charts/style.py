"""The one look of every chart, kept apart from the user's own matplotlib settings."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from threading import RLock
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from rowkin.reporting.charts.quick_axis import quick_axes
from rowkin.reporting.page import BLUE, COLOURS, GREY, ORANGE

# From below zero to above it.
SHADES = LinearSegmentedColormap.from_list("shades", [BLUE, "#F7F7F7", ORANGE])
# Bars are pale, so that a mark or an interval shows on top of one.
PALE_BLUE = "#7FB3D5"
# The colour of the report's text.
INK = "#1C2128"

# In points. Labels that come many to a chart are smaller than the usual 9.5.
SMALL_FONT = 8.5
SMALLEST_FONT = 8
# In points. A line that only guides the eye is thinner than the data.
THIN_LINE = 0.8

_OWN_SETTINGS = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "font.size": 9.5,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.markersize": 4,
    # Text stays text, which is smaller than outlines and can be searched.
    "svg.fonttype": "none",
    # Without a salt the ids are random, and no two reports have the same bytes.
    "svg.hashsalt": "rowkin",
    # A user's label may hold dollar signs.
    "text.parse_math": False,
    "xtick.color": "#444444",
    "ytick.color": "#444444",
}
# matplotlib would not put the backend back, and keeps for good the first epoch that it reads.
# Neither matters here: figures are not pyplot's, and dates are drawn as plain numbers.
_NEVER_SET = ("backend", "date.epoch")
# These say what kind of file to write, not how a chart looks. They are the user's to choose for a
# figure that the user saves.
_FILE_SETTINGS = (
    "savefig.bbox",
    "savefig.dpi",
    "savefig.format",
    "savefig.pad_inches",
    "pdf.",
    "pgf.",
    "ps.",
    "svg.",
)
_DEFAULTS: Mapping[Any, Any] = matplotlib.rcParamsDefault
_REPORT_SETTINGS = {key: _DEFAULTS[key] for key in _DEFAULTS if key not in _NEVER_SET}
_REPORT_SETTINGS |= _OWN_SETTINGS
_LOOK = {
    key: value for key, value in _REPORT_SETTINGS.items() if not key.startswith(_FILE_SETTINGS)
}

# Clouds of dots are images. At twice an SVG's 72 points an inch, they stay sharp on a fine screen.
_IMAGE_DPI = 144
# A date would change the bytes from run to run, and the rest would be repeated in every chart.
_NO_METADATA = dict.fromkeys(("Date", "Creator", "Format", "Type"))

# matplotlib has one set of settings for all threads. Two that overlapped would each restore what
# they found, and the later would restore ours.
_SETTINGS_LOCK = RLock()


@contextmanager
def _using(settings: Mapping[Any, Any]) -> Iterator[None]:
    with _SETTINGS_LOCK:
        # matplotlib validates each setting that it is given, and there are hundreds.
        changes = {
            key: value for key, value in settings.items() if matplotlib.rcParams[key] != value
        }
        with matplotlib.rc_context(changes):
            yield


def styled[**Arguments, Result](draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a function under the look of a report. Whatever makes or changes an artist needs it."""

    @wraps(draw)
    def in_style(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with _using(_LOOK):
            return draw(*arguments, **options)

    return in_style


class StyledFigure(Figure):
    """A figure that keeps its look whenever it is shown or saved.

    matplotlib makes ticks, finds fonts and picks a background only then, from the settings of the
    moment.
    """

    @styled
    def draw(self, renderer: Any) -> None:
        super().draw(renderer)

    @styled
    def savefig(self, *arguments: Any, **options: Any) -> None:
        super().savefig(*arguments, **options)

    def _repr_svg_(self) -> str:
        # A notebook draws a plain figure only once pyplot has been started.
        return to_svg(self)


def to_svg(figure: Figure) -> str:
    """An element to put into a page, with the same bytes under any settings."""
    buffer = io.StringIO()
    with _using(_REPORT_SETTINGS), quick_axes(figure), warnings.catch_warnings():
        # The browser draws the text, with fonts that have the glyphs.
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(buffer, format="svg", dpi=_IMAGE_DPI, metadata=_NO_METADATA)
    document = buffer.getvalue()
    return document[document.index("<svg") :]
