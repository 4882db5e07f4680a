import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize("kind", ["duplicate_rows", "conflicting_duplicates"])
def test_copied_rows_are_found_with_their_originals(kind, clean, some, audited):
    copies = clean[some]
    if kind == "conflicting_duplicates":
        copies = copies.assign(ill=~copies["ill"])
    table = pd.concat([clean, copies])
    (finding,) = audited(table)[kind]
    assert finding.rows == tuple(np.flatnonzero(table.index % 12 == 0) + 1)


def test_twins_that_coincidence_explains_are_no_defect(clean, audited):
    assert "duplicate_rows" not in audited(clean[["age", "site", "ill"]])


def test_an_id_that_became_the_group_is_not_recommended_as_one(clean, screened):
    problem = screened(clean.assign(client_id=[f"C{row % 860}" for row in range(900)]))
    (message,) = (each.message for each in problem.findings if "repeats 40 ids" in each.message)
    assert problem.roles.group == "client_id"
    assert "It is used as `group`" in message
