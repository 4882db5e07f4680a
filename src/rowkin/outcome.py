"""What is known of each row beside its inputs, and what was predicted for it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from rowkin.records import Array


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """One array for each thing that is known of the rows.

    It travels whole: it is made once, by `of`, and then only cut by `take` or changed by
    `dataclasses.replace`. A field that is added here thus reaches every fold and every score.

    Attributes
    ----------
    y
        A number, or the index of a class. NaN where the target is empty.
    weight
        How many rows each row stands for.
    exposure
        The time at risk, to which the expected `y` is proportional.
    group
        Rows with the same number stay on one side of any split.
    """

    y: Array
    weight: Array
    exposure: Array
    group: Array

    @classmethod
    def of(cls, y: Array, **known: Array) -> Self:
        """Unless `known` says otherwise, each row has a weight and an exposure of 1, and is alone.

        >>> Outcome.of(np.array([0, 3]), exposure=np.array([0.5, 2.0])).volume
        array([0.5, 2. ])
        """
        ones = np.ones(len(y))
        usual = {"weight": ones, "exposure": ones, "group": np.arange(len(y))}
        return cls(y=np.asarray(y, float), **(usual | known))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def take(self, rows: Array | slice) -> Self:
        return replace(self, **{name: array[rows] for name, array in self.arrays.items()})

    @property
    def volume(self) -> Array:
        """The weight of each row's rate, `y` over `exposure`."""
        return self.weight * self.exposure


@dataclass(frozen=True, kw_only=True)
class OutOfFold:
    """Predictions for rows that the model never saw.

    Rows of one `fold` were predicted by one fit. `threshold` is the probability at which that fit
    predicts the second of two classes. Under cross-validation, each of `retrained` is what fits
    would predict that also lacked one other fold, which shows how far the predictions depend on
    the training rows.
    """

    rows: Array
    outcome: Outcome
    linear_predictor: Array
    fold: Array
    threshold: Array
    retrained: tuple[Array, ...] = ()

    def take(self, rows: Array) -> OutOfFold:
        return OutOfFold(
            rows=self.rows[rows],
            outcome=self.outcome.take(rows),
            linear_predictor=self.linear_predictor[rows],
            fold=self.fold[rows],
            threshold=self.threshold[rows],
            retrained=tuple(each[rows] for each in self.retrained),
        )


def pooled(repeats: Sequence[OutOfFold]) -> OutOfFold:
    """One prediction for each row: the mean over repeats, which all score the same rows."""
    return replace(
        repeats[0],
        linear_predictor=np.mean([each.linear_predictor for each in repeats], axis=0),
        threshold=np.mean([each.threshold for each in repeats], axis=0),
    )
