"""The simulator, and the sensor's models against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.preprocessing import QuantileTransformer, scale
from sklearn.svm import SVR

import ssa_lib as ssa
from ssa_lib.models import svr
from ssa_lib.models.bp import BPFamily
from ssa_lib.models.examples import Examples, Loss
from ssa_lib.models.geometry import ranked
from ssa_lib.models.pls import PLSFamily
from ssa_lib.models.regimes import Survey

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4))
Y = scale(np.column_stack([np.sin(X[:, 0] + 5) + X[:, 1] / 2, (X[:, 3] + 5) ** 2]))
DEFAULT = svr.DEFAULT | {"components": [0, 0]}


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


def estimates(family, params, examples, x):
    return family.predict(family.fit(params, examples, seed=0), x)


def test_the_plain_svr_and_pls_are_scikit_learns():
    x = scale(X[:200])
    y = scale(Y[:200])
    new = X[200:]
    expected = np.transpose([SVR().fit(x, column).predict(new) for column in y.T])
    ours = estimates(svr.SVRFamily(), DEFAULT, Examples(x, y), new)
    assert np.allclose(ours, expected, atol=0.02)
    ours = estimates(PLSFamily(), {"components": [2, 3]}, Examples(x, y), new)
    for target, components in enumerate([2, 3]):
        expected = PLSRegression(components).fit(x, y[:, target]).predict(new)
        assert np.allclose(ours[:, target], expected)


def test_ranks_are_scikit_learns_but_for_ties_at_the_ends():
    theirs = QuantileTransformer(n_quantiles=51).fit(X[:200])
    assert np.allclose(ranked(X[200:], theirs.quantiles_), theirs.transform(X[200:]))
    mostly_off = np.array([[0.0], [0], [0], [1], [2]])
    assert ranked(mostly_off, mostly_off).ravel().tolist() == [0.25] * 3 + [0.75, 1]


def test_tiny_regimes_are_merged():
    x = np.vstack([X[:100, :1], X[100:200, :1] + 50, [[500], [501]]])
    examples = Examples(scale(x), scale(x**2))
    assert len(Survey(examples, 0).centres(3)) == 2
    three = DEFAULT | {"regimes": 3}
    assert np.isfinite(estimates(svr.SVRFamily(), three, examples, examples.x)).all()
    two_points = np.repeat([[0.0], [1.0]], 20, axis=0)
    assert len(Survey(Examples(two_points, Y[:40]), 0).centres(6)) == 2


def test_a_hopeless_candidate_is_cut_short(monkeypatch):
    solvers = []
    fit = SVR.fit
    monkeypatch.setattr(SVR, "fit", lambda self, *xy: solvers.append(fit(self, *xy)))
    noise = Examples(X, RNG.normal(size=(300, 1)))
    hopeless = DEFAULT | {"C": 1e9, "epsilon": 1e-6}
    assert np.isfinite(estimates(svr.SVRFamily(), hopeless, noise, X)).all()
    assert [solver.n_iter_ for solver in solvers] == [20 * 300]


@pytest.mark.parametrize(("n", "members"), [(10, 3), (2501, 1), (7000, 2), (40_000, 6)])
def test_pieces_use_every_row(n, members):
    pieces = [
        piece for member in range(members) for piece in svr.pieces(n, member, members)
    ]
    assert np.array_equal(np.unique(np.concatenate(pieces)), np.arange(n))
    assert all(len(set(piece)) == len(piece) <= 2500 for piece in pieces)


def test_the_networks_outputs_are_weighted():
    def errors(importance, **changes):
        examples = Examples(X, Y, Loss("mse", np.array(importance, np.float32)))
        outputs = estimates(BPFamily(), BPFamily.usual | changes, examples, X)
        return np.mean((outputs - Y) ** 2, axis=0)

    usual = errors([1, 1])
    started = errors([1, 1], sparrow_start=True)
    assert max(*usual, *started) < 0.05
    assert not np.allclose(usual, started)
    first = errors([1.98, 0.02], units=3)
    second = errors([0.02, 1.98], units=3)
    assert first[0] < second[0]
    assert second[1] < first[1]


def test_a_wild_reading_counts_no_more_than_a_large_one():
    rows = np.array([[0, 0, reading, 0] for reading in (0, 10, 1e7)])
    usual, large, wild = estimates(BPFamily(), BPFamily.usual, Examples(X, Y), rows)
    assert np.allclose(large, wild)
    assert abs(wild[0] - usual[0]) < 1
