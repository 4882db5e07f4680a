"""The report of `motifs`."""

from collections.abc import Sequence
from itertools import batched
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from rowkin.findings import counted
from rowkin.mining.motifs.result import Motifs
from rowkin.mining.motifs.sampling import CONFIDENCE
from rowkin.mining.motifs.significance import ANTI_MOTIF, FIXED, MOTIF, TOO_RARE
from rowkin.mining.significance import FEWEST_SHUFFLES, LEVEL
from rowkin.reporting.page import Chart, Page, Section, TextTable
from rowkin.reporting.pages.motif_pictures import Row, draw_profile, draw_rows
from rowkin.reporting.wording import format_number, joined
from rowkin.spelling import option

# A sentence stays readable with so many; the pictures have the rest.
_MOST_NAMED = 3
# So many shapes fill a screen, two abreast. A longer list is folded, and its leaders come first.
_MOST_SHOWN = 14
_MOST_ON_A_SHEET = 20


def page(found: Motifs) -> Page:
    table = found.table
    everything = _sheets(found, table.index, "Shapes")
    is_long = len(table) > _MOST_SHOWN
    leaders = _leaders(found)
    title = "The furthest from their rewirings" if found.shuffles else "The commonest"
    return Page(
        title=f"Motifs of {found.size} nodes",
        verdict=_verdict(found),
        findings=found.findings,
        sections=[
            Section("The significance profile", [_profile(found)] if found.shuffles else []),
            Section(title, _sheets(found, leaders, "Places") if is_long else []),
            Section("Every shape", everything, folded=is_long),
            Section("What was done", _method(found), folded=True),
        ],
        headline=_headline(found, leaders if is_long else table.index),
        seed=found.seed,
    )


def _verdict(found: Motifs) -> list[str]:
    n_present = int((found.table["count"] > 0).sum())
    how_many = f"{n_present} of the {len(found.table)}"
    if n_present == len(found.table):
        how_many = _every(found).capitalize()
    census = (
        f"{how_many} connected shapes of {found.size} nodes "
        f"{'occurs' if n_present == 1 else 'occur'} in "
        f"{'a sample of ' if found.sample else ''}this graph of {found.graph.size_in_words}."
    )
    precision = "The counts are exact."
    if found.sample:
        precision = (
            f"The counts are estimates from {counted(found.sample, 'random path')}. With "
            f"probability {CONFIDENCE:.0%}, all are within the ranges given. For exact ones, say "
            f"{option('exact', True)}."
        )
    if not found.shuffles:
        return [census, precision, "No rewirings were asked for, so none is called a motif."]
    return [*_test_sentences(found), f"{census} {precision}"]


def _every(found: Motifs) -> str:
    return "both" if len(found.table) == 2 else f"all {len(found.table)}"


def _test_sentences(found: Motifs) -> list[str]:
    rewirings = f"{found.shuffles:,} rewirings with the same degrees"
    if found.shuffles < FEWEST_SHUFFLES:
        return [
            f"{rewirings} are too few to show a motif. Give {option('shuffles')} at least "
            f"{FEWEST_SHUFFLES}, and better 100."
        ]
    sentences = [
        f"{counted(len(names), 'shape is', 'shapes are')} {how} than in {rewirings}: "
        f"{_named(found, names)}."
        for names, how in ((found.motifs, "commoner"), (found.anti_motifs, "rarer"))
        if names
    ]
    if sentences:
        sentences.append(
            f"This allows for testing {_every(found)} shapes: a graph with nothing but its "
            f"degrees has at most a {LEVEL:.0%} chance of any such claim. It does not tell the "
            "cause, since communities or distance make motifs too."
        )
    else:
        sentences.append(
            f"No motif was found: no shape is clearly commoner or rarer than in {rewirings}, "
            f"allowing for testing {_every(found)}."
        )
    if n_idle := int(found.table["verdict"].isin([TOO_RARE, FIXED]).sum()):
        sentences.append(
            f"{counted(n_idle, 'shape is', 'shapes are')} too rare to judge, or fixed by the "
            "degrees."
        )
    return sentences


def _named(found: Motifs, names: Sequence[str]) -> str:
    rows = found.table.set_index("shape").loc[names]
    parts = [
        f"{row.Index} ({row.count:,} against {format_number(row.expected)})"
        for row in rows.itertuples()
    ]
    return joined(parts, most=_MOST_NAMED)


def _leaders(found: Motifs) -> pd.Index:
    """The shapes that are claimed come first, and those that cannot be judged last."""
    table = found.table
    if not found.shuffles:
        return table["count"].sort_values(ascending=False, kind="stable").index[:_MOST_SHOWN]
    is_claimed = table["verdict"].isin([MOTIF, ANTI_MOTIF])
    return table.index[np.lexsort([-table["profile"].abs(), ~is_claimed])[:_MOST_SHOWN]]


def _profile(found: Motifs) -> Chart:
    caption = (
        "Each bar is a shape's z, scaled so that the squares add up to 1. A motif is blue and "
        "points up, and an anti-motif is orange and points down. Grey bars are within chance, "
        "however tall."
    )
    picture = draw_profile(found)
    return Chart("Shapes against rewirings", picture, caption, wide=found.graph.is_directed)


def _sheets(found: Motifs, positions: pd.Index, noun: str) -> list[Chart]:
    """Two sheets abreast, or more where the shapes are many."""
    rows = [
        Row(found.shapes[row.Index], _detail(found, row), row.verdict if found.shuffles else "")
        for row in found.table.loc[positions].itertuples()
    ]
    caption = "How many sets of nodes make just this shape"
    caption += ", against the mean of the rewirings." if found.shuffles else "."
    size = min(max(ceil(len(rows) / 2), 2), _MOST_ON_A_SHEET)
    return [
        Chart(
            f"{noun} {number * size + 1} to {number * size + len(sheet)}",
            draw_rows(sheet, is_directed=found.graph.is_directed),
            caption,
        )
        for number, sheet in enumerate(batched(rows, size, strict=False))
    ]


def _detail(found: Motifs, row: Any) -> str:
    count = _count(found, row)
    if not found.shuffles:
        return count
    score = "" if np.isnan(row.p) else f"; z {_z(row)}"
    return f"{count} against {format_number(row.expected)}{score}"


def _count(found: Motifs, row: Any) -> str:
    return f"{row.count_low:,} to {row.count_high:,}" if found.sample else f"{row.count:,}"


def _z(row: Any) -> str:
    """Nothing for a shape that cannot be judged, whose z would mislead."""
    return "" if np.isnan(row.p) else f"{row.z:z,.1f}".replace("-", "−")


def _headline(found: Motifs, positions: pd.Index) -> TextTable:
    rows = list(found.table.loc[positions].itertuples())
    cells = {"shape": [row.shape for row in rows]}
    if found.graph.is_directed:
        cells["edges"] = [row.edges for row in rows]
    cells["count"] = [_count(found, row) for row in rows]
    if found.shuffles:
        cells["expected"] = [format_number(row.expected) for row in rows]
        cells["z"] = [_z(row) for row in rows]
        cells["verdict"] = [row.verdict for row in rows]
    return TextTable("The shapes", pd.DataFrame(cells))


def _method(found: Motifs) -> list[str]:
    paragraphs = [
        f"Each connected set of {found.size} nodes counts once, for the shape that all the links "
        "among them make. motifs.csv has a row for each shape."
    ]
    mixing = found.mixing
    if not mixing:
        return paragraphs
    kept = "links out, links in and mutual links" if found.graph.is_directed else "links"
    modes = "" if found.graph.side is None else ", and every link still joins the two kinds of node"
    settling = "as many again moved hardly any more" if mixing.has_settled else "more still moved"
    return [
        *paragraphs,
        f"In a rewiring each node keeps its number of {kept}{modes}. In a trial, "
        f"{mixing.swaps_per_edge} swaps for each link moved {mixing.moved:.0%} of the links, and "
        f"{settling}. Each rewiring is twice that many swaps from the graph.",
        "z is the count less the rewirings' mean, over their standard deviation. Counts are seldom "
        "normal, so no fixed z makes a motif. A shape is claimed if it stands out further than the "
        f"most extreme shape does in {1 - LEVEL:.0%} of the rewirings, leaving aside those that "
        "are claimed already.",
        "The shapes are not independent. With the degrees fixed, more closed shapes mean fewer "
        "open ones, so one cause can show as several motifs and anti-motifs.",
    ]
