"""A progress bar that ends as one line saying what was done."""

import io
import sys
import threading
from typing import Any

from tqdm import tqdm


class _Bar(tqdm):
    """tqdm's own lock spans processes, and would leak from a worker that is stopped."""

    _lock = threading.RLock()


class _NotebookLine(io.TextIOBase):
    """A cell output that each write replaces. JupyterLab shows stderr as a red box."""

    def __init__(self) -> None:
        from IPython.display import display

        self._output = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> int:
        if text.strip():
            self._output.update({"text/plain": text.strip()}, raw=True)
        return len(text)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Progress:
    """Counts up to `total` on stderr, or in a notebook below the cell.

    Use it in a `with` block.
    """

    def __init__(
        self, label: str, total: int | None, unit: str, shown: bool, done: int = 0
    ) -> None:
        self._shown = shown
        self._stream: Any = sys.stderr
        if shown and _in_notebook():
            self._stream = _NotebookLine()
        self._bar = _Bar(
            desc=label,
            total=total,
            initial=done,
            unit=unit,
            leave=False,
            file=self._stream,
            disable=not shown,
        )

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def advance(self, steps: int = 1, best: float | None = None) -> None:
        """Count `steps` more, and show the best value so far."""
        if best is not None:
            self._bar.set_postfix(best=f"{best:.4g}", refresh=False)
        self._bar.update(steps)

    def finish(self, summary: str) -> None:
        """Put `summary` in the place of the bar."""
        self._bar.close()
        if self._shown:
            print(summary, file=self._stream, flush=True)
