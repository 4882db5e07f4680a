"""The report of `mine`. Its pictures are templates: importing matplotlib can outlast the mining."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from rowkin.findings import counted
from rowkin.mining.patterns import Mining, Pattern
from rowkin.reporting.page import COLOURS, GREY, Chart, Page, Section, TextTable
from rowkin.reporting.rendering import templates

_DRAWN_OF_A_SIZE = 6


def page(mining: Mining) -> Page:
    search, graph = mining.search, mining.search.labelled.graph
    verdict = [
        f"{counted(len(mining.patterns), 'pattern')} of up to {len(mining.levels)} vertices reach "
        f"a support of {search.support:,} ({search.frequency:.2%}), "
        f"{'induced' if search.is_induced else 'not induced'}, in a graph of "
        f"{counted(len(graph), 'vertex', 'vertices')} and {counted(graph.n_edges, 'edge')}.",
        f"They come from a sample. With probability {1 - search.sampling.delta:.0%}, no frequent "
        "pattern is missing, and each one's frequency is within "
        f"{max((each.error for each in mining.levels), default=0):.3g}. "
        "Some listed patterns may be just short of the threshold."
        + " The bound rests on an unproved constant."
        * (search.sampling.bound == "vc")
        if search.sampling
        else "The supports are exact.",
        *["The search is incomplete."] * (not mining.is_complete),
    ]
    rows = [
        [
            each.size,
            *(f"{count:,}" for count in (each.candidates, each.pruned, each.patterns, each.sample)),
            f"{each.error:.3g}",
            f"{each.seconds:.2f}",
        ]
        for each in mining.levels
    ]
    grid = TextTable(
        "The search by size",
        pd.DataFrame(
            rows,
            columns=[
                "vertices",
                "candidates",
                "pruned",
                "patterns",
                "vertices tested",
                "error bound",
                "seconds",
            ],
        ),
    )
    colours = dict(
        zip((each.labels[0] for each in mining.patterns if not each.edges), COLOURS, strict=False)
    )
    numbered = list(enumerate(mining.patterns, 1))

    def drawn(chosen: list[tuple[int, Pattern]], most: int) -> list[Chart]:
        widest = max((each.frequency + each.error for _, each in chosen), default=1)
        return [
            _chart(number, each, colours, search.frequency, widest)
            for number, each in chosen[:most]
        ]

    beyond = sorted(
        ((number, each) for number, each in numbered if each.shuffled is not None and each.edges),
        key=lambda pair: -pair[1].excess,
    )
    sections = [
        Section("Furthest beyond shuffled labels", drawn(beyond, 12)),
        *(
            Section(
                f"The commonest of {level.size} vertices",
                drawn(
                    [pair for pair in numbered if len(pair[1].labels) == level.size],
                    _DRAWN_OF_A_SIZE,
                ),
            )
            for level in mining.levels[:0:-1]
        ),
        Section(
            "What was done",
            [
                "A pattern's support is the least number of distinct vertices that play any one of "
                "its parts. patterns.csv lists them all.",
                grid,
            ],
        ),
    ]
    return Page("Frequent subgraphs", verdict, mining.findings, sections, grid, mining.seed)


def _places(pattern: Pattern) -> list[list[float]]:
    """Distances in the pattern, scaled classically and then relaxed (Gansner and others, 2004)."""
    size = len(pattern.labels)
    apart = np.where(np.eye(size), 0.0, size)
    for first, second in pattern.edges:
        apart[first, second] = apart[second, first] = 1
    for middle in range(size):
        apart = np.minimum(apart, apart[:, [middle]] + apart[middle])
    centring = np.eye(size) - 1 / size
    values, vectors = np.linalg.eigh(-centring @ apart**2 @ centring / 2)
    points = vectors[:, :-3:-1] * np.sqrt(np.abs(values[:-3:-1])) + 0.2 * np.sin(
        np.outer(np.arange(size), [1.7, 2.9])
    )
    for _ in range(30):
        gaps = points[:, None] - points
        points = (
            np.sum(
                apart[..., None] * gaps / (np.linalg.norm(gaps, axis=2, keepdims=True) + 1e-9), 1
            )
            / size
        )
    points -= (points.max(0) + points.min(0)) / 2
    return (
        ([170, 72] + points * np.minimum([95, 55] / (np.abs(points).max(0) + 1e-9), 70))
        .round(1)
        .tolist()
    )


def _room(vertex: int, pattern: Pattern, places: list[list[float]]) -> tuple[int, int]:
    """The side of a vertex that is furthest from its edges."""
    others = [sum(edge) - vertex for edge in pattern.edges if vertex in edge]
    ways = np.array(places)[others] - places[vertex]
    ways /= np.linalg.norm(ways, axis=1, keepdims=True) + 1e-9
    return min([(0, -1), (0, 1), (-1, 0), (1, 0)], key=lambda side: (ways @ side).max(initial=-1))


def _chart(
    number: int, pattern: Pattern, colours: Mapping[Any, str], threshold: float, widest: float
) -> Chart:
    places, scale = _places(pattern), 300 / max(widest, threshold)
    names = pattern.edge_labels or [""] * len(pattern.edges)
    picture = templates.get_template("pattern.svg").render(
        edges=[
            (*places[a], *places[b], str(name)[:12])
            for (a, b), name in zip(pattern.edges, names, strict=True)
        ],
        vertices=[
            (*places[k], colours.get(label, GREY), str(label)[:12], *_room(k, pattern, places))
            for k, label in enumerate(pattern.labels)
        ],
        share=round(scale * pattern.frequency),
        low=round(scale * max(pattern.frequency - pattern.error, 0)),
        high=round(scale * (pattern.frequency + pattern.error)),
        threshold=round(scale * threshold),
    )
    error = f" ± {pattern.error:.2%}" * bool(pattern.error)
    excess = (
        "" if pattern.shuffled is None else f", {pattern.excess:,.1f} times that of shuffled labels"
    )
    caption = (
        f"Support {pattern.support:,}{excess}. The bar is its frequency, "
        f"{pattern.frequency:.2%}{error}; the orange mark is the threshold. For example: "
        f"{', '.join(pattern.example)}."
    )
    return Chart(f"Pattern {number}", Markup(picture), caption)
