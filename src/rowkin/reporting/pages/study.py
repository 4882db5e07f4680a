"""The report of `fit`."""

from rowkin.api.study import Study
from rowkin.options.study import BASELINE
from rowkin.reporting.grids import metrics_grid
from rowkin.reporting.page import Page, Section, folded
from rowkin.reporting.sections.comparison import excess_chart, leaderboard_grid, training_section
from rowkin.reporting.sections.coverage import coverage_blocks
from rowkin.reporting.sections.hazards import hazard_sections
from rowkin.reporting.sections.learned import density_sections, effects_sections, learned_section
from rowkin.reporting.sections.method import method_section
from rowkin.reporting.sections.network import network_sections
from rowkin.reporting.sections.paper import with_files
from rowkin.reporting.sections.paper_of_study import development_sections
from rowkin.reporting.sections.performance import performance_blocks
from rowkin.reporting.sections.pricing import (
    check_blocks,
    is_pricing,
    ranking_blocks,
    rating_sections,
)
from rowkin.reporting.sections.segments import column_sections, worst_section
from rowkin.reporting.sections.verdict import study_verdict

# Good models' curves lie close together, and more could not be told apart.
_MOST_LEADERS = 3


def page(study: Study) -> Page:
    leaderboard = leaderboard_grid(study)
    checks = [*coverage_blocks(study.coverage), *check_blocks(study)]
    sections = [
        *network_sections(study),
        _trust_section(study),
        *_model_sections(study),
        *column_sections(study),
        worst_section(study),
        Section("The models compared", [leaderboard, excess_chart(study)]),
        *development_sections(study),
        Section("Further checks", checks, folded=True),
        *density_sections(study),
        training_section(study),
        method_section(study),
    ]
    return Page(
        title=f"A model of {study.problem.task.target}",
        verdict=study_verdict(study),
        findings=study.findings,
        sections=sections,
        headline=leaderboard,
        seed=study.options.seed,
    )


def _model_sections(study: Study) -> list[Section]:
    """An actuary files the rating tables, and a paper prints the effects. The others are folded."""
    learned = [learned_section(study)]
    tables = rating_sections(study)
    effects = [*effects_sections(study), *hazard_sections(study)]
    if is_pricing(study) and tables:
        return [*tables, *folded([*learned, *effects])]
    if study.paper or (study.chosen == study.effects_model and study.network is None):
        return [*learned, *effects, *folded(tables)]
    return [*learned, *folded([*effects, *tables])]


def _trust_section(study: Study) -> Section:
    task = study.problem.task
    scores = metrics_grid(
        task,
        {"the procedure": study.scores, "baseline": study.models[BASELINE].scores},
        "The whole procedure, choosing included, on held-out rows, with 95% intervals.",
    )
    leaders = _leaders(study)
    performance = performance_blocks(
        task,
        study.views.procedure,
        rivals={name: study.views.models[name] for name in leaders},
        threshold=study.model.thresholds[study.chosen],
    )
    if study.paper:
        performance = with_files(performance)
    return Section("How far to trust it", [scores, *performance, *ranking_blocks(study, leaders)])


def _leaders(study: Study) -> list[str]:
    """The chosen model, and then the best few."""
    ranked = [name for name in study.leaderboard.index if name != BASELINE]
    others = [name for name in ranked[:_MOST_LEADERS] if name != study.chosen]
    return [study.chosen, *others]
