"""One prediction in a sentence."""

import numpy as np
import pandas as pd

from rowkin.data.schema import Column
from rowkin.prepare.features import spell


def spell_cell(column: Column, value: object) -> str:
    if pd.isna(value):
        return "empty"
    if not column.is_numeric:
        return str(value)
    number = float(value)  # type: ignore[arg-type]
    label = spell(number, is_date=column.kind == "date", is_time=column.kind == "time")
    if column.kind == "date" and number % 1:
        return f"{label} {spell(number % 1, is_time=True)}"
    return label


def times(linear_predictor: float) -> str:
    """A factor to two digits, or three where it is near 1.

    >>> times(np.log(3)), times(np.log(0.8)), times(np.log(1.04)), times(np.log(1234))
    ('3.0', '0.80', '1.04', '1,234')
    """
    factor = float(np.exp(np.clip(linear_predictor, -700, 700)))
    if 10 <= factor < 1e6:
        return f"{factor:,.0f}"
    return f"{factor:#.{3 if 1 <= factor < 1.2 else 2}g}"


def sized(share: float, scale: str) -> str:
    return f"{share:+,.4g}" if scale == "identity" else f"× {times(share)}"


def reasons(steps: pd.DataFrame, scale: str) -> str:
    """Name the largest one or two causes of the net move, and the largest against it.

    `steps` has each column's `value` as text and its `contribution`.

    >>> steps = pd.DataFrame({"value": ["62", "R24"], "contribution": np.log([3, 0.8])})
    >>> reasons(steps.set_axis(["BonusMalus", "Region"]), "log")
    ', mainly because BonusMalus is 62 (× 3.0), offset by Region R24 (× 0.80)'
    """
    shares = steps["contribution"].to_numpy()
    along = shares * (1 if shares.sum() >= 0 else -1)
    order, largest = np.argsort(-along, kind="stable"), np.abs(shares).max(initial=1e-12)

    def named(place: int, verb: str) -> str:
        return (
            f"{steps.index[place]}{verb} {steps['value'].iloc[place][:40]} "
            f"({sized(shares[place], scale)})"
        )

    causes = [
        named(place, " is")
        for place in order[:2]
        if along[place] > 0.3 * along.max() > 1e-9 * largest
    ]
    against = [named(place, "") for place in order[-1:] if along[place] < -0.15 * largest]
    return (f", mainly because {' and '.join(causes)}" if causes else "") + "".join(
        f", offset by {each}" for each in against
    )
