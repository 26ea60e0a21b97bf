"""Pareto fronts and TOPSIS."""

import numpy as np
import optuna
import pandas as pd
import pytest

from ssa_lib import InputError, pareto_front, topsis

COSTS = pd.DataFrame({"error": [0.020, 0.025, 0.040, 0.080], "size": [60, 30, 15, 5]})


def test_topsis_gives_the_reference_scores_best_first():
    ranked = topsis(COSTS)
    assert ranked.index.tolist() == [2, 1, 3, 0]
    closeness = ranked["closeness"].sort_index().round(4)
    assert closeness.tolist() == [0.4418, 0.6640, 0.7524, 0.5582]


def test_weights_and_benefits():
    assert topsis(COSTS, weights=[10, 1]).index[0] in (0, 1)
    assert topsis(COSTS, weights=[0, 1]).index[0] == 3
    assert topsis(COSTS, maximize="size").index[0] == 0
    pd.testing.assert_frame_equal(
        topsis(COSTS, weights=[2, 6]), topsis(COSTS, weights=[0.25, 0.75])
    )


def test_a_front_of_one_point():
    front = pareto_front([(1, 1), (2, 2)])
    assert front.index.tolist() == [0]
    assert topsis(front)["closeness"].tolist() == [1]
    assert topsis([(0, 1), (0, 2)])["closeness"].tolist() == [1, 0]


def test_duplicates_and_dominated_points_go():
    front = pareto_front([(1, 10), (1, 10), (2, 5), (3, 6)])
    assert front.to_numpy().tolist() == [[1, 10], [2, 5]]


@pytest.mark.parametrize("width", [1, 2, 3])
def test_front_agrees_with_the_definition(width):
    points = np.random.default_rng(width).integers(0, 8, (60, width))

    def is_dominated(point):
        return any((other <= point).all() and (other < point).any() for other in points)

    best = {tuple(point) for point in points if not is_dominated(point)}
    assert list(map(tuple, pareto_front(points).to_numpy())) == sorted(best)


def test_front_of_a_study_follows_its_directions():
    study = optuna.create_study(
        directions=["minimize", "maximize"], sampler=optuna.samplers.RandomSampler(0)
    )
    study.optimize(
        lambda trial: (trial.suggest_float("a", 0, 1), trial.suggest_float("b", 0, 1)),
        n_trials=30,
    )
    front = pareto_front(study, ["cost", "gain"])
    assert set(front.index) == {trial.number for trial in study.best_trials}
    assert front["a"].equals(front["cost"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1]}, "2 numbers"),
        ({"weights": [1, -1]}, "none negative"),
        ({"weights": [0, 0]}, "not all 0"),
        ({"maximize": ["speed"]}, "'speed'"),
        ({"options": [(1, np.nan)]}, "gap"),
        ({"options": COSTS[:0]}, "empty"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        topsis(**{"options": COSTS} | options)
