"""The report of `itemsets`."""

import pandas as pd

from rowkin.findings import counted
from rowkin.mining.itemsets import Itemsets
from rowkin.reporting.page import Page, Section, TextTable

# About a screen; itemsets.csv has the rest.
_ITEMSETS_SHOWN = 25


def page(itemsets: Itemsets) -> Page:
    # A table with no rows has no numeric types, which `nlargest` needs.
    table = itemsets.table.astype({"support": int, "lift": float})
    combinations = table[table["size"] > 1]
    commonest = TextTable(
        title="The commonest combinations",
        cells=_formatted(combinations.nlargest(_ITEMSETS_SHOWN, "support")),
        caption="itemsets.csv lists them all.",
    )
    most_surprising = TextTable(
        title="The most surprising",
        cells=_formatted(combinations.nlargest(_ITEMSETS_SHOWN, "lift")),
        caption="Lift is how many times commoner a set is than if its items were independent.",
    )
    return Page(
        title="Frequent itemsets",
        verdict=_verdict(itemsets),
        findings=(),
        sections=[Section("The itemsets", [commonest, most_surprising])],
        headline=commonest,
        seed=itemsets.seed,
    )


def _verdict(itemsets: Itemsets) -> list[str]:
    found = (
        f"{counted(len(itemsets.table), 'itemset reaches', 'itemsets reach')} "
        f"{itemsets.min_frequency:.2%} of {counted(itemsets.baskets, 'basket')}."
    )
    if not itemsets.error:
        return [found, "The supports are exact."]
    guarantee = (
        f"They come from a sample of {itemsets.sampled:,}. With probability "
        f"{1 - itemsets.delta:.0%}, no frequent one is missing, and each one's frequency is within "
        f"{itemsets.error:.3g}."
    )
    return [found, guarantee]


def _formatted(table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "items": table["items"].map("; ".join),
            "support": table["support"].map("{:,}".format),
            "frequency": table["frequency"].map("{:.2%}".format),
            "lift": table["lift"].map("{:,.2f}".format),
        }
    )
