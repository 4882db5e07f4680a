from rowkin.data.examples import motor_portfolio


def test_proportional_counts_raise_no_alarm_about_exposure(audited):
    found = audited(motor_portfolio(40_000), "claims", exposure="years")
    assert set(found) == {"identifier", "reveals_target"}


def test_advice_is_spelled_for_the_door_that_was_used(audited, cli, results):
    policies = motor_portfolio(1_000).drop(columns="paid")
    policies.loc[3, ["years", "claims"]] = 0, 1
    (finding,) = audited(policies, "claims", exposure="years")["zero_exposure"]
    assert "bad_rows='drop'" in finding.message
    policies.to_csv("policies.csv", index=False)
    assert cli("audit policies.csv --target claims --exposure years --out out").status == 0
    assert any("--bad-rows drop" in each["message"] for each in results("out")["findings"])
