"""Leave out the columns that give the target away, and ask about those that may."""

from collections.abc import Iterable

from rowkin.checks.defect import Defect, Question, WithColumns
from rowkin.checks.event_parts import event_parts
from rowkin.checks.follow_up import FollowUp, follow_up_times
from rowkin.checks.formulas import formula
from rowkin.checks.near_copies import near_copies
from rowkin.checks.second_outcomes import second_outcomes
from rowkin.checks.target_leakage import Leak, target_leakage
from rowkin.errors import listing
from rowkin.problem.problem import Problem
from rowkin.screening.decision import Decision
from rowkin.screening.subjects import with_twins_together
from rowkin.spelling import option


def on_follow_up(problem: Problem, decision: Decision) -> Decision:
    for follow_up in follow_up_times(problem):
        question = _follow_up_question(problem, follow_up)
        decision = decision.leaving_out(question, "a follow-up time", problem.spec.keep)
    return decision


def on_leaks(problem: Problem, decision: Decision, seed: int) -> Decision:
    grouped, _ = with_twins_together(problem)
    for leak in _leaks(grouped, seed):
        finding = _leak_finding(problem, leak)
        decision = decision.leaving_out(finding, "gives the target away", problem.spec.keep)
    return decision.noting(*near_copies(decision.applied_to(problem), seed))


def _leaks(problem: Problem, seed: int) -> list[Leak]:
    """No column is in two. One that tells only whether an amount is zero may be in a formula."""
    leaks = list(second_outcomes(problem))
    alone = list(target_leakage(problem.without(_columns(leaks)), seed))
    leaks += [leak for leak in alone if not leak.tells_label]
    while found := formula(problem.without(_columns(leaks)), seed):
        leaks.append(found)
    explained = _columns(leaks)
    leaks += [leak for leak in alone if leak.columns[0] not in explained]
    if found := event_parts(problem.without(_columns(leaks)), seed):
        leaks.append(found)
    return leaks


def _columns(leaks: Iterable[Leak]) -> set[str]:
    return {name for leak in leaks for name in leak.columns}


def _leak_finding(problem: Problem, leak: Leak) -> Defect:
    names = leak.columns
    is_one = len(names) == 1
    flawed = WithColumns(problem.frame[list(names)])
    may_be_known = problem.task.may_know_label(has_exposure=problem.exposure is not None)
    if not (leak.tells_label and may_be_known):
        verb = "gives" if is_one else "together give"
        message = f"{listing(names)} {verb} the target away: {leak.reason}."
        return Defect("reveals_target", message, "high", names, flawed=flawed)
    message = f"{listing(names)} may give the target away: {leak.reason}."
    choices = (
        f"If known in advance, as a shop's closed days are, say {_each('keep', names)}; if known "
        f"only with the outcome, say {_each('drop', names)}."
    )
    return Question("reveals_target", message, "high", names, flawed=flawed, choices=choices)


def _each(name: str, columns: tuple[str, ...]) -> str:
    if len(columns) == 1:
        return option(name, columns[0])
    return f"{option(name)} for each"


def _follow_up_question(problem: Problem, follow_up: FollowUp) -> Question:
    name = follow_up.name
    subject = f"The time from {follow_up.start!r} to {name!r}" if follow_up.start else repr(name)
    message = (
        f"{subject} seems to be the follow-up time of {problem.task.target!r}: {follow_up.reason}. "
        "Such a time is known only with the outcome, and would flatter the score."
    )
    choices = (
        f"Say {option('drop', name)} to leave it out, or {option('keep', name)} if it is known in "
        "advance."
    )
    times = option("follow_up", name)
    if follow_up.start:
        times += f" and {option('entry', follow_up.start)}"
    if not problem.exposure:
        choices += f" To model the time to the event, say {times}."
    if not (follow_up.start or problem.exposure):
        is_zero_or_one = set(problem.task.classes) == {"0", "1"}
        recoding = "" if is_zero_or_one else "code the event as 1 and the rest as 0, and "
        choices += f" To model the rate of events, {recoding}say {option('exposure', name)}."
    flawed = WithColumns(problem.frame[[name]])
    return Question("follow_up_time", message, "high", (name,), flawed=flawed, choices=choices)
