"""The report of `mine`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from rowkin.findings import counted
from rowkin.mining.levels import Level
from rowkin.mining.patterns import Mining, Pattern
from rowkin.mining.significance import FEWEST_SHUFFLES, LEVEL
from rowkin.reporting.page import COLOURS, Chart, Page, Section, TextTable
from rowkin.reporting.pages.pattern_picture import draw_pattern

# A few rows of pictures in each section; patterns.csv has the rest.
_DRAWN_OF_A_SIZE = 6
_DRAWN_BY_EXCESS = 12
_IN_THE_HEADLINE = 10

# What the shuffled graphs are, and a short name for them.
_NULLS = {
    "vertex labels": ("with the vertices' labels shuffled", "shuffled labels"),
    "edge labels": ("with the edges' labels shuffled", "shuffled edge labels"),
    "rewiring": ("rewired so that every vertex keeps its degrees", "rewired graphs"),
}

# A pattern with its number in patterns.csv.
Numbered = tuple[int, Pattern]


def page(mining: Mining) -> Page:
    definition = (
        "A pattern's support is the least number of distinct vertices that play any one of its "
        "parts. patterns.csv lists them all."
    )
    return Page(
        title="Frequent subgraphs",
        verdict=_verdict(mining),
        findings=mining.findings,
        sections=[
            *_pattern_sections(mining),
            Section("What was done", [definition, _levels_table(mining.levels)], folded=True),
        ],
        headline=_headline(mining),
        seed=mining.seed,
    )


def _verdict(mining: Mining) -> list[str]:
    search = mining.search
    graph = search.labelled.graph
    embeddings = "induced" if search.is_induced else "not induced"
    edge = "directed edge" if graph.is_directed else "edge"
    reach = "reaches" if len(mining.patterns) == 1 else "reach"
    verdict = [
        f"{counted(len(mining.patterns), 'pattern')} of up to "
        f"{counted(len(mining.levels), 'vertex', 'vertices')} {reach} "
        f"a support of {search.min_support:,} ({search.min_frequency:.2%}), {embeddings}, in a "
        f"graph of {counted(len(graph), 'vertex', 'vertices')} and "
        f"{counted(graph.n_links, edge)}.",
        _guarantee(mining),
        *_comparison(mining),
    ]
    if not mining.is_complete:
        verdict.append("The search is incomplete.")
    return verdict


def _guarantee(mining: Mining) -> str:
    sampling = mining.search.sampling
    if not sampling:
        return "The supports are exact."
    error = max((level.error for level in mining.levels), default=0)
    caveat = " The bound rests on an unproved constant." if sampling.bound == "vc" else ""
    return (
        f"They come from a sample. With probability {1 - sampling.delta:.0%}, no frequent pattern "
        f"is missing, and each one's frequency is within {error:.3g}. Some listed patterns may be "
        f"just short of the threshold.{caveat}"
    )


def _comparison(mining: Mining) -> list[str]:
    shuffles = mining.shuffles
    if not shuffles:
        return []
    graphs = f"{counted(shuffles.count, 'graph')} {_NULLS[shuffles.null][0]}"
    if shuffles.p_values is None:
        advice = f" A test takes {FEWEST_SHUFFLES}." if shuffles.count < FEWEST_SHUFFLES else ""
        return [f"Supports are compared with {graphs}, but not tested.{advice}"]
    n_significant = sum(map(_is_significant, mining.patterns))
    subject = {0: "no pattern has", 1: "1 pattern has"}.get(
        n_significant, f"{n_significant:,} patterns have"
    )
    return [
        f"Beside {graphs}, {subject} more support than chance explains (p ≤ {LEVEL}, allowing "
        "for all that were tried)."
    ]


def _is_significant(pattern: Pattern) -> bool:
    return pattern.p is not None and pattern.p <= LEVEL


def _is_beyond_shuffles(pattern: Pattern) -> bool:
    return pattern.excess > 1 if pattern.p is None else _is_significant(pattern)


def _with_edges(mining: Mining) -> list[Numbered]:
    return [(number, each) for number, each in enumerate(mining.patterns, 1) if each.edges]


def _beyond_shuffles(mining: Mining) -> list[Numbered]:
    """The furthest first."""
    if not mining.shuffles:
        return []
    beyond = [(number, each) for number, each in _with_edges(mining) if _is_beyond_shuffles(each)]
    return sorted(beyond, key=lambda pair: -pair[1].excess)


def _headline(mining: Mining) -> TextTable | None:
    """The patterns that stand out, and then the largest, of which the commonest come first."""
    largest = sorted(_with_edges(mining), key=lambda pair: -len(pair[1].labels))
    numbers = dict.fromkeys(number for number, _ in [*_beyond_shuffles(mining), *largest])
    if not numbers:
        return None
    rows = mining.table_of(list(numbers)[:_IN_THE_HEADLINE])
    cells = rows.filter(["pattern", "labels", "edges", "edge_labels"]).astype(str)
    for name, spec in {"support": "{:,}", "shuffled": "{:,.1f}", "p": "{:.2g}"}.items():
        if name in rows:
            cells[name] = rows[name].map(spec.format)
    return TextTable("The leading patterns", cells.rename(columns={"edge_labels": "edge labels"}))


def _levels_table(levels: Sequence[Level]) -> TextTable:
    cells = {
        "vertices": [level.size for level in levels],
        "candidates": [f"{level.candidates:,}" for level in levels],
        "pruned": [f"{level.pruned:,}" for level in levels],
        "patterns": [f"{level.patterns:,}" for level in levels],
        "vertices tested": [f"{level.sample:,}" for level in levels],
        "error bound": [f"{level.error:.3g}" for level in levels],
        "seconds": [f"{level.seconds:.2f}" for level in levels],
    }
    return TextTable("The search by size", pd.DataFrame(cells))


def _pattern_sections(mining: Mining) -> list[Section]:
    """The most surprising patterns, and then the commonest of each size, from the largest."""
    # The commonest labels get the colours, and any others are grey.
    labels = [pattern.labels[0] for pattern in mining.patterns if not pattern.edges]
    colours = dict(zip(labels, COLOURS, strict=False))
    numbered = _with_edges(mining)

    sections = []
    if mining.shuffles:
        charts = _charts(mining, _beyond_shuffles(mining), _DRAWN_BY_EXCESS, colours)
        sections.append(Section(f"Furthest beyond {_NULLS[mining.shuffles.null][1]}", charts))
    for level in reversed(mining.levels[1:]):
        of_size = [(number, each) for number, each in numbered if len(each.labels) == level.size]
        charts = _charts(mining, of_size, _DRAWN_OF_A_SIZE, colours)
        sections.append(Section(f"The commonest of {level.size} vertices", charts))
    return sections


def _charts(
    mining: Mining, patterns: Sequence[Numbered], n_drawn: int, colours: Mapping[Any, str]
) -> list[Chart]:
    """The first few patterns, with their bars on one scale."""
    threshold = mining.search.min_frequency
    full_scale = max([threshold, *(pattern.frequency + pattern.error for _, pattern in patterns)])
    return [
        Chart(
            title=f"Pattern {number}",
            picture=draw_pattern(
                pattern,
                colours,
                is_directed=mining.is_directed,
                threshold=threshold,
                full_scale=full_scale,
            ),
            caption=_caption(mining, pattern),
        )
        for number, pattern in patterns[:n_drawn]
    ]


def _caption(mining: Mining, pattern: Pattern) -> str:
    support = f"{pattern.support:,}"
    if mining.shuffles:
        support += f", {pattern.excess:,.2f} times that of {_NULLS[mining.shuffles.null][1]}"
    if pattern.p is not None:
        support += f" (p = {pattern.p:.2g})"
    frequency = f"{pattern.frequency:.2%}"
    if pattern.error:
        frequency += f" ± {pattern.error:.2%}"
    return (
        f"Support {support}. The bar is its frequency, {frequency}; the orange mark is the "
        f"threshold. For example: {', '.join(pattern.example)}."
    )
