"""What counts and amounts on the log scale share: both are rates, and are judged as prices."""

from rowkin.families import Family
from rowkin.outcome import OutOfFold
from rowkin.stats.intervals import Statistic, ratio
from rowkin.stats.ranking import concordance

PRICING_OPTIONS = frozenset({"current"})
PRICING_VIEWS = frozenset({"pricing", "double_lift"})
# Like risks have unlike claims by nature, so conflicting duplicates are no defect.
PRICING_CHECKS = frozenset({"numeric_leakage", "wild_target"})


def pricing_statistics(family: Family, predicted: OutOfFold) -> dict[str, Statistic]:
    outcome = predicted.outcome
    rate = family.inverse_link(predicted.linear_predictor)[:, 0]
    actual = outcome.weight * outcome.y
    lorenz_area = concordance(rate, actual, outcome.volume, predicted.fold)
    return {
        "balance": ratio(rate * outcome.volume, actual, "positive"),
        "gini": lorenz_area.reported_as(scale=2, shift=-1),
    }
