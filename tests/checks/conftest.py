import pandas as pd
import pytest

import rowkin
from rowkin.api.inputs import set_up


@pytest.fixture
def clean(random):
    table = pd.DataFrame(
        {
            "age": random.normal(60, 12, 900).round(),
            "height": random.normal(170, 9, 900).round(1),
            "enzyme": random.lognormal(3, 1.8, 900).round(2),
            "site": random.choice(list("abc"), 900),
        }
    )
    return table.assign(ill=random.logistic((table["age"] - 66) / 3) > 0)


@pytest.fixture
def some(clean):
    """The rows in which a test plants its defect."""
    return clean.index % 12 == 0


@pytest.fixture
def audited():
    """Audit a table, and give its findings by kind."""

    def audit(table, target="ill", **options):
        by_kind = {}
        for finding in rowkin.audit(table, target, **options).findings:
            by_kind.setdefault(finding.kind, []).append(finding)
        return by_kind

    return audit


@pytest.fixture
def screened():
    """The problem as a study would learn from it. Open questions stop it."""

    def screen(table, target="ill", **options):
        return set_up(table, target, {"jobs": 1, **options}).problem

    return screen
