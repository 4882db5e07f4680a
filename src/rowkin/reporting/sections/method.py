"""The account of what a study did."""

from rowkin.api.study import Study
from rowkin.findings import counted
from rowkin.problem.problem import Problem
from rowkin.reporting.columns import column_grid
from rowkin.reporting.grids import component_grid
from rowkin.reporting.page import Block, Section
from rowkin.reporting.wording import joined
from rowkin.selection.shortlisting import has_shortlist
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
    counts = problem.row_counts
    return (
        f"The table has {counted(counts.all, 'row')}: {counts.labelled:,} to learn from "
        f"and {counts.unlabelled:,} to predict. {problem.spec.target!r} was modelled as "
        f"{problem.task.description}."
    )


def _splitting_paragraph(study: Study) -> str:
    problem = study.problem
    kept_together = []
    if problem.roles.group:
        kept_together.append(f"rows of one {problem.roles.group!r}")
    # Nodes are told apart by their edges, and a table of few profiles has too few groups to split.
    has_few_profiles = any(finding.kind == "few_profiles" for finding in study.findings)
    parts_twins = problem.in_parts and not problem.in_parts.keeps_twins
    if not (problem.side or has_few_profiles or parts_twins):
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
    if has_shortlist(study.problem, options, len(encoder.info)):
        blocks.append(
            "The table is very wide, so each training set drew up a shortlist of its columns by "
            "quick tests of each one and of each pair. Rating tables, trees, the kernel and the "
            "neural network saw only those, and any other model all. "
            f"{option('effort', 'thorough')} shows every column to every model."
        )
    if options.oversample:
        blocks.append(
            "Training sets were oversampled by SMOTE, and weighted back to each class's real "
            "share. No synthetic row was scored."
        )
    if encoder.projection:
        blocks.append(component_grid(encoder.projection.described(encoder.unprojected.info)))
    return blocks
