"""A class so rare that accuracy misleads."""

from collections.abc import Iterator

import numpy as np

from rowkin.checks.defect import Defect
from rowkin.problem.problem import Problem


def imbalance(problem: Problem) -> Iterator[Defect]:
    if "class_imbalance" not in problem.task.checks:
        return
    classes = problem.task.classes
    counts = np.bincount(problem.outcome.y.astype(np.intp), minlength=len(classes))
    if counts.min() < 0.1 * counts.max():
        message = (
            f"The classes are out of balance: {classes[counts.argmin()]!r} has {counts.min():,} "
            f"rows and {classes[counts.argmax()]!r} has {counts.max():,}. "
            "Judge by AUC and log loss, not accuracy."
            + " --threshold recall=0.8 finds more of the rare class."
            * (len(classes) == 2)
        )
        yield Defect("class_imbalance", message, "low", (problem.task.target,))
