"""`tune` with real processes: workers, a Dask cluster, Ctrl-C and SIGKILL."""

import json
import os
import signal
import subprocess
import sys

import joblib
import optuna
import psutil
import pytest
from distributed import Client, LocalCluster
from optuna.distributions import CategoricalDistribution, FloatDistribution

from ssa_lib import tune

# Like a notebook, the script defines its objective in __main__. One trial can hang, to be interrupted there.
SCRIPT = """
import json, sys, time
from optuna.distributions import CategoricalDistribution, FloatDistribution
from ssa_lib import tune

n_jobs, storage, hang_at = json.loads(sys.argv[1])

def objective(params):
    with open("calls", "a") as calls:
        print(params["x"], file=calls)
    if params["x"] == hang_at:
        print("hanging", flush=True)
        time.sleep(600)
    for epoch in 1, 2:
        yield (params["x"] - 0.3) ** 2 + (params["kind"] == "a") + 1 / epoch

space = {"x": FloatDistribution(0, 1), "kind": CategoricalDistribution(["a", "b"])}
study = tune(objective, space, 22, n_jobs=n_jobs, storage=storage, progress=False)
print(json.dumps([[t.params, t.state.name, t.value] for t in study.trials]))
"""
SPACE = {"x": FloatDistribution(0, 1), "kind": CategoricalDistribution(["a", "b"])}


def start(folder, n_jobs, storage=None, hang_at=None):
    command = [sys.executable, "-c", SCRIPT, json.dumps([n_jobs, storage, hang_at])]
    return subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, text=True, start_new_session=True
    )


def result(process):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    return json.loads(output)


def hanging(folder, hang_at):
    """A stored search on two workers that has reached the trial, and its child processes."""
    process = start(folder, 2, "log.db", hang_at)
    assert process.stdout.readline() == "hanging\n"
    children = psutil.Process(process.pid).children(recursive=True)
    assert len(children) >= 2
    return process, children


def assert_all_end(children):
    def alive():
        return [
            child
            for child in children
            if child.is_running() and child.status() != psutil.STATUS_ZOMBIE
        ]

    for _ in range(200):
        if not psutil.wait_procs(alive(), timeout=0.1)[1]:
            break
    left = alive()
    for child in left:
        child.kill()
    assert not left


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return result(start(tmp_path_factory.mktemp("unbroken"), 1))


def test_killed_search_resumes_to_the_same_table(unbroken, tmp_path):
    process, children = hanging(tmp_path, unbroken[14][0]["x"])
    process.kill()
    assert_all_end(children)
    process.communicate()
    stored = optuna.load_study(
        study_name=None, storage=f"sqlite:///{tmp_path / 'log.db'}"
    ).trials
    finished = [trial.params["x"] for trial in stored if trial.state.is_finished()]
    assert 12 <= len(finished) < len(stored) == 16
    (tmp_path / "calls").unlink()
    assert result(start(tmp_path, 1, "log.db")) == unbroken
    assert not set(finished) & set(map(float, (tmp_path / "calls").read_text().split()))


@pytest.mark.skipif(os.name == "nt", reason="needs process groups")
def test_ctrl_c_keeps_the_finished_trials(unbroken, tmp_path):
    process, children = hanging(tmp_path, unbroken[14][0]["x"])
    os.killpg(process.pid, signal.SIGINT)
    kept = result(process)
    assert kept[:12] == unbroken[:12] and len(kept) < 16
    assert_all_end(children)


def test_two_workers_and_dask_give_the_table_of_one(unbroken):
    def objective(params):
        for epoch in 1, 2:
            yield (params["x"] - 0.3) ** 2 + (params["kind"] == "a") + 1 / epoch
        return {
            "value": (params["x"] - 0.3) ** 2 + (params["kind"] == "a") + 1 / 2,
            "process": os.getpid(),
        }

    def check(study):
        assert [[t.params, t.state.name, t.value] for t in study.trials] == unbroken
        return {
            trial.user_attrs["process"]
            for trial in study.trials
            if trial.value is not None
        }

    processes = check(tune(objective, SPACE, 22, n_jobs=2))
    assert not any(map(psutil.pid_exists, processes))
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        assert check(tune(objective, SPACE, 22)) <= set(client.run(os.getpid).values())


def test_dead_worker_is_one_failed_trial():
    def objective(params):
        if params["x"] == 0.5:
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return params["x"]

    study = tune(objective, SPACE, 8, n_jobs=2, first=[{"x": 0.1}, {"x": 0.5}])
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "FAIL"] + [
        "COMPLETE"
    ] * 6
    assert "TerminatedWorkerError" in study.trials[1].user_attrs["cause"]
