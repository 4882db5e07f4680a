from rowkin.models.catalogue import CATALOGUE, is_optional


def test_with_many_classes_only_the_greatest_effort_tries_further_boosters():
    entry = CATALOGUE["boosted_deep"]
    assert entry.suits(20_000, 20, n_outputs=12, effort="normal")
    assert not entry.suits(20_000, 20, n_outputs=50, effort="normal")
    assert entry.suits(20_000, 20, n_outputs=50, effort="thorough")


def test_bayes_is_on_trial_only_where_a_table_is_both_long_and_wide():
    assert is_optional("bayes", 2_000, 2_000, 1, "normal")
    assert not is_optional("bayes", 200, 2_000, 1, "normal")
    assert not is_optional("bayes", 2_000, 2_000, 1, "thorough")


def test_boosting_is_on_trial_only_where_each_round_grows_many_trees():
    assert is_optional("boosted", 20_000, 20, 50, "normal")
    assert not is_optional("boosted", 20_000, 20, 12, "normal")
    assert not is_optional("boosted", 20_000, 20, 50, "thorough")
