"""`SparrowSearchCV`: `tune` behind the interface of scikit-learn's own searches."""

import time
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, check_cv
from sklearn.utils import check_random_state

from ssa_lib.errors import require_choice
from ssa_lib.search.space import Space, check_space
from ssa_lib.search.tuning import tune


class SparrowSearchCV(GridSearchCV):
    """Like `RandomizedSearchCV`, with a sparrow search over `space`, a dict of Optuna distributions.

    With several metrics, `refit` names the one to search by. A configuration that fails scores NaN.
    `study_` is the Optuna study, whose values are the negated scores.

    Examples:
        >>> from optuna.distributions import FloatDistribution
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> search = SparrowSearchCV(Ridge(), {"alpha": FloatDistribution(1e-3, 1e3, log=True)}, n_trials=15)
        >>> search.fit(*load_diabetes(return_X_y=True)).best_params_["alpha"] < 1
        True
    """

    def __init__(
        self,
        estimator: Any,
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
        self.estimator, self.space, self.n_trials, self.optimizer = (
            estimator,
            space,
            n_trials,
            optimizer,
        )
        self.scoring, self.cv, self.refit, self.n_jobs = scoring, cv, refit, n_jobs
        self.random_state, self.return_train_score, self.verbose = (
            random_state,
            return_train_score,
            verbose,
        )

    def fit(
        self, X: Any, y: Any = None, *, groups: Any = None, **fit_params: Any
    ) -> Self:
        """Score every configuration on the same folds, then refit the best on all rows."""
        check_space(self.space)
        for name in self.space:
            require_choice("parameter", name, self.estimator.get_params())
        self.multimetric_ = isinstance(self.scoring, list | tuple | set | dict)
        if self.multimetric_:
            require_choice("refit", self.refit, self.scoring)
            named = (
                self.scoring
                if isinstance(self.scoring, dict)
                else {name: name for name in self.scoring}
            )
            self.scorer_: Any = {
                name: check_scoring(self.estimator, scoring)
                for name, scoring in named.items()
            }
        else:
            self.scorer_ = check_scoring(self.estimator, self.scoring)
        metric = self.refit if self.multimetric_ else "score"
        folds = list(
            check_cv(self.cv, y, classifier=is_classifier(self.estimator)).split(
                X, y, groups
            )
        )
        shared = {
            "scoring": self.scoring,
            "cv": folds,
            "return_train_score": self.return_train_score,
        }
        one_point = GridSearchCV(
            self.estimator, {}, refit=False, error_score="raise", n_jobs=1, **shared
        )

        def objective(params: dict[str, Any]) -> dict[str, Any]:
            grid = clone(one_point).set_params(
                param_grid={name: [value] for name, value in params.items()}
            )
            results = grid.fit(X, y, **fit_params).cv_results_
            scores = {
                name: column[0]
                for name, column in results.items()
                if not name.startswith(("param", "rank"))
            }
            return {"value": -scores[f"mean_test_{metric}"], "scores": scores}

        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        options: dict[str, Any] = {
            "optimizer": self.optimizer,
            "n_jobs": self.n_jobs,
            "progress": bool(self.verbose),
        }
        self.study_ = tune(objective, self.space, self.n_trials, seed=seed, **options)
        self.cv_results_, self.n_splits_ = self._results(), len(folds)
        if callable(self.refit):
            self.best_index_ = self.refit(self.cv_results_)
        else:
            self.best_index_ = int(self.cv_results_[f"rank_test_{metric}"].argmin())
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        if self.refit:
            start, best = (
                time.perf_counter(),
                clone(self.estimator).set_params(
                    **clone(self.best_params_, safe=False)
                ),
            )
            self.best_estimator_ = best.fit(X, y, **fit_params)
            self.refit_time_ = time.perf_counter() - start
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_
        return self

    def _results(self) -> dict[str, Any]:
        trials = self.study_.get_trials(deepcopy=False)
        if causes := [
            trial.user_attrs["cause"] for trial in trials if "cause" in trial.user_attrs
        ]:
            warnings.warn(
                f"{len(causes)} of {len(trials)} trials failed. First: {causes[0]}",
                FitFailedWarning,
                3,
            )
        scores = pd.DataFrame([trial.user_attrs.get("scores", {}) for trial in trials])
        for name in scores.filter(regex="^mean_test_"):
            scores[f"rank{name[4:]}"] = (
                scores[name]
                .rank(method="min", ascending=False, na_option="bottom")
                .astype(int)
            )
        params = [trial.params for trial in trials]
        columns = {
            f"param_{name}": np.ma.array(column)
            for name, column in pd.DataFrame(params).items()
        }
        return (
            columns
            | {"params": params}
            | {name: column.to_numpy() for name, column in scores.items()}
        )
