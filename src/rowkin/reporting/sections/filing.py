"""What a regulator asks of a tariff: its factors beside the experience, its data, its options."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.diagnostics.relativities import RELATIVITIES_FILE
from rowkin.handover.tariff import Tariff
from rowkin.options.premium import PARTS
from rowkin.persistence.filing import Filing, Source
from rowkin.predictors.tables import RatingTable
from rowkin.reporting.charts.relativities import relativities_chart
from rowkin.reporting.charts.tariff import cells_in_order, rating_table_chart
from rowkin.reporting.page import Block, Chart, Section, TextTable
from rowkin.reporting.sections.tariff import as_text, size_in_words, strongest
from rowkin.reporting.wording import format_number

# These bound the size of the page, whatever the number of perils. The files have everything.
_MOST_DRAWN = 40
_MOST_CELLS_PRINTED = 2_000

_HOW_TO_READ = (
    "Observed is a cell's actual total for a unit of exposure, over that of its table's base cell, "
    "with nothing else allowed for. Fitted is the same of the tariff's own predictions, and any "
    "capped figure is of claims up to the cap. The factor differs from these as far as the cell "
    "also differs in other columns. No row is held out here, and no total of under "
    f"{FEWEST_ROWS} claims is shown."
)


def factor_sections(
    tariffs: Mapping[str, Tariff],
    relativities: Mapping[str, pd.DataFrame],
    *,
    most_drawn: int = _MOST_DRAWN,
) -> list[Section]:
    """Each peril's tables beside their experience, as charts and then as numbers."""
    drawn: list[Block] = [_HOW_TO_READ] if relativities else []
    for tariff in tariffs.values():
        n_drawn = max(most_drawn // len(tariffs), 1)
        drawn.append(_opening(tariff, n_drawn))
        drawn += [
            _chart(tariff, table, relativities.get(tariff.name(table)))
            for table in strongest(tariff.predictor.tables, n_drawn)
        ]
    frames = {name: frame for each in tariffs.values() for name, frame in each.tables.items()}
    printed = _grids(frames, relativities)
    return [
        Section("The factors", drawn),
        Section("The factors, cell by cell", printed, folded=True),
    ]


def experience_section(relativities: Mapping[str, pd.DataFrame]) -> Section:
    """Only the numbers, for a report that has drawn the tables already."""
    blocks = [_HOW_TO_READ, *_grids(relativities, relativities)] if relativities else []
    return Section("The factors beside the experience", blocks, folded=True)


def _grids(
    frames: Mapping[str, pd.DataFrame], relativities: Mapping[str, pd.DataFrame]
) -> list[Block]:
    if sum(map(len, frames.values())) > _MOST_CELLS_PRINTED:
        return [f"The cells are too many to print. {RELATIVITIES_FILE} has them all."]
    return [
        _grid(name, relativities[name]) if name in relativities else _plain_grid(name, frame)
        for name, frame in frames.items()
    ]


def _opening(tariff: Tariff, n_drawn: int) -> str:
    tables = tariff.predictor.tables
    base = format_number(float(tariff.shown(tariff.predictor.base)[0]), 4)
    subject = f"{tariff.peril} has" if tariff.peril else "The tariff has"
    if not tables:
        return f"{subject} a base of {base} and no table: the claims show no difference in risk."
    selection = f" The strongest {n_drawn} are drawn." if len(tables) > n_drawn else ""
    return f"{subject} a base of {base}, and {size_in_words(tariff)}.{selection}"


def _chart(tariff: Tariff, table: RatingTable, cells: pd.DataFrame | None) -> Chart:
    if cells is None or len(table.axes) == 2:
        return rating_table_chart(tariff, table)
    return relativities_chart(tariff.name(table), cells, n_bands=cells_in_order(tariff, table))


def _grid(name: str, cells: pd.DataFrame) -> TextTable:
    # To fit the page, a part with no say in this table is left out.
    parts = cells.filter(PARTS).dropna()
    cells = cells.drop(columns=parts.columns[np.isclose(parts, 1).all(axis=0)])
    cells = cells.dropna(axis="columns", how="all")
    counts = cells.filter(["exposure", "claims"])
    text = cells.map(lambda factor: "" if np.isnan(factor) else f"{factor:.3f}")
    text = text.assign(**counts.map(format_number))
    return TextTable(name, text.reset_index())


def _plain_grid(name: str, frame: pd.DataFrame) -> TextTable:
    """The base or the trend, which have no observed relativity."""
    return TextTable(name, as_text(frame, digits=5))


def record_sections(filing: Filing | None) -> list[Section]:
    """The data, the exclusions and the options, as a model file keeps them."""
    if filing is None:
        return []
    data: list[Block] = [
        _reconciliation("The policies", filing.policies, "exposure"),
        _reconciliation("The claims", filing.claims, "amount"),
    ]
    left_out = pd.DataFrame(filing.left_out.items(), columns=["column", "reason"])
    if len(left_out):
        data.append(TextTable("Columns that are no rating factors", left_out))
    options = pd.DataFrame(filing.options.items(), columns=["option", "value"])
    caption = "All others were at their defaults. study.toml runs the fit again."
    return [
        Section("The data and the exclusions", data, folded=True),
        Section("The options", [TextTable("As given", options, caption)], folded=True),
    ]


def _reconciliation(title: str, source: Source, measure: str) -> TextTable:
    n_used = source.n_rows - sum(each.n_rows for each in source.exclusions)
    total_used = source.total - sum(each.amount for each in source.exclusions)
    lines = [
        ("as given", source.n_rows, source.total),
        *((f"less those {each.reason}", each.n_rows, each.amount) for each in source.exclusions),
        ("used", n_used, total_used),
    ]
    cells = [(label, f"{n_rows:,}", f"{total:,.2f}") for label, n_rows, total in lines]
    origin = f"From {source.file}" if source.file else "From a table in memory"
    caption = f"{origin}, whose SHA-256 is {source.sha256}." if source.sha256 else f"{origin}."
    return TextTable(title, pd.DataFrame(cells, columns=["", "rows", measure]), caption, "used")
