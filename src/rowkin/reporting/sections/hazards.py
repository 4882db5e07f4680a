"""Whether hazards are proportional."""

from rowkin.api.study import Study
from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.predictors.curves import has_changing_effects
from rowkin.reporting.grids import text_table
from rowkin.reporting.page import Block, Section
from rowkin.stats.proportionality import ALL_COLUMNS, drifting_columns

# Two printed pages. results.json has them all.
_MOST_ROWS_PRINTED = 60


def hazard_sections(study: Study) -> list[Section]:
    name = study.effects_model
    check = study.models[name].tables.get("proportional_hazards") if name else None
    if check is None:
        return []
    n_columns = check.loc[check["column"] != ALL_COLUMNS, "column"].nunique()
    if drifting := drifting_columns(check):
        verdict = (
            f"The effect of {listing(drifting)} changes over follow-up, even allowing for the "
            f"{counted(n_columns, 'column')} tested. Read its hazard ratio as a mean."
        )
    else:
        verdict = "No column's effect clearly changes over follow-up."
    members = study.model.models[study.chosen].members
    if any(has_changing_effects(member.predictor) for member in members):
        use = "The predictions let effects change, since that fitted held-out rows better."
    else:
        use = "The predictions take hazards to be proportional, as held-out rows asked no more."
    shown = check.nsmallest(_MOST_ROWS_PRINTED, "p").sort_index()
    table = text_table(
        "Grambsch and Therneau's test",
        shown.rename(columns=lambda heading: heading.replace("_", " ")),
        "A small p speaks against one hazard ratio for the whole of follow-up. Each column's p "
        "is its own, with no allowance for the others.",
    )
    blocks: list[Block] = [f"{verdict} {use}", table]
    return [Section("Are the hazards proportional?", blocks, folded=not drifting)]
