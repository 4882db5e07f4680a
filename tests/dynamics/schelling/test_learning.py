import pytest


@pytest.mark.parametrize(
    ("threshold", "rule", "below", "above"),
    [(0.3, "share", 2 / 7, 1 / 3), (0.55, "share", 1 / 2, 4 / 7), (4, "count", 3, 4)],
)
def test_schellings_threshold_is_found_to_within_a_step(
    threshold, rule, below, above, cli, results
):
    assert (
        cli(
            f"simulate schelling --threshold {threshold} --rule {rule} --size 40 --steps 5 --out "
            "run"
        ).status
        == 0
    )
    assert cli(f"learn schelling run/grids.csv --rule {rule} --out out").status == 0
    found = results("out")["parameters"]["threshold"]
    assert found["determined"]
    assert found["low"] <= below < found["value"] < above <= found["high"]
