"""Each published move on a case worked by hand, and what every optimiser promises."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.stats import gmean

from ssa_lib import InputError, minimize
from ssa_lib.optimizers import OPTIMIZERS, guided, issa, pso, ssa, woa
from ssa_lib.optimizers.base import half_up
from ssa_lib.optimizers.functions import FUNCTIONS, Problem
from ssa_lib.optimizers.surrogate import Settings, Surrogate

every_optimizer = pytest.mark.parametrize("name", OPTIMIZERS)
BOX = [(-5, 5), (0, 1), (10, 30)]
P = np.array([[2.0, -4.0]])
E = math.e


def bowl(x):
    return (((x - [1, 0.3, 22]) / [10, 1, 20]) ** 2).sum(axis=-1)


def batches(optimizer, f, n):
    asked = []
    for _ in range(n):
        asked.append(optimizer.ask())
        optimizer.tell(asked[-1], f(asked[-1]))
    return asked


@pytest.mark.parametrize(
    ("move", "arguments", "expected"),
    [
        (ssa.forage, (P, 2, 0.5, 4), [2 / E, -4 / E]),
        (ssa.starve, (P, np.array([6, -4]), 2, -0.5), [-0.5 * E, -0.5]),
        (ssa.starve, (P, np.array([1e9, -4]), 1, 1), [E**50, 1]),
        # (1 - 5) / 2 = -2 on both coordinates
        (ssa.follow, (P, np.array([1, 1]), np.array([1, -1])), [-1, -1]),
        (ssa.regroup, (P, np.array([1, 1]), np.array([2, -1])), [3, -4]),
        (ssa.escape, (P, np.array([6, 4]), -2, 0.5), [1, -6]),
        (issa.stretch, (P, 0.5, 1, 4), [4 / E, -8 / E]),
        (issa.cauchy, (P, 0.75), [4, -8]),
        (woa.encircle, (P, np.array([1, 1]), 0.5, 1.5), [0.75, -1.75]),
        (woa.spiral, (P, np.array([1, 1]), 0.5), [1 - E**0.5, 1 - 5 * E**0.5]),
        (
            pso.accelerate,
            (np.array([1, 0]), P, P + [0, 2], P + [4, 0], 0.5, 0.25),
            [0.7298 + 1.49618, 1.49618],
        ),
    ],
)
def test_move_by_hand(move, arguments, expected):
    assert_allclose(move(*arguments), [expected])


def test_issa_sequences_by_hand():
    assert_allclose(
        issa.cat_map(0.1234, 0.5678, 2), [[0.6912, 0.2590], [0.9502, 0.2092]]
    )
    assert_allclose(
        issa.tent(np.ones((2, 1)), 0.3, np.array([0.5, 1.0]), 10), [[1.65], [1.8]]
    )
    assert issa.producer_share(1, 2, 0.5) == pytest.approx(0.7 * (2**0.5 - 1) - 0.05)
    assert issa.producer_share(2, 2, 0.5) == 0.1
    assert half_up(2.5) == 3


def test_roles_take_turns_at_the_published_cost():
    def sizes(optimizer, n):
        return [len(batch) for batch in batches(optimizer, bowl, n)]

    assert sizes(ssa.SSA(BOX, n_birds=20), 7) == [20, 4, 16, 2, 4, 16, 2]
    assert sizes(ssa.SSA(BOX, n_birds=2), 4) == [2, 1, 1, 1]
    assert sizes(issa.ISSA(BOX, n_birds=20), 5) == [20] * 5


def test_ssa_iteration_uses_the_right_birds():
    flock = ssa.SSA([(-1e3, 1e3)] * 3, n_evals=1000, n_birds=10, safety=1)
    first = flock.ask() / 100
    flock.tell(first, np.arange(10.0)[::-1])
    producers = flock.ask()
    factors = producers / first[[9, 8]]
    assert_allclose(factors.std(axis=1), 0, atol=1e-12)
    assert ((factors > 0) & (factors < 1)).all()
    flock.tell(producers, [50, -1])
    followers = flock.ask()
    assert_allclose((followers[:3] - producers[1]).std(axis=1), 0, atol=1e-9)
    starving = followers[3:] / np.exp(
        (first[0] - first[4::-1]) / np.arange(6, 11)[:, None] ** 2
    )
    assert_allclose(starving.std(axis=1), 0, atol=1e-9)


def test_issa_without_parts_is_ssa_and_each_part_matters():
    plain = minimize(bowl, BOX, "ssa", 300).x_iters
    assert_array_equal(
        minimize(bowl, BOX, "issa", 300, parts=(), safety=0.8).x_iters, plain
    )
    for part in issa.PARTS:
        assert not np.array_equal(
            minimize(bowl, BOX, "issa", 300, parts=[part], safety=0.8).x_iters, plain
        )


@pytest.mark.parametrize(
    ("restart", "spread", "size"), [(True, 1e-3, 5), (True, 1, 4), (False, 1e-3, 4)]
)
def test_restart_redraws_followers_of_a_collapsed_flock(restart, spread, size):
    flock = ssa.SSA([(0, 1)] * 3, n_birds=20, restart=restart)
    flock.tell(flock.ask() * spread, np.arange(20))
    flock.ask()
    best = flock.memory[0].copy()
    asked = batches(flock, lambda x: np.full(len(x), 99), 16)
    assert len(asked[-1]) == size  # 30% of 16 followers, or else the 4 producers
    flock.ask()
    assert_array_equal(flock.memory[0], best)


@every_optimizer
@pytest.mark.parametrize("n_evals", [1, 37])
def test_budget_is_exact_and_the_answer_is_the_best_seen(name, n_evals):
    seen = []
    result = minimize(lambda x: seen.append(x.copy()) or bowl(x), BOX, name, n_evals)
    assert len(seen) == result.nfev == n_evals
    assert result.fun == bowl(result.x) == min(map(bowl, seen))
    assert (
        (result.x_iters >= np.array(BOX)[:, 0])
        & (result.x_iters <= np.array(BOX)[:, 1])
    ).all()


@every_optimizer
def test_seed_alone_decides(name):
    def meddling(x):
        np.random.seed(1)  # noqa: NPY002
        value = bowl(x)
        x[:] = 0
        return value

    points = minimize(bowl, BOX, name, 30, seed=3, vectorized=True).x_iters
    assert_array_equal(minimize(meddling, BOX, name, 30, seed=3).x_iters, points)
    assert not np.array_equal(minimize(bowl, BOX, name, 30, seed=4).x_iters, points)


@every_optimizer
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "f",
    [
        lambda x: [math.nan, math.inf, -math.inf, 1.0][int(x[2]) % 4] * bowl(x),
        lambda x: 7,
        lambda x: 10 ** (60 * x[0]),
    ],
    ids=["holes", "flat", "steep"],
)
def test_awkward_values(name, f):
    result = minimize(f, BOX, name, 60)
    assert np.isfinite(result.x_iters).all()
    assert math.isfinite(result.fun) and result.fun == f(result.x)


@every_optimizer
def test_no_finite_value_is_no_success(name):
    assert not minimize(lambda x: math.nan, BOX, name, 25).success


@pytest.mark.parametrize("name", ["ssa", "issa", "woa", "pso"])
def test_swarms_solve_a_centred_sphere_and_outlast_their_budget(name):
    sphere = Problem("sphere", 5)
    assert minimize(sphere, sphere.bounds, name, 3000, vectorized=True).fun < 1e-3
    assert np.isfinite(
        batches(OPTIMIZERS[name](sphere.bounds, 10), sphere, 100)[-1]
    ).all()


def test_shift_hurts_ssa_but_not_guided():
    def error(name, shifted):
        found = []
        for seed in range(4):
            f = Problem("ackley", 6)
            if shifted:
                f = f.shifted(seed)
            found.append(minimize(f, f.bounds, name, 100, seed).fun)
        return gmean(found)

    assert error("ssa", True) > 10 * error("ssa", False)
    assert 0.5 < error("guided", True) / error("guided", False) < 2


def test_guided_does_not_care_where_the_box_is():
    moved = minimize(lambda x: bowl(x - 100), np.array(BOX) + 100, n_evals=20).x_iters
    assert_allclose(moved - 100, minimize(bowl, BOX, n_evals=20).x_iters, atol=1e-6)


def test_guided_beats_tpe_and_reaches_a_corner():
    assert minimize(bowl, BOX, n_evals=40).fun < minimize(bowl, BOX, "tpe", 80).fun / 10
    assert minimize(np.sum, BOX, n_evals=30).fun == 5


def test_guided_proposal_depends_only_on_its_arguments():
    run = minimize(bowl, BOX, n_evals=90)
    used = guided.Guided(BOX)
    rng = np.random.default_rng(0)
    for n, n_pending, changed in [
        (89, 0, 0),
        (50, 3, 0),
        (50, 2, 0),
        (51, 0, 30),
        (12, 1, 5),
        (89, 1, 88),
        (89, 1, 0),
    ]:
        values = run.func_vals[:n].copy()
        change = rng.random()
        if changed:
            values[changed] += change
        arguments = run.x_iters[:n], values, run.x_iters[n : n + n_pending]
        assert_array_equal(
            used.propose(*arguments), guided.Guided(BOX).propose(*arguments)
        )
    assert_array_equal(
        used.propose(run.x_iters[:70], run.func_vals[:70], run.x_iters[:0]),
        run.x_iters[70],
    )


def test_surrogate_climbs_its_likelihood_and_heeds_pending_points():
    x = np.random.default_rng(0).random((25, 3))
    x = x[np.sin(5 * x[:, 0]).argsort()]
    values = np.sin(5 * x[:, 0])
    settings = Settings(np.zeros((3, 3)), np.eye(3))

    def likelihood(diagonal):
        fit = Surrogate(x, values, settings._replace(metric=np.diag(np.exp(diagonal))))
        return np.log(fit.root.diagonal()).sum() - len(x) / 2 * np.log(fit.variance)

    fit = Surrogate(x, values, settings)
    step = fit.learn(3).shape.diagonal()
    gradient = approx_fprime(np.zeros(3), likelihood, 1e-6)
    assert_allclose(
        step / np.linalg.norm(step), gradient / np.linalg.norm(gradient), atol=1e-3
    )
    assert step.argmax() == 0  # the one coordinate that matters
    moves = np.random.default_rng(1).random((200, 3))
    best = moves[[fit.promise(moves, x[:0]).argmax()]]
    assert fit.promise(best, best) < fit.promise(best, x[:0]) / 100


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_have_their_minimum_at_the_shifted_optimum(name):
    f = Problem(name, 2).shifted(1)
    points = np.random.default_rng(0).uniform(-f.limit, f.limit, (500, 2))
    assert f(f.optimum) == pytest.approx(0, abs=1e-9)
    assert f.optimum[0] != f.optimum[1] and f(points).min() >= 0
    assert_allclose(f(points[:5]), [f(point) for point in points[:5]])


def test_functions_by_hand():
    expected = {
        "sphere": 5,
        "schwefel_2_22": 5,
        "schwefel_1_2": 2,
        "schwefel_2_21": 2,
        "rosenbrock": 900,
        "step": 5,
        "quartic": 33,
        "rastrigin": 5,
        "himmelblau": 148,
        "ackley": 20 - 20 * E ** (-0.2 * 2.5**0.5),
        "griewank": 1.00125 - math.cos(1) * math.cos(2**0.5),
    }
    assert {name: Problem(name)([1, -2]) for name in expected} == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: minimize(bowl, [(1, 0)]), "low < high"),
        (lambda: minimize(bowl, (0, 1)), "bounds="),
        (lambda: minimize(bowl, [(0, math.inf)]), "finite"),
        (lambda: minimize(bowl, BOX, "sparrow"), "choose from"),
        (lambda: minimize(bowl, BOX, n_evals=0), "n_evals=0"),
        (lambda: minimize(bowl, BOX, seed=-1), "seed=-1"),
        (lambda: minimize(bowl, BOX, "ssa", n_birds=1), "n_birds=1"),
        (lambda: minimize(bowl, BOX, "ssa", safety=2), "from 0 to 1"),
        (lambda: minimize(bowl, BOX, "ssa", birds=9), "no option 'birds'"),
        (lambda: minimize(bowl, BOX, "issa", parts=["levy"]), "'levy'"),
        (lambda: minimize(np.sum, BOX, "ssa", vectorized=True), "one number a point"),
        (lambda: minimize(lambda x: None, BOX), "one number a point"),
        (lambda: ssa.SSA(BOX).tell([[0, 0, 10]], [1]), "last ask"),
        (lambda: Problem("camel", 3), "only in 2-D"),
        (lambda: Problem("sphere", 2, [0, 101]), "within"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
