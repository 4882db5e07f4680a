"""Draw a plain axis from its first tick alone.

matplotlib makes five artists for each tick and measures every label three times, which is over half
of the time of a report's charts. Further ticks are copies of the first, so moving that one along
the axis gives the same picture.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter
from matplotlib.transforms import Bbox

# A tick at the very end of an axis stays on it despite rounding. As a share of the axis.
_END_TOLERANCE = 1e-10


@contextmanager
def quick_axes(figure: Figure) -> Iterator[None]:
    """Inside the block, each plain axis of the figure is drawn the quick way."""
    with ExitStack() as restoring:
        for axes in figure.axes:
            for axis in (axes.xaxis, axes.yaxis):
                if axes.axison and _is_plain(axis):
                    restoring.callback(axes.add_artist(_QuickAxis(axis)).remove)
                    restoring.callback(axis.set_visible, True)
                    axis.set_visible(False)
        yield


def _is_plain(axis: Any) -> bool:
    """Whether all its ticks are alike, and only marks and labels below or to the left."""
    first, *others = axis.majorTicks
    extras = (first.gridline, first.tick2line, first.label2)
    return (
        axis.get_visible()
        and not others
        and not any(each.get_visible() for each in extras)
        and axis.get_label_position() in ("bottom", "left")
        # It might leave a factor or an offset to be written at the end of the axis.
        and not isinstance(axis.get_major_formatter(), ScalarFormatter)
        and not len(axis.get_minor_locator()())
    )


class _QuickAxis(Artist):
    def __init__(self, axis: Any) -> None:
        super().__init__()
        self.set_zorder(axis.get_zorder())
        self._axis = axis
        self._is_x = axis.axis_name == "x"

    def draw(self, renderer: Any) -> None:
        axis = self._axis
        first = axis.majorTicks[0]
        positions, texts = self._ticks_in_view()
        marks = copy(first.tick1line)
        edge = np.zeros(len(positions))
        marks.set_data((positions, edge) if self._is_x else (edge, positions))
        marks.draw(renderer)

        spine = axis.axes.spines["bottom" if self._is_x else "left"]
        has_title = bool(axis.label.get_text())
        boxes = [spine.get_transform().transform_bbox(spine.get_path().get_extents())]
        label = copy(first.label1)
        # The browser's font has other widths, so a slanted label must hang from its end.
        label.set_rotation_mode("anchor" if label.get_rotation() else "default")
        for position, text in zip(positions, texts, strict=True):
            label.set_text(text)
            label.set_position((position, 0) if self._is_x else (0, position))
            label.draw(renderer)
            if has_title and label.get_visible():
                boxes.append(label.get_window_extent(renderer))
        if has_title:
            self._draw_title(renderer, beside=Bbox.union(boxes))

    def _ticks_in_view(self) -> tuple[list[float], list[str]]:
        axis = self._axis
        positions = np.asarray(axis.get_majorticklocs(), float)
        texts = np.array(axis.get_major_formatter().format_ticks(positions), object)
        scale = axis.get_transform()
        low, high = np.sort(scale.transform(axis.get_view_interval()))
        margin = _END_TOLERANCE * (high - low)
        places = scale.transform(positions)
        is_shown = (low - margin <= places) & (places <= high + margin)
        return positions[is_shown].tolist(), texts[is_shown].tolist()

    def _draw_title(self, renderer: Any, *, beside: Bbox) -> None:
        title = copy(self._axis.label)
        padding = renderer.points_to_pixels(self._axis.labelpad)
        if self._is_x:
            title.set_y(beside.y0 - padding)
        else:
            title.set_x(beside.x0 - padding)
        title.draw(renderer)
