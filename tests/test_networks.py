"""The NumPy networks against Keras's own layers, and the loop that trains them all."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from ssa_lib.models.adam import Adam
from ssa_lib.models.bp import BPNetwork
from ssa_lib.models.examples import Examples, Loss, Windows
from ssa_lib.models.keras_network import KerasNetwork
from ssa_lib.models.lstm import LSTMFamily, LSTMNetwork, StepLSTMNetwork
from ssa_lib.models.training import PATIENCE, Plan, last, train_by_epoch

SHAPES = [
    {"window": 5, "layers": 1},
    {"window": 150, "layers": 1},  # long enough for the gradient to vanish
    {"window": 9, "layers": 2},
    {"window": 12, "layers": 1, "filters": 5, "kernel": 3},
    {"window": 11, "layers": 2, "filters": 4, "kernel": 7},
    {"window": 2, "layers": 1, "filters": 4, "kernel": 5},
]


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def assert_like_keras(network, inputs, outputs, slope):
    """The network has just run forwards on the inputs, and backwards on the slope."""
    twin = network.to_keras()
    with tf.GradientTape() as tape:
        expected = twin(inputs)
        loss = tf.reduce_sum(expected * slope)
    np.testing.assert_allclose(outputs, expected, atol=1e-5)
    ours = [
        part for layer in network.layers for part in layer.keras_weights(layer.gradient)
    ]
    theirs = tape.gradient(loss, twin.trainable_weights)
    for mine, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine, other, atol=2e-5, rtol=1e-4)


@pytest.mark.parametrize("n_known", [0, 4])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_outputs_and_gradients_match_keras(shape, n_known):
    rng = np.random.default_rng(0)
    params = {"units": 7, "dropout": 0.3} | shape
    network = LSTMNetwork(params, shape["window"], 3, n_known, n_outputs=2)
    network.weights[:] = rng.normal(0, 0.3, network.weights.size)
    for batch in (6, 6, 3):  # buffers are reused, then resized
        windows = normal(rng, batch, shape["window"], 3)
        known = normal(rng, batch, n_known)
        slope = normal(rng, batch, 2)
        outputs = network.forward(windows, known)
        network.backward(slope)
    inputs = [windows, known] if n_known else windows
    assert_like_keras(network, inputs, outputs, slope)


def test_the_step_head_has_the_outputs_and_gradient_of_keras():
    rng = np.random.default_rng(0)
    params = {"units": 5, "dropout": 0.0}
    network = StepLSTMNetwork(params, steps=6, n_columns=2, n_known=3, n_outputs=4)
    network.weights[:] = rng.normal(0, 0.4, network.weights.size)
    inputs = [normal(rng, 7, 6, 2), normal(rng, 7, 4, 3)]
    slope = normal(rng, 7, 4)
    outputs = network.forward(*inputs)
    network.backward(slope)
    assert_like_keras(network, inputs, outputs, slope)


def test_dropout_keeps_the_mean_and_its_gradient_uses_the_same_mask():
    network = LSTMNetwork({"units": 8, "dropout": 0.4}, 4, 2, 0, 1)
    network.weights[:] = np.random.default_rng(0).normal(0, 0.5, network.weights.size)
    x = np.ones((20_000, 4, 2), np.float32)
    none = np.empty((20_000, 0), np.float32)
    dropped = network.forward(x, none, np.random.default_rng(1)).mean()
    assert dropped == pytest.approx(network.forward(x, none).mean(), abs=0.01)

    def output():
        return network.forward(x[:3], none[:3], np.random.default_rng(2)).sum()

    before = output()
    gradient = network.backward(np.ones((3, 1), np.float32)).copy()
    network.weights += 1e-4 * gradient
    assert output() - before == pytest.approx(1e-4 * gradient @ gradient, rel=0.02)


def test_the_bp_gradient_is_that_of_keras():
    rng = np.random.default_rng(0)
    network = BPNetwork(4, 6, 2, penalty=0.3)
    network.weights[:] = rng.normal(size=len(network.weights))
    x = normal(rng, 9, 4)
    y = normal(rng, 9, 2)
    importance = np.array([0.5, 1.5], np.float32)
    layers = [keras.layers.Dense(6, "tanh"), keras.layers.Dense(2)]
    model = keras.Sequential([keras.Input((4,)), *layers])
    variables = [getattr(each, part) for part in ("kernel", "bias") for each in layers]
    for variable, values in zip(variables, network.layers, strict=True):
        variable.assign(values)
    with tf.GradientTape() as tape:
        squares = sum(tf.reduce_sum(tf.square(kernel)) for kernel in variables[:2])
        errors = tf.reduce_sum(importance * (model(x) - y) ** 2)
        loss = (errors + 0.3 * squares) / y.size
    expected = np.concatenate([np.ravel(g) for g in tape.gradient(loss, variables)])
    _, gradient = network.learn(x, y, Loss("mse", importance))
    np.testing.assert_allclose(gradient, expected, atol=1e-5)


def test_adam_matches_keras():
    rng = np.random.default_rng(0)
    weights = normal(rng, 10)
    ours = Adam(weights)
    theirs = keras.optimizers.Adam(0.01)
    variable = keras.Variable(weights.copy())
    for gradient in normal(rng, 20, 10):
        ours.step(gradient, 0.01)
        theirs.apply([gradient], [variable])
    np.testing.assert_allclose(weights, variable.numpy(), atol=1e-5)


@pytest.mark.parametrize("loss", ["mse", "mae"])
def test_a_keras_model_learns_in_our_loop_as_it_does_in_fit(loss):
    """With a penalty, a constraint, running statistics and a frozen layer."""

    def build():
        keras.utils.set_random_seed(0)
        return keras.Sequential(
            [
                keras.Input((5, 3)),
                keras.layers.Dense(4, trainable=False),
                keras.layers.GRU(4, kernel_regularizer=keras.regularizers.L2(0.1)),
                keras.layers.BatchNormalization(momentum=0.5),
                keras.layers.Dense(2, kernel_constraint=keras.constraints.MaxNorm(0.5)),
            ]
        )

    rng = np.random.default_rng(0)
    x = normal(rng, 16, 5, 3)
    y = normal(rng, 16, 2)
    theirs = build()
    theirs.layers[-1].kernel.assign(theirs.layers[-1].kernel * 0.3)  # within its limit
    ours = build()
    ours.set_weights(theirs.get_weights())
    theirs.compile(keras.optimizers.Adam(0.05), loss)
    theirs.fit(x, y, batch_size=16, epochs=8, verbose=0)

    network = KerasNetwork(ours)
    examples = Examples(Windows.of(x), y, Loss(loss))
    last(train_by_epoch(network, examples, Plan([0.05] * 8, 16, 1), rng))
    np.testing.assert_allclose(network.predict(examples.x), theirs(x), atol=2e-3)


def test_a_keras_model_takes_no_lesson_from_a_missing_value():
    rng = np.random.default_rng(0)
    layers = [keras.Input((2, 1)), keras.layers.Flatten(), keras.layers.Dense(2)]
    network = KerasNetwork(keras.Sequential(layers))
    wanted = np.column_stack([normal(rng, 8), np.full(8, np.nan, np.float32)])
    _, gradient = network.learn(Windows.of(normal(rng, 8, 2, 1))[:], wanted, Loss())
    by_output = gradient.reshape(3, 2)
    assert by_output[:, 0].all()
    assert not by_output[:, 1].any()


PARAMS = {"units": 16, "dropout": 0.1, "batch_size": 16}


def examples(wanted_from, seed, loss="mse"):
    rows = normal(np.random.default_rng(seed), 400, 1)
    origins = np.arange(5, 399)
    x = Windows(rows, origins, 4, np.empty((400, 0), np.float32), np.arange(0))
    return Examples(x, wanted_from(rows, origins), Loss(loss))


@pytest.mark.parametrize("loss", ["mse", "mae"])
def test_training_learns_to_remember_and_a_refit_repeats_it(loss):
    def two_back(rows, origins):
        return np.where(origins[:, None] % 10 == 0, np.nan, rows[origins - 2])

    training = examples(two_back, 0, loss)
    validation = examples(two_back, 1, loss)
    trained = last(LSTMFamily().train(PARAMS, training, [0.02] * 20, 0, validation))
    assert trained.loss < 0.15
    state = LSTMFamily().fit(PARAMS | {"rates": trained.rates}, training, seed=0)
    np.testing.assert_array_equal(state["weights"], trained.weights)


def test_a_plateau_halves_the_rate_and_then_stops_with_the_best_weights():
    training = examples(lambda rows, at: rows[at], 0)
    opposite = examples(lambda rows, at: -rows[at], 1)
    family = LSTMFamily()
    trained = last(family.train(PARAMS, training, [0.001] * 30, 0, opposite))
    assert (trained.best_epoch, len(trained.history)) == (0, PATIENCE + 1)
    rates = [0.001] * 4 + [0.0005] * 3 + [0.00025] * 3 + [0.000125]
    assert [epoch.rate for epoch in trained.history] == rates
    assert trained.rates == [0.001]
    state = family.state(PARAMS, training, trained.weights)
    errors = family.predict(state, opposite.x) - opposite.y
    assert np.mean(errors**2) == pytest.approx(trained.history[0].validation_loss)
