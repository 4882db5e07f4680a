from rowkin.cli.terminal import show_findings
from rowkin.findings import Finding


def test_one_fault_in_many_columns_leaves_room_for_the_other_findings(capsys):
    empty = [Finding("empty", f"{name} is empty.", columns=(name,)) for name in "abcdefghijklmn"]
    few = [Finding("drift", f"{name} has drifted.", columns=(name,)) for name in "xyz"]
    show_findings([*empty, *few])
    first, alike, *others = capsys.readouterr().out.splitlines()
    assert first == "- a is empty."
    assert alike.startswith("- There are like findings of 'b', 'c'")
    assert others == [f"- {each.message}" for each in few]
