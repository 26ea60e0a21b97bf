"""The objective of a sensor's search: a configuration's error on rows that it was not trained on."""

import functools
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from numbers import Real
from typing import Any

import numpy as np
import optuna
import sklearn
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    IntDistribution,
)
from threadpoolctl import ThreadpoolController

from ssa_lib.errors import InputError, require_choice, require_count, require_share
from ssa_lib.search.space import Cube, extremes
from ssa_lib.sensors import bp, svr
from ssa_lib.sensors.splits import Split, thin
from ssa_lib.sensors.training import Model, Training, in_units, linear, standardised

MODELS: dict[str, Any] = {"svr": svr, "bp": bp}
MOST_ROWS = 40_000  # a target, in any one fit
_VALIDATION_ROWS = 1500
_TEAM, _APART = (
    5,
    0.35,
)  # the most trials in a team, and their least distance in the unit cube
_TIE, _CLOSE, _HOPELESS = 1.05, 1.25, 10  # ratios of validation MSE
_threads = functools.cache(ThreadpoolController)


def one_thread() -> AbstractContextManager[Any]:
    """Sums taken by several threads differ in their last digit, and a search would magnify that."""
    return _threads().limit(limits=1)


def resolve_space(
    model: str, changes: Mapping[str, Any]
) -> tuple[dict[str, BaseDistribution], dict[str, Any]]:
    """The model's space with the user's `changes`: the parameters to search, and those fixed at a value."""
    usual = MODELS[model].SPACE
    for name, change in changes.items():
        require_choice("parameter", name, usual)
        for value in (
            extremes(change) if isinstance(change, BaseDistribution) else [change]
        ):
            if isinstance(usual[name], CategoricalDistribution):
                require_choice(name, value, usual[name].choices)
            elif isinstance(usual[name], IntDistribution):
                require_count(name, value)
            elif not usual[name].log:
                require_share(name, value)
            elif not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise InputError(
                    f"{name}={value!r} is not allowed: give a number above 0."
                )
    fixed = {
        name: value
        for name, value in changes.items()
        if not isinstance(value, BaseDistribution)
    }
    searched = {
        name: value
        for name, value in (usual | dict(changes)).items()
        if name not in fixed
    }
    return searched or {
        name: CategoricalDistribution([value]) for name, value in fixed.items()
    }, fixed


class Validation:
    """Call it with parameters. Scalers, clusters, PLS and relevance are fitted once, inside each fold."""

    def __init__(
        self,
        x: np.ndarray,
        y: np.ndarray,
        folds: Sequence[Split],
        shares: np.ndarray,
        sensor: Any,
    ) -> None:
        self.kind, self.seed, self.sparrow_start = (
            sensor.model,
            sensor.seed,
            sensor.sparrow_start,
        )
        self.space, self.fixed = sensor.search_space()
        self.shares, self.variances = (
            shares,
            np.nanvar(y[np.union1d(*folds[-1])], axis=0),
        )
        self.folds = []
        for train, held in folds:
            training = Training(
                x[train],
                y[train],
                sensor.search_rows if self.kind == "svr" else MOST_ROWS,
                self.seed,
            )
            held = held[thin(y[held], _VALIDATION_ROWS)]
            self.folds.append((training, x[held], y[held]))
            if (
                self.kind == "svr"
            ):  # fill the caches here, so that workers receive them full
                _ = (
                    training.relevance,
                    training.ranks,
                    [training.centres(n) for n in self._regimes()],
                )
        paths = [
            np.array([linear(standardised(t.scales, x), path) for path in t.pls]).T
            for t, x, _ in self.folds
        ]
        errors = self._errors(
            [
                in_units(t.scales, path)
                for (t, _, _), path in zip(self.folds, paths, strict=True)
            ]
        )
        self.pls_components, self.pls_errors = (
            errors[1:].argmin(axis=0) + 1,
            errors[1:].min(axis=0),
        )
        self.trend_components = (errors <= _CLOSE * errors.min(axis=0)).argmax(
            axis=0
        )  # fewer extrapolate better

    def _regimes(self) -> Sequence[int]:
        choice: Any = self.space.get(
            "regimes", CategoricalDistribution([self.fixed.get("regimes")])
        )
        return getattr(choice, "choices", None) or range(choice.low, choice.high + 1)

    def _errors(self, estimates: Sequence[np.ndarray]) -> np.ndarray:
        """Each target's MSE over all folds' validation rows, as a share of its variance."""
        squares = [
            (estimate - y) ** 2
            for estimate, (_, _, y) in zip(estimates, self.folds, strict=True)
        ]
        counts = sum(np.isfinite(y).sum(axis=0) for _, _, y in self.folds)
        return (
            np.nansum(np.concatenate(squares, axis=-2), axis=-2)
            / counts
            / self.variances
        )

    def fit(
        self, training: Training, teams: Sequence[Sequence[dict[str, Any]]]
    ) -> Model:
        """Fit a team of configurations for each target. A network has one configuration for all."""
        if self.kind == "bp":
            return bp.fit(training, teams[0][0], self.shares, self.sparrow_start)
        return svr.fit(training, teams)

    def _member(
        self, params: dict[str, Any], target: int, share: float = 1.0
    ) -> dict[str, Any]:
        components = (
            {"components": int(self.trend_components[target])}
            if self.kind == "svr"
            else {}
        )
        return {"share": float(share)} | self.fixed | params | components

    def __call__(self, params: dict[str, Any]) -> dict[str, Any]:
        kind, teams = (
            MODELS[self.kind],
            [[self._member(params, i)] for i in range(len(self.shares))],
        )
        with (
            one_thread(),
            sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            models = [self.fit(training, teams) for training, _, _ in self.folds]
            estimates = [
                kind.predict(model, x)
                for model, (_, x, _) in zip(models, self.folds, strict=True)
            ]
        if not all(np.isfinite(estimate).all() for estimate in estimates):
            raise FloatingPointError("training diverged")
        errors = self._errors(estimates)
        return {
            "value": errors @ self.shares,
            "errors": errors,
            "size": kind.size(models[-1]),
        }

    def error_and_size(self, params: dict[str, Any]) -> tuple[float, int]:
        """The two objectives of a Pareto search."""
        result = self(params)
        return result["value"], result["size"]

    def team(
        self, study: optuna.Study, target: int, blend: bool
    ) -> list[dict[str, Any]]:
        """The configurations that estimate one target. Without `blend`, the winner alone.

        A search fits the accidents of its validation rows, so the winner is averaged with trials that come close
        by other means, and with the cautious first trial, in inverse proportion to their errors. PLS wins a tie.
        """
        winner, cube = study.best_trial, Cube(self.space)
        if self.kind == "bp" or not blend:
            return [self._member(winner.params, target)]
        done = study.get_trials(
            deepcopy=False, states=[optuna.trial.TrialState.COMPLETE]
        )
        errors = (
            np.array([trial.user_attrs["errors"][target] for trial in done]) + 1e-12
        )
        pls_error = self.pls_errors[target]
        pls = {
            "share": 1.0,
            "trend": 1.0,
            "components": int(self.pls_components[target]),
        }
        if pls_error <= _TIE * errors.min():
            return [pls]
        errors *= [
            1 + trial.params.get("whitening", 0) for trial in done
        ]  # it magnifies drift, so it must win clearly
        best = min(errors.min(), pls_error)
        caution = (
            float(best / (best + errors[0])) if errors[0] < _HOPELESS * best else 0.0
        )
        if best == pls_error:
            return [self._member(done[0].params, target, caution)] * (caution > 0) + [
                pls | {"share": 1 - caution}
            ]
        points, team = (
            np.array([cube.encode(trial.params) for trial in done]),
            [errors.argmin()],
        )
        for i in np.argsort(errors, kind="stable"):
            apart = (np.linalg.norm(points[team] - points[i], axis=1) >= _APART).all()
            if apart and len(team) < _TEAM and errors[i] <= _CLOSE * best:
                team.append(i)
        shares = np.bincount(
            [0, *team], [caution] + [(1 - caution) / len(team)] * len(team)
        )
        return [
            self._member(done[i].params, target, shares[i])
            for i in np.flatnonzero(shares)
        ]
