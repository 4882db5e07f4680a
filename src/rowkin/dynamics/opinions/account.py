"""Which kind of log a fit took it for, and on what evidence."""

import math
from dataclasses import dataclass

from rowkin.dynamics.model import Values
from rowkin.dynamics.opinions.settling import CLEAR_LEAD, Settled
from rowkin.dynamics.opinions.survey import Survey
from rowkin.findings import counted
from rowkin.spelling import option


@dataclass(frozen=True, kw_only=True)
class SurveyAccount:
    """`low` and `high` are the answers at the ends of the axis, and `noise` is in their units."""

    answers: int
    waves: int
    low: float
    high: float
    noise: float
    labels: tuple[str, ...]

    def sentence(self) -> str:
        ends = f"{self.low:.3g} to {self.high:.3g}"
        if self.labels:
            ends += f" ({self.labels[0]!r} to {self.labels[-1]!r})"
        return (
            f"The survey has {counted(self.answers, 'answer')} in {counted(self.waves, 'wave')}, "
            f"with a noise of {self.noise:.2g}. Its scale of {ends} is the axis from -1 to 1. "
            f"{option('scale')} changes that."
        )


@dataclass(frozen=True, kw_only=True)
class LogAccount:
    """The kind of log.

    Attributes
    ----------
    steps
        How many steps of time it was cut into.
    influenced
        The column of the one who moves, unless both do.
    mutual, logs_all
        Whether both parties move, and whether meetings without effect are logged too.
    mover_lead, logging_lead
        By how many nats each of those answers beats the next best, if likelihood decided it.
    is_gapless
        Whether the log was taken to hold every meeting because no range of distances is missing
        from it. There is then no `logging_lead`.
    is_sequential
        Whether a move shows to the later meetings of its own step.
    homophily
        With `logs_all`, how fast the log of a pair's chance of meeting falls with their distance.
    ties
        How many ordered pairs could meet, if a network was given.
    survey
        How the survey was read, if there was one.
    """

    steps: int
    influenced: str
    mutual: bool
    logs_all: bool
    mover_lead: float | None
    logging_lead: float | None
    is_gapless: bool
    is_sequential: bool
    homophily: float | None
    ties: int | None
    survey: SurveyAccount | None

    def sentences(self) -> list[str]:
        sentences = [self._mover_sentence(), self._logging_sentence()]
        if self.ties:
            sentences.append(f"Meetings were limited to the network's {self.ties:,} ordered pairs.")
        if self.survey:
            sentences.append(self.survey.sentence())
        return sentences

    def _mover_sentence(self) -> str:
        if self.mutual:
            claim = "Both parties to a meeting were taken to move"
            remedy = option("mutual", False)
        else:
            claim = f"The actor in {self.influenced!r} was taken as the one who moves"
            remedy = f"{option('influenced')} or {option('mutual', True)}"
        claim += f", over {counted(self.steps, 'step')}"
        return f"{claim}{_evidence(self.mover_lead)}. {remedy} changes that."

    def _logging_sentence(self) -> str:
        if self.logs_all:
            claim = "The log was taken to hold every meeting, whatever its effect"
        else:
            claim = "The log was taken to hold only the meetings that had an effect"
        remedy = option("logged", "effective" if self.logs_all else "all")
        reason = _evidence(self.logging_lead)
        if self.is_gapless:
            reason = ", since no range of distances is missing from it"
        return f"{claim}{reason}. {remedy} changes that."


def account_of(settled: Settled, values: Values) -> LogAccount:
    log = settled.log
    leads = {question: rival.deficit for question, rival in settled.rivals.items()}
    is_gapless = leads.get("logs_all") == math.inf
    return LogAccount(
        steps=len(log.time_steps),
        influenced=log.influenced,
        mutual=log.mutual,
        logs_all=log.logs_all,
        mover_lead=leads.get("mover"),
        logging_lead=None if is_gapless else leads.get("logs_all"),
        is_gapless=is_gapless,
        is_sequential=log.is_sequential,
        homophily=float(values["homophily"][0]) if log.logs_all else None,
        ties=len(log.ties.source) if log.ties else None,
        survey=_survey_account(log.survey, values) if log.survey else None,
    )


def _survey_account(survey: Survey, values: Values) -> SurveyAccount:
    low, high = survey.ends(values)
    scale = survey.scale
    return SurveyAccount(
        answers=len(survey.answers),
        waves=survey.answers["step"].nunique(),
        low=low,
        high=high,
        noise=float(values["noise"][0]) * (scale.high - scale.low) / 2,
        labels=scale.labels,
    )


def _evidence(lead: float | None) -> str:
    if lead is None:
        return ""
    if lead < CLEAR_LEAD:
        return ", though the data cannot tell, and the intervals allow for either"
    return f", which fits better by {lead:,.0f} nats"
