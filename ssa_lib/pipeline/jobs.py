"""Running a batch of trainings on the workers, with a progress bar."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ssa_lib.progress import Progress


@dataclass
class Jobs:
    """`pool` is what `ssa_lib.search.workers.workers` gives."""

    pool: Callable[[Iterable[Any]], Iterable[Any]]
    progress: bool

    def run(self, stage: str, calls: Sequence[Any]) -> list[Any]:
        """The results of some `joblib.delayed` calls, in their order."""
        results = []
        with Progress(stage, len(calls), "model", shown=self.progress) as bar:
            for result in self.pool(calls):
                results.append(result)
                bar.advance()
            bar.finish(f"{stage}: {len(results)} models trained")
        return results
