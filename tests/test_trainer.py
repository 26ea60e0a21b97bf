"""`train_network`, the fast trainer on plain arrays."""

import numpy as np
import pytest

import ssa_lib as ssa

RNG = np.random.default_rng(0)
X, X_NEW = RNG.normal(size=(2, 400, 6, 2))
PARAMS = {"units": 16, "dropout": 0, "learning_rate": 0.02}


def wanted(x):
    """Two targets that need the right step and the right column."""
    return np.column_stack([x[:, -1, 0], -x[:, -3, 1]])


@pytest.mark.parametrize(
    "extra", [{}, {"layers": 2}, {"filters": 16, "kernel": 3}], ids=str
)
def test_learns_a_rule_and_keras_gives_the_same_forecasts(extra):
    many = np.random.default_rng(1).normal(size=(3000, 6, 2))
    network = ssa.train_network(many, wanted(many), PARAMS | extra, epochs=15)
    forecasts = network.predict(X_NEW)
    assert (
        np.sqrt(np.mean((forecasts - wanted(X_NEW)) ** 2)) < 0.25
    )  # guessing zero gives 1
    twin = network.to_keras()
    np.testing.assert_allclose(twin(X_NEW), forecasts, atol=1e-4)
    kinds = [type(layer).__name__ for layer in twin.layers]
    assert (kinds.count("LSTM"), kinds.count("Conv1D")) == (
        extra.get("layers", 1),
        "filters" in extra,
    )


def test_validation_stops_the_training_and_the_best_epoch_is_kept():
    noisy = wanted(X)[:40] + np.random.default_rng(1).normal(0, 2, (40, 2))
    network = ssa.train_network(
        X[:40], noisy, PARAMS, (X_NEW, wanted(X_NEW)), epochs=200
    )
    losses = network.history["val_loss"]
    assert network.best_epoch == losses.idxmin() == len(losses) - 10
    assert np.mean((network.predict(X_NEW) - wanted(X_NEW)) ** 2) == pytest.approx(
        losses.min(), rel=1e-4
    )


def test_the_seed_and_each_setting_decide_the_result():
    def forecasts(params, **options):
        return tuple(
            ssa.train_network(X, X[:, -1, 0], params, epochs=1, **options).predict(
                X_NEW[:3]
            )
        )

    changes = [
        {},
        {"units": 8},
        {"dropout": 0.4},
        {"learning_rate": 0.01},
        {"batch_size": 64},
    ]
    results = [
        *map(forecasts, changes),
        forecasts({}, seed=1),
        forecasts({}, loss="mae"),
    ]
    assert len(set(results)) == len(results)
    assert forecasts({"window": 6}) == results[0]


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_a_single_series_and_forecasts_shaped_like_the_targets(shape):
    network = ssa.train_network(X[:, :, 0], np.zeros((400, *shape)), {}, epochs=1)
    assert network.predict(X_NEW[:5, :, 0]).shape == (5, *shape)
    with pytest.raises(ssa.InputError, match=r"\(4, 1\), not \(6, 1\)"):
        network.predict(X_NEW[:5, :4, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.where(X > 3, np.nan, X)}, "x has . missing"),
        ({"x": [["a", "b"]]}, "x is not an array of numbers"),
        ({"x": X[:, 0, 0]}, r"x has shape \(400,\)"),
        ({"y": np.zeros(399)}, "each of 400 windows"),
        ({"params": {"lr": 0.1}}, "'lr' is not known.*'learning_rate'"),
        ({"params": {"units": 8.5}}, "units=8.5"),
        ({"params": {"window": 4}}, r"x\[:, -4:\]"),
        ({"params": {"kernel": 3}}, "give filters too"),
        ({"params": {"filters": 3}, "x": X[:, :1]}, "pooling needs 2"),
        ({"params": {"dropout": 1}}, "dropout=1"),
        ({"params": {"learning_rate": 0}}, "learning_rate=0"),
        ({"validation": X}, r"give \(x_val, y_val\)"),
        ({"validation": (X[:, :4], wanted(X))}, "x_val has shape"),
        ({"validation": (X, wanted(X)[:, 0])}, "y_val has shape"),
        ({"validation": (X[:0], wanted(X)[:0])}, "x_val has shape"),
        ({"epochs": 0}, "epochs=0"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ssa.InputError, match=message):
        ssa.train_network(**{"x": X, "y": wanted(X), "params": {}} | change)
