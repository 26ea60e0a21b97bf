"""The loop behind `tune`: propose a batch of trials, run it, log it, and repeat."""

import itertools
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
from optuna.trial import FrozenTrial, TrialState

from ssa_lib.progress import Progress
from ssa_lib.search.attempt import Objective, Outcome, attempt, failure
from ssa_lib.search.log import TrialLog
from ssa_lib.search.strategy import Strategy
from ssa_lib.search.workers import workers

_TRIALS_BEFORE_PRUNING = 4  # one default batch; the median of fewer is mostly luck


def pruning_thresholds(earlier: Sequence[FrozenTrial]) -> list[float]:
    """For each stage, the median report of the earlier trials that reached it."""
    curves = [trial.intermediate_values.values() for trial in earlier]
    thresholds = []
    for stage in itertools.zip_longest(*curves, fillvalue=math.nan):
        reports = [report for report in stage if math.isfinite(report)]
        if len(reports) >= _TRIALS_BEFORE_PRUNING:
            thresholds.append(float(np.median(reports)))
    return thresholds


@dataclass
class SearchLoop:
    """One search. A batch depends only on the batches before it, never on timing."""

    objective: Objective
    strategy: Strategy
    log: TrialLog
    n_trials: int | None
    timeout: float | None
    batch_size: int
    first: Sequence[Mapping[str, Any]]
    n_jobs: int | None
    _originals: dict[str, int] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._deadline = time.monotonic() + float(self.timeout or math.inf)

    def run(self, progress: bool) -> None:
        """Go on from the trials in the log until the budget or the time is spent."""
        stored = self.log.trials
        for trial in stored:
            self._original(trial)
        batch = [trial for trial in stored if trial.state == TrialState.RUNNING]
        complete = [trial for trial in stored if trial.state == TrialState.COMPLETE]
        best = min((trial.values[0] for trial in complete), default=math.inf)
        done = len(stored) - len(batch)
        label = self.strategy.optimizer
        with (
            Progress(label, self.n_trials, "trial", shown=progress, done=done) as bar,
            workers(self.n_jobs, "generator_unordered") as parallel,
        ):
            self._parallel = parallel
            if not batch or self.strategy.sees_running_trials:
                batch = self._fill(batch)
            while batch:
                for number, outcome in self._outcomes(batch):
                    self.log.finish(number, outcome)
                    if outcome.values:
                        best = min(best, outcome.values[0])
                    bar.advance(best=best)
                batch = self._fill([]) if self._has_time() else []
            n_evals = sum(trial.state.is_finished() for trial in self.log.trials)
            bar.finish(self.strategy.describe(n_evals))

    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _fill(self, batch: list[FrozenTrial]) -> list[FrozenTrial]:
        """Propose trials up to the end of the batch."""
        study = self.log.study
        number = len(self.log.trials)
        while self.n_trials is None or number < self.n_trials:
            is_full = number % self.batch_size == 0
            if batch and (is_full or self.strategy.must_wait(study)):
                break
            if number < len(self.first):
                self.log.enqueue(self.first[number])
            study.sampler = self.strategy.sampler(number)
            batch.append(self.log.begin())
            number += 1
        return batch

    def _original(self, trial: FrozenTrial) -> int:
        """The number of the first trial with these parameters."""
        key = repr(sorted(trial.params.items()))
        return self._originals.setdefault(key, trial.number)

    def _outcomes(self, batch: list[FrozenTrial]) -> Iterator[tuple[int, Outcome]]:
        """Run the new configurations, then copy the outcomes of the repeated ones."""
        new = [trial for trial in batch if self._original(trial) == trial.number]
        if new:
            yield from self._evaluate(new)
        for trial in batch:
            original = self.log.trials[self._original(trial)]
            if original.number != trial.number and original.state.is_finished():
                yield trial.number, _repeat_of(original)

    def _evaluate(self, trials: list[FrozenTrial]) -> Iterator[tuple[int, Outcome]]:
        """Run trials on the workers.

        If one worker dies, the trials of the others are lost too. Those then run one
        by one, which finds the culprit.
        """
        unfinished = {trial.number: trial for trial in trials}
        batch_start = trials[0].number - trials[0].number % self.batch_size
        thresholds = pruning_thresholds(self.log.trials[:batch_start])
        try:
            for number, outcome in self._parallel(self._calls(trials, thresholds)):
                del unfinished[number]
                yield number, outcome
        except Exception as error:
            if len(trials) == 1:
                yield trials[0].number, failure(error)
            else:
                for trial in unfinished.values():
                    yield from self._evaluate([trial])

    def _calls(
        self, trials: list[FrozenTrial], thresholds: list[float]
    ) -> Iterator[Any]:
        """The trials as joblib's calls, while there is time. Trial 0 always runs."""
        n_objectives = self.log.n_objectives
        for trial in trials:
            if self._has_time() or trial.number == 0:
                params = self.log.params(trial)
                yield joblib.delayed(attempt)(
                    trial.number, self.objective, params, thresholds, n_objectives
                )


def _repeat_of(original: FrozenTrial) -> Outcome:
    reports = list(original.intermediate_values.values())
    notes = original.user_attrs | {"repeat_of": original.number, "seconds": 0.0}
    return Outcome(original.state.name, original.values, reports, notes)
