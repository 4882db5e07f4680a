"""An appendix for the TRIPOD+AI checklist: what the analysis knows, and what the authors must add.

The numbers are the checklist's. Its topics are put in other words, so journals still want its own
form, which this helps to fill in.

References
----------
Collins and others (2024). TRIPOD+AI statement. BMJ 385, e078378.
"""

from collections.abc import Mapping

import pandas as pd

from rowkin import __version__
from rowkin.diagnostics.paper.paper import Paper
from rowkin.diagnostics.paper.subgroups import is_centre
from rowkin.findings import counted
from rowkin.reporting.page import Section, TextTable
from rowkin.reporting.sections.paper import follow_up_sentence, sample_size_sentence
from rowkin.reporting.wording import format_estimate, joined

# Each item's topic, and what only the authors can say of it.
_ITEMS = {
    "1": ("Title", "Say for whom and for what outcome a model is developed or evaluated."),
    "2": ("Abstract", "Write it by the checklist for abstracts."),
    "3a": ("Background", "Say why a model is needed, and which exist already."),
    "3b": ("Intended use", "Say who would use it, on whom, and at what point in their care."),
    "3c": ("Inequalities", "Note any that are known between groups of these patients."),
    "4": ("Aims", "State them."),
    "5a": ("Source of the data", "Name it, and say how well it stands for the intended patients."),
    "5b": ("Dates", "Give those of recruitment and of the end of follow-up."),
    "6a": ("Setting", "Describe the level of care, and the centres."),
    "6b": ("Eligibility", "Give the rules for entry and exclusion."),
    "6c": ("Treatments", "Say which were given, and how the analysis allows for them."),
    "7": ("Cleaning", "Add any done before this analysis, and whether it differed by group."),
    "8a": ("Outcome", "Define it, and say how and when it was found."),
    "8b": ("Who judged the outcome", "If it took judgement, describe the assessors."),
    "8c": ("Blinding to predictors", "Say whether the assessors knew them."),
    "9a": ("Choice of predictors", "Say how the candidates were arrived at."),
    "9b": ("Measuring the predictors", "Give each one's unit, and how and when it was measured."),
    "9c": ("Who judged the predictors", "If any took judgement, describe the assessors."),
    "10": ("Sample size", "Say how it was planned. This check was made afterwards."),
    "11": ("Missing values", "Say why values were missing, if that is known."),
    "12a": ("Use of the rows", ""),
    "12b": ("Form of the predictors", ""),
    "12c": ("Modelling", "Say why these kinds of model were tried."),
    "12d": ("Differences between centres", ""),
    "12e": ("Measures of performance", "Say which thresholds matter in practice, and why."),
    "12f": ("Method of updating", ""),
    "12g": ("Computing the predictions", ""),
    "13": ("Imbalance of classes", ""),
    "14": ("Fairness", "Say which groups matter, and what was done about any difference."),
    "15": ("Output", "Say what is to be done at which risk."),
    "16": ("Development against evaluation", "Note differences in setting or in definitions."),
    "17": ("Ethics", "Name the committee, and the consent or its waiver."),
    "18a": ("Funding", "Name the funders and their part."),
    "18b": ("Conflicts of interest", "Declare them."),
    "18c": ("Protocol", "Say where it is, or that there was none."),
    "18d": ("Registration", "Give its number, or say that there was none."),
    "18e": ("Sharing the data", "Say whether and how they can be had."),
    "18f": ("Sharing the code", "Say where it can be had."),
    "19": ("Patients and the public", "Say how they were involved, or that they were not."),
    "20a": ("Flow of participants", "Add those excluded before this table was made."),
    "20b": ("Characteristics", ""),
    "20c": ("Comparison of the cohorts", ""),
    "21": ("Numbers in each analysis", ""),
    "22": ("The model", "Say where the model file can be had, and on what terms."),
    "23a": ("Performance", ""),
    "23b": ("Performance by centre", ""),
    "24": ("Results of updating", ""),
    "25": ("Interpretation", "Set the results beside earlier studies, fairness included."),
    "26": ("Limitations", "Discuss them, with the findings at the top of the report."),
    "27a": ("Poor inputs in use", "Say what a user should do about one."),
    "27b": ("Skill needed", "Say what a user must know and do."),
    "27c": ("Next steps", "Say what should be studied before the model is used."),
}
_MOST_NAMED = 30


def tripod_section(paper: Paper, own_facts: Mapping[str, str]) -> Section:
    """`own_facts` are those of a development, or of a validation, by item."""
    facts = _shared_facts(paper) | dict(own_facts)
    rows = [
        (item, topic, facts.get(item, ""), to_add)
        for item, (topic, to_add) in _ITEMS.items()
        if facts.get(item) or to_add
    ]
    columns = ["item", "topic", "from this analysis", "the authors must add"]
    caption = (
        "Items are numbered as in TRIPOD+AI (Collins and others, BMJ 2024), and worded anew. "
        "Those that do not apply to this kind of study are left out."
    )
    table = TextTable("TRIPOD+AI", pd.DataFrame(rows, columns=columns), caption, file="tripod")
    return Section("For a paper: the TRIPOD+AI appendix", [table], folded=True)


def _shared_facts(paper: Paper) -> dict[str, str]:
    events = joined([each.event for each in paper.risks])
    scores = paper.main.scores
    names = [column.name for column in paper.cohort.columns]
    compared = [name for name, table in paper.subgroups.items() if len(table)]
    centres = [name for name in compared if is_centre(name)]
    others = [name for name in compared if not is_centre(name)]
    left_out = paper.flow[paper.flow["stage"] == "left out"]["rows"].sum()
    return {
        "8a": f"The risk of {events} is predicted.",
        "9b": f"The predictors are {named(names)}.",
        "10": sample_size_sentence(paper),
        "11": _missing_sentence(paper),
        "12d": _by_sentence(centres, "Three or more are pooled by random effects."),
        "12e": "Discrimination is the AUC. Calibration is observed over expected, an intercept, a "
        "slope and a spline curve. Clinical use is net benefit, with sensitivity, specificity and "
        "predictive values. Intervals are of 95%, from each row's influence on the measure. "
        f"{paper.main.question.method}".strip(),
        "14": _by_sentence(others, "See paper_subgroups.csv."),
        "15": "The model gives a risk between 0 and 1. paper_thresholds.csv shows several cuts.",
        "18f": f"The analysis was made with rowkin {__version__}; results.json has the command.",
        "20a": f"Of {counted(len(paper.cohort.table), 'row')}, {left_out:,} were left out and "
        f"{len(paper.cohort.frame):,} analysed: see paper_flow.svg. "
        f"{follow_up_sentence(paper)}".strip(),
        "20b": "See paper_characteristics.csv.",
        "21": f"Performance rests on {counted(len(paper.main.outcome), 'row')}, with "
        f"{counted(paper.main.n_events, 'event')} ({paper.main.event}).",
        "23a": f"For {paper.main.event} the AUC is {format_estimate(scores['auc'])}, observed over "
        f"expected {format_estimate(scores['observed_over_expected'])} and the calibration slope "
        f"{format_estimate(scores['calibration_slope'])}. See paper_performance.csv.",
        "23b": "See paper_subgroups.csv." if centres else "Centres were not compared.",
        "27a": "The model predicts despite a missing, unseen or wild value, and reports it.",
    }


def named(names: list[str]) -> str:
    return joined(names, most=_MOST_NAMED)


def _by_sentence(names: list[str], more: str) -> str:
    if not names:
        return "No such groups were compared."
    return f"Performance is given by {joined(names)}. {more}"


def _missing_sentence(paper: Paper) -> str:
    has_gaps = paper.cohort.frame.isna().any()
    if not has_gaps.any():
        return "No predictor had a missing value."
    return (
        f"Values were missing in {named(list(has_gaps.index[has_gaps]))}; see "
        "paper_characteristics.csv. No row was left out for that."
    )
