"""The simulator, and the sensor's models against scikit-learn and Keras."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.svm import SVR

import ssa_lib as ssa
from ssa_lib.sensors import baselines, bp, svr
from ssa_lib.sensors.training import Training

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4)) * [1, 10, 100, 1] + 5
Y = np.column_stack([np.sin(X[:, 0]) + X[:, 1] / 20, 1000 * X[:, 3] ** 2])
DEFAULT = svr.PLAIN | {
    "C": 1.0,
    "gamma": 1.0,
    "epsilon": 0.1,
    "share": 1.0,
    "components": 0,
}


def test_bundled_batches_come_from_the_simulator():
    bundled, simulated = (
        ssa.load_dataset("penicillin"),
        ssa.simulate_penicillin(30, seed=0),
    )
    assert list(bundled) == list(simulated) and bundled.shape == (3000, 1 + 7 + 1)
    assert ((bundled - simulated).abs().max() < 0.01 * simulated.std()).all()


def test_nominal_batch_behaves_as_published():
    recipes = pd.DataFrame({"feed": [0.04, 0.05], "inoculum": 0.1})
    table = ssa.simulate_penicillin(
        recipes, lab=["penicillin", "biomass", "substrate"], noise=0
    )
    nominal, end = table[table["batch"] == 1], table[table["age"] == 400]
    assert 40 <= nominal.loc[nominal["feed"] > 0, "age"].min() <= 52
    assert (nominal.loc[nominal["feed"] > 0, "substrate"] < 0.3).all()
    assert 1 < end["penicillin"].iloc[0] < 2 and end["biomass"].is_monotonic_increasing
    assert (table >= 0).all(axis=None)


@pytest.mark.parametrize(
    "options",
    [
        {"recipes": 0},
        {"recipes": pd.DataFrame({"feed": [9]})},
        {"lab": ["gold"]},
        {"noise": -1},
    ],
)
def test_simulator_refuses(options):
    with pytest.raises(ssa.InputError):
        ssa.simulate_penicillin(**options)


def test_plain_svr_and_baselines_are_scikit_learns():
    training, new = Training(X[:200], Y[:200], 1000, 0), X[200:]
    z, mean, scale = (
        (new - X[:200].mean(0)) / X[:200].std(0),
        Y[:200].mean(0),
        Y[:200].std(0),
    )
    expected = np.transpose([SVR().fit(training.z, u).predict(z) for u in training.u.T])
    assert np.allclose(
        (baselines.default_svr(training, new) - mean) / scale, expected, atol=2e-3
    )
    assert np.allclose(
        (svr.predict(svr.fit(training, [[DEFAULT]] * 2), new) - mean) / scale,
        expected,
        atol=0.02,
    )
    for target, components in enumerate([2, 3]):
        expected = PLSRegression(components).fit(X[:200], Y[:200, target]).predict(new)
        assert np.allclose(baselines.pls(training, new, [2, 3])[:, target], expected)


def test_tiny_regimes_are_merged():
    x = np.vstack([X[:100, :1], X[100:200, :1] + 50, [[500], [501]]])
    training = Training(x, x**2, 1000, 0)
    assert len(training.centres(3)) == 2
    assert np.isfinite(
        svr.predict(svr.fit(training, [[DEFAULT | {"regimes": 3}]]), x)
    ).all()
    assert (
        len(Training(np.repeat([[0.0], [1.0]], 20, axis=0), Y[:40], 1000, 0).centres(6))
        == 2
    )


def test_a_hopeless_candidate_is_cut_short(monkeypatch):
    solvers, fit = [], SVR.fit
    monkeypatch.setattr(
        SVR, "fit", lambda self, *data: solvers.append(fit(self, *data))
    )
    training = Training(X, RNG.normal(size=(300, 1)), 1000, 0)
    assert np.isfinite(
        svr.predict(svr.fit(training, [[DEFAULT | {"C": 1e9, "epsilon": 1e-6}]]), X)
    ).all()
    assert [solver.n_iter_ for solver in solvers] == [20 * 300]


@pytest.mark.parametrize(("n", "members"), [(10, 3), (2501, 1), (7000, 2), (40_000, 6)])
def test_pieces_use_every_row(n, members):
    pieces = [
        piece for member in range(members) for piece in svr._pieces(n, member, members)
    ]
    assert np.array_equal(np.unique(np.concatenate(pieces)), np.arange(n))
    assert all(len(set(piece)) == len(piece) <= 2500 for piece in pieces)


def test_network_gradient_is_keras():
    import keras
    import tensorflow as tf

    network = bp.Network(4, 6, 2, RNG)
    network.weights[:] = RNG.normal(size=len(network.weights))
    z, u, importance = (RNG.random((9, width), np.float32) for width in (4, 2, 2))
    model = keras.Sequential(
        [keras.Input((4,)), keras.layers.Dense(6, "tanh"), keras.layers.Dense(2)]
    )
    variables = [
        getattr(layer, part) for part in ("kernel", "bias") for layer in model.layers
    ]
    for variable, layer in zip(variables, network.layers, strict=True):
        variable.assign(layer)
    with tf.GradientTape() as tape:
        squares = sum(tf.reduce_sum(tf.square(kernel)) for kernel in variables[:2])
        loss = (tf.reduce_sum(importance * (model(z) - u) ** 2) + 0.3 * squares) / 2 / 9
    expected = np.concatenate(
        [np.ravel(part) for part in tape.gradient(loss, variables)]
    )
    assert np.allclose(network.backward(z, u, importance, 0.3), expected, atol=1e-5)


def test_outputs_are_scaled_and_weighted():
    def errors(shares, units, **options):
        model = bp.fit(
            Training(X, Y, 1000, 0),
            bp.STARTS[0] | {"units": units},
            np.array(shares),
            **options,
        )
        return np.mean((bp.predict(model, X) - Y) ** 2, axis=0) / Y.var(axis=0)

    usual, started = errors([0.5, 0.5], 20), errors([0.5, 0.5], 20, sparrow_start=True)
    assert (
        usual.max() < 0.05 and started.max() < 0.05 and not np.allclose(usual, started)
    )
    first, second = errors([0.99, 0.01], 3), errors([0.01, 0.99], 3)
    assert first[0] < second[0] and second[1] < first[1]


def test_a_wild_reading_counts_no_more_than_a_large_one():
    model = bp.fit(Training(X, Y, 1000, 0), bp.STARTS[0], np.array([0.5, 0.5]))
    usual, large, wild = bp.predict(
        model, np.array([[5, 5, reading, 5] for reading in (5, 1e3, 1e9)])
    )
    assert np.allclose(large, wild) and abs(wild[0] - usual[0]) < Y[:, 0].std()
