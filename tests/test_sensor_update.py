"""Laboratory values correct a sensor in use, but never before they are known."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from simulated import delayed_plant, plant

import ssa_lib as ssa
from ssa_lib.cli import main
from ssa_lib.sensors import history

QUICK = {"n_jobs": 1, "progress": False}
TABLE = delayed_plant(2000)
KNOWN = 500
HOUR = pd.Timedelta(hours=1)
LATER = TABLE.iloc[KNOWN:]
SHIFTED = LATER.assign(y=LATER["y"] + 1)  # by ten times the noise


@pytest.fixture(scope="module")
def fitted():
    return ssa.SoftSensor("y", "pls", lags=5, **QUICK).fit(TABLE.iloc[:KNOWN])


@pytest.fixture
def sensor(fitted):
    return deepcopy(fitted)


def in_use(sensor, rows, every=10):
    """Each block of rows is estimated, and then brings the value of its first row."""
    estimates = []
    for start in range(0, len(rows), every):
        block = rows.iloc[start : start + every]
        estimates.append(sensor.predict(block))
        sensor.update(block.iloc[[0]])
    return pd.concat(estimates)


def with_reports(rows, every=10):
    """The same values as `in_use` gives, each with the time of its result."""
    rows = rows.assign(y=rows["y"].iloc[::every], reported=rows.index + every * HOUR)
    return rows.assign(reported=rows["reported"].where(rows["y"].notna()))


def rmse(result, rows):
    return ssa.score(rows["y"], result["y"])["rmse"]


@pytest.mark.parametrize("numbered", [False, True])
def test_the_bias_follows_a_drift_and_the_interval_holds(numbered):
    table = TABLE.reset_index(drop=True) if numbered else TABLE
    sensor = ssa.SoftSensor("y", "pls", lags=5, **QUICK).fit(table.iloc[:KNOWN])
    rows = table.iloc[KNOWN:].copy()
    rows["y"] += np.linspace(0, 2, len(rows))
    assert rmse(sensor.predict(rows), rows) > 1
    result = in_use(sensor, rows)
    assert rmse(result, rows) < 0.15
    assert 0.85 < rows["y"].between(result["y_lower"], result["y_upper"]).mean() < 0.95


def test_a_steady_plant_is_not_chased(sensor):
    untouched = rmse(deepcopy(sensor).predict(LATER), LATER)
    assert rmse(in_use(sensor, LATER), LATER) < 1.04 * untouched


def test_the_interval_follows_the_recent_errors(sensor):
    noise = np.random.default_rng(1).normal(0, 0.5, len(LATER))
    result = in_use(sensor, LATER.assign(y=LATER["y"] + noise))
    half_widths = result["y_upper"] - result["y"]
    assert half_widths.iloc[0] == pytest.approx(1.645 * 0.1, rel=0.25)
    assert half_widths.iloc[-500:].mean() == pytest.approx(1.645 * 0.5, rel=0.25)


def test_the_interval_is_of_errors_that_were_made_before_the_values_came(sensor):
    """The plant swings slowly, and its values come in one file."""
    rows = LATER.iloc[:200].copy()
    rows["y"] += np.sin(np.arange(200) / 30)
    errors = (sensor.predict(rows)["y"] - rows["y"]).abs()
    result = sensor.update(rows).predict(LATER.iloc[[200]])
    half_width = (result["y_upper"] - result["y"]).item()
    assert half_width == pytest.approx(errors.tail(39).nlargest(4).min())


def test_a_result_reported_at_noon_cannot_change_ten_o_clock(sensor):
    day = SHIFTED.iloc[:48]
    before = sensor.predict(day)
    noon = pd.Timestamp("2024-01-22 12:00")
    lab = pd.DataFrame({"sampled": [noon - 4 * HOUR], "done": [noon], "y": [9.0]})
    sensor.update(ssa.join_lab(day.drop(columns="y"), lab, "sampled", "done"))
    changed = sensor.predict(day)["y"] != before["y"]
    assert changed.tolist() == (day.index >= noon).tolist()


@pytest.mark.parametrize("name", ["reported", "Reported"])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%d %b %Y %H:%M", "%d/%m/%Y %H:%M"])
def test_a_result_time_may_be_text(sensor, name, form):
    rows = with_reports(SHIFTED.iloc[:45])
    expected = deepcopy(sensor).update(rows).predict(rows)
    text = rows.pop("reported").dt.strftime(form).fillna("pending")
    assert_frame_equal(
        sensor.update(rows.assign(**{name: text})).predict(rows), expected
    )


def test_without_a_result_time_a_value_counts_after_the_rows_given(sensor):
    before = sensor.predict(SHIFTED.iloc[:60])
    sensor.predict(SHIFTED.iloc[:50])
    after = sensor.update(SHIFTED.iloc[:40]).predict(SHIFTED.iloc[:60])
    assert_frame_equal(after.iloc[:50], before.iloc[:50])
    assert (after["y"] - before["y"]).iloc[50:].between(0.5, 1.1).all()


def test_a_replay_with_result_times_equals_the_sensor_in_use(sensor):
    rows = SHIFTED.iloc[:300]
    replayed = deepcopy(sensor).update(with_reports(rows)).predict(rows)
    assert_frame_equal(replayed, in_use(sensor, rows), check_freq=False)


def test_results_may_come_alone_out_of_order_and_twice(sensor):
    rows = with_reports(SHIFTED.iloc[:100])
    expected = deepcopy(sensor).update(rows).predict(rows)
    sensor.update(rows.drop(columns=["y", "reported"]))
    lab = rows[["y", "reported"]].dropna()
    lab.index += HOUR / 3  # samples fall between readings
    for part in (lab.iloc[5:], lab.iloc[:5], lab):
        sensor.update(part)
    assert_frame_equal(sensor.predict(rows), expected)
    with pytest.warns(UserWarning, match="1 laboratory value"):
        sensor.update(SHIFTED[["y"]].tail(1))


def test_a_held_value_is_one_result(sensor):
    held = SHIFTED.assign(y=SHIFTED["y"].iloc[::10]).ffill().iloc[:45]
    for start in range(0, len(held), 3):
        sensor.update(held.iloc[start : start + 3])
    assert sensor.drift().index.tolist() == held.index[::10].tolist()


@pytest.mark.parametrize("every", [1, 5])
@pytest.mark.parametrize("numbered", [False, True])
def test_values_that_were_fitted_do_not_count_again(numbered, every, tmp_path):
    table = TABLE.assign(y=TABLE["y"].iloc[::every]).ffill().iloc[: KNOWN + 20]
    table = table.reset_index(drop=True) if numbered else table
    sensor = ssa.SoftSensor("y", "boosting", n_trials=1, **QUICK)
    sensor.fit(table.iloc[:KNOWN]).save(tmp_path)
    sensor = ssa.load(tmp_path).update(table)
    assert sensor.drift()["measured"].tolist() == table["y"][KNOWN::every].tolist()


def test_the_command_draws_the_drift_but_not_over_your_file(sensor, tmp_path, capsys):
    SHIFTED.iloc[:30].to_csv(tmp_path / "new.csv")
    sensor.save(tmp_path / "model")
    command = ["update", str(tmp_path / "model"), str(tmp_path / "new.csv"), "--figure"]
    yours = tmp_path / "yours.png"
    yours.write_text("a photograph")
    for refused in (yours, tmp_path / "drift.txt"):
        assert main([*command, str(refused)]) == 2
        assert "--figure" in capsys.readouterr().err
    assert yours.read_text() == "a photograph"
    assert ssa.load(tmp_path / "model").drift().empty
    for _ in range(2):
        assert main([*command, str(tmp_path / "drift.png")]) == 0
    assert (tmp_path / "drift.png").read_bytes().startswith(b"\x89PNG")


def test_a_value_that_is_still_held_after_fit_does_not_count():
    table = TABLE.assign(y=TABLE["y"].iloc[3::5]).ffill().iloc[: KNOWN + 10]
    sensor = ssa.SoftSensor("y", "pls", **QUICK).fit(table.iloc[:KNOWN])
    sensor.update(table.iloc[KNOWN:])
    assert sensor.drift().index.equals(table.index[KNOWN + 3 :: 5])


def test_a_corrected_value_replaces_the_wrong_one(sensor):
    rows = LATER.iloc[:5]
    sensor.update(rows.assign(y=rows["y"] + [0, 0, 0, 9, 9])).update(rows)
    assert sensor.drift()["measured"].tolist() == rows["y"].tolist()


def test_a_mistyped_date_does_not_hold_back_later_values(sensor):
    mistyped = LATER.iloc[:10].rename(index={LATER.index[9]: pd.Timestamp("2042")})
    sensor.update(mistyped.drop(columns="y")).update(SHIFTED.iloc[9:60])
    rows = SHIFTED.iloc[60:100]
    assert rmse(sensor.predict(rows), rows) < 0.4  # of a shift of 1


@pytest.fixture
def numbered():
    """A sensor whose rows have no times, and the whole table."""
    table = TABLE.reset_index(drop=True)
    return ssa.SoftSensor("y", "pls", lags=5, **QUICK).fit(table.iloc[:KNOWN]), table


@pytest.mark.parametrize("kept_rows", [100, 10_000])
def test_a_growing_file_counts_each_value_once(numbered, kept_rows, monkeypatch):
    monkeypatch.setattr(history, "KEPT_ROWS", kept_rows)
    sensor, table = numbered
    for end in (KNOWN + 80, KNOWN + 160, KNOWN + 240):
        rows = table.iloc[:end].copy()
        rows.loc[end - 1, "idle"] = np.nan  # it comes in time for the next file
        sensor.update(rows)
    assert sensor.drift()["measured"].tolist() == table["y"][KNOWN:end].tolist()


def test_values_alone_are_placed_by_their_row_numbers(numbered):
    sensor, table = numbered
    sensor.predict(table.iloc[KNOWN : KNOWN + 50])
    values = table.loc[[KNOWN + 30, KNOWN + 10, KNOWN + 20], ["y"]]
    with pytest.warns(UserWarning, match="3 laboratory value"):
        sensor.update(values.reset_index(drop=True))
    drift = sensor.update(values).drift()
    assert drift["measured"].to_dict() == values["y"].to_dict()


def test_values_alone_may_come_with_their_batch_and_age():
    table = plant().drop(columns="waste")
    sensor = ssa.SoftSensor("titre", "pls", group="run", **QUICK).fit(table.iloc[:175])
    sensor.predict(table.iloc[175:])
    sensor.update(table.loc[175::5, ["run", "age", "titre"]])
    assert sensor.drift()["measured"].tolist() == table["titre"][175::5].tolist()


def test_one_mistyped_result_does_little_harm(sensor):
    rows = LATER.iloc[:400].copy()
    rows.loc[rows.index[100], "y"] = 1000
    assert rmse(in_use(sensor, rows), LATER.iloc[:400]) < 0.15


def test_a_bias_of_one_batch_is_not_carried_into_the_next():
    table = plant(30).assign(y=lambda rows: rows["feed"])
    table["y"] += np.random.default_rng(0).normal(0, 0.2, len(table))
    sensor = ssa.SoftSensor("y", "pls", group="run", inputs=["feed"], **QUICK)
    sensor.fit(table.iloc[:200])
    rows = table.iloc[200:].copy()
    rows["y"] += np.where(rows.index // 25 % 2, 0.7, -0.7)
    result = in_use(sensor, rows, every=5)
    bias = (result["y"] - rows["feed"]).abs().iloc[-250:]
    assert bias[rows["age"] == 0].mean() < 0.2
    assert bias[rows["age"] > 10].mean() > 0.5


def test_updates_survive_saving(sensor, tmp_path):
    in_use(sensor, SHIFTED.iloc[:100])
    sensor.save(tmp_path)
    loaded = ssa.load(tmp_path)
    rows = SHIFTED.iloc[100:150]
    assert_frame_equal(in_use(loaded, rows), in_use(sensor, rows))
    assert_frame_equal(loaded.drift(), sensor.drift())


def test_the_drift_figure_shows_the_estimates_that_were_issued(sensor):
    with pytest.raises(ssa.InputError, match="no laboratory value of y yet"):
        ssa.plots.drift(sensor)
    issued = in_use(sensor, SHIFTED.iloc[:300]).iloc[::10]
    drift = sensor.drift()
    np.testing.assert_allclose(
        drift[["estimate", "lower", "upper"]], issued[["y", "y_lower", "y_upper"]]
    )
    residuals, bias, _ = ssa.plots.drift(sensor).lines
    assert np.mean(residuals.get_ydata()) == pytest.approx(1, abs=0.1)
    assert np.asarray(bias.get_ydata())[[0, -1]] == pytest.approx([0, 1], abs=0.15)


def test_the_tested_model_learns_from_no_result_that_came_during_the_test():
    rows = TABLE.iloc[:200].assign(reported=TABLE.index[:200] + 10 * HOUR)
    sensor = ssa.SoftSensor("y", "pls", **QUICK).fit(rows)
    assert np.flatnonzero(sensor.parts_ == "not used").tolist() == [*range(161, 170)]
    assert sensor.left_out_ == {}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (LATER.reset_index(drop=True), "no times"),
        (LATER.drop(columns="heat"), "no column 'heat'"),
        (LATER.tz_localize("Asia/Tokyo"), "give both a zone"),
        (LATER[[]], "none of the inputs"),
        (LATER.iloc[0], "is a Series"),
    ],
)
def test_a_refused_update_changes_nothing(sensor, fitted, rows, message):
    with pytest.raises(ssa.InputError, match=message):
        sensor.update(rows)
    last = LATER.tail(1)
    assert_frame_equal(sensor.predict(last), deepcopy(fitted).predict(last))


def test_the_command_updates_from_a_laboratory_file(sensor, tmp_path, capsys):
    rows = with_reports(SHIFTED.iloc[:100])
    rows.drop(columns=["y", "reported"]).to_csv(tmp_path / "readings.csv")
    lab = rows[["y", "reported"]].dropna().rename(columns={"reported": "done"})
    lab.assign(number=range(10)).rename_axis("taken").to_csv(tmp_path / "lab.csv")
    sensor.save(tmp_path / "model")
    command = ["update", str(tmp_path / "model"), str(tmp_path / "readings.csv")]
    command += ["--lab", str(tmp_path / "lab.csv")]
    assert main(command) == 2
    assert "--sampled" in capsys.readouterr().err
    assert main([*command, "--sampled", "taken", "--reported", "done"]) == 0
    assert "10 laboratory values" in capsys.readouterr().out
    next_rows = SHIFTED.iloc[100:105]
    expected = sensor.update(rows).predict(next_rows)
    assert_frame_equal(ssa.load(tmp_path / "model").predict(next_rows), expected)
