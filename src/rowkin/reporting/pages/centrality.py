"""The report of `centrality`."""

import pandas as pd

from rowkin.findings import counted
from rowkin.mining.centrality import Centrality
from rowkin.reporting.charts.drawing import dot_rows
from rowkin.reporting.page import Chart, Page, Section, TextTable

# As many rows as one chart can label; centrality.csv has every node.
_NODES_SHOWN = 20


def page(centrality: Centrality) -> Page:
    top = centrality.table.head(_NODES_SHOWN)
    ranking = _ranking_table(top)
    chart = _betweenness_chart(top, centrality.errors["betweenness"])
    return Page(
        title="Central nodes",
        verdict=_verdict(centrality),
        findings=centrality.findings,
        sections=[Section("The ranking", [chart, ranking])],
        headline=ranking,
        seed=centrality.seed,
    )


def _verdict(centrality: Centrality) -> list[str]:
    leader = centrality.table.iloc[0]
    errors = centrality.errors
    verdict = [
        f"Of {counted(len(centrality.graph), 'node')}, the most shortest paths pass through "
        f"{leader['id']}: {leader['betweenness']:.2%} of all."
    ]
    if errors["betweenness"]:
        n_resolved = centrality.table["resolved"].sum()
        verdict.append(
            f"Betweenness was sampled. With probability {1 - centrality.delta:.0%}, every value is "
            f"within {errors['betweenness']:g}, which settles {counted(n_resolved, 'rank')}."
        )
    else:
        verdict.append("Betweenness is exact.")
    if errors["clustering"]:
        verdict.append(f"Clustering is within {errors['clustering']:g}.")
    return verdict


def _ranking_table(top: pd.DataFrame) -> TextTable:
    ranks = [
        str(best) if best == worst else f"{best:,} to {worst:,}"
        for best, worst in zip(top["rank_best"], top["rank_worst"], strict=True)
    ]
    three_digits = "{:.3g}".format
    cells = {
        "id": top["id"],
        "rank": ranks,
        "betweenness": top["betweenness"].map(three_digits),
        "clustering": top["clustering"].map(three_digits),
        "pagerank": top["pagerank"].map(three_digits),
        "degree": top["degree"],
        "core": top["core"],
    }
    caption = "A range is a rank that a tie or the error leaves open."
    return TextTable("The most central nodes", pd.DataFrame(cells), caption)


def _betweenness_chart(top: pd.DataFrame, error: float) -> Chart:
    betweenness = top.set_index("id")["betweenness"]
    intervals = {
        "value": betweenness,
        "low": (betweenness - error).clip(lower=0),
        "high": betweenness + error,
    }
    caption = (
        "Nodes to the right join parts of the network that are otherwise far apart. A line is the "
        "error bound."
    )
    figure = dot_rows(pd.DataFrame(intervals), "share of shortest paths")
    return Chart("Betweenness", figure, caption)
