"""The report of `links`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from rowkin.findings import counted
from rowkin.network.links.result import Links
from rowkin.reporting.charts.scores import score_dots, score_line
from rowkin.reporting.grids import scores_grid, text_table
from rowkin.reporting.page import Chart, Page, Section, TextTable
from rowkin.reporting.wording import format_estimate
from rowkin.stats.intervals import Scores

_MODEL_ROW = "the model"
_MAIN_METRICS = ("auc", "auc_hard", "recall_at_k")
_ALL_METRICS = (*_MAIN_METRICS, "average_precision", "average_precision_hard")
# Average precision is the one that moves with the share of non-edges in the test.
_SWEPT_METRICS = ("auc", "average_precision", "recall_at_k")
_CAPTIONS = {
    "auc": (
        "The chance that a hidden edge outranks a random pair. Most random pairs are easy to "
        "reject, so this flatters."
    ),
    "auc_hard": "The same against pairs of nodes as busy as the edges' ends.",
    "recall_at_k": "The share of a node's hidden edges that its list holds, on average.",
}
_LINKS_SHOWN = 20


def page(links: Links) -> Page:
    labels = _metric_labels(links.k)
    scores = {_MODEL_ROW: links.scores, **links.measures}
    all_scores = _scores_table(scores, _ALL_METRICS, labels)
    new_links = [] if links.top is None else [_likeliest_links(links.top)]
    return Page(
        title="Missing links",
        verdict=_verdict(links),
        findings=links.findings,
        sections=[
            Section("How far to trust it", [all_scores, *_score_charts(scores, labels)]),
            Section("The sweep", _sweep_charts(links, labels)),
            Section("New links", new_links),
            Section("What was done", [_method(links)]),
        ],
        headline=_scores_table(scores, _MAIN_METRICS, labels),
        seed=links.seed,
    )


def _metric_labels(k: int) -> dict[str, str]:
    return {
        "auc": "AUC",
        "auc_hard": "AUC, hard",
        "recall_at_k": f"recall at {k}",
        "average_precision": "average precision",
        "average_precision_hard": "the same, hard",
    }


def _verdict(links: Links) -> list[str]:
    scores = links.scores
    auc_by_measure = {name: own["auc"].value for name, own in links.measures.items()}
    best = max(auc_by_measure, key=auc_by_measure.__getitem__)
    return [
        f"On {counted(links.hidden, 'hidden edge')}, the model's AUC is "
        f"{format_estimate(scores['auc'])} "
        f"against pairs drawn at random, where guessing gives 0.5 and {best}, the best single "
        f"measure, {auc_by_measure[best]:.3f}.",
        f"Against harder pairs, drawn by degree, it is {format_estimate(scores['auc_hard'])}.",
        f"A node's best {links.k} hold {scores['recall_at_k']:.0%} of its hidden edges.",
    ]


def _scores_table(
    scores: Mapping[str, Scores], metrics: Sequence[str], labels: Mapping[str, str]
) -> TextTable:
    table = scores_grid("Scores on hidden edges", scores, metrics, "measure", "With 95% intervals.")
    return replace(table, cells=table.cells.rename(columns=labels), marked=_MODEL_ROW)


def _score_charts(scores: Mapping[str, Scores], labels: Mapping[str, str]) -> list[Chart]:
    charts = []
    for metric in _MAIN_METRICS:
        label = labels[metric]
        # `capitalize` would lower the rest of "AUC".
        title = label[0].upper() + label[1:]
        charts.append(Chart(title, score_dots(scores, metric, label), _CAPTIONS[metric]))
    return charts


def _sweep_charts(links: Links, labels: Mapping[str, str]) -> list[Chart]:
    if links.sweep is None:
        return []
    return [
        Chart(
            title=f"By {links.sweep}: {labels[metric]}",
            picture=score_line(links.swept, metric, links.sweep, labels[metric]),
            caption="The same edges were hidden for every value. Intervals are of 95%.",
        )
        for metric in _SWEPT_METRICS
    ]


def _likeliest_links(top: pd.DataFrame) -> TextTable:
    # A link may be on the lists of both its ends, and is shown once.
    best = top.nlargest(2 * _LINKS_SHOWN, "score").drop(columns="rank")
    ends = pd.Index(map(frozenset, zip(best["source"], best["target"], strict=True)))
    return text_table(
        "The likeliest new links",
        best[~ends.duplicated()].head(_LINKS_SHOWN),
        "through names the shared neighbours of least degree. top.csv has every node's list.",
    )


def _method(links: Links) -> str:
    graph = links.graph
    hidden = "A random tenth of the edges" if graph.values is None else "The latest edges"
    return (
        f"The graph has {counted(len(graph), 'node')} and {counted(graph.n_edges, 'edge')}. "
        f"{hidden} were hidden before anything was learned. "
        "The model learned from further edges, each hidden from the features that described it. "
        "The final scores use the whole graph."
    )
