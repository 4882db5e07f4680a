"""The report of `itemsets`."""

import pandas as pd

from rowkin.findings import counted
from rowkin.mining.itemsets import Itemsets
from rowkin.reporting.page import Page, Section, TextTable


def page(found: Itemsets) -> Page:
    verdict = [
        f"{counted(len(found.table), 'itemset')} reach {found.min_frequency:.2%} of "
        f"{counted(found.baskets, 'basket')}.",
        f"They come from a sample of {found.sampled:,}. With probability {1 - found.delta:.0%}, no "
        f"frequent one is missing, and each one's frequency is within {found.error:.3g}."
        if found.error
        else "The supports are exact.",
    ]
    several = found.table[found.table["size"] > 1].astype({"support": int, "lift": float})
    grids = [
        _grid(
            "The commonest combinations",
            several.nlargest(25, "support"),
            "itemsets.csv lists them all.",
        ),
        _grid(
            "The most surprising",
            several.nlargest(25, "lift"),
            "Lift is how many times commoner a set is than if its items were independent.",
        ),
    ]
    return Page(
        "Frequent itemsets", verdict, (), [Section("The itemsets", grids)], grids[0], found.seed
    )


def _grid(title: str, table: pd.DataFrame, caption: str) -> TextTable:
    formats = {
        "items": "; ".join,
        "support": "{:,}".format,
        "frequency": "{:.2%}".format,
        "lift": "{:,.2f}".format,
    }
    return TextTable(
        title,
        pd.DataFrame({name: table[name].map(show) for name, show in formats.items()}),
        caption,
    )
