"""The report of `explain`."""

from dataclasses import replace

from rowkin.api.explanation import Explanation
from rowkin.findings import counted
from rowkin.reporting.page import Block, Chart, Page, Section
from rowkin.reporting.plots import chart, charts
from rowkin.reporting.sections.overview import leading_sentence, whole_model_charts

# Each has two charts.
_MOST_COLUMNS_DRAWN = 6
# Fewer rows say nothing of the model as a whole.
_FEWEST_ROWS = 10


def page(explanation: Explanation) -> Page:
    verdict = [_opening(explanation)]
    waterfalls = []
    for row, reason in explanation.shown_rows.items():
        steps = explanation.waterfall(row)
        verdict.append(f"{reason}, {steps.attrs['row']}. {explanation.sentence(row)}")
        waterfalls.append(_with_reason(chart(steps), reason))
    sections = [Section("Single rows", waterfalls)]
    if len(explanation.frame) >= _FEWEST_ROWS:
        sections += [_whole_model_section(explanation), _column_section(explanation)]
    sections.append(_method_section(explanation))
    return Page(
        title=f"Why {explanation.name} predicts what it does",
        verdict=verdict,
        findings=explanation.findings,
        sections=sections,
        seed=explanation.seed,
    )


def _opening(explanation: Explanation) -> str:
    errors = explanation.found.errors
    if errors is None:
        accuracy = "exactly"
    else:
        accuracy = f"by sampling, with a mean standard error of {errors.mean():.2g}"
    return (
        f"{leading_sentence(explanation)} The model {explanation.name} was explained on "
        f"{counted(explanation.row_count, 'row')}, {accuracy}; each row's contributions add up to "
        "its prediction."
    )


def _with_reason(waterfall: Chart, reason: str) -> Chart:
    """Open its title with why the row is shown."""
    title = waterfall.title
    return replace(waterfall, title=f"{reason}: {title[0].lower()}{title[1:]}")


def _whole_model_section(explanation: Explanation) -> Section:
    blocks: list[Block] = [
        *whole_model_charts(explanation, explanation.permutation),
        chart(explanation.beeswarm()),
    ]
    if explanation.permutation is None:
        blocks.append(
            "Permutation importance needs labelled rows that the model was not trained on. The "
            "report of fit has it."
        )
    return Section("The whole model", blocks)


def _column_section(explanation: Explanation) -> Section:
    frames = []
    for name in explanation.leading(_MOST_COLUMNS_DRAWN):
        of = explanation.most_moved(name)
        frames += [explanation.dependence(name, of=of), explanation.individual_curves(name, of=of)]
    return Section("Column by column", charts(frames), folded=True)


def _method_section(explanation: Explanation) -> Section:
    scale = explanation.subject.family.scale.name
    method = (
        f"Contributions are Shapley values on the {scale} scale, and the average is the mean on "
        "that scale. Trees are set against the training rows that reached each node, and other "
        "models against a background of rows."
    )
    if explanation.spooled:
        n_rows = len(explanation.frame)
        method += f" The charts of the whole model rest on a sample of {n_rows:,} rows."
    return Section("What was done", [method], folded=True)
