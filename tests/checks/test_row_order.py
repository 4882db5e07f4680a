import numpy as np


def test_a_table_sorted_by_its_target_is_noted(clean, audited):
    (finding,) = audited(clean.sort_values("ill"))["row_order"]
    assert finding.severity == "low"


def test_an_identifier_is_severe_only_if_it_predicts_the_target(clean, audited):
    numbers = np.arange(900)
    assert audited(clean.assign(id=numbers))["identifier"][0].severity == "medium"
    assert audited(clean.sort_values("ill").assign(id=numbers))["identifier"][0].severity == "high"
