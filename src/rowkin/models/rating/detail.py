"""How fine the tables may be."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Detail:
    """The limits on a set of tables.

    Attributes
    ----------
    most_bands
        For a number with a strong effect.
    most_pairs, most_pair_cells
        How many pairs get a table unasked, and how large a smooth one may be.
    most_components, n_sweeps
        The most shapes of which a smooth pair is made, and how often it is refitted.
    pruning_sweeps
        Those after which weak pairs go.
    is_for_filing
        Whether each table must prove itself alone, and have an interval for each cell. If not,
        weak tables are kept and shrunk wherever many tables matter.
    """

    most_bands: int
    most_pairs: int
    most_pair_cells: int
    most_components: int
    n_sweeps: int
    pruning_sweeps: tuple[int, ...]
    is_for_filing: bool


# A larger table could no longer be read at a glance.
MOST_FILED_CELLS = 80

DETAILS = {
    "standard": Detail(
        most_bands=64,
        most_pairs=8,
        most_pair_cells=MOST_FILED_CELLS,
        most_components=36,
        n_sweeps=4,
        pruning_sweeps=(2, 4),
        is_for_filing=True,
    ),
    # On public tables, more of any of these gained next to nothing.
    "fine": Detail(
        most_bands=96,
        most_pairs=60,
        most_pair_cells=1_024,
        most_components=196,
        n_sweeps=12,
        pruning_sweeps=(4, 7, 12),
        is_for_filing=False,
    ),
}
