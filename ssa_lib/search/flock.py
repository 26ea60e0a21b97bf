"""One optimiser, brought up to date from one study's trials."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from ssa_lib.optimizers import make_optimizer
from ssa_lib.optimizers.guided import Guided
from ssa_lib.search.space import Cube, Space


def trial_loss(trial: FrozenTrial, earlier: list[FrozenTrial], sign: int) -> float:
    """A trial's result with lower as better, or inf if it has none.

    An early report is not comparable with a final value. So a pruned trial gets the
    final value that ranks among the earlier complete trials as its last report ranked
    among theirs, plus any excess over their worst.
    """
    if trial.state == TrialState.COMPLETE:
        return sign * trial.values[0]
    step = trial.last_step
    if trial.state != TrialState.PRUNED or step is None:
        return math.inf
    report = sign * trial.intermediate_values[step]
    complete = [other for other in earlier if other.state == TrialState.COMPLETE]
    peers = [other for other in complete if step in other.intermediate_values]
    if not peers:
        return report
    reports = np.sort([sign * peer.intermediate_values[step] for peer in peers])
    finals = np.sort([sign * peer.values[0] for peer in peers])
    excess = max(report - reports[-1], 0)
    return float(np.interp(report, reports, finals)) + excess


def _is_same_trial(before: FrozenTrial, now: FrozenTrial) -> bool:
    """Whether `now` is `before`, which may have gone on since if it was unfinished."""
    if before.state.is_finished():
        return before == now
    if before.state == TrialState.RUNNING:
        return before.datetime_start == now.datetime_start
    return True  # it was waiting, so nothing was learnt from it


class Flock:
    """Proposes parameters. All it remembers can be worked out again from the trials."""

    def __init__(
        self,
        optimizer: str,
        space: Space,
        direction: StudyDirection,
        n_trials: int,
        seed: int,
        options: Mapping[str, Any],
    ) -> None:
        self.cube = Cube(space)
        self.direction = direction
        self.is_guided = optimizer == "guided"
        options = dict(options)
        if self.is_guided:
            options.update(snap=self.cube.snap, categories=self.cube.categories)
        bounds = [(0, 1)] * len(space)
        self.optimizer = make_optimizer(optimizer, bounds, n_trials, seed, **options)
        self.seen: list[FrozenTrial] = []
        # By trial number. A point is the proposal, until the trial has its parameters.
        self.points: dict[int, np.ndarray] = {}
        self.losses: dict[int, float] = {}  # of finished trials
        self.n_told = 0

    def has_followed(self, trials: list[FrozenTrial]) -> bool:
        """Whether these trials continue the ones that it has learnt from."""
        if len(trials) < len(self.seen):
            return False
        for before, now in zip(self.seen, trials, strict=False):
            if before is not now and not _is_same_trial(before, now):
                return False
        return True

    def must_wait(self, trials: list[FrozenTrial]) -> bool:
        """Whether every bird of a published algorithm's current move has a trial."""
        if self.is_guided:
            return False
        return len(self._history(trials)) >= self.n_told + len(self.optimizer.ask())

    def propose(self, trials: list[FrozenTrial], number: int) -> dict[str, Any]:
        """The parameters for trial `number`."""
        history = [other for other in self._history(trials) if other != number]
        if isinstance(self.optimizer, Guided):
            finished = np.array([other in self.losses for other in history], dtype=bool)
            points, losses = self._table(history)
            point = self.optimizer.propose(
                points[finished], losses[finished], points[~finished]
            )
        else:
            point = self._next_bird(history)
        self.points[number] = point
        return self.cube.decode(point)

    def _next_bird(self, history: list[int]) -> np.ndarray:
        """Tell the optimiser of every move that is over, and take its next point."""
        birds = self.optimizer.ask()
        while len(history) >= self.n_told + len(birds):
            numbers = history[self.n_told : self.n_told + len(birds)]
            points, losses = self._table(numbers)
            # A bird keeps its exact position, unless its trial ran somewhere else.
            ran_as_sent = np.isclose(self.cube.snap(birds), points)
            self.optimizer.tell(np.where(ran_as_sent, birds, points), losses)
            self.n_told += len(birds)
            birds = self.optimizer.ask()
        return birds[len(history) - self.n_told]

    def _history(self, trials: list[FrozenTrial]) -> list[int]:
        """The numbers of the trials with a point in this space.

        A published algorithm takes no enqueued ones.
        """
        self._read(trials)
        numbers = []
        for trial in trials:
            is_usable = self.is_guided or "fixed_params" not in trial.system_attrs
            if is_usable and trial.number in self.points:
                numbers.append(trial.number)
        return numbers

    def _read(self, trials: list[FrozenTrial]) -> None:
        """Note the points and losses that are new."""
        self.seen = list(trials)
        sign = -1 if self.direction == StudyDirection.MAXIMIZE else 1
        for index, trial in enumerate(trials):
            if trial.number in self.losses:
                continue
            if self.cube.space.items() <= trial.distributions.items():
                point = self.cube.encode(trial.params)
                self.points[trial.number] = np.clip(point, 0, 1)
            if trial.state.is_finished():
                self.losses[trial.number] = trial_loss(trial, trials[:index], sign)

    def _table(self, numbers: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The points and losses of these trials. A running one has the loss inf."""
        points = np.array([self.points[number] for number in numbers])
        losses = np.array([self.losses.get(number, math.inf) for number in numbers])
        return points.reshape(-1, len(self.cube.space)), losses
