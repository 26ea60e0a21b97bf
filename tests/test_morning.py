"""A forecast that is issued once a day, for the day after."""

import datetime
import io
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from simulated import hourly

import ssa_lib as ssa
from ssa_lib.cli import main
from ssa_lib.forecasting.schedule import Schedule
from ssa_lib.tables import Grid

QUICK = {"n_trials": 2, "epochs": 1, "n_jobs": 1, "progress": False}
MORNING = {"gap": 15, "issued_at": "09:00", "test_from": "2024-01-26"}
FRAME = hourly(24 * 33)
HOUR = pd.Timedelta("1h")


def known_at(last, frame=FRAME):
    """The table on that morning: the load so far, and the holidays of two days more."""
    rows = frame[: pd.Timestamp(last) + 48 * HOUR].copy()
    rows.loc[rows.index > last, ["load", "temperature", "feels_like"]] = np.nan
    return rows


def morning(frame, **options):
    arguments = {"known": ["holiday"]} | QUICK | MORNING | options
    return ssa.Forecaster("load", 24, **arguments).fit(frame)


def day(date, zone=None):
    start = pd.Timestamp(date)
    hours = pd.date_range(start, start + 24 * HOUR, freq="h", tz=zone, inclusive="left")
    return list(hours)


@pytest.fixture(scope="module")
def model():
    return morning(known_at("2024-01-31 08:00"))


def test_only_the_issued_forecasts_are_scored(model):
    backtest = model.backtest_
    assert list(backtest["time"]) == list(FRAME["2024-01-26":"2024-01-30"].index)
    issued = backtest["time"].dt.normalize() - 16 * HOUR
    assert list(backtest["origin"]) == list(issued)
    assert list(model.step_scores_.index) == list(range(16, 40))

    load = FRAME["load"]
    errors = load[backtest["time"]].to_numpy() - load[issued].to_numpy()
    rmse = np.sqrt(np.mean(errors**2))
    assert model.scores_.loc["persistence", "rmse"] == pytest.approx(rmse)
    assert "5 forecasts issued at 09:00, for steps 16 to 39" in model.verdict()
    assert "short" not in model.verdict()


@pytest.mark.parametrize("regressor", [None, "linear"])
def test_the_search_is_judged_on_the_issued_forecasts(regressor):
    """The load is wild from 12:00 to 17:00, and we forecast 00:00 to 05:00."""
    is_wild = FRAME.index.hour.isin(range(12, 18))
    noise = np.random.default_rng(0).normal(0, 100, len(FRAME))
    frame = FRAME[["load"]].add(is_wild * noise, axis=0)
    options = QUICK | {"gap": 15, "issued_at": "09:00", "regressor": regressor}
    night = ssa.Forecaster("load", 6, **options).fit(frame)
    anywhen = ssa.Forecaster("load", 6, **options | {"issued_at": None}).fit(frame)
    assert night.study_.best_value < anywhen.study_.best_value / 2
    assert night.finalists_.filter(regex="error|seed").max(axis=None) < 30
    assert night.validation_.max() < 35 < anywhen.validation_.min()


@pytest.mark.parametrize("model", [{}, {"network": "lstm"}, {"regressor": "linear"}])
def test_the_steps_of_the_gap_do_not_count_in_the_search(model):
    """The error of a random walk grows with the root of the step."""
    walk = pd.DataFrame({"y": np.random.default_rng(0).normal(size=3000).cumsum()})
    late = ssa.Forecaster("y", 2, gap=30, **QUICK | model).fit(walk)
    error = late.study_.best_trial.user_attrs["error"]
    assert error == pytest.approx(late.validation_[late.chosen_], rel=0.1)
    assert list(late.predict().index) == [3030, 3031]
    assert set(late.backtest_["step"]) == {31, 32}


def test_no_choice_rests_on_a_row_after_the_first_issue(model):
    frame = known_at("2024-01-31 08:00")
    frame.loc["2024-01-25 09:00":, "load"] += 50
    other = morning(frame)
    assert other.split_.loc["test", "first"] == pd.Timestamp("2024-01-25 09:00")
    pd.testing.assert_frame_equal(other.finalists_, model.finalists_)
    first = [each.backtest_[["forecast", "upper"]][:24] for each in (model, other)]
    pd.testing.assert_frame_equal(*first)


def test_daily_updates_equal_the_backtest(tmp_path):
    """On more rows than smoothing reads, so that where it starts matters."""
    frame = hourly(24 * 120)
    frame["load"] += 5 * np.random.default_rng(0).normal(size=len(frame))
    frame["load"] += 20 * (frame.index.day_of_week < 5) - 2 * frame["temperature"]
    options = {"test_from": "2024-04-17"}
    backtest = morning(known_at("2024-04-26 08:00", frame), **options).backtest_
    morning(known_at("2024-04-21 08:00", frame), **options).save(tmp_path)
    model = ssa.load(tmp_path)
    assert "exponential smoothing" in model.shares_
    for last in pd.date_range("2024-04-22 08:00", periods=3):
        newer = known_at(last, frame)[last - 23 * HOUR :]
        forecast = model.update(newer).predict()
        tested = backtest[backtest["origin"] == last].set_index("time")
        np.testing.assert_allclose(forecast["forecast"], tested["forecast"], rtol=1e-6)
        assert model.readings_.index[-1] == last


@pytest.mark.parametrize("last", ["02:00", "07:00", "08:00", "09:00", "23:00"])
def test_a_late_or_an_early_reading_does_not_move_the_day(model, last):
    rows = known_at(f"2024-02-01 {last}")[:"2024-02-02"]
    forecast = model.predict(rows)
    assert list(forecast.index) == day("2024-02-02")
    assert (forecast["forecast"] - FRAME["load"]).abs().mean() < 8


def test_the_known_inputs_are_needed_to_the_end_of_that_day(model):
    rows = known_at("2024-02-01 05:00")[:"2024-02-02 21:00"]
    with pytest.raises(ssa.InputError, match="no value at 2024-02-02 22:00"):
        model.predict(rows)
    rest = FRAME["2024-02-02 22:00":]
    whole = model.predict(known_at("2024-02-01 05:00"))
    pd.testing.assert_frame_equal(model.predict(rows, future=rest), whole)


@pytest.mark.parametrize(("date", "hours"), [("2024-03-31", 23), ("2024-10-27", 25)])
def test_tomorrow_has_all_its_hours_when_the_clock_changes(date, hours):
    last = pd.Timestamp(date, tz="Europe/Berlin") - 16 * HOUR
    frame = FRAME[["load"]].set_axis(pd.date_range(end=last, periods=792, freq="h"))
    forecast = morning(frame, known=[], test_from=frame.index[-130]).predict()
    assert list(forecast.index) == day(date, "Europe/Berlin")
    assert forecast["forecast"].count() == hours


@pytest.mark.parametrize(
    ("step", "issued_at", "gap", "last", "first"),
    [
        ("15min", "09:00", 60, "01 08:45", "02 00:00"),
        ("h", "09:30", 15, "01 09:00", "02 00:00"),  # the hour from 09:00 has not ended
        ("h", "09:00", 39, "01 06:00", "03 00:00"),
        ("h", "00:00", 24, "01 23:00", "03 00:00"),
        ("h", "06:00", 0, "01 23:00", "02 06:00"),
    ],
)
def test_the_first_time_covered(step, issued_at, gap, last, first):
    grid = Grid.of(pd.DataFrame(index=pd.date_range("2024", periods=99, freq=step)))
    times = Schedule(4, gap, f"{issued_at}:00").covered(
        pd.Timestamp(f"2024-05-{last}"), grid
    )
    assert list(times) == list(pd.date_range(f"2024-05-{first}", periods=4, freq=step))


def test_dates_and_times_serve_as_arguments_and_are_saved(model, tmp_path):
    given = {"issued_at": datetime.time(9), "test_from": datetime.date(2024, 1, 26)}
    morning(known_at("2024-01-31 08:00"), **given).save(tmp_path)
    again = ssa.load(tmp_path)
    pd.testing.assert_frame_equal(again.predict(), model.predict())
    assert again.check(known_at("2024-01-31 08:00")).parts["test"].start == 24 * 24 + 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gap": -1}, "gap=-1"),
        ({"issued_at": "25:00"}, "time of day"),
        ({"issued_at": 9}, "time of day"),
        ({"test_from": "01/02/2024"}, "such as '2012-10-28'"),
        ({"test_from": "2025-01-01"}, "not within the readings"),
        (
            {"test_from": "2024-02-02 22:00", "gap": 0},
            "test part.*test_from that is earlier",
        ),
        ({"test_from": "2024-01-31"}, "test part has 3 issued forecasts"),
        ({"test_from": "2024-01-03"}, "test_from that is later"),
    ],
)
def test_a_bad_schedule_is_refused(options, message):
    with pytest.raises(ssa.InputError, match=message):
        ssa.Forecaster("load", 24, **MORNING | options).check(FRAME)


def test_days_have_no_time_of_issue():
    days = FRAME.set_axis(pd.date_range("2020", periods=len(FRAME)))
    with pytest.raises(ssa.InputError, match="several rows a day"):
        ssa.Forecaster("load", issued_at="09:00").check(days)


def test_a_log_does_not_resume_with_another_schedule(tmp_path):
    options = QUICK | {"storage": tmp_path / "log.db", "regressor": "linear"}
    ssa.Forecaster("load", 2, issued_at="09:00", **options).fit(FRAME)
    with pytest.raises(ssa.InputError, match="issued_at"):
        ssa.Forecaster("load", 2, issued_at="10:00", **options).fit(FRAME)


def test_importance_measures_each_input_in_the_targets_units():
    """Two draws of a standard normal input differ by √2."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1500, 3)), columns=["idle", "lead", "heat"])
    frame["y"] = 5 * frame["heat"] + 3 * frame["lead"].shift() + rng.normal(size=1500)
    model = ssa.Forecaster("y", known=["heat"], **QUICK).fit(frame)
    moves = model.importance().set_index("input")["importance"]
    assert list(moves.index) == ["heat", "lead", "idle"]
    np.testing.assert_allclose(moves, np.sqrt(2) * np.array([5, 3, 0]), atol=0.7)


def test_the_whole_job_on_the_command_line(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    known_at("2024-01-31 08:00").to_csv("load.csv")
    known_at("2024-02-01 08:00")["2024-01-31 09:00":].to_csv("today.csv")
    commands = [
        "forecast load.csv --target load --horizon 24 --known holiday --gap 15 "
        "--issued-at 09:00 --test-from 2024-01-26 --trials 2 --epochs 1 --jobs 1",
        "update results/model today.csv",
        "predict results/model --quantiles 0.1 0.9 --out tomorrow.csv",
    ]
    assert [main(command.split()) for command in commands] == [0, 0, 0]
    scores = pd.read_csv("results/scores.csv", index_col=0)
    np.testing.assert_allclose(scores["rmse"], model.scores_["rmse"], rtol=1e-4)
    tomorrow = pd.read_csv("tomorrow.csv", index_col=0, parse_dates=True)
    assert list(tomorrow.index) == day("2024-02-02")
    assert (tomorrow["q0.1"] < tomorrow["q0.9"]).all()

    capsys.readouterr()
    assert main(["importance", "results/model", "--figure", "inputs.svg"]) == 0
    ranked = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert ranked["input"][0] == "holiday"
    assert "holiday" in (tmp_path / "inputs.svg").read_text(encoding="utf-8")


def test_fit_predict_refuses_absent_known_values_before_the_search(model):
    fresh = ssa.Forecaster("load", 24, known=["holiday"], **QUICK | MORNING)
    with pytest.raises(ssa.InputError, match="'holiday' is declared known"):
        fresh.fit_predict(FRAME)
    assert not hasattr(fresh, "study_")
    forecast = fresh.fit_predict(known_at("2024-01-31 08:00"))
    pd.testing.assert_frame_equal(forecast, model.predict())


def test_a_named_day_is_forecast_though_the_readings_end_the_day_before(model):
    rows = known_at("2024-01-31 23:00")
    assert list(model.predict(rows).index) == day("2024-02-01")
    forecast = model.predict(rows, issued_on="2024-02-01")
    assert list(forecast.index) == day("2024-02-02")
    assert (forecast["forecast"] - FRAME["load"]).abs().mean() < 8
    assert (forecast["upper"] - forecast["lower"]).min() > 4
    for issued_on in ("2024-01-30", "2024-02-05"):
        with pytest.raises(ssa.InputError, match=f"issued on {issued_on}"):
            model.predict(rows, issued_on=issued_on)


def test_known_values_for_other_times_are_refused(model):
    with pytest.raises(ssa.InputError, match="future has no row from 2024-01-31 09:00"):
        model.predict(future=FRAME[:48])


@pytest.mark.filterwarnings("ignore:A long gap")
def test_overwrite_takes_back_a_row_with_a_wrong_date(model):
    today = known_at("2024-02-01 08:00")["2024-01-31 09:00":]
    right = deepcopy(model).update(today).predict()
    mistyped = FRAME[-1:].shift(9, freq="D")
    spoilt = deepcopy(model).update(pd.concat([today, mistyped]))
    assert spoilt.update(today).readings_.index[-1] == mistyped.index[0]
    with pytest.raises(ssa.InputError, match="would leave 60 of the model's"):
        spoilt.update(FRAME[:60], overwrite=True)
    mended = spoilt.update(today, overwrite=True).predict()
    pd.testing.assert_series_equal(mended["forecast"], right["forecast"])


def shop(saturday_until):
    times = FRAME.index
    closes = np.select(
        [times.day_of_week < 5, times.day_of_week == 5], [18, saturday_until]
    )
    return FRAME.loc[(times.hour >= 8) & (times.hour < closes), ["load"]]


@pytest.mark.parametrize(
    ("issued_at", "gap"), [("09:00", 9), ("07:00", 0), ("19:00", 0)]
)
def test_a_closed_day_issues_nothing(issued_at, gap):
    options = {"issued_at": issued_at, "gap": gap, "test_from": "2024-01-24"}
    model = ssa.Forecaster("load", 10, **QUICK | options).fit(shop(0))
    assert list(model.backtest_["time"]) == list(shop(0)["2024-01-24":].index)


def test_days_of_unequal_length_are_refused():
    with pytest.raises(ssa.InputError, match="start at 08:00 or at 14:00"):
        ssa.Forecaster("load", 10, gap=9, issued_at="09:00").check(shop(12))
