"""The report of `links`."""

from dataclasses import replace

import pandas as pd

from rowkin.findings import counted
from rowkin.network.linking import Links
from rowkin.reporting.charts.scores import score_dots, score_line
from rowkin.reporting.page import Chart, Page, Section
from rowkin.reporting.wording import figure, scores_grid, text_table


def page(links: Links) -> Page:
    names = {
        "auc": "AUC",
        "auc_hard": "AUC, hard",
        "recall_at_k": f"recall at {links.k}",
        "average_precision": "average precision",
        "average_precision_hard": "the same, hard",
    }
    rows, scores, graph = {"the model": links.scores, **links.measures}, links.scores, links.graph
    best = max(links.measures, key=lambda name: links.measures[name]["auc"].value)
    verdict = [
        f"On {counted(links.hidden, 'hidden edge')}, the model's AUC is {figure(scores['auc'])} "
        f"against pairs drawn at random, where guessing gives 0.5 and {best}, the best single "
        f"measure, {links.measures[best]['auc'].value:.3f}.",
        f"Against harder pairs, drawn by degree, it is {figure(scores['auc_hard'])}.",
        f"A node's best {links.k} hold {scores['recall_at_k']:.0%} of its hidden edges.",
    ]
    grids = [
        scores_grid(
            "Scores on hidden edges", rows, list(names)[:size], "measure", "With 95% intervals."
        )
        for size in (3, 5)
    ]
    headline, grid = (
        replace(each, cells=each.cells.rename(columns=names), marked="the model") for each in grids
    )
    captions = {
        "auc": (
            "The chance that a hidden edge outranks a random pair. Most random pairs are easy to "
            "reject, so this flatters."
        ),
        "auc_hard": "The same against pairs of nodes as busy as the edges' ends.",
        "recall_at_k": "The share of a node's hidden edges that its list holds, on average.",
    }
    charts = [
        Chart(
            names[metric][0].upper() + names[metric][1:],
            score_dots(rows, metric, names[metric]),
            caption,
        )
        for metric, caption in captions.items()
    ]
    swept = [
        Chart(
            f"By {links.sweep}: {names[metric]}",
            score_line(links.swept, metric, str(links.sweep), names[metric]),
            "The same edges were hidden for every value. Intervals are of 95%.",
        )
        for metric in ("auc", "average_precision", "recall_at_k")
        if links.swept
    ]
    likeliest = (
        []
        if links.top is None
        else [
            text_table(
                "The likeliest new links",
                _likeliest(links.top),
                "through names the shared neighbours of least degree. top.csv has every node's "
                "list.",
            )
        ]
    )
    method = (
        f"The graph has {counted(len(graph), 'node')} and {counted(graph.n_edges, 'edge')}. "
        f"{'A random tenth of the edges' if graph.values is None else 'The latest edges'} were "
        "hidden before anything was learned. "
        "The model learned from further edges, each hidden from the features that described it. "
        "The final scores use the whole graph."
    )
    sections = [
        Section("How far to trust it", [grid, *charts]),
        Section("The sweep", swept),
        Section("New links", likeliest),
        Section("What was done", [method]),
    ]
    return Page("Missing links", verdict, links.findings, sections, headline, links.seed)


def _likeliest(top: pd.DataFrame) -> pd.DataFrame:
    """A link is on the lists of both its ends, and is shown once."""
    best = top.nlargest(40, "score").drop(columns="rank")
    ends = pd.Index(map(frozenset, zip(best["source"], best["target"], strict=True)))
    return best[~ends.duplicated()].head(20)
