import numpy as np


def test_columns_that_are_empty_together_are_found_with_their_rows(clean, some, audited):
    clean.loc[some, ["age", "height"]] = np.nan
    (finding,) = audited(clean)["gaps_together"]
    assert finding.columns == ("age", "height")
    assert finding.rows == tuple(np.flatnonzero(some) + 1)


def test_missingness_that_goes_with_the_target_is_found(clean, audited):
    is_skipped = clean.index % 10 < np.where(clean["ill"], 1, 4)
    clean["scan"] = clean["age"].mask(is_skipped) + np.arange(900) % 17
    assert [each.columns for each in audited(clean)["telling_gaps"]] == [("scan",)]


def test_random_missingness_is_reported_only_for_its_amount(clean, random, audited):
    clean["height"] = clean["height"].mask(random.random(900) < 0.5)
    assert set(audited(clean)) == {"many_gaps"}
