"""The account of what a study did."""

from rowkin.api.study import Study
from rowkin.findings import counted
from rowkin.problem.problem import Problem
from rowkin.reporting.columns import column_grid
from rowkin.reporting.grids import component_grid
from rowkin.reporting.page import Block, Section
from rowkin.reporting.wording import joined
from rowkin.spelling import option


def method_section(study: Study) -> Section:
    blocks: list[Block] = [
        _table_paragraph(study.problem),
        _splitting_paragraph(study),
        "Everything that learns from data did so inside each training set. The saved models were "
        "then refitted on all labelled rows.",
    ]
    if study.dropped:
        blocks.append(
            f"The first split showed nothing to gain from {joined(study.dropped)}, which went no "
            f"further. {option('effort', 'thorough')} keeps every model."
        )
    if study.blend_weights:
        terms = [f"{weight:.2f} × {name}" for name, weight in study.blend_weights.items()]
        scale = study.problem.family.scale.name
        blocks.append(f"The blend adds {joined(terms)} on the {scale} scale.")
    blocks += _preparation_blocks(study)
    blocks.append(column_grid(study.problem))
    return Section("What was done", blocks, folded=True)


def _table_paragraph(problem: Problem) -> str:
    return (
        f"The table has {counted(len(problem.table), 'row')}: {len(problem.frame):,} to learn from "
        f"and {len(problem.unlabelled):,} to predict. {problem.spec.target!r} was modelled as "
        f"{problem.task.description}."
    )


def _splitting_paragraph(study: Study) -> str:
    problem = study.problem
    kept_together = []
    if problem.roles.group:
        kept_together.append(f"rows of one {problem.roles.group!r}")
    # Nodes are told apart by their edges, and a table of few profiles has too few groups to split.
    has_few_profiles = any(finding.kind == "few_profiles" for finding in study.findings)
    if not (problem.side or has_few_profiles):
        kept_together.append("rows with identical inputs")
    if not kept_together:
        return study.plan.description
    return f"{study.plan.description} Every split kept together {joined(kept_together)}."


def _preparation_blocks(study: Study) -> list[Block]:
    options = study.options
    encoder = study.model.baseline.encoder
    blocks: list[Block] = []
    if options.impute:
        blocks.append("Each gap was filled from the nearest training row that had a value.")
    if options.select:
        selected = joined([coder.column for coder in encoder.coders])
        blocks.append(
            f"Each training set chose its own {counted(options.select, 'column')}. The saved "
            f"model uses {selected}."
        )
    if options.oversample:
        blocks.append(
            "Training sets were oversampled by SMOTE, and weighted back to each class's real "
            "share. No synthetic row was scored."
        )
    if encoder.projection:
        blocks.append(component_grid(encoder.projection.described(encoder.unprojected.info)))
    return blocks
