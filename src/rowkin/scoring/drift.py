"""A baseline for later rows, against which drift cannot pass for skill."""

from dataclasses import replace

import numpy as np

from rowkin.families import Family
from rowkin.outcome import OutOfFold
from rowkin.records import Array


def with_drift_granted(
    baseline: OutOfFold, model: OutOfFold, family: Family, time: Array | None
) -> OutOfFold:
    """The baseline or, if that does better, the model's own level and its slope over `time`.

    Later rows share one error of level. Whichever forecast happens to lie nearer then wins in
    nearly every row, and a paired interval would take that one piece of luck for many. The model's
    line holds none of these rows' labels, and only skill at telling rows apart can beat it.
    """
    outcome = model.outcome
    predicted = model.linear_predictor
    line = np.tile(np.average(predicted, axis=0, weights=outcome.volume), (len(outcome), 1))
    # Where some rows lack a time, the range is NaN, and only the level is granted.
    if time is not None and np.ptp(time) > 0:
        centred = time - np.average(time, weights=outcome.volume)
        weighted = outcome.volume * centred
        line += np.outer(centred, weighted @ predicted / (weighted @ centred))
    if family.mean_loss(outcome, line) < family.mean_loss(outcome, baseline.linear_predictor):
        return replace(baseline, linear_predictor=line)
    return baseline
