"""The report of `centrality`."""

import pandas as pd

from rowkin.findings import counted
from rowkin.mining.centrality import Centrality
from rowkin.reporting.charts.drawing import dot_rows
from rowkin.reporting.charts.network_picture import network_chart
from rowkin.reporting.page import Chart, Page, Section, TextTable

# As many rows as one chart can label; centrality.csv has every node.
_NODES_SHOWN = 20
_LEADERS_SHOWN = 10
_COMMUNITIES_SHOWN = 15
_MEMBERS_NAMED = 4
_OTHER_MEASURES = ("pagerank", "harmonic", "eigenvector", "in_degree", "out_degree")


def page(centrality: Centrality) -> Page:
    top = centrality.table.head(_NODES_SHOWN)
    ranking = _ranking_table(top)
    chart = _betweenness_chart(top, centrality.errors["betweenness"])
    sections = [Section("The ranking", [chart, ranking, _leaders_table(centrality.table)])]
    if centrality.modularity is not None:
        sections = [
            Section("The network", [network_chart(centrality.graph, centrality.by_node)]),
            *sections,
            Section("Communities", [_communities_table(centrality.table)]),
        ]
    return Page(
        title="Central nodes",
        verdict=_verdict(centrality),
        findings=centrality.findings,
        sections=sections,
        headline=ranking,
        seed=centrality.seed,
    )


def _names(rows: pd.DataFrame) -> pd.Series:
    """Two kinds of node may be numbered alike."""
    return rows["kind"] + " " + rows["id"] if "kind" in rows else rows["id"]


def _verdict(centrality: Centrality) -> list[str]:
    table = centrality.table
    # An id is often a number, which in a sentence would read as a count.
    names = _names(table) if "kind" in table else "node " + table["id"]
    greatest = table["betweenness"].iloc[0]
    paths = f"the most shortest paths pass through {names.iloc[0]}: {greatest:.2%} of all"
    if not greatest:
        paths = "no shortest path was found to pass through a node"
    verdict = [
        f"Among {centrality.graph.size_in_words}, {paths}.",
        f"The highest PageRank is that of {names[table['pagerank'].idxmax()]}.",
    ]
    if centrality.modularity is not None:
        verdict.append(_communities_sentence(centrality))
    if centrality.graph.weights is not None:
        verdict.append("Paths follow the weights: an edge's length is 1 / weight.")
    return [*verdict, *_precision(centrality)]


def _communities_sentence(centrality: Centrality) -> str:
    number = counted(centrality.n_communities or 0, "community", "communities")
    found = f"Found {number}, with a modularity of {centrality.modularity:.2f}"
    if centrality.rewired_modularity is None:
        return f"{found}. Even a random network has some."
    return f"{found}. The same degrees, linked at random, give {centrality.rewired_modularity:.2f}."


def _precision(centrality: Centrality) -> list[str]:
    errors = centrality.errors
    verdict = []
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
    if "harmonic" in errors:
        verdict.append(f"Harmonic centrality is within {_rounded(errors['harmonic'])}.")
    return verdict


def _leaders_table(table: pd.DataFrame) -> TextTable:
    cells = {}
    for measure in _OTHER_MEASURES:
        if measure in table and table[measure].notna().all():
            top = table.nlargest(_LEADERS_SHOWN, measure)
            values = top[measure].map(_rounded)
            cells[measure.replace("_", "-")] = (_names(top) + " (" + values + ")").to_numpy()
    caption = (
        "PageRank and eigenvector centrality are high where central nodes link to a node, and "
        "harmonic centrality where it is quickly reached."
    )
    return TextTable("The leaders by other measures", pd.DataFrame(cells), caption)


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _communities_table(table: pd.DataFrame) -> TextTable:
    largest = table[table["community"] <= _COMMUNITIES_SHOWN]
    ranked = largest.sort_values("pagerank", ascending=False, kind="stable")
    rows = [
        {
            "community": number,
            "nodes": f"{len(members):,}",
            "highest PageRank": ", ".join(_names(members.head(_MEMBERS_NAMED))),
        }
        for number, members in ranked.groupby("community")
    ]
    caption = (
        "Groups with more edges among them than their degrees lead to expect, by the Leiden method "
        "and without direction. Another seed may move the nodes at their borders."
    )
    return TextTable("The largest communities", pd.DataFrame(rows), caption)


def _ranking_table(top: pd.DataFrame) -> TextTable:
    ranks = [
        str(best) if best == worst else f"{best:,} to {worst:,}"
        for best, worst in zip(top["rank_best"], top["rank_worst"], strict=True)
    ]
    three_digits = "{:.3g}".format
    cells = {
        "id": _names(top),
        "rank": ranks,
        "betweenness": top["betweenness"].map(three_digits),
        "clustering": top["clustering"].map(three_digits),
        "pagerank": top["pagerank"].map(three_digits),
        "degree": top["degree"],
        "core": top["core"],
    }
    if "community" in top:
        cells["community"] = top["community"]
    caption = "Ranked by betweenness."
    if (top["rank_best"] < top["rank_worst"]).any():
        caption += " A range is a rank that a tie or the error leaves open."
    return TextTable("The most central nodes", pd.DataFrame(cells), caption)


def _betweenness_chart(top: pd.DataFrame, error: float) -> Chart:
    betweenness = top["betweenness"].set_axis(_names(top))
    intervals = {
        "value": betweenness,
        "low": (betweenness - error).clip(lower=0),
        "high": betweenness + error,
    }
    caption = "Nodes to the right join parts of the network that are otherwise far apart."
    if error:
        caption += " A line is the error bound."
    figure = dot_rows(pd.DataFrame(intervals), "share of shortest paths")
    return Chart("Betweenness", figure, caption)
