"""A pattern as an SVG picture. It fills a template: importing matplotlib can outlast the mining."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from rowkin.mining.patterns import Pattern
from rowkin.records import Array
from rowkin.reporting.page import GREY
from rowkin.reporting.pages.small_graphs import TINY, draw_link, layout
from rowkin.reporting.rendering import templates

# In the units of pattern.svg. The drawing leaves room for labels at its sides and the bar below.
_CENTRE = (170, 72)
_HALF_EXTENT = (95, 55)
_MAX_EDGE_LENGTH = 70
_BAR_LENGTH = 300
_LABEL_CHARACTERS = 12
_RADIUS = 8
# The two edges of a mutual link share a line, so each has its label on the way to its own head.
_LABEL_TOWARDS_HEAD = 0.68
_LABEL_GAP = 8
# Decides the side of a line that runs through the centre.
_UPWARD = (0, -5)

# Above, below, left and right, in order of preference.
_LABEL_SIDES = ((0, -1), (0, 1), (-1, 0), (1, 0))


class _Vertex(NamedTuple):
    x: float
    y: float
    colour: str
    label: str
    label_across: int
    label_down: int


class _EdgeLabel(NamedTuple):
    x: float
    y: float
    text: str
    across: int


def draw_pattern(
    pattern: Pattern,
    colours: Mapping[Any, str],
    *,
    is_directed: bool,
    threshold: float,
    full_scale: float,
) -> Markup:
    """The pattern above a bar of its frequency, whose whole length stands for `full_scale`."""
    points = _fit_to_frame(layout(len(pattern.labels), pattern.edges)).tolist()
    vertices = []
    for vertex, label in enumerate(pattern.labels):
        x, y = points[vertex]
        across, down = _label_side(vertex, pattern, np.array(points))
        colour = colours.get(label, GREY)
        vertices.append(
            _Vertex(x, y, colour, label=_shortened(label), label_across=across, label_down=down)
        )
    scale = _BAR_LENGTH / full_scale
    picture = templates.get_template("pattern.svg").render(
        links=_links(pattern, points, is_directed=is_directed),
        edge_labels=_edge_labels(pattern, np.array(points)),
        radius=_RADIUS,
        vertices=vertices,
        share=round(scale * pattern.frequency),
        low=round(scale * max(pattern.frequency - pattern.error, 0)),
        high=round(scale * (pattern.frequency + pattern.error)),
        threshold=round(scale * threshold),
    )
    return Markup(picture)


def _links(pattern: Pattern, points: list[list[float]], *, is_directed: bool) -> list[Markup]:
    links = []
    for first, second in pattern.edges:
        is_mutual = (second, first) in pattern.edges
        if first < second or not is_mutual:
            n_heads = is_directed + is_mutual
            links.append(draw_link(points[first], points[second], radius=_RADIUS, n_heads=n_heads))
    return links


def _edge_labels(pattern: Pattern, points: Array) -> list[_EdgeLabel]:
    """Each stands off its line, which could pass for a minus sign, and away from the centre."""
    placed = []
    for (first, second), label in zip(pattern.edges, pattern.edge_labels, strict=False):
        share = _LABEL_TOWARDS_HEAD if (second, first) in pattern.edges else 0.5
        along = points[second] - points[first]
        point = points[first] + share * along
        normal = np.array([along[1], -along[0]]) / (np.linalg.norm(along) + TINY)
        if normal @ (point - points.mean(axis=0) + _UPWARD) < 0:
            normal = -normal
        x, y = (point + _LABEL_GAP * normal).round(1).tolist()
        placed.append(_EdgeLabel(x, y, _shortened(label), across=round(normal[0])))
    return placed


def _shortened(label: object) -> str:
    text = str(label)
    return text if len(text) <= _LABEL_CHARACTERS else f"{text[: _LABEL_CHARACTERS - 1]}…"


def _fit_to_frame(points: Array) -> Array:
    centred = points - (points.max(axis=0) + points.min(axis=0)) / 2
    half_extent = np.abs(centred).max(axis=0) + TINY
    scale = np.minimum(_HALF_EXTENT / half_extent, _MAX_EDGE_LENGTH)
    return (_CENTRE + centred * scale).round(1)


def _label_side(vertex: int, pattern: Pattern, points: Array) -> tuple[int, int]:
    """The side of a vertex that is furthest from its edges."""
    neighbours = [end for edge in pattern.edges if vertex in edge for end in edge if end != vertex]
    directions = points[neighbours] - points[vertex]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + TINY
    return min(_LABEL_SIDES, key=lambda side: (directions @ side).max(initial=-1))
