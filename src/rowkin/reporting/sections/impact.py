"""Winners and losers: the parts of a report that show how prices move. None tells of one row."""

import numpy as np
import pandas as pd

from rowkin.api.price_changes import SEGMENTS_FILE, Impact
from rowkin.dislocation.drivers import ALL_ROWS, UNEXPLAINED, Moves
from rowkin.dislocation.limits import Limits
from rowkin.dislocation.prices import NO_CHANGE
from rowkin.findings import counted
from rowkin.reporting.charts.impact import change_chart, distribution_chart, loss_ratio_chart
from rowkin.reporting.page import Block, Section, TextTable
from rowkin.reporting.wording import format_change, format_number, joined
from rowkin.spelling import option

_MOST_DRIVERS = 8
_MOST_DRIVERS_NAMED = 2
# Of what sets the largest moves apart. Columns of noise seldom reach it.
_LEAST_SHARE_NAMED = 0.1
# A smaller part of a move would be printed as 0.0%.
_LEAST_DRIVER = 5e-4
_MOST_COLUMNS_DRAWN = 5
_MOST_COLUMNS_PRINTED = 12
_TOO_FEW = "too few rows"


def impact_sentences(impact: Impact) -> list[str]:
    """Who moves, how far, and why."""
    if not (impact.winners or impact.losers):
        return [f"No price moves by more than {NO_CHANGE:.1%}."]
    sentence = (
        f"{impact.winners:.1%} of the rows pay less and {impact.losers:.1%} pay more, by over "
        f"{NO_CHANGE:.1%}."
    )
    if 0.05 in impact.quantiles:
        low, high = (format_change(impact.quantiles[share]) for share in (0.05, 0.95))
        sentence += f" Nine in ten changes lie between {low} and {high}."
    moves = " ".join(_moves_sentence(name, each) for name, each in impact.moves.items())
    return [sentence, moves] if moves else [sentence]


def _leading(moves: Moves) -> list[str]:
    """The drivers that make much of what sets these rows apart, from the largest down."""
    change = moves.drivers["change"].drop(ALL_ROWS)
    beyond = (1 + change).prod() - 1
    least = max(abs(np.log1p(beyond)) * _LEAST_SHARE_NAMED, _LEAST_DRIVER)
    return list(change.index[np.log1p(change) * np.sign(beyond) > least])


def _moves_sentence(name: str, moves: Moves) -> str:
    leading = _leading(moves)
    names = joined([each for each in leading if each != UNEXPLAINED][:_MOST_DRIVERS_NAMED])
    opening = f"The largest {name} average {format_change(moves.change)}"
    if not leading:
        return f"{opening}."
    if not names:
        return f"{opening}, and no column explains much of that."
    return f"{opening}, {'in part' if leading[0] == UNEXPLAINED else 'mainly'} through {names}."


def limit_sentences(impact: Impact) -> list[str]:
    asked = next((each for each in impact.limits if each.is_asked), None)
    if asked is None:
        return []
    named = joined(
        [
            f"a {name} of {format_change(value)}"
            for name, value in (("cap", asked.cap), ("floor", asked.floor))
            if value is not None
        ]
    )
    if np.isnan(asked.off_balance):
        return [f"Under {named}, too few rows are held back to give the off-balance."]
    remedy = (
        "No factor can make that up, since the overall change lies beyond those limits."
        if np.isnan(asked.factor)
        else f"Multiplying the new prices by {asked.factor:.4f}, before the limits, restores it."
    )
    return [f"Under {named}, the new total changes by {format_change(asked.off_balance)}. {remedy}"]


def change_sections(impact: Impact) -> list[Section]:
    """The distribution of the changes, their drivers, and what limits on them would cost."""
    moves = [_moves_grid(*each) for each in impact.moves.items()]
    return [
        Section("Winners and losers", _distribution_blocks(impact)),
        Section("What drives the largest moves", moves),
        Section("Caps and floors", _limit_blocks(impact.limits)),
    ]


def segment_sections(impact: Impact) -> list[Section]:
    columns = _columns_by_spread(impact)
    if not columns:
        return []
    segments = dict(iter(impact.segments.set_index("segment").groupby("column")))
    drawn = columns[: max(_MOST_COLUMNS_DRAWN, len(impact.asked_columns))]
    opening = (
        f"The columns whose segments' changes differ most come first. {SEGMENTS_FILE} has them all."
    )
    charts = [chart for name in drawn for chart in _segment_charts(impact, name, segments[name])]
    grids = [_totals_grid(name, name, segments[name]) for name in columns[:_MOST_COLUMNS_PRINTED]]
    return [
        Section("Segments", [opening, *charts]),
        Section("Segments, in figures", grids, folded=True),
    ]


def _distribution_blocks(impact: Impact) -> list[Block]:
    bands = impact.distribution
    blocks: list[Block] = [distribution_chart(bands, NO_CHANGE)]
    if impact.prices.has_outcomes:
        caption = (
            "Actual over predicted, with 95% intervals, over bars of exposure. Where the moves are "
            "earned, the grey squares rise from left to right and the blue dots lie level. Rows "
            "that a model was fitted on flatter it."
        )
        blocks.append(loss_ratio_chart(bands, "Loss ratios by change", "change in price", caption))
    return [*blocks, _totals_grid("By band of change", "change in price", bands)]


def _totals_grid(title: str, heading: str, totals: pd.DataFrame) -> TextTable:
    cells = {
        "rows": totals["rows"].map("{:,}".format),
        "share": (totals["rows"] / totals["rows"].sum()).map("{:.1%}".format),
        "total before": totals["before"].map(format_number),
        "total after": totals["after"].map(format_number),
        "change": totals["change"].map(format_change),
    }
    caption = ""
    if "loss_ratio_after" in totals:
        for side in ("before", "after"):
            cells[f"loss ratio {side}"] = totals.apply(loss_ratio_text, axis=1, side=side)
        caption = "A loss ratio is the actual total over the predicted one, with its 95% interval."
    frame = pd.DataFrame(cells).rename_axis(heading).reset_index(allow_duplicates=True)
    return TextTable(title, frame, caption)


def loss_ratio_text(totals: pd.Series, side: str) -> str:
    """That "before" or "after", with its interval, from one row of totals."""
    value, low, high = (totals[f"loss_ratio_{side}{end}"] for end in ("", "_low", "_high"))
    return "too few claims" if np.isnan(value) else f"{value:.1%} ({low:.0%} to {high:.0%})"


def _moves_grid(name: str, moves: Moves) -> TextTable:
    general = moves.drivers["change"].filter([UNEXPLAINED, ALL_ROWS])
    drivers = moves.drivers.drop(general.index)
    shown = drivers[drivers["change"].abs() >= _LEAST_DRIVER].head(_MOST_DRIVERS)
    leading = _leading(moves)
    rows = []
    for driver, change, segment, share, of_all in shown.itertuples():
        is_described = driver in leading and pd.notna(segment)
        typical = f"{segment}: {share:.0%} of them, and {of_all:.0%} of all" if is_described else ""
        rows.append((driver, format_change(change), typical))
    rest = (1 + drivers["change"].drop(shown.index)).prod() - 1
    if abs(rest) >= _LEAST_DRIVER:
        rows.append(("(the other columns)", format_change(rest), ""))
    rows += [(driver, format_change(change), "") for driver, change in general.items()]
    source = (
        "They are read off the two sets of rating tables."
        if moves.is_exact
        else "They come from a regression on the banded columns, so related columns share theirs."
    )
    caption = (
        f"Each column's part beyond what it does to all rows. The parts multiply to "
        f"{format_change(moves.change)}, the geometric mean of these changes. {source}"
    )
    cells = pd.DataFrame(rows, columns=["driver", "its part", "typical of these rows"])
    return TextTable(f"The largest {name}: {counted(moves.n_rows, 'row')}", cells, caption)


def _limit_blocks(limits: list[Limits]) -> list[Block]:
    def share(value: float, spec: str) -> str:
        return _TOO_FEW if np.isnan(value) else f"{value:{spec}}".replace("-", "−")

    rows = [
        {
            "limits": " to ".join(format_change(end) or "none" for end in (each.floor, each.cap)),
            "rows capped": share(each.capped, ".1%"),
            "premium forgone": share(each.cap_cost, ".2%"),
            "rows floored": share(each.floored, ".1%"),
            "premium kept": share(each.floor_gain, ".2%"),
            "off-balance": share(each.off_balance, "+z.2%"),
            "restoring factor": "none" if np.isnan(each.factor) else f"{each.factor:.4f}",
        }
        for each in limits
    ]
    if not rows:
        return []
    caption = (
        "Premium is a share of the new total. The restoring factor multiplies every new price, "
        f"before the limits, to bring that total back. {option('cap')} and {option('floor')} of "
        "impact give each row's price under limits of your own."
    )
    marked = rows[0]["limits"] if limits[0].is_asked else None
    return [TextTable("Off-balance", pd.DataFrame(rows), caption, marked)]


def _columns_by_spread(impact: Impact) -> list[str]:
    """Those that were asked for, and then those whose segments' changes differ most."""
    segments = impact.segments
    squares = segments["before"] * (segments["change"] - impact.overall) ** 2
    ranked = (
        squares.groupby(segments["column"], sort=False)
        .sum()
        .sort_values(ascending=False, kind="stable")
    )
    return sorted(ranked.index, key=lambda name: name not in impact.asked_columns)


def _segment_charts(impact: Impact, name: str, totals: pd.DataFrame) -> list[Block]:
    changes = change_chart(
        totals["change"], f"Change by {name}", "The change in each segment's total."
    )
    if not impact.prices.has_outcomes:
        return [changes]
    caption = (
        "Actual over predicted, with 95% intervals, over grey bars of exposure. Prices suit the "
        "segments where their marks lie level."
    )
    return [changes, loss_ratio_chart(totals, f"Loss ratios by {name}", name, caption)]
