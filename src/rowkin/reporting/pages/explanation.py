"""The report of `explain`, and the part of it that the report of `fit` shares."""

from dataclasses import replace

import pandas as pd

from rowkin.api.explanation import Explanation
from rowkin.explanation.overview import Overview
from rowkin.findings import counted
from rowkin.reporting.page import Chart, Page, Section
from rowkin.reporting.plots import chart
from rowkin.reporting.wording import joined

_COLUMNS_DRAWN = 6
_FEWEST_ROWS = 10


def leading_sentence(overview: Overview) -> str:
    names = overview.leading(3)
    return (
        f"Predictions depend most on {joined(names)}."
        if names
        else "Predictions depend on no column."
    )


def whole_model_charts(overview: Overview, permutation: pd.DataFrame | None) -> list[Chart]:
    """None of these shows a single row."""
    pairs = overview.interactions[overview.interactions["strength"] > 0]
    frames = [overview.importance, permutation, pairs, overview.first_layer]
    return [chart(frame) for frame in frames if frame is not None and len(frame)]


def page(explanation: Explanation) -> Page:
    errors, rows = explanation.found.errors, explanation.shown_rows
    accuracy = (
        "exactly"
        if errors is None
        else f"by sampling, with a mean standard error of {errors.mean():.2g}"
    )
    verdict = [
        f"{leading_sentence(explanation)} {counted(explanation.row_count, 'row')} of "
        f"{explanation.name} were explained {accuracy}; each row's contributions add up to its "
        "prediction.",
        *(
            f"{why}, {explanation.waterfall(row).attrs['row']}. {explanation.sentence(row)}"
            for row, why in rows.items()
        ),
    ]
    falls = [chart(explanation.waterfall(row)) for row in rows]
    falls = [
        replace(each, title=f"{why}: {each.title[0].lower()}{each.title[1:]}")
        for each, why in zip(falls, rows.values(), strict=True)
    ]
    sections = [Section("Single rows", falls)]
    if len(explanation.frame) >= _FEWEST_ROWS:
        missing = [
            "Permutation importance needs labelled rows that the model was not trained on. The "
            "report of fit has it."
        ] * (explanation.permutation is None)
        frames = [
            view(name)
            for name in explanation.leading(_COLUMNS_DRAWN)
            for view in (explanation.dependence, explanation.individual_curves)
        ]
        sections += [
            Section(
                "The whole model",
                [
                    *whole_model_charts(explanation, explanation.permutation),
                    chart(explanation.beeswarm()),
                    *missing,
                ],
            ),
            Section("Column by column", [chart(frame) for frame in frames if len(frame)]),
        ]
    method = (
        f"Contributions are Shapley values on the {explanation.subject.family.scale.name} scale, "
        "and "
        "the average is the mean on that scale. "
        "Trees are set against the training rows that reached each node, and other models against "
        "a background of rows."
        + f" The charts of the whole model rest on a sample of {len(explanation.frame):,} rows."
        * bool(explanation.spooled)
    )
    return Page(
        f"Why {explanation.name} predicts what it does",
        verdict,
        explanation.findings,
        [*sections, Section("What was done", [method])],
        seed=explanation.seed,
    )
