"""Shapes and their profile as SVG. Templates are filled, since matplotlib is slow to import."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from rowkin.mining.motifs.result import Motifs
from rowkin.mining.motifs.shapes import Shape
from rowkin.mining.motifs.significance import ANTI_MOTIF, MOTIF
from rowkin.records import Array
from rowkin.reporting.page import BLUE, GREY, ORANGE
from rowkin.reporting.pages.small_graphs import EDGE_COLOUR, draw_link
from rowkin.reporting.rendering import templates

# In the units of the templates, in which an icon is 48 square. Every shape of a size has its nodes
# in the same places, so that only the links differ.
_CORNERS = {3: ((24, 9), (7, 39), (41, 39)), 4: ((8, 8), (40, 8), (8, 40), (40, 40))}
_RADIUS = 4.5
_ICON_SPACING = 52
_AXIS_ROOM = 44
_HALF_HEIGHT = 88
# That of the thirteen triads. More shapes share it, and have an icon only for each skeleton.
_WIDTH = 13 * _ICON_SPACING
_BAR_SHARE = 0.6
_VERDICT_COLOURS = {MOTIF: BLUE, ANTI_MOTIF: ORANGE}


class Row(NamedTuple):
    shape: Shape
    detail: str
    verdict: str


class _Bar(NamedTuple):
    x: float
    y: float
    colour: str
    name: str


def draw_rows(rows: Sequence[Row], *, is_directed: bool) -> Markup:
    """Each shape's picture beside its name and figures."""
    filled = [
        {
            "icon": _icon(row.shape, has_arrows=is_directed),
            "name": row.shape.name,
            "detail": row.detail,
            "verdict": row.verdict,
            "colour": _VERDICT_COLOURS.get(row.verdict, EDGE_COLOUR),
        }
        for row in rows
    ]
    return Markup(templates.get_template("shapes.svg").render(rows=filled))


def draw_profile(found: Motifs) -> Markup:
    """A bar for each shape, above its picture or else that of its skeleton."""
    table = found.table
    width = _WIDTH if found.graph.is_directed else _WIDTH // 2
    is_crowded = len(table) * _ICON_SPACING > width
    spacing = width / len(table)
    xs = (np.arange(len(table)) + 0.5) * spacing
    dividers: list[float] = []
    if is_crowded:
        xs, spacing, dividers, marks = _by_skeleton(found.shapes)
    else:
        labels = table.get("triad", [""] * len(table))
        icons = [_icon(shape, has_arrows=found.graph.is_directed) for shape in found.shapes]
        marks = list(zip(xs.round(1), icons, labels, strict=True))
    # The axis ends at the next fifth, and is never empty.
    top = max(np.ceil(5 * table["profile"].abs().max()) / 5, 0.2)
    ys = -_HALF_HEIGHT * table["profile"] / top
    bars = [
        _Bar(round(x, 1), round(y, 1), _VERDICT_COLOURS.get(verdict, GREY), name)
        for x, y, verdict, name in zip(xs, ys, table["verdict"], table["shape"], strict=True)
    ]
    ticks = [
        (round(-_HALF_HEIGHT * share), f"{top * share:.1f}".replace("-", "−"))
        for share in (-1, -0.5, 0, 0.5, 1)
    ]
    picture = templates.get_template("profile.svg").render(
        left=_AXIS_ROOM,
        width=width,
        bar_width=round(spacing * _BAR_SHARE, 1),
        bars=bars,
        ticks=ticks,
        dividers=dividers,
        marks=marks,
    )
    return Markup(picture)


def _by_skeleton(
    shapes: Sequence[Shape],
) -> tuple[Array, float, list[float], list[tuple[float, Markup, str]]]:
    """Each skeleton's bars stand together, with room enough for one icon."""
    skeletons = [shape.skeleton for shape in shapes]
    firsts = [skeletons.index(skeleton) for skeleton in dict.fromkeys(skeletons)]
    sizes = np.diff([*firsts, len(shapes)])
    gap = _ICON_SPACING / 2
    spacing = (_WIDTH - gap * len(firsts)) / len(shapes)
    groups = np.repeat(np.arange(len(firsts)), sizes)
    xs = (np.arange(len(shapes)) + 0.5) * spacing + (groups + 0.5) * gap
    ends = np.cumsum(sizes * spacing + gap)
    middles = ends - np.diff(ends, prepend=0) / 2
    marks = [
        (round(middle, 1), _icon(shapes[first], has_arrows=False), skeletons[first])
        for middle, first in zip(middles, firsts, strict=True)
    ]
    return xs, spacing, ends[:-1].round(1).tolist(), marks


def _icon(shape: Shape, *, has_arrows: bool) -> Markup:
    corners = _CORNERS[shape.size]
    links = [
        draw_link(corners[start], corners[end], radius=_RADIUS, n_heads=has_arrows * (1 + mutual))
        for start, end, mutual in shape.links
    ]
    node = Markup('<circle cx="{}" cy="{}" r="{}" fill="#7fb3d5"/>')
    return Markup().join([*links, *(node.format(x, y, _RADIUS) for x, y in corners)])
