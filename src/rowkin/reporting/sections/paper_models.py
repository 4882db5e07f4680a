"""The models that a paper can print in full."""

import pandas as pd

from rowkin.diagnostics.paper.printing import PrintedModels
from rowkin.handover.points import PointsScore
from rowkin.prepare.features import EMPTY, OTHER
from rowkin.reporting.page import Block, Section, TextTable
from rowkin.spelling import option


def printed_section(printed: PrintedModels) -> Section:
    blocks: list[Block] = []
    chosen = printed.model.chosen
    if not printed.names:
        blocks.append(
            "No model here can be printed, so pass on its file. A regression or rating tables can "
            "be, unless they are very long, are of components, or carry a trend on."
        )
    elif chosen not in printed.names:
        blocks.append(
            f"The chosen model, {chosen}, cannot be printed; these can. To publish one of them, "
            f"quote its own column of the table of performance, or fit it alone with "
            f"{option('models', printed.names[0])}."
        )
    if printed.equation is not None:
        blocks.append(_equation_table(printed, printed.equation))
        if printed.baseline is not None:
            blocks.append(_baseline_table(printed.baseline))
    if printed.points:
        blocks += _points_tables(printed.points, printed.points_model)
    return Section("For a paper: the full model", blocks, folded=True)


def _in_full(table: pd.DataFrame) -> pd.DataFrame:
    """The cubes of a spline nearly cancel, so they need many digits."""
    return table.map(lambda cell: cell if isinstance(cell, str) else f"{cell + 0.0:.8g}")


def _baseline_table(baseline: pd.DataFrame) -> TextTable:
    caption = (
        "A row's cumulative hazard at a time is H0 times exp(LP). It runs straight between these "
        "times, from 0 at the start. "
    )
    if any(name.startswith("w") for name in baseline):
        caption += (
            "Where effects change over time, H0 is the row's own: the running total of w times "
            "exp(Z1 × m1 + Z2 × m2 ...), over that total at the first horizon. Each Z is "
            "first held between its least and its most. "
        )
    if any("cause" in name for name in baseline):
        caption += "The causes' hazards are joined into risks by Aalen and Johansen's formula."
    else:
        caption += "The risk is 1 - exp(-hazard)."
    return TextTable("The baseline hazard", _in_full(baseline), caption, file="baseline")


def _equation_table(printed: PrintedModels, equation: pd.DataFrame) -> TextTable:
    cells = _in_full(equation)
    caption = (
        "LP is the sum of each coefficient times its term. A level counts 1 where the column has "
        f"it, and {OTHER} for any that is not listed. x is the column's number; where that is "
        f"missing, only {EMPTY} counts, if training had such rows. These are the shrunk "
        f"coefficients by which the model predicts. {printed.questions[0].formula}"
    )
    if any(column.kind in ("date", "time") for column in printed.model.schema.columns):
        caption += " A date is in days since 1970, and a time in days."
    return TextTable(f"The equation of {printed.equation_model}", cells, caption, file="equation")


def _points_tables(score: PointsScore, name: str | None) -> list[TextTable]:
    of_points = (
        f"Add the points of one level from each table. A point is {score.point_size:.3g} on the "
        f"model's own log scale, on which rounding moves a typical row by "
        f"{score.rounding_error:.2g}."
    )
    risks = score.risks.map(lambda risk: f"{100 * risk:#.3g}".removesuffix("."))
    cells = risks.rename(columns="risk of {}, %".format).reset_index().astype(str)
    of_risks = "The risk that the model gives a row with each total of points."
    return [
        TextTable(
            f"The points score of {name}", score.points.astype(str), of_points, file="points"
        ),
        TextTable("From points to risk", cells, of_risks, file="points_risk"),
    ]
