"""A class so rare that accuracy misleads."""

from collections.abc import Iterator

import numpy as np

from rowkin.checks.defect import Defect
from rowkin.problem.problem import Problem
from rowkin.spelling import option

# Of two classes this far apart, never predicting the rare one is over 90% accurate.
_RARE_RATIO = 0.1


def imbalance(problem: Problem) -> Iterator[Defect]:
    task = problem.task
    if "class_imbalance" not in task.checks:
        return
    counts = np.bincount(task.labels(problem.outcome), minlength=len(task.classes))
    if counts.min() >= _RARE_RATIO * counts.max():
        return
    message = (
        f"The classes are out of balance: {task.classes[counts.argmin()]!r} has {counts.min():,} "
        f"rows and {task.classes[counts.argmax()]!r} has {counts.max():,}. Judge by AUC and log "
        "loss, not accuracy."
    )
    if "threshold" in task.options:
        message += f" {option('threshold', 'recall=0.8')} finds more of the rare class."
    yield Defect("class_imbalance", message, "low", columns=(task.target,))
