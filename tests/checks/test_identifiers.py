def test_counters_and_codes_are_identifiers_but_unique_measurements_are_not(clean, random, audited):
    table = clean.assign(
        line=random.permutation(900),
        ref=random.choice(10**8, 900, replace=False) + 10**8,
        inhabitants=random.lognormal(16, 2, 900).round(),
    )
    assert {each.columns for each in audited(table)["identifier"]} == {("line",), ("ref",)}
