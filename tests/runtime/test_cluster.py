import os
import signal
import socket
import sys
from pathlib import Path

import distributed
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import rowkin
from rowkin.data.examples import motor_portfolio, workplace
from rowkin.runtime import parallel
from rowkin.runtime.progress import listening

# One cluster serves all these tests, so they stay in one process.
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Two worker processes, which start in another folder than any test's."""
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path_factory.mktemp("dask")),
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def tasks_run(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def everywhere(client, work):
    """The results on one thread, on two, and on the cluster, which must really be used."""
    before = tasks_run(client)
    found = [work(jobs=1), work(jobs=2), work(cluster=client)]
    assert tasks_run(client) > before
    return found


def test_a_study_is_the_same_everywhere_even_if_a_worker_is_killed(client, tmp_path):
    policies, killed = motor_portfolio(12_000), []

    def kill_a_worker(stage, done, total):
        if stage == "Comparing models" and done and not killed:
            busy = [worker for worker, tasks in client.processing().items() if tasks]
            killed.extend(client.run(os.getpid, workers=busy[:1]).values())
            os.kill(killed[0], signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)

    def fit(**where):
        with listening(kill_a_worker if "cluster" in where else lambda *_: None):
            study = rowkin.fit(policies, "claims", exposure="years", seeds=1, **where)
        study.save(tmp_path / "model")
        return study.scores, (tmp_path / "model").read_bytes()

    one, two, spread = everywhere(client, fit)
    assert killed
    assert one == two == spread
    client.wait_for_workers(2)
    for work in (
        lambda **where: rowkin.predict(tmp_path / "model", policies, **where),
        lambda **where: (
            rowkin.explain(tmp_path / "model", policies[:600], use="blend", **where).contributions
        ),
    ):
        one, *others = everywhere(client, work)
        for other in others:
            assert_frame_equal(one, other, check_exact=True)


STAFF, EDGES = workplace(60)
TRACE = rowkin.simulate("opinions").tables


@pytest.mark.parametrize(
    "work",
    [
        lambda patients, **where: (
            rowkin.sweep(
                patients, "outcome", model="forest", option="trees", values=[5, 20], **where
            ).table
        ),
        lambda patients, **where: pd.DataFrame(
            rowkin.fit(patients, "outcome", models="glm", shuffles=2, **where).shuffled_gains
        ),
        lambda _, **where: (
            rowkin.mine(
                EDGES,
                nodes=STAFF,
                id="person",
                label="role",
                min_support=20,
                max_size=4,
                non_induced=True,
                shuffles=1,
                **where,
            ).table
        ),
        lambda _, **where: rowkin.simulate("schelling", replicates=300, size=10, **where).runs,
        lambda _, **where: rowkin.learn(
            "opinions", TRACE["interactions"], actions=TRACE["actions"], restarts=2, **where
        ).tables["opinions"],
    ],
    ids=["sweep", "shuffles", "mine", "simulate", "learn"],
)
@pytest.mark.slow
def test_other_jobs_are_the_same_everywhere(client, patients, work):
    one, *others = everywhere(client, lambda **where: work(patients, **where))
    for other in others:
        assert_frame_equal(one, other, check_exact=True)


def test_the_command_takes_an_address_and_workers_need_none_of_its_files(client, cli):
    EDGES.to_csv("edges.csv", index=False)
    before, line = tasks_run(client), "mine edges.csv --min-support 50 --max-size 3 --out"
    assert (
        cli(line, "spread", "--cluster", client.scheduler.address).status
        == cli(line, "local").status
        == 0
    )
    assert tasks_run(client) > before
    assert not any(client.run(os.path.exists, "edges.csv").values())
    assert Path("spread/patterns.csv").read_text() == Path("local/patterns.csv").read_text()


def test_an_error_in_a_task_reaches_the_caller_as_itself(client):
    def refuse(number):
        raise rowkin.DataError(f"Row {number} is bad.")

    with parallel.on_cluster(client), pytest.raises(rowkin.DataError, match="Row 7"):
        parallel.parallel_map(refuse, [7], jobs=None, spread=True)


def test_another_version_on_a_worker_is_named(client):
    def pretend(version):
        from distributed import versions

        real = vars(versions).setdefault("real", versions.get_package_info)
        pretended = {"lightgbm": version} if version else {}
        versions.get_package_info = lambda packages: real(packages) | pretended

    client.run(pretend, "0.1")
    with pytest.raises(rowkin.OptionError, match=r"has lightgbm 0\.1, and this machine has"):
        rowkin.simulate("schelling", cluster=client)
    client.run(pretend, None)


def test_an_unreachable_address_is_refused_before_the_table_is_read(cli, monkeypatch):
    monkeypatch.setattr("rowkin.runtime.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ran = cli(
            "fit absent.csv --target y --out out --cluster", f"127.0.0.1:{closed.getsockname()[1]}"
        )
    assert (ran.status, "No Dask scheduler answers" in ran.err) == (2, True)


@pytest.mark.usefixtures("small_parts")
def test_parts_stay_on_the_workers_and_outlive_one_of_them(client, tmp_path):
    policies = motor_portfolio(8_000)[["driver_age", "region", "years", "claims"]]
    killed, stages = [], []

    def kill_a_worker(stage, done, total):
        stages.append(stage)
        if stage.startswith("Fitting tables") and done == 20 and not killed:
            killed.extend(client.run(os.getpid).values())
            os.kill(killed[0], signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)

    def fit(**where):
        options = {"exposure": "years", "models": "tables", "in_parts": True}
        rowkin.fit(policies, "claims", **options, **where).save(tmp_path / "model")
        return (tmp_path / "model").read_bytes()

    client.wait_for_workers(2)
    with listening(kill_a_worker):
        spread = fit(cluster=client)
    assert spread == fit(jobs=1)
    fitting = next(index for index, each in enumerate(stages) if each.startswith("Fitting tables"))
    assert "Sending parts to workers" in stages[fitting:]


@pytest.mark.slow
@pytest.mark.usefixtures("small_parts")
def test_a_premium_in_parts_is_the_same_on_the_workers(client):
    policies = motor_portfolio(8_000)[["policy_id", "driver_age", "region", "years", "claims"]]
    counts = policies.pop("claims").fillna(0).to_numpy(int)
    claims = policies.loc[policies.index.repeat(counts), ["policy_id"]]
    claims = claims.assign(cost=range(1, len(claims) + 1), peril=claims.index % 2)
    policies["covered"] = (policies.index % 2 == 1) | (policies.index % 3 == 0)
    roles = {"id": "policy_id", "amount": "cost", "exposure": "years", "peril": "peril"}

    def tariff(**where):
        made = rowkin.premium(policies, claims, **roles, cover="1=covered", in_parts=True, **where)
        return made.tariff.lookup

    client.wait_for_workers(2)
    before = tasks_run(client)
    assert tariff(cluster=client).equals(tariff(jobs=1))
    assert tasks_run(client) > before
