"""The NumPy networks against Keras's own layers."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from ssa_lib.adam import Adam
from ssa_lib.forecasting.network import Network, to_keras
from ssa_lib.forecasting.training import PATIENCE, Examples, train

SHAPES = [
    {"window": 5, "layers": 1},
    {"window": 150, "layers": 1},  # long enough for the gradient to vanish
    {"window": 9, "layers": 2},
    {"window": 12, "layers": 1, "filters": 5, "kernel": 3},
    {"window": 11, "layers": 2, "filters": 4, "kernel": 7},
    {"window": 2, "layers": 1, "filters": 4, "kernel": 5},
]


@pytest.mark.parametrize("n_known", [0, 4])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_outputs_and_gradients_match_keras(shape, n_known):
    rng = np.random.default_rng(0)
    network = Network(
        {"units": 7, "dropout": 0.3} | shape, n_inputs=3, n_known=n_known, horizon=2
    )
    network.weights[:] = rng.normal(0, 0.3, network.weights.size)
    twin = to_keras([network])
    for batch in (6, 6, 3):  # buffers are reused, then resized
        windows, known, slope = (
            rng.normal(size=size).astype(np.float32)
            for size in [(batch, shape["window"], 3), (batch, n_known), (batch, 2)]
        )
        outputs = network.forward(windows, known)
        network.backward(slope)
    with tf.GradientTape() as tape:
        expected = twin([windows, known] if n_known else windows)
        loss = tf.reduce_sum(expected * slope)
    np.testing.assert_allclose(outputs, expected, atol=1e-5)
    ours = [
        part for layer in network.layers for part in layer.keras_weights(layer.gradient)
    ]
    for mine, theirs in zip(
        ours, tape.gradient(loss, twin.trainable_weights), strict=True
    ):
        np.testing.assert_allclose(mine, theirs, atol=2e-5, rtol=1e-4)


def test_dropout_keeps_the_mean_and_its_gradient_uses_the_same_mask():
    network = Network({"window": 4, "units": 8, "dropout": 0.4}, 2, 0, 1)
    network.weights[:] = np.random.default_rng(0).normal(0, 0.5, network.weights.size)
    x, none = np.ones((20_000, 4, 2), np.float32), np.empty((20_000, 0), np.float32)
    assert network.forward(x, none, np.random.default_rng(1)).mean() == pytest.approx(
        network.forward(x, none).mean(), abs=0.01
    )

    def output():
        return network.forward(x[:3], none[:3], np.random.default_rng(2)).sum()

    before, gradient = output(), network.backward(np.ones((3, 1), np.float32)).copy()
    network.weights += 1e-4 * gradient
    assert output() - before == pytest.approx(1e-4 * gradient @ gradient, rel=0.02)


def test_adam_matches_keras():
    rng = np.random.default_rng(0)
    weights = rng.normal(size=10).astype(np.float32)
    ours, theirs, variable = (
        Adam(weights),
        keras.optimizers.Adam(0.01),
        keras.Variable(weights.copy()),
    )
    for gradient in rng.normal(size=(20, 10)).astype(np.float32):
        ours.step(gradient, 0.01)
        theirs.apply([gradient], [variable])
    np.testing.assert_allclose(weights, variable.numpy(), atol=1e-5)


def examples(wanted_from, seed):
    rows = np.random.default_rng(seed).normal(size=(400, 1)).astype(np.float32)
    origins = np.arange(5, 399)
    return Examples(
        rows, np.empty((400, 0), np.float32), origins, wanted_from(rows, origins)
    )


PARAMS = {"window": 4, "units": 16, "dropout": 0.1, "batch_size": 16}


@pytest.mark.parametrize("loss", ["mse", "mae"])
def test_training_learns_to_remember_and_a_refit_repeats_it(loss):
    def two_back(rows, origins):
        return np.where(origins[:, None] % 10 == 0, np.nan, rows[origins - 2])

    state = train(
        PARAMS, examples(two_back, 0), examples(two_back, 1), [0.02] * 20, 0, loss
    )
    assert state.loss < 0.15
    np.testing.assert_array_equal(
        train(PARAMS, examples(two_back, 0), None, state.rates, 0, loss).weights,
        state.weights,
    )


def test_a_plateau_halves_the_rate_and_then_stops():
    fitting, validation = (
        examples(lambda rows, at: rows[at], 0),
        examples(lambda rows, at: -rows[at], 1),
    )
    state = train(PARAMS, fitting, validation, [0.001] * 30, 0)
    assert (state.best_epoch, len(state.history)) == (0, PATIENCE + 1)
    assert [rate for rate, _, _ in state.history] == [0.001] * 4 + [0.0005] * 3 + [
        0.00025
    ] * 3 + [0.000125]
