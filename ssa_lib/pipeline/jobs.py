"""Running a batch of trainings on the workers, with a progress bar."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any, TypeVar

from joblib import delayed

from ssa_lib.progress import Progress

Key = TypeVar("Key")


def _import(modules: Sequence[str]) -> None:
    for module in modules:
        import_module(module)


@dataclass
class Jobs:
    """`pool` is what `ssa_lib.search.workers.workers` gives."""

    pool: Callable[[Iterable[Any]], Iterable[Any]]
    progress: bool

    @contextmanager
    def warming_up(self, n_workers: int, modules: Sequence[str]) -> Iterator[None]:
        """Let the workers start and import what they need while this block runs."""
        started = self.pool(delayed(_import)(modules) for _ in range(n_workers))
        yield
        list(started)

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
