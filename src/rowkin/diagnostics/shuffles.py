"""What the whole procedure gains where the labels have been shuffled."""

from dataclasses import replace

import numpy as np

from rowkin.options.study import BASELINE
from rowkin.outcome import Outcome
from rowkin.records import Array
from rowkin.runtime.progress import announce
from rowkin.runtime.seeding import generator
from rowkin.scoring.metrics import loss_saved
from rowkin.selection.candidates import Candidates
from rowkin.selection.choice import compare
from rowkin.selection.cross_validation import CVPredictions, plan_for
from rowkin.selection.racing import race


def shuffled_gains(predictions: CVPredictions, entrants: Candidates) -> Array:
    """The share of the baseline's loss that the procedure avoids, on each shuffle.

    The `entrants` are the candidates before any was dropped, which is part of the procedure.
    """
    options = predictions.options
    gains = []
    for number in range(options.shuffles):
        announce("Shuffling labels", number, options.shuffles)
        outcome = _shuffled(predictions.problem.outcome, generator(options.seed, number))
        problem = replace(predictions.problem, outcome=outcome)
        plan = plan_for(problem, options)
        comparison = compare(race(problem, options, plan, entrants, stage=None))
        gain = loss_saved(problem.task, comparison.procedure, comparison.by_model[BASELINE])
        gains.append(gain.value)
    return np.array(gains)


def _shuffled(outcome: Outcome, random: np.random.Generator) -> Outcome:
    """The groups are lined up in two random orders, so that a group's outcomes move together."""
    destinations, sources = (
        np.argsort(priority[outcome.group], kind="stable")
        for priority in random.random((2, outcome.group.max() + 1))
    )
    return replace(outcome.take(sources[np.argsort(destinations)]), group=outcome.group)
