"""Running a batch of trainings on the workers, with a progress bar."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from ssa_lib.progress import Progress

Key = TypeVar("Key")


@dataclass
class Jobs:
    """`pool` is what `ssa_lib.search.workers.workers` gives."""

    pool: Callable[[Iterable[Any]], Iterable[Any]]
    progress: bool

    def run(
        self, stage: str, calls: Mapping[Key, Sequence[Any]]
    ) -> dict[Key, list[Any]]:
        """The results of some lists of `joblib.delayed` calls, all run together."""
        keys = [key for key in calls for _ in calls[key]]
        all_calls = [call for key in calls for call in calls[key]]
        results: dict[Key, list[Any]] = {key: [] for key in calls}
        with Progress(stage, len(keys), "model", shown=self.progress) as bar:
            for key, result in zip(keys, self.pool(all_calls), strict=True):
                results[key].append(result)
                bar.advance()
            bar.finish(f"{stage}: {len(keys)} models trained")
        return results
