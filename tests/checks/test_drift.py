from pathlib import Path

from rowkin.data.examples import clinic


def test_drift_and_overlap_are_shown_and_the_file_is_untouched(cli, results):
    first, later = clinic(600), clinic(600, seed=1)
    first.to_csv("first.csv", index=False)
    before = Path("first.csv").read_bytes()
    later.assign(patient_id=later["patient_id"] + "b", sex=later["sex"].str.upper()).to_csv(
        "same.csv", index=False
    )
    later[500:].assign(age=later["age"] + 15).to_csv("older.csv", index=False)
    for name, expected in (
        ("same", set()),
        ("older", {("drift", "age"), ("overlap", "patient_id")}),
    ):
        assert cli(f"audit first.csv --target outcome --against {name}.csv --out out").status == 0
        assert {(each["kind"], *each["columns"]) for each in results("out")["findings"]} == {
            ("identifier", "patient_id"),
            *expected,
        }
    assert Path("first.csv").read_bytes() == before
