"""The report of `centrality`."""

import pandas as pd

from rowkin.findings import counted
from rowkin.mining.centrality import Centrality
from rowkin.reporting.charts.drawing import dot_rows
from rowkin.reporting.page import Chart, Page, Section, TextTable


def page(found: Centrality) -> Page:
    top, error = found.table.head(20), found.errors["betweenness"]
    verdict = [
        f"Of {counted(len(found.graph), 'node')}, the most shortest paths pass through "
        f"{top['id'][0]}: {top['betweenness'][0]:.2%} of all.",
        f"Betweenness was sampled. With probability {1 - found.delta:.0%}, every value is within "
        f"{error:g}, which settles {counted(found.table['resolved'].sum(), 'rank')}."
        if error
        else "Betweenness is exact.",
        *[f"Clustering is within {found.errors['clustering']:g}."]
        * bool(found.errors["clustering"]),
    ]
    ranks = [
        str(best) if best == worst else f"{best:,} to {worst:,}"
        for best, worst in zip(top["rank_best"], top["rank_worst"], strict=True)
    ]
    shown = {
        name: top[name].map("{:.3g}".format) for name in ("betweenness", "clustering", "pagerank")
    }
    grid = TextTable(
        "The most central nodes",
        pd.DataFrame(
            {"id": top["id"], "rank": ranks, **shown, "degree": top["degree"], "core": top["core"]}
        ),
        "A range is a rank that a tie or the error leaves open.",
    )
    values = top.set_index("id")["betweenness"]
    figure = dot_rows(
        pd.DataFrame(
            {"value": values, "low": (values - error).clip(lower=0), "high": values + error}
        ),
        "share of shortest paths",
    )
    chart = Chart(
        "Betweenness",
        figure,
        "Nodes to the right join parts of the network that are otherwise far apart. A line is the "
        "error bound.",
    )
    return Page(
        "Central nodes",
        verdict,
        found.findings,
        [Section("The ranking", [chart, grid])],
        grid,
        found.seed,
    )
