"""Change every value after a time in the test part: nothing before it may change."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from scipy.signal import argrelmax, argrelmin, lfilter, savgol_filter
from simulated import (
    ATTENTION_SPACE,
    TREES,
    TREES_SPACE,
    attention,
    hourly,
    plant,
)
from statsmodels.tsa.seasonal import STL

import ssa_lib as ssa
from ssa_lib.forecasting.leaks import made_from_the_future

QUICK = {"n_trials": 5, "epochs": 2, "n_jobs": 1, "progress": False}
FAMILIES = ["linear", "smoothing", "gp", "boosting", "dense", "lstm"]
OPTIONS = [
    {"n_trials": 10, "quantiles": [0.3]},  # every family, and a backtest that learns
    {"n_trials": 8, "horizon": 30, "holidays": "US"},  # beyond one period
    *({"space": {"family": each}, "n_trials": 2, "horizon": 26} for each in FAMILIES),
    {"network": "lstm", "known": ["holiday"]},
    {"network": "cnn-lstm", "optimizer": "issa"},
    {"layers": 2, "loss": "mae", "optimizer": "ssa"},
    {"network": "cnn-lstm", "layers": 2, "recipe": "plain", "optimizer": "woa"},
    {"recipe": "plain", "scaling": "zscore", "collinear": "drop", "optimizer": "pso"},
    {"scaling": "minmax", "collinear": "pca", "optimizer": "tpe"},
    {"known": ["holiday"], "repair_outliers": True, "optimizer": "random"},
    {"optimizer": "nsga2", "inputs": ["temperature"], "space": {"window": 12}},
    {"network": attention, "space": ATTENTION_SPACE, "known": ["holiday"]},
    {"regressor": TREES, "space": TREES_SPACE, "known": ["holiday"]},
    {"regressor": TREES, "space": TREES_SPACE, "horizon": 30},  # beyond one period
]


def trials_of(model):
    trials = model.study_.trials
    return [(each.params, each.values, each.intermediate_values) for each in trials]


def decided_by(frame, time, options):
    model = ssa.Forecaster("load", **QUICK | {"horizon": 3} | options)
    model.inputs = options.get("inputs", list(frame))  # so that a leaky one stays
    model.fit(frame)
    issued = model.backtest_.query("origin <= @time").drop(columns="actual")
    assert issued["origin"].max() == time
    return trials_of(model), model.chosen_, issued.to_dict("list")


def leaks(row, prepare=lambda frame: frame, **options):
    frame = hourly()
    # Gaps tempt a filler to look ahead.
    frame.iloc[[100, 450, row - 1, row], 1] = np.nan
    frame.iloc[[200, 460, row - 7], 0] = np.nan
    time = frame.index[row]
    later = frame.index > time
    columns = frame.columns.difference(options.get("known", []))
    noise = np.random.default_rng(0).normal(0, 500, (later.sum(), 1))
    changed = frame.copy()
    changed.loc[later, columns] = -7 * frame.loc[later, columns] + noise
    before = decided_by(prepare(frame), time, options)
    return before != decided_by(prepare(changed), time, options)


@pytest.mark.parametrize("options", OPTIONS, ids=lambda each: "-".join(each))
def test_nothing_leaks(options):
    assert not leaks(550, **options)


def test_nothing_leaks_from_the_first_row_of_the_test_part():
    assert not leaks(509)


def scaled_on_everything(frame):
    return (frame - frame.min()) / (frame.max() - frame.min())


def with_centred_mean(frame):
    smooth = frame["load"].rolling(5, center=True, min_periods=1).mean()
    return frame.assign(smooth=smooth)


@pytest.mark.parametrize(
    "prepare", [scaled_on_everything, with_centred_mean, pd.DataFrame.interpolate]
)
def test_a_leaky_pipeline_is_caught(prepare):
    assert leaks(550, prepare)


def test_a_named_input_that_gives_the_future_away_gets_a_warning():
    frame = hourly()
    frame["oracle"] = frame["load"].shift(-2) / 10
    with pytest.warns(UserWarning, match="'oracle' nearly equals the target 2 step"):
        model = ssa.Forecaster("load", 3, inputs=["oracle"], **QUICK).fit(frame)
    assert len(model.warnings_) == 1
    assert "'oracle'" in model.verdict()


@pytest.mark.parametrize(
    "options",
    [
        {"model": "svr"},
        {"model": "bp"},
        {"model": "lstm"},
        {"model": attention, "space": ATTENTION_SPACE},
        {"model": TREES, "space": TREES_SPACE},
    ],
    ids=["svr", "bp", "lstm", "attention", "trees"],
)
def test_nothing_leaks_into_a_sensor(options):
    """The test is rows 150–199. Every later target changes, and inputs from 160."""

    def decided(table):
        settings = QUICK | {"group": "run", "lags": 2} | options
        sensor = ssa.SoftSensor(["titre", "waste"], **settings).fit(table)
        early = sensor.predictions_.loc[lambda rows: rows.index < 160]
        assert len(early) == 20
        return trials_of(sensor), sensor.teams_, early.drop(columns="actual").to_dict()

    changed = plant()
    changed.loc[150:, ["titre", "waste"]] *= -7
    changed.loc[160:, "feed"] *= 50
    assert decided(changed) == decided(plant())


def modes(series):
    """Two bands of the whole series' spectrum, filtered as VMD filters them."""
    spectrum = np.fft.rfft(series)
    frequencies = np.fft.rfftfreq(len(series))
    filters = [1 / (1 + 2000 * (frequencies - centre) ** 2) for centre in (0, 0.1)]
    return [np.fft.irfft(spectrum * each, len(series)) for each in filters]


MADE_FROM_THE_FUTURE = {
    "centred mean": lambda y: y.rolling(5, center=True).mean().round(3),
    "long centred mean": lambda y: y.rolling(49, center=True, min_periods=1).mean(),
    "rounded centred mean": lambda y: y.rolling(7, center=True).mean().round(),
    "even centred mean": lambda y: y.rolling(4, center=True).mean().round(2),
    "slow mode": lambda y: modes(y)[0],
    "fast mode": lambda y: modes(y)[1],
    "Savitzky-Golay": lambda y: savgol_filter(y, 11, 3),
    "next value": lambda y: y.shift(-1) / 10,
}
HONEST = {
    "trailing mean": lambda y: y.rolling(5).mean().round(3),
    "long exponential mean": lambda y: y.ewm(span=500).mean(),
    "copy": lambda y: 2 * y,
    "noisy forecast": lambda y: (
        y.shift(-1) + np.random.default_rng(1).normal(0, 1, 900)
    ),
    "clean driver": lambda y: (
        y.shift(-2) + np.random.default_rng(1).normal(0, 0.1, 900)
    ),
    "inflow": lambda y: (
        y.diff().shift(-1) + np.random.default_rng(1).normal(0, 0.1, 900)
    ),
    "daily wave": lambda y: np.sin(np.arange(900) * np.pi / 12),
}


@pytest.mark.filterwarnings("ignore:Input 'x'")
@pytest.mark.parametrize("name", MADE_FROM_THE_FUTURE | HONEST)
def test_an_input_made_from_the_future_is_left_out_unless_it_is_named(name):
    walk = pd.Series(np.random.default_rng(0).normal(size=900).cumsum())
    frame = pd.DataFrame({"y": walk, "x": (MADE_FROM_THE_FUTURE | HONEST)[name](walk)})
    settings = QUICK | {"n_trials": 1}
    model = ssa.Forecaster("y", **settings).fit(frame)
    if name in HONEST:
        assert model.left_out_ == {}
        return
    assert model.left_out_ == {"x": "made from the target's future"}
    assert "Input 'x' is left out" in model.verdict()
    assert model.scores_.loc["tuned", "skill"] < 0.02
    assert len(model.predict(frame[["y"]])) == 1
    listed = ssa.Forecaster("y", inputs=["x"], **settings).fit(frame)
    assert listed.left_out_ == {}
    assert "the scores are too good" in listed.verdict()


HOURS = pd.date_range("2021-03-01 05:00", periods=1600, freq="h")
N_TRAINING = 1100


def noise(seed, memory=0.0):
    shocks = np.random.default_rng(seed).normal(size=len(HOURS))
    return pd.Series(lfilter([1], [1, -memory], shocks), HOURS)


def demand():
    return 50 + 4 * np.sin(HOURS.hour.to_numpy() * np.pi / 12) + noise(0, 0.9)


def empirical_modes(y, n_modes=5):
    """EMD: take out the mean of the two envelopes, again and again."""
    rows = np.arange(len(y))

    def envelope(x, turns):
        return CubicSpline(turns, x[turns])(rows.clip(turns[0], turns[-1]))

    parts = []
    rest = y.to_numpy()
    for _ in range(n_modes):
        mode = rest
        for _ in range(10):
            upper = envelope(mode, argrelmax(mode)[0])
            lower = envelope(mode, argrelmin(mode)[0])
            mode = mode - (upper + lower) / 2
        parts.append(mode)
        rest = rest - mode
    return [*parts, rest]


def wavelet_bands(y, shrink=lambda details: details):
    """Three levels of Daubechies' four-point wavelet, and what they leave."""
    low = np.array([1 + 3**0.5, 3 + 3**0.5, 3 - 3**0.5, 1 - 3**0.5]) / 32**0.5
    high = low[::-1] * [1, -1, 1, -1]

    def halved(basis, taps):
        return sum(tap * np.roll(basis, -k, axis=0)[::2] for k, tap in enumerate(taps))

    bands = []
    basis = np.eye(len(y))
    for _ in range(3):
        wavelets = halved(basis, high)
        bands.append(shrink(wavelets @ y.to_numpy()) @ wavelets)
        basis = halved(basis, low)
    return [*bands, basis @ y.to_numpy() @ basis]


def singular_spectrum(y, width=24):
    windows = np.lib.stride_tricks.sliding_window_view(y, width)
    vectors = np.linalg.svd(windows, full_matrices=False).Vh[:4]
    counts = np.convolve(np.ones(len(windows)), np.ones(width))
    return [np.convolve(windows @ each, each) / counts for each in vectors]


def stl(y, **options):
    parts = STL(y, 24, **options).fit()
    return [parts.trend, parts.seasonal, parts.resid]


def daily(y, statistic, days_ago=0):
    days = y.resample("D").agg(statistic).shift(days_ago)
    return days.reindex(y.index, method="ffill")


def between_means(y, method, **options):
    return y.resample("D", **options).mean().reindex(y.index).interpolate(method)


def chain(y, *links, center=True):
    for statistic, width in links:
        y = y.rolling(width, center=center).agg(statistic)
    return y


CHAINS = [
    [("median", 5), ("mean", 5)],
    [("median", 7), ("median", 7)],
    [("mean", 5), ("median", 9)],
    [("median", 3)] * 4,
    [("median", 5), ("mean", 4)],
    [("median", 24), ("mean", 6)],
    [("max", 13), ("mean", 7)],
    [("min", 5), ("mean", 3)],
]
STATISTICS = ["mean", "median", "max", "min", "std", "sum"]
LEAKY_SETS = {
    "EMD": empirical_modes,
    "EMD without its residue": lambda y: empirical_modes(y)[:-1],
    "EMD without its first mode": lambda y: [y - empirical_modes(y)[0]],
    "wavelet bands": wavelet_bands,
    "one wavelet band": lambda y: [wavelet_bands(y)[1]],
    "denoised": lambda y: [sum(wavelet_bands(y, lambda d: d - d.clip(-1, 1)))],
    "singular spectrum": singular_spectrum,
    "STL": stl,
    "robust STL": lambda y: stl(y, robust=True),
    "centred": lambda y: [y.rolling(9, center=True).agg(each) for each in STATISTICS],
    "chains": lambda y: [chain(y, *links).round(2) for links in CHAINS],
    "rounded": lambda y: [y.rolling(24, center=True).median().round(2)],
    "forward": lambda y: [y.rolling(12).max().shift(-12)],
    "today": lambda y: [daily(y, each).round(3) for each in STATISTICS],
    "tomorrow": lambda y: [daily(y, "max", -1)],
    "this week": lambda y: [y.groupby(HOURS.to_period("W")).transform("mean")],
    "odd blocks": lambda y: [y.groupby(np.arange(len(y)) // 11).transform("min")],
    "anomaly": lambda y: [y - daily(y, "mean")],
    "interpolated": lambda y: [
        between_means(y, "linear"),
        between_means(y, "cubic"),
        between_means(y, "linear", label="right"),
    ],
}


def honest_inputs(y):
    share = 1 / (1 + np.exp(-noise(1, 0.8) / 4))
    columns = [
        *(y.rolling(width).agg(each) for each in STATISTICS for width in (2, 24)),
        *(daily(y, each, 1) for each in STATISTICS),
        *(chain(y, *links, center=False) for links in CHAINS),
        y.groupby(HOURS.date).cummin(),
        y - y.rolling(24).mean(),
        share * y,
        (1 - share) * y,
        y.shift(-1) + noise(2) / 10,
        daily(y + noise(3), "max", -1),
        HOURS.hour,
        HOURS.day_of_week,
    ]
    return pd.DataFrame({f"real {k}": x for k, x in enumerate(columns)}, HOURS)


def screened(inputs, y):
    return set(made_from_the_future(inputs[:N_TRAINING], y[:N_TRAINING]))


@pytest.mark.parametrize("name", LEAKY_SETS)
def test_leaks_are_named_and_the_real_inputs_beside_them_stay(name):
    y = demand()
    leaky = {f"leak {k}": x for k, x in enumerate(LEAKY_SETS[name](y))}
    assert screened(honest_inputs(y).assign(**leaky), y) == set(leaky)


def test_gaps_hide_no_leak():
    y = demand()
    y.iloc[[300, 301, 700]] = np.nan
    inputs = {"peak": daily(y, "max"), "median": y.rolling(5, center=True).median()}
    inputs["chain"] = chain(y, *CHAINS[0])
    assert screened(pd.DataFrame(inputs).assign(blank=np.nan), y) == set(inputs)


@pytest.mark.parametrize("spike", [0, 1])
def test_a_true_state_stays_though_the_target_measures_it_with_spikes(spike):
    state = daily(noise(1), "first")
    y = state + noise(2) / 30 + spike * noise(3) * (noise(4) > 2)
    assert screened(state.to_frame("state"), y) == set()


def test_a_trailing_filter_that_seldom_changes_the_target_stays():
    """In its usual rows it is the target, which either regression finds exactly."""
    y = np.exp(0.3 * noise(9, 0.95))[:500]
    medians = y.rolling(7).median()
    distances = (y - medians).abs()
    inputs = {
        share: y.where(distances < distances.quantile(share), medians)
        for share in (0.8, 0.85, 0.9, 0.95, 0.98)
    }
    assert screened(pd.DataFrame(inputs), y) == set()


def test_real_parts_of_a_total_stay():
    cycle = 5 * np.sin(np.arange(len(HOURS)) * np.pi / 12) + noise(1) / 10
    battery = noise(2, 0.5).diff()
    parts = pd.DataFrame({"base": noise(3, 0.99), "cycle": cycle, "battery": battery})
    assert screened(parts, parts.sum(axis="columns")) == set()


def test_a_target_that_only_counts_has_no_future_to_give_away():
    y = pd.Series(np.arange(200.0))
    assert screened((y % 7).to_frame("weekday"), y) == set()


def test_a_set_point_stays():
    set_point = daily(50 + 5 * noise(1), "first").round(1)
    y = set_point.shift(1) + noise(2)
    assert screened(set_point.to_frame("set point"), y) == set()


def test_nothing_leaks_in_a_short_series():
    """Its forecasts reach beyond the end of their part."""

    def decided(y):
        frame = pd.DataFrame({"y": y}, pd.date_range("2015", periods=48, freq="MS"))
        model = ssa.Forecaster("y", 12, **QUICK).fit(frame)
        first = model.backtest_.drop(columns="actual").iloc[:7]
        return trials_of(model), model.validation_.to_dict(), first.to_dict()

    y = np.sin(np.arange(48) * np.pi / 6) + np.random.default_rng(0).normal(0, 0.1, 48)
    assert decided(y) == decided(np.append(y[:41], 50 * y[41:]))
