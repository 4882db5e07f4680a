"""What every picture of a few vertices needs: their places, and the edges between them, in SVG."""

from collections.abc import Iterable, Sequence

import numpy as np
from markupsafe import Markup

from rowkin.records import Array

EDGE_COLOUR = "#525a64"

# Scaling can put symmetric vertices on one point. A fixed, irregular nudge parts them, and the same
# pattern is still always drawn alike.
_NUDGE = 0.2
_NUDGE_FREQUENCIES = (1.7, 2.9)
# A dozen vertices at most, which start near their places, need no test of convergence.
_MAJORISATION_ROUNDS = 30
# Keeps a length of zero out of a denominator.
TINY = 1e-9

# As multiples of a vertex's radius, so that a picture looks alike at any scale.
_HEAD_LENGTH = 1.1
_HEAD_HALF_WIDTH = 0.5
_LINE_WIDTH = 0.19


def layout(size: int, edges: Iterable[tuple[int, int]]) -> Array:
    """A point for each vertex of a connected graph. An edge is about 1 long."""
    return _stress_layout(_distances(size, edges))


def draw_link(
    start: Sequence[float], end: Sequence[float], *, radius: float, n_heads: int = 0
) -> Markup:
    """A line between the rims of two vertices. One arrowhead is at its end, and two at both."""
    offset = np.subtract(end, start)
    step = radius * offset / (np.linalg.norm(offset) + TINY)
    rims = [np.add(end, -step), np.add(start, step)]
    heads = ""
    for side, forward in enumerate([step, -step][:n_heads]):
        tip = rims[side]
        # The line stops at the head's base, or its width would blunt the tip.
        rims[side] = base = tip - _HEAD_LENGTH * forward
        across = _HEAD_HALF_WIDTH * np.array([-forward[1], forward[0]])
        heads += f'<path d="{_path(tip, base + across, base - across)}z" fill="{EDGE_COLOUR}"/>'
    stroke = f'stroke="{EDGE_COLOUR}" stroke-width="{max(_LINE_WIDTH * radius, 1):.1f}"'
    return Markup(f'<path d="{_path(*rims)}" {stroke}/>{heads}')


def _path(*points: Array) -> str:
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)


def _distances(size: int, edges: Iterable[tuple[int, int]]) -> Array:
    """The edges on a shortest path between each two vertices, by Floyd and Warshall's method.

    scipy has it too, but takes longer to import than a small search takes to run.
    """
    distances = np.where(np.eye(size), 0.0, size)
    for first, second in edges:
        distances[first, second] = distances[second, first] = 1
    for middle in range(size):
        distances = np.minimum(distances, distances[:, [middle]] + distances[middle])
    return distances


def _stress_layout(distances: Array) -> Array:
    """Classical scaling, and then stress majorisation (Gansner, Koren and North, 2004)."""
    size = len(distances)
    centring = np.eye(size) - 1 / size
    eigenvalues, eigenvectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    two_greatest = slice(None, -3, -1)
    points = eigenvectors[:, two_greatest] * np.sqrt(np.abs(eigenvalues[two_greatest]))
    points += _NUDGE * np.sin(np.outer(np.arange(size), _NUDGE_FREQUENCIES))
    for _ in range(_MAJORISATION_ROUNDS):
        offsets = points[:, np.newaxis] - points
        lengths = np.linalg.norm(offsets, axis=2, keepdims=True) + TINY
        points = np.sum(distances[..., np.newaxis] * offsets / lengths, axis=1) / size
    return points
