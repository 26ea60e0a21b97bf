"""A pool of processes that joblib can run calls on, but does not share with others.

joblib's own "loky" backend has one pool for the whole program, so stopping that one
would break the `joblib.Parallel` of whoever called us.
"""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import joblib
import psutil
from joblib._memmapping_reducer import (
    TemporaryResourcesManager,
    get_memmapping_reducers,
)
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend import get_context
from joblib.parallel import LokyBackend, ParallelBackendBase

_TENSORFLOW_SETTINGS = {
    # joblib caps the threads of OpenMP and BLAS, but not TensorFlow's.
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    # oneDNN keeps memory for each shape of network that it has seen, 12 MB a trial.
    "TF_ENABLE_ONEDNN_OPTS": "0",
    # Or each worker repeats its greeting, and logs as an error that it has no GPU.
    "TF_CPP_MIN_LOG_LEVEL": "3",
}
_SECONDS_BETWEEN_LOOKS = 0.25  # so also the longest that a worker outlives its parent


def _exit_with(parent_id: int) -> None:
    """End this worker when its parent ends, even if the parent was killed outright."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_SECONDS_BETWEEN_LOOKS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Pool:
    """Worker processes, started by the first call and stopped by `close`.

    `submit`, `terminate` and `_temp_folder_manager` are what joblib's `LokyBackend`
    asks of its pool.

    Args:
        size: The number of workers.
        backend: The joblib backend that the pool stands in for, whose limits on
            threads it keeps.
    """

    def __init__(self, size: int, backend: ParallelBackendBase) -> None:
        self.size = size
        self._environment = backend._prepare_worker_env(size) | _TENSORFLOW_SETTINGS
        # `temp_folder`, `max_nbytes` and `mmap_mode`, as `parallel_config` sets them.
        self._memmapping = joblib.Parallel(backend="sequential")._backend_kwargs
        self._closed = False
        self._start()

    def _start(self) -> None:
        # A large array is written once, to a file that all workers map into memory.
        files = TemporaryResourcesManager(self._memmapping["temp_folder"])
        job_reducers, result_reducers = get_memmapping_reducers(
            temp_folder_resolver=files.resolve_temp_folder_name,
            max_nbytes=self._memmapping["max_nbytes"],
            mmap_mode=self._memmapping["mmap_mode"],
        )
        self._temp_folder_manager = files
        self._executor = ProcessPoolExecutor(
            self.size,
            job_reducers=job_reducers,
            result_reducers=result_reducers,
            context=get_context("loky"),  # a fork hangs once TensorFlow has started
            initializer=_exit_with,
            initargs=(os.getpid(),),
            env=self._environment,
        )

    def _stop(self) -> None:
        self._executor.shutdown(kill_workers=True)
        self._temp_folder_manager._clean_temporary_resources(force=True)

    def submit(self, call: Callable[[], Any]) -> Future[Any]:
        """Run a call on the next free worker."""
        return self._executor.submit(call)

    def terminate(self, kill_workers: bool = True) -> None:
        """Give up the running calls. New workers take the next ones."""
        if not self._closed:
            self._stop()
            self._start()

    def close(self) -> None:
        """Kill the workers, and delete the files of the arrays."""
        self._closed = True
        self._stop()


class PoolBackend(LokyBackend):
    """joblib's usual backend, on at most `n_workers` of a `Pool`."""

    def __init__(self, pool: Pool, n_workers: int) -> None:
        super().__init__()
        self.pool = pool
        # Told of one worker, joblib would run the calls in this process instead.
        self.n_workers = max(2, min(n_workers, pool.size))

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return self.n_workers

    def configure(self, n_jobs: int, parallel: joblib.Parallel, **unused: Any) -> int:
        self.parallel = parallel
        self._workers = self.pool
        return self.n_workers
