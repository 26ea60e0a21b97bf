import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from optuna.distributions import IntDistribution

import ssa_lib as ssa


def quick(target="load", horizon=3, **options):
    defaults = {"n_trials": 3, "epochs": 3, "n_jobs": 1, "progress": False}
    return ssa.Forecaster(target, horizon, **defaults | options)


@pytest.fixture(scope="module")
def model(hourly):
    return quick(n_trials=6, epochs=6).fit(hourly())


def test_forecast_follows_the_last_row(model):
    forecast = model.predict()
    assert list(forecast.index) == list(
        pd.date_range("2024-01-26", periods=3, freq="h")
    )
    assert (
        (forecast["lower"] < forecast["forecast"])
        & (forecast["forecast"] < forecast["upper"])
    ).all()
    assert model.scores_.loc["tuned", "skill"] > 0.2


@pytest.mark.parametrize("end", [590, 596, 603])
def test_the_forecast_is_the_coming_part_of_a_wave(end):
    hours = np.arange(end + 3)
    wave = 100 + 20 * np.sin(2 * np.pi * hours / 24)
    noise = np.random.default_rng(end).normal(0, 0.3, end)
    times = pd.date_range("2024", periods=end, freq="h")
    frame = pd.DataFrame({"load": wave[:end] + noise}, times)
    forecast = quick(network="lstm").fit(frame).predict()["forecast"]
    np.testing.assert_allclose(forecast, wave[end:], atol=0.6)


def test_backtest_starts_at_every_step_and_gives_the_scores(model, hourly):
    load, backtest = hourly()["load"], model.backtest_
    assert list(backtest["origin"].unique()) == list(load.index[509:597])
    np.testing.assert_array_equal(backtest["actual"], load[backtest["time"]])
    np.testing.assert_allclose(backtest["persistence"], load[backtest["origin"]])
    np.testing.assert_allclose(
        backtest["seasonal_naive"], load[backtest["time"] - pd.Timedelta("24h")]
    )
    assert model.scores_.loc["tuned", "rmse"] == pytest.approx(
        ((backtest["actual"] - backtest["forecast"]) ** 2).mean() ** 0.5
    )
    assert model.split_["rows"].tolist() == [420, 90, 90]
    assert len(model.study_.trials) == 6


def test_the_model_handed_over_has_learnt_from_the_test_part(hourly):
    frame = hourly()
    louder = frame.assign(
        load=frame["load"]
        + np.where(np.arange(600) >= 520, 30 * np.sin(np.arange(600)), 0)
    )
    assert not np.allclose(
        quick().fit(frame).predict(frame.iloc[:400]),
        quick().fit(louder).predict(frame.iloc[:400]),
    )


def test_newer_rows_are_matched_by_name_and_joined_to_the_stored_ones(model, hourly):
    pd.testing.assert_frame_equal(model.predict(hourly()), model.predict())
    newer = hourly(30, seed=1).shift(600, freq="h")
    expected = model.predict(pd.concat([hourly(), newer]))
    assert expected.index[0] == pd.Timestamp("2024-01-27 06:00")
    untidy = newer.iloc[::-1, ::-1].rename(columns=str.upper).assign(note="x")
    pd.testing.assert_frame_equal(model.predict(untidy), expected)


def test_predict_says_what_it_lacks(model, hourly):
    with pytest.raises(ssa.InputError, match="no column 'temperature'"):
        model.predict(hourly().drop(columns="temperature"))
    with pytest.raises(
        ssa.InputError, match="30 readings lead up to .* give earlier rows"
    ):
        model.predict(hourly(30).shift(5000, freq="h"))
    with pytest.raises(ssa.InputError, match="steps of 1 hour"):
        model.predict(hourly().iloc[::24])
    with pytest.raises(ssa.InputError, match="not fitted"):
        quick().predict()


def test_a_recent_outage_is_filled_from_the_last_period_and_named(model, hourly):
    broken = hourly().drop(hourly().index[-14:-2])
    with pytest.warns(UserWarning, match="A long gap ends 2 rows before"):
        np.testing.assert_allclose(model.predict(broken), model.predict(), rtol=0.15)
    assert "A long gap ends 2 rows before" in quick().fit(broken).verdict()


def test_known_inputs_help_and_their_future_is_required(model, hourly):
    frame = hourly()
    informed = quick(known=["holiday"]).fit(frame)
    assert (
        informed.scores_.loc["tuned", "rmse"] < 0.6 * model.scores_.loc["tuned", "rmse"]
    )
    future = pd.DataFrame(
        {"holiday": [1.0, 1.0, 1.0]}, pd.date_range("2024-01-26", periods=3, freq="h")
    )
    assert (informed.predict(future=future * 0) - informed.predict(future=future))[
        "forecast"
    ].min() > 10
    pd.testing.assert_frame_equal(
        informed.predict(pd.concat([frame, future])), informed.predict(future=future)
    )
    with pytest.raises(ssa.InputError, match="'holiday' .* 2024-01-26 02:00"):
        informed.predict(future=future.iloc[:2])
    with pytest.raises(ssa.InputError, match="'holiday' .* 2024-01-26 00:00"):
        informed.check(frame)


def test_a_pattern_that_repeats_exactly_is_forecast_exactly():
    pattern = np.tile(np.random.default_rng(0).normal(size=12), 40)
    model = quick("y", n_trials=8).fit(pd.DataFrame({"y": pattern}))
    np.testing.assert_allclose(model.predict()["forecast"], pattern[:3], atol=1e-3)
    assert list(model.predict().index) == [480, 481, 482]


def test_a_random_walk_is_no_better_than_persistence():
    walk = pd.DataFrame({"y": np.random.default_rng(0).normal(size=800).cumsum()})
    model = quick("y", 1).fit(walk)
    assert "% better than persistence" not in model.verdict()
    assert abs(model.scores_.loc["tuned", "skill"]) < 0.02


def test_drift_does_not_defeat_it(hourly):
    frame = hourly().assign(load=lambda frame: frame["load"] + 2.0 * np.arange(600))
    assert quick().fit(frame).scores_.loc["tuned", "skill"] > 0.2


@pytest.mark.parametrize("as_text", [False, True])
def test_a_time_that_is_not_yet_the_index_is_used(model, hourly, as_text):
    newest_first = (
        hourly().reset_index().astype({"time": str} if as_text else {}).iloc[::-1]
    )
    pd.testing.assert_frame_equal(model.predict(newest_first), model.predict())
    pd.testing.assert_frame_equal(
        model.predict(newest_first.set_index("time")), model.predict()
    )


def test_a_glitch_in_an_input_cannot_run_away_with_the_forecast(model, hourly):
    frame = hourly()
    frame.iloc[-1, 1] = 1e9
    assert model.predict(frame)["forecast"].between(0, 300).all()


def test_intervals_cover(hourly):
    assert (
        0.85
        <= quick(n_trials=1, epochs=1).fit(hourly(4000)).step_scores_["coverage"].mean()
        <= 0.95
    )


def test_gaps_are_neither_bridged_nor_scored(hourly):
    frame = hourly(1000)
    short, long = frame.index[[880]], frame.index[900:920]
    backtest = quick(space={"window": 12}).fit(frame.drop(short.union(long))).backtest_
    assert not backtest["time"].isin(short.union(long)).any()
    assert not backtest["origin"].between(frame.index[903], frame.index[930]).any()
    assert frame.index[931] in set(backtest["origin"])
    assert (
        backtest["time"] - backtest["origin"] == pd.to_timedelta(backtest["step"], "h")
    ).all()


@pytest.mark.parametrize(
    ("step", "rows", "zone"),
    [
        ("B", 300, None),
        ("MS", 60, None),
        ("ME", 120, None),
        ("W", 200, None),
        ("h", 2158, "Europe/Berlin"),
    ],
)
def test_forecasts_fall_on_the_calendar_and_survive_saving(step, rows, zone, tmp_path):
    times = pd.date_range("2024-01-01", periods=rows + 3, freq=step, tz=zone)
    frame = pd.DataFrame(
        {"y": np.random.default_rng(0).normal(size=rows).cumsum()}, times[:-3]
    )
    fitted = quick("y", n_trials=1, epochs=1).fit(frame)
    assert list(fitted.predict().index) == list(times[-3:])
    fitted.save(tmp_path)
    pd.testing.assert_frame_equal(ssa.load(tmp_path).predict(), fitted.predict())


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"target": "lode"}, 600, "no column 'lode'"),
        ({"target": "note"}, 600, "holds the text"),
        ({}, 20, "62 are enough"),
        ({"horizon": 700}, 600, "longer than the 600 rows"),
        ({"horizon": 250}, 600, "shorten the horizon"),
        ({"horizon": 0}, 600, "horizon=0"),
        ({"network": "rnn"}, 600, "network='rnn'"),
        ({"coverage": [0.5, 0.9]}, 600, "one share"),
        ({"coverage": "90%"}, 600, "one share"),
        ({"split": ("a", "b", "c")}, 600, "three shares"),
        ({"space": {"window": 1}}, 600, "at least 2"),
        ({"space": [("units", 8)]}, 600, "give a dict"),
        ({"split": (0.7, 0.3)}, 600, "three shares"),
        ({"known": ["load"]}, 600, "names the target"),
        ({"space": {"unit": 8}}, 600, "'unit' is not known"),
        ({"space": {"units": (8, 16)}}, 600, "Optuna distribution"),
        ({"space": {"dropout": 1.0}}, 600, "between 0 and 1"),
        ({"space": {"family": "arima"}}, 600, "family='arima'"),
        ({"quantiles": 0.9}, 600, "a list of shares"),
        ({"quantiles": [10, 90]}, 600, "a list of shares"),
        ({"bounds": 100}, 600, "a lower and a higher number"),
        ({"bounds": (5, 0)}, 600, "a lower and a higher number"),
        ({"bounds": (0, 1)}, 600, "100% of the readings lie outside"),
        ({"holidays": "Atlantis"}, 600, "ISO 3166"),
    ],
)
def test_bad_input_is_refused(hourly, options, rows, message):
    with pytest.raises(ssa.InputError, match=message):
        quick(**options).check(hourly(rows).assign(note="ok"))


def test_own_space_and_two_objectives(hourly):
    space = {"units": IntDistribution(2, 12), "window": 6}
    study = quick(optimizer="nsga2", n_trials=8, space=space).fit(hourly()).study_
    assert all(
        2 <= t.params["units"] <= 12 and t.params["window"] == 6 for t in study.trials
    )
    errors, sizes = zip(
        *sorted(trial.values for trial in study.best_trials), strict=True
    )
    assert list(sizes) == sorted(sizes, reverse=True)


@pytest.mark.parametrize(
    "options",
    [
        {"space": {"base": "linear"}},
        {"space": {"base": "seasonal_naive"}, "known": ["holiday"]},
        {"recipe": "plain"},
        {"recipe": "plain", "network": "cnn-lstm", "layers": 2, "known": ["holiday"]},
    ],
)
def test_keras_model_gives_the_forecast(hourly, options):
    frame = hourly()
    frame.iloc[-3:, 0] = np.nan
    fitted = quick(**{"network": "lstm"} | options).fit(frame)
    x, offset, scale = fitted.keras_inputs()
    forecast = offset + scale * fitted.to_keras()(x).numpy()
    np.testing.assert_allclose(forecast[0], fitted.predict()["forecast"], rtol=1e-5)


def test_fresh_processes_and_two_workers_give_the_same_trials(model, hourly, tmp_path):
    hourly().to_pickle(tmp_path / "frame.pkl")
    script = (
        "import sys, pandas as pd, ssa_lib as ssa\n"
        "model = ssa.Forecaster('load', 3, n_trials=6, epochs=6, n_jobs=2)\n"
        "model.fit(pd.read_pickle('frame.pkl'))\n"
        "model.save('model'); assert 'tensorflow' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    other = ssa.load(tmp_path / "model")
    assert [(t.params, t.values) for t in other.study_.trials] == [
        (t.params, t.values) for t in model.study_.trials
    ]
    for name in ("scores_", "backtest_", "finalists_", "history_", "split_"):
        pd.testing.assert_frame_equal(
            getattr(other, name), getattr(model, name), check_exact=True
        )
    pd.testing.assert_frame_equal(other.predict(), model.predict(), check_exact=True)


def test_a_stored_search_resumes_and_refuses_other_data(hourly, tmp_path):
    first = quick(storage=tmp_path / "run.db", n_trials=4).fit(hourly()).study_.trials
    more = quick(storage=tmp_path / "run.db", n_trials=6).fit(hourly()).study_.trials
    assert [t.user_attrs for t in more[:4]] == [t.user_attrs for t in first]
    with pytest.raises(ssa.InputError, match="horizon"):
        quick(storage=tmp_path / "run.db", horizon=2).fit(hourly())
    with pytest.raises(ssa.InputError, match="table"):
        quick(storage=tmp_path / "run.db").fit(hourly(seed=1))


@pytest.mark.parametrize("stuck_at", [0.1, 7.1, 1234.567])
def test_skill_is_undefined_where_a_naive_forecast_is_exact(hourly, stuck_at):
    frame = hourly()
    frame.loc[frame.index[-150:], "load"] = stuck_at
    scores = quick(regressor="linear", n_trials=1).fit(frame).scores_
    assert scores[["r2", "skill"]].isna().all(axis=None)
