"""The parts of a table that checks look at."""

import numpy as np

from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.runtime.seeding import generator


def sampled(n_rows: int, most: int) -> Array:
    """At most so many row indices, in order. No seed changes them, nor therefore a finding."""
    if n_rows <= most:
        return np.arange(n_rows)
    return np.sort(generator(0).choice(n_rows, most, replace=False))


def numbers(problem: Problem) -> dict[str, Array]:
    """The input columns of plain numbers, by name."""
    return {
        column.name: problem.frame[column.name].to_numpy()
        for column in problem.schema.columns
        if column.kind == "number"
    }
