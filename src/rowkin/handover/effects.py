"""A table of effects in the reader's terms, and as a file to hand over."""

import numpy as np
import pandas as pd

from rowkin.families.scales import Scale

EFFECTS_FILE = "effects.csv"

_PUBLISHED_COLUMNS = [
    "column",
    "level",
    "value",
    "low",
    "high",
    "p",
    "class",
    "against",
    "cause",
    "note",
]
# An interval on one degree of freedom can reach factors that a chart could not hold.
_LARGEST_LOG_EFFECT = 100


def on_readers_scale(effects: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """Effects on the link scale as factors or odds ratios, under that name and as `value`."""
    shown = effects.copy()
    if scale.is_multiplicative:
        for name in ("effect", "low", "high"):
            shown[name] = np.exp(shown[name].clip(-_LARGEST_LOG_EFFECT, _LARGEST_LOG_EFFECT))
    shown["value"] = shown["effect"]
    return shown.rename(columns={"effect": scale.effect_name})


def as_published(effects: pd.DataFrame | None) -> pd.DataFrame | None:
    """The columns of effects.csv, whose names are the same for every family."""
    return None if effects is None else effects.filter(_PUBLISHED_COLUMNS)


def largest_effects(effects: pd.DataFrame, count: int) -> pd.DataFrame:
    """Those of the largest standardised coefficients, in the table's order."""
    return effects[effects["size"] > 0].nlargest(count, "size").sort_index()
