"""Parallel calls, through joblib: how many workers fit, and where they run."""

import queue
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from numbers import Integral
from pathlib import Path
from typing import Any

import joblib
import psutil
from joblib.parallel import (
    LokyBackend,
    MultiprocessingBackend,
    ParallelBackendBase,
    SequentialBackend,
    get_active_backend,
)

from ssa_lib.errors import InputError
from ssa_lib.search.pool import Pool, PoolBackend

_CONTAINER_LIMITS = (
    "/sys/fs/cgroup/memory.max",  # cgroup v2
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",  # cgroup v1
)
_IDLE_WORKER_BYTES = 300e6  # allowed for a worker's interpreter and imports
_open_pool: ContextVar[Pool | None] = ContextVar("open_pool", default=None)


def check_jobs(n_jobs: object) -> None:
    """Refuse anything but None or a whole number other than 0."""
    is_whole = isinstance(n_jobs, Integral) and not isinstance(n_jobs, bool)
    if n_jobs is not None and (not is_whole or n_jobs == 0):
        raise InputError(
            f"n_jobs={n_jobs!r} is not allowed: "
            "give a number of workers, or -1 for one a core."
        )


def affordable_jobs(n_jobs: int | None, bytes_each: float = 0, most: int = 4) -> int:
    """`n_jobs`, or for None a worker a core, within the CPU quota and free memory."""
    if n_jobs is not None:
        return n_jobs
    fit_in_memory = int(_free_bytes() / (_IDLE_WORKER_BYTES + bytes_each))
    return max(1, min(joblib.cpu_count(), most, fit_in_memory))


def _free_bytes() -> int:
    free = psutil.virtual_memory().available
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or "max"
            limit = int(Path(path).read_text())
            used = psutil.Process().memory_info().rss
            free = min(free, limit - used)
    return free


class _Parallel(joblib.Parallel):
    """A `joblib.Parallel` that can be used again after an error."""

    def __call__(self, calls: Iterable[Any]) -> Any:
        if not self._running:
            # joblib keeps the calls it had fetched ahead, and would run them first.
            self._ready_batches: queue.Queue[Any] = queue.Queue()
        return super().__call__(calls)


@contextmanager
def workers(
    n_jobs: int | None, return_as: str = "list", apart: bool = False
) -> Iterator[joblib.Parallel]:
    """A `joblib.Parallel` on the active backend, which leaves no process behind.

    In place of joblib's local processes it uses a pool of its own. Blocks inside this
    one share that pool, and so have no more workers than it has. One job runs in this
    process, unless this block or an enclosing one keeps it `apart`.
    """
    check_jobs(n_jobs)
    if n_jobs is not None:
        n_jobs = int(n_jobs)
    backend, _ = get_active_backend()
    with ExitStack() as stack:
        # Not `isinstance`: Ray's cluster backend, for one, inherits from one of these.
        if type(backend) in (LokyBackend, MultiprocessingBackend):
            n_workers = joblib.effective_n_jobs(n_jobs)
            if n_workers == 1 and not (apart or _open_pool.get()):
                backend = SequentialBackend()
            else:
                pool = stack.enter_context(_shared_pool(n_workers, backend))
                backend = PoolBackend(pool, n_workers)
        in_process = isinstance(backend, SequentialBackend)
        if not (in_process or backend.supports_return_generator):
            return_as = "list"
        parallel = _Parallel(
            n_jobs, backend, return_as, batch_size=1, pre_dispatch="n_jobs"
        )
        yield stack.enter_context(parallel)


@contextmanager
def _shared_pool(size: int, backend: ParallelBackendBase) -> Iterator[Pool]:
    """The pool of an enclosing block, or else a new one until this block ends."""
    pool = _open_pool.get()
    if pool is not None:
        yield pool
        return
    pool = Pool(size, backend)
    token = _open_pool.set(pool)
    try:
        yield pool
    finally:
        pool.close()
        _open_pool.reset(token)
