"""`SparrowSearchCV`: `tune` behind the interface of scikit-learn's own searches."""

import time
import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, check_cv
from sklearn.utils import check_random_state

from ssa_lib.errors import InputError, require_choice
from ssa_lib.search.attempt import Objective
from ssa_lib.search.space import Space, check_space
from ssa_lib.search.tuning import tune

_SEED_LIMIT = 2**31 - 1  # the largest that `randint` draws on every platform


class _BadRefit(BaseException):
    """Ends the search at once. `tune` would take an `Exception` for a failed trial."""


class SparrowSearchCV(GridSearchCV):
    """Like `RandomizedSearchCV`, with a sparrow search over `space`.

    `space` is a dict of Optuna distributions. With several metrics, `refit` names the
    one to search by. A configuration that fails scores NaN.

    Attributes:
        study_: The Optuna study, whose values are the negated scores.
        best_params_: The configuration with the best mean score.
        best_score_: Its mean score over the folds.
        best_estimator_: The estimator with that configuration, fitted on all rows.
        cv_results_: Every configuration's scores and times, as scikit-learn gives them.

    Examples:
        >>> from optuna.distributions import FloatDistribution
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> space = {"alpha": FloatDistribution(1e-3, 1e3, log=True)}
        >>> search = SparrowSearchCV(Ridge(), space, n_trials=15)
        >>> search.fit(*load_diabetes(return_X_y=True)).best_params_["alpha"] < 1
        True
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        space: Space,
        n_trials: int = 40,
        *,
        optimizer: str = "guided",
        scoring: Any = None,
        cv: Any = 5,
        refit: Any = True,
        n_jobs: int | None = None,
        random_state: Any = 0,
        return_train_score: bool = False,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.n_trials = n_trials
        self.optimizer = optimizer
        self.scoring = scoring
        self.cv = cv
        self.refit = refit
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.return_train_score = return_train_score
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Score every configuration on the same folds, then refit the best."""
        check_space(self.space)
        for name in self.space:
            require_choice("parameter", name, self.estimator.get_params())
        self.scorer_ = self._scorer()
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        folds = list(splitter.split(X, y, groups))
        self.n_splits_ = len(folds)
        seed = int(check_random_state(self.random_state).randint(_SEED_LIMIT))
        try:
            self.study_ = tune(
                self._objective(X, y, folds, fit_params),
                self.space,
                self.n_trials,
                optimizer=self.optimizer,
                n_jobs=self.n_jobs,
                seed=seed,
                progress=bool(self.verbose),
            )
        except _BadRefit as error:
            raise InputError(str(error)) from None
        self.multimetric_ = self.study_.best_trial.user_attrs["multimetric"]
        self.cv_results_ = self._results()
        self._choose_best()
        if self.refit:
            self._refit_best(X, y, fit_params)
        return self

    def _scorer(self) -> Any:
        """One scorer, or a dict of them by name, as scikit-learn keeps in `scorer_`."""
        if not isinstance(self.scoring, list | tuple | set | dict):
            return check_scoring(self.estimator, self.scoring)
        require_choice("refit", self.refit, self.scoring)
        scorers = {}
        for name in self.scoring:
            scoring = self.scoring[name] if isinstance(self.scoring, dict) else name
            scorers[name] = check_scoring(self.estimator, scoring)
        return scorers

    def _objective(
        self, X: Any, y: Any, folds: list[Any], fit_params: dict[str, Any]
    ) -> Objective:
        """Cross-validation of one configuration, as a grid search of that one point."""
        empty_grid = GridSearchCV(
            self.estimator,
            {},
            scoring=self.scoring,
            cv=folds,
            refit=False,
            n_jobs=1,
            error_score="raise",
            return_train_score=self.return_train_score,
        )
        refit = self.refit  # so that the rest of `self` is not sent to the workers

        def objective(params: dict[str, Any]) -> dict[str, Any]:
            point = {name: [value] for name, value in params.items()}
            grid = clone(empty_grid).set_params(param_grid=point)
            grid.fit(X, y, **fit_params)
            scores = {}
            for name, column in grid.cv_results_.items():
                if not name.startswith(("param", "rank")):
                    scores[name] = column[0]
            metric = "score"
            if grid.multimetric_:
                _check_refit(refit, scores)
                metric = refit
            return {
                "value": -scores[f"mean_test_{metric}"],
                "scores": scores,
                "multimetric": grid.multimetric_,
            }

        return objective

    def _results(self) -> dict[str, Any]:
        """The trials in the form of scikit-learn's `cv_results_`."""
        trials = self.study_.get_trials(deepcopy=False)
        failed = [trial for trial in trials if "cause" in trial.user_attrs]
        if failed:
            cause = failed[0].user_attrs["cause"]
            warnings.warn(
                f"{len(failed)} of {len(trials)} trials failed. First: {cause}",
                FitFailedWarning,
                stacklevel=3,
            )
        params = [trial.params for trial in trials]
        results: dict[str, Any] = {}
        for name, column in pd.DataFrame(params).items():
            results[f"param_{name}"] = np.ma.array(column)
        results["params"] = params
        scores = pd.DataFrame([trial.user_attrs.get("scores", {}) for trial in trials])
        for name, column in scores.items():
            results[name] = column.to_numpy()
        for metric in _metrics(scores.columns):
            means = scores[f"mean_test_{metric}"]
            ranks = means.rank(method="min", ascending=False, na_option="bottom")
            results[f"rank_test_{metric}"] = ranks.astype(int).to_numpy()
        return results

    def _choose_best(self) -> None:
        results = self.cv_results_
        if callable(self.refit):
            self.best_index_ = self.refit(results)
        else:
            metric = self.refit if self.multimetric_ else "score"
            self.best_index_ = int(results[f"rank_test_{metric}"].argmin())
            self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = results["params"][self.best_index_]

    def _refit_best(self, X: Any, y: Any, fit_params: dict[str, Any]) -> None:
        start = time.perf_counter()
        params = clone(self.best_params_, safe=False)  # a parameter may be an estimator
        best = clone(self.estimator).set_params(**params)
        self.best_estimator_ = best.fit(X, y, **fit_params)
        self.refit_time_ = time.perf_counter() - start
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_


def _metrics(columns: Iterable[str]) -> list[str]:
    """The names of the metrics among the columns of `cv_results_`."""
    prefix = "mean_test_"
    return [name.removeprefix(prefix) for name in columns if name.startswith(prefix)]


def _check_refit(refit: object, columns: Iterable[str]) -> None:
    """A callable scorer shows its metrics only when called, so a trial checks them."""
    try:
        require_choice("refit", refit, _metrics(columns))
    except InputError as error:
        raise _BadRefit(str(error)) from None
