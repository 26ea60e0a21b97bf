"""Running on one thread, so that a seed gives one result on any number of cores."""

import functools
import sys
from contextlib import AbstractContextManager

from threadpoolctl import ThreadpoolController


@functools.lru_cache(maxsize=1)
def _controller(n_modules: int) -> ThreadpoolController:
    """Finding the thread pools is slow, so we look again only after an import."""
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """Several threads round a sum differently, and training would magnify that.

    Our matrices are small, so one thread is also the fastest. Workers use the others.
    """
    return _controller(len(sys.modules)).limit(limits=1)
