"""`SparrowSampler` as a part of Optuna, and `SparrowSearchCV` of scikit-learn."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.distributions import (
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState, create_trial
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_diabetes, load_iris
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from ssa_lib import InputError, SparrowSampler, SparrowSearchCV, minimize
from ssa_lib.optimizers import OPTIMIZERS
from ssa_lib.search.flock import trial_loss

PLANE = {"x": FloatDistribution(0, 1), "y": FloatDistribution(0, 1)}


def bowl(trial):
    x = trial.suggest_float("x", 0, 1)
    y = trial.suggest_float("y", 0, 1)
    return (x - 0.3) ** 2 + (y - 0.6) ** 2


def optimize(objective, n_trials, sampler, **options):
    study = optuna.create_study(sampler=sampler, **options)
    study.optimize(objective, n_trials)
    return study


def points(study):
    return [(trial.params["x"], trial.params["y"]) for trial in study.trials]


@pytest.mark.parametrize("name", ["guided", "ssa", "issa", "woa", "pso"])
def test_sampler_is_the_optimizer_whichever_the_direction(name):
    expected = minimize(
        lambda x: (x[0] - 0.3) ** 2 + (x[1] - 0.6) ** 2, [(0, 1)] * 2, name, 30
    ).x_iters
    sampler = SparrowSampler(name, 0, n_trials=30, space=PLANE)
    np.testing.assert_allclose(
        points(optimize(lambda t: -bowl(t), 30, sampler, direction="maximize")),
        expected,
    )


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize(
    "pruner", [optuna.pruners.MedianPruner(), optuna.pruners.HyperbandPruner(1, 9)]
)
def test_pruners_enqueued_trials_and_conditional_parameters(name, pruner):
    def objective(trial):
        value = bowl(trial) + trial.suggest_int("fixed", 0, 0)
        if trial.suggest_categorical("deep", [False, True]):
            value += trial.suggest_int("layers", 1, 3) / 100
        for step in range(9):
            trial.report(value + 1 / (step + 1), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    study = optuna.create_study(
        sampler=SparrowSampler(name, 0), pruner=pruner, study_name="any"
    )
    study.enqueue_trial({"x": 0.9, "y": 0.9})
    study.optimize(objective, 40)
    assert points(study)[0] == (0.9, 0.9) and len(set(points(study))) > 25
    assert study.best_value < 0.2 and study.get_trials(states=[TrialState.PRUNED])


@pytest.mark.parametrize("name", ["guided", "ssa"])
def test_stored_or_pickled_study_goes_on_as_an_unbroken_one(name, tmp_path):
    stored = {
        "storage": f"sqlite:///{tmp_path / 'study.db'}",
        "study_name": "any",
        "load_if_exists": True,
    }
    sampler = optimize(bowl, 13, SparrowSampler(name, 0), **stored).sampler
    resumed = optimize(bowl, 7, pickle.loads(pickle.dumps(sampler)), **stored)
    assert points(resumed) == points(optimize(bowl, 20, SparrowSampler(name, 0)))


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
@pytest.mark.parametrize("name", ["guided", "pso"])
def test_overlapping_trials_get_different_points_and_plots_work(name):
    study = optimize(bowl, 12, SparrowSampler(name, 0))
    trials = [study.ask() for _ in range(3)]
    assert len({trial.suggest_float("x", 0, 1) for trial in reversed(trials)}) == 3
    assert optuna.visualization.matplotlib.plot_optimization_history(study).has_data()
    plt.close()


@pytest.mark.parametrize("name", ["guided", "ssa", "pso"])
@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_reused_sampler_forgets_an_earlier_study_of_the_same_name(name, direction):
    sampler = SparrowSampler(name, 0)
    optimize(lambda t: -bowl(t), 25, sampler, study_name="any", direction=direction)
    reused = optimize(bowl, 25, sampler, study_name="any")
    assert points(reused) == points(optimize(bowl, 25, SparrowSampler(name, 0)))


@pytest.mark.parametrize("name", ["guided", "ssa"])
def test_one_sampler_serves_two_studies_that_began_alike(name):
    sampler = SparrowSampler(name, 0)
    study = optimize(bowl, 11, sampler, study_name="any")
    fork = optuna.create_study(sampler=sampler, study_name="any")
    fork.add_trials(study.trials)
    for _ in range(14):
        fork.optimize(lambda trial: -bowl(trial), 1)
        study.optimize(bowl, 1)
    assert points(study) == points(optimize(bowl, 25, SparrowSampler(name, 0)))


def test_reused_sampler_forgets_a_study_deleted_from_its_database(tmp_path):
    stored = {"storage": f"sqlite:///{tmp_path / 'study.db'}", "study_name": "any"}
    sampler = optimize(lambda t: -bowl(t), 14, SparrowSampler(seed=0), **stored).sampler
    optuna.delete_study(**stored)
    reused = optimize(bowl, 14, sampler, **stored)
    assert points(reused) == points(optimize(bowl, 14, SparrowSampler(seed=0)))


def test_pruned_trial_is_put_on_the_scale_of_final_values():
    earlier = [
        create_trial(value=final, intermediate_values={0: first})
        for first, final in [(10, 1), (20, 3)]
    ]
    pruned = [
        create_trial(state=TrialState.PRUNED, intermediate_values={0: first})
        for first in (15, 24)
    ]
    assert [trial_loss(trial, earlier, 1) for trial in pruned] == [2, 7]


def test_sampler_refuses_two_objectives():
    with pytest.raises(InputError, match="one objective"):
        optimize(
            lambda t: (bowl(t), 0), 1, SparrowSampler(), directions=["minimize"] * 2
        )


def one_metric(model, x, y):
    return model.score(x, y)


def two_metrics(model, x, y):
    return {"score": model.score(x, y), "worst": -np.abs(model.predict(x) - y).max()}


@pytest.mark.parametrize(
    "scoring",
    [
        {"scoring": "r2"},
        {"scoring": ["r2", "neg_max_error"], "refit": "neg_max_error"},
        {"scoring": {"fit": "r2", "own": one_metric}, "refit": "own"},
        {"scoring": one_metric, "refit": "any name"},
        {"scoring": two_metrics, "refit": "worst"},
        {"scoring": two_metrics, "refit": "score"},
    ],
)
def test_search_agrees_with_a_grid_over_the_same_points(scoring):
    x, y = load_diabetes(return_X_y=True, as_frame=True)
    model = make_pipeline(StandardScaler(), Ridge())
    space = {"ridge__alpha": FloatDistribution(1, 1e4, log=True)}
    shared = {"cv": GroupKFold(3), "return_train_score": True, **scoring}
    extra = {
        "groups": np.arange(len(y)) // 20,
        "ridge__sample_weight": np.linspace(1, 2, len(y)),
    }
    search = clone(SparrowSearchCV(model, space, 5, **shared)).fit(x, y, **extra)
    grid = GridSearchCV(
        model, {"ridge__alpha": search.cv_results_["param_ridge__alpha"].data}, **shared
    )
    grid.fit(x, y, **extra)
    assert search.cv_results_.keys() == grid.cv_results_.keys()
    ours, theirs = (
        pd.DataFrame(s.cv_results_).filter(regex="^(?!.*_time)") for s in (search, grid)
    )
    pd.testing.assert_frame_equal(ours, theirs, check_like=True, check_dtype=False)
    for name in (
        "best_params_",
        "best_score_",
        "best_index_",
        "n_splits_",
        "multimetric_",
        "n_features_in_",
    ):
        assert getattr(search, name) == getattr(grid, name)
    assert pickle.loads(pickle.dumps(search)).score(x, y) == grid.score(x, y)


@pytest.mark.parametrize(("refit", "n_jobs"), [(True, 1), (False, 1), ("best", 2)])
def test_refit_must_name_a_metric_of_a_callable_scorer(refit, n_jobs):
    calls = []

    def scorer(model, x, y):
        calls.append(model)
        return {"a": 0, "b": 1}

    space = {"alpha": FloatDistribution(1, 2)}
    search = SparrowSearchCV(Ridge(), space, scoring=scorer, refit=refit, n_jobs=n_jobs)
    with pytest.raises(InputError, match=f"refit={refit!r} .* from 'a', 'b'"):
        search.fit(*load_diabetes(return_X_y=True))
    assert len(calls) <= search.cv


def test_search_is_a_classifier_that_nests_and_survives_failures():
    x, y = load_iris(return_X_y=True)
    tree = DecisionTreeClassifier(random_state=0)
    search = SparrowSearchCV(tree, {"max_depth": IntDistribution(1, 4)}, 4, cv=2)
    assert is_classifier(search) and cross_val_score(search, x, y, cv=2).min() > 0.85
    with pytest.raises(NotFittedError):
        search.predict(x)
    assert not hasattr(clone(search).set_params(refit=False).fit(x, y), "predict")
    assert clone(search).set_params(refit=lambda results: 2).fit(x, y).best_index_ == 2
    with pytest.warns(FitFailedWarning, match="criterion"):
        search.set_params(
            space={"criterion": CategoricalDistribution(["gini", "wrong"])}, n_trials=10
        ).fit(x, y)
    assert search.best_params_ == {"criterion": "gini"}
    assert search.predict_proba(x).shape == (150, 3)
    assert np.isnan(search.cv_results_["mean_test_score"]).sum() == 5
    with pytest.raises(InputError, match="'depth' is not known"):
        search.set_params(space={"depth": IntDistribution(1, 4)}).fit(x, y)
