"""Whether hazards are proportional."""

import pandas as pd

from rowkin.api.study import Study
from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.predictors.curves import has_changing_effects
from rowkin.reporting.grids import text_table
from rowkin.reporting.page import Block, Section
from rowkin.reporting.wording import joined
from rowkin.stats.proportionality import ALL_COLUMNS, drifting_columns, drifting_tests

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
            f"The effect of {_drifting_effects(check)} changes over follow-up, even allowing for "
            f"the {counted(n_columns, 'column')} tested. Read its hazard ratio as a mean."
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


def _drifting_effects(check: pd.DataFrame) -> str:
    """The columns, and where causes compete, the cause on which each acts."""
    if "cause" not in check:
        return listing(drifting_columns(check))
    by_cause = drifting_tests(check).groupby("cause", sort=False)["column"]
    return joined([f"{listing(columns)} on {cause!r}" for cause, columns in by_cause])
