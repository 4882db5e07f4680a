"""Actual against expected, peril by peril."""

import pandas as pd

from rowkin.reporting.grids import text_table
from rowkin.reporting.page import Block
from rowkin.reporting.wording import joined


def peril_grids(by_peril: pd.DataFrame | None) -> list[Block]:
    if by_peril is None:
        return []
    caption = (
        "Rows that the tariff was not fitted on, with 95% intervals. They allow for the luck of "
        "these claims, but not of those that set the price."
    )
    return [text_table("Each peril", by_peril.reset_index(), caption)]


def peril_sentences(by_peril: pd.DataFrame | None) -> list[str]:
    """The range of the perils' ratios, which a total near 1 may hide."""
    if by_peril is None:
        return []
    ratios = (by_peril["actual"] / by_peril["expected"]).dropna().sort_values()
    if len(ratios) < 2:
        return []
    ends = [f"{ratios[peril]:.2f} for {peril}" for peril in ratios.index[[0, -1]]]
    return [f"By peril, it lies between {joined(ends)}."]
