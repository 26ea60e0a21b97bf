"""Worker processes, through joblib: how many fit, and none left behind."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from numbers import Integral
from pathlib import Path

import joblib
import psutil
from joblib.externals.loky import get_reusable_executor
from joblib.parallel import LokyBackend, get_active_backend

from ssa_lib.errors import InputError

_CONTAINER_LIMITS = (
    "/sys/fs/cgroup/memory.max",
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",
)
_IDLE_WORKER_BYTES = 300e6
_nested = ContextVar("nested", default=False)


def check_jobs(n_jobs: object) -> None:
    """Refuse anything but None or a whole number other than 0."""
    is_whole = isinstance(n_jobs, Integral) and not isinstance(n_jobs, bool)
    if n_jobs is not None and (not is_whole or n_jobs == 0):
        raise InputError(
            f"n_jobs={n_jobs!r} is not allowed: "
            "give a number of workers, or -1 for one a core."
        )


def affordable_jobs(n_jobs: int | None, bytes_each: float = 0, most: int = 4) -> int:
    """`n_jobs`, or for None a worker a core, as far as the container's CPU quota and memory allow."""
    if n_jobs is not None:
        return n_jobs
    free = psutil.virtual_memory().available
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or "max"
            free = min(
                free, int(Path(limit).read_text()) - psutil.Process().memory_info().rss
            )
    return max(
        1, min(joblib.cpu_count(), most, int(free / (_IDLE_WORKER_BYTES + bytes_each)))
    )


def _exit_with(parent_id: int) -> None:
    """End this worker when its parent ends, even if the parent was killed outright."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def workers(n_jobs: int | None, return_as: str = "list") -> Iterator[joblib.Parallel]:
    """A `joblib.Parallel` on the active backend. Local processes live until the outermost block ends."""
    check_jobs(n_jobs)
    n_jobs = None if n_jobs is None else int(n_jobs)
    local = (
        isinstance(get_active_backend()[0], LokyBackend)
        and joblib.effective_n_jobs(n_jobs) > 1
    )
    watchdog = {"initializer": _exit_with, "initargs": (os.getpid(),)} if local else {}
    outermost, token = not _nested.get(), _nested.set(True)
    try:
        with joblib.Parallel(
            n_jobs, return_as=return_as, batch_size=1, pre_dispatch="n_jobs", **watchdog
        ) as run:
            yield run
    finally:
        _nested.reset(token)
        if local and outermost:
            get_reusable_executor(reuse=True).shutdown(kill_workers=True)
