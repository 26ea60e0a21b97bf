"""`tune` with real processes: workers, a Dask cluster, Ctrl-C and SIGKILL."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import numpy as np
import optuna
import psutil
import pytest
from distributed import Client, LocalCluster
from joblib.parallel import ThreadingBackend
from optuna.distributions import CategoricalDistribution, FloatDistribution

from ssa_lib import tune
from ssa_lib.search.workers import workers

# Like a notebook, the script defines its objective in __main__.
# One trial can hang, to be interrupted there.
SCRIPT = """
import json, sys, time
import numpy as np
from optuna.distributions import CategoricalDistribution, FloatDistribution
from ssa_lib import tune

n_jobs, storage, hang_at = json.loads(sys.argv[1])
rows = np.zeros(1_000_000)  # large enough to be memory-mapped

def objective(params):
    assert not rows.any()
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
        command,
        cwd=folder,
        env=os.environ | {"JOBLIB_TEMP_FOLDER": str(folder)},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def result(process):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    return json.loads(output)


def hanging(folder, hang_at):
    """A stored search on two workers that has reached the trial, and its children."""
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


@pytest.mark.skipif(os.name == "nt", reason="kill() would end only the launcher")
def test_killed_search_resumes_to_the_same_table(unbroken, tmp_path):
    process, children = hanging(tmp_path, unbroken[14][0]["x"])
    assert list(tmp_path.glob("joblib*/*"))
    process.kill()
    assert_all_end(children)
    assert not list(tmp_path.glob("joblib*"))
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
    states = [trial.state.name for trial in study.trials]
    assert states == ["COMPLETE", "FAIL"] + ["COMPLETE"] * 6
    assert "TerminatedWorkerError" in study.trials[1].user_attrs["cause"]


BESIDE_JOBLIB = """
import time
from joblib import Parallel, delayed
from optuna.distributions import FloatDistribution
from ssa_lib import tune

def slow(number):
    time.sleep(0.2)
    return number

with Parallel(2, return_as="generator") as parallel:
    results = parallel(delayed(slow)(number) for number in range(12))
    assert next(results) == 0
    tune(lambda p: p["x"], {"x": FloatDistribution(0, 1)}, 4, n_jobs=2, progress=False)
    assert list(results) == list(range(1, 12))
    assert list(parallel([delayed(slow)(5)])) == [5]
"""


def test_the_callers_own_joblib_pool_goes_on():
    subprocess.run([sys.executable, "-c", BESIDE_JOBLIB], check=True, timeout=60)


def processes_of(study):
    return {trial.user_attrs.get("process") for trial in study.trials} - {None}


def tell_process(params):
    if params["x"] == 0.5:
        os._exit(1)
    return {"value": params["x"], "process": os.getpid()}


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_local_workers_are_not_forked_and_have_capped_threads(backend, monkeypatch):
    def objective(params):
        caps = ["OMP_NUM_THREADS", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"]
        return {
            "value": 0,
            "process": os.getpid(),
            "forked": hasattr(sys, "only_in_the_parent"),
            "threads": [os.environ.get(name) for name in caps],
        }

    monkeypatch.setattr(sys, "only_in_the_parent", True, raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with joblib.parallel_config(backend=backend, n_jobs=2):
        study = tune(objective, SPACE, 4)
        assert processes_of(tune(objective, SPACE, 2, n_jobs=1)) == {os.getpid()}
    notes = study.trials[0].user_attrs
    assert not notes["forked"]
    assert notes["threads"] == [str(max(joblib.cpu_count() // 2, 1)), "1", "1"]
    assert not any(map(psutil.pid_exists, processes_of(study)))


class ListsOnly(ThreadingBackend):
    """Like the backends that cannot return a generator."""

    supports_return_generator = False


@pytest.mark.parametrize("backend", ["threading", ListsOnly()])
def test_threads_give_the_table_of_one_job(backend):
    with joblib.parallel_config(backend=backend):
        study = tune(tell_process, SPACE, 12, n_jobs=2)
    assert processes_of(study) == {os.getpid()}
    assert study.best_params == tune(tell_process, SPACE, 12).best_params


def test_inner_blocks_share_the_workers_and_the_outer_survives_a_death(tmp_path):
    def meet(folder):
        """Wait for the other worker, so that both take a call."""
        (folder / str(os.getpid())).touch()
        while len(list(folder.iterdir())) < 2:
            time.sleep(0.01)
        return os.getpid()

    with workers(2, "generator") as run:
        assert run.n_jobs == 2
        first = set(run(joblib.delayed(meet)(tmp_path) for _ in range(2)))
        for n_jobs in 2, 3:
            assert processes_of(tune(tell_process, SPACE, 8, n_jobs=n_jobs)) <= first
        with workers(2) as inner:
            assert set(inner([joblib.delayed(os.getpid)()])) <= first
        assert all(map(psutil.pid_exists, first))

        study = tune(tell_process, SPACE, 4, n_jobs=2, first=[{"x": 0.5}])
        assert study.trials[0].state.name == "FAIL"
        assert list(run(joblib.delayed(abs)(-n) for n in range(9))) == list(range(9))
        last = set(run(joblib.delayed(os.getpid)() for _ in range(4)))
    assert not any(map(psutil.pid_exists, first | last))


def test_a_large_array_is_written_once_a_search_and_deleted(tmp_path):
    rows = np.zeros((100_000, 20))

    def objective(params):
        return {"value": rows[0, 0], "file": str(rows.filename)}

    with joblib.parallel_config(temp_folder=str(tmp_path)), workers(2):
        for value in 1, 2:
            rows[0, 0] = value
            study = tune(objective, SPACE, 8, n_jobs=2)
            (file,) = {trial.user_attrs["file"] for trial in study.trials}
            assert study.best_value == value
            assert Path(file).is_relative_to(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_calls_given_up_after_an_error_do_not_run_with_the_next(backend):
    def invert(number):
        time.sleep(0.05 * number)
        return 1 / (number - 1)

    with joblib.parallel_config(backend=backend), workers(2) as run:
        run(joblib.delayed(invert)(number) for number in (2, 2))  # starts both workers
        with pytest.raises(ZeroDivisionError):
            run(joblib.delayed(invert)(number) for number in range(8))
        assert run(joblib.delayed(abs)(number) for number in range(4)) == [0, 1, 2, 3]


def test_one_job_that_is_kept_apart_runs_in_one_other_process():
    def objective(params):
        return {"value": params["x"], "process": os.getpid()}

    space = {"x": FloatDistribution(0, 1)}
    with workers(1, apart=True):
        study = tune(objective, space, 8, n_jobs=1, progress=False)
    (process,) = {trial.user_attrs["process"] for trial in study.trials}
    assert process != os.getpid()
