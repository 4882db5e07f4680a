import subprocess
import sys

import networkx as nx

import rowkin


def test_shuffling_a_single_label_changes_no_support():
    patterns = rowkin.mine(nx.wheel_graph(9), min_support=1, max_size=4, shuffles=2).patterns
    assert [each.shuffled for each in patterns] == [each.support for each in patterns]


def test_the_demo_ranks_the_planted_team_first_without_heavy_imports(tmp_path, results):
    script = (
        "import sys; from rowkin.cli.app import run; assert not run(['demo', 'mining']); assert "
        "not {'matplotlib', 'jax', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)
    best = max(
        results(tmp_path / "rowkin-demo")["patterns"],
        key=lambda each: each["support"] / max(each["shuffled"], 1),
    )
    assert (sorted(best["labels"]), len(best["edges"])) == (
        ["analyst", "engineer", "engineer", "manager"],
        4,
    )
