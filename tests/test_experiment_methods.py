"""Each sentence of an experiment's methods is true of what ran."""

import docx
import numpy as np
import pytest
from simulated import hourly, plant

import ssa_lib as ssa
from ssa_lib.experiments import conclusions, descriptions, methods
from ssa_lib.experiments.entries import checked_entries

FRAME = hourly(400)[["load", "temperature"]]
PLANT = plant()[["titre", "age", "feed"]]
QUIET = {"progress": False, "n_jobs": 1, "storage": None}


def forecasters(names, **settings):
    like = ssa.Forecaster("load", **settings)
    return checked_entries(FRAME, ssa.contestants(like, names))


def sensors(names, **settings):
    like = ssa.SoftSensor("titre", **settings)
    return checked_entries(PLANT, ssa.contestants(like, names))


def described(entry):
    (paragraph,) = descriptions.models([entry], {entry.name: 1})
    return paragraph


def test_fixed_starts_are_not_credited_to_the_optimiser():
    (idle,) = sensors(["SSA-SVR"], n_trials=6)
    assert "sparrow" not in described(idle)
    assert "played no part" in conclusions.too_few_trials([idle])[0]

    # Five birds take 5 trials to start, and 6 for an iteration.
    (hurried,) = sensors(["SSA-SVR"], n_trials=14)
    assert "7 fixed starting points, which left 7 trials" in described(hurried)
    assert "before its first iteration" in conclusions.too_few_trials([hurried])[0]
    (enough,) = sensors(["SSA-SVR"], n_trials=24)
    assert "threshold of 0.8, for about 2 iterations" in described(enough)
    assert conclusions.too_few_trials([enough]) == []


def test_each_sensor_has_its_own_memory_and_validation():
    entries = sensors(["SVR", "LSTM", "blend"], n_trials=2)
    words = descriptions.inputs_and_validation(entries)
    assert "SVR read “age” and “feed” in the present row alone" in words
    assert "LSTM read “age” and “feed” in the present row and the 8 rows" in words
    among = "among the rows before the test part, learning from"
    assert f"SVR had 3 validation folds {among} earlier rows only" in words
    assert f"LSTM had 1 validation fold {among} earlier rows only" in words
    assert f"blend had 5 validation folds {among} earlier and later rows" in words
    (lstm,) = sensors(["LSTM"], lags=2)
    assert "the 2 rows before it" in descriptions.what_it_read(lstm)


def test_the_blend_is_validated_from_further_back():
    blend, linear = forecasters(["blend", "linear"])
    words = descriptions.inputs_and_validation([blend, linear])
    origin = FRAME.index[round(0.7 * len(FRAME)) - 1]
    one_fold = "1 validation fold, of forecasts made between"
    assert f"linear had {one_fold} {origin:%Y-%m-%d %H:%M}" in words
    assert "blend had 3 validation folds" in words
    assert blend.data.first_validated < origin


@pytest.mark.parametrize("recipe", ["corrected", "plain"])
def test_each_forecaster_is_said_to_read_what_it_does(recipe):
    smoothing, lstm, linear = forecasters(
        ["smoothing", "lstm", "linear"], recipe=recipe
    )
    assert descriptions.what_it_read(smoothing) == "read only the past of “load”"
    assert "forecast to correct" not in described(smoothing)
    assert "“temperature”; the calendar" in descriptions.what_it_read(linear)
    assert ("calendar" in descriptions.what_it_read(lstm)) == (recipe != "plain")


def test_holidays_are_not_columns_of_the_table():
    (entry,) = forecasters(["linear"], holidays="US", known=["temperature"])
    words = "of “temperature” as they stand in the table; the public holidays of US"
    assert words in descriptions.what_it_read(entry)


def test_the_epochs_are_those_of_the_networks_that_obey_them():
    bp, lstm = sensors(["BP", "LSTM"], epochs=2)
    assert "The networks of LSTM were" in methods.training([bp, lstm], bp)
    assert "epoch" not in methods.training([bp], bp)


def test_the_methods_hold_no_names_from_the_program():
    for entry in forecasters(["blend", "SSA-LSTM"]):
        assert "_" not in described(entry)
        assert "True" not in described(entry)


def test_gaps_and_the_reading_of_the_file_are_stated(tmp_path):
    frame = hourly(800)[["load"]].assign(site="A")
    frame.iloc[700:712, 0] = np.nan
    frame.to_csv(tmp_path / "load.csv")
    table = ssa.read_table(tmp_path / "load.csv", step="2h", where={"site": "A"})
    models = ssa.contestants(ssa.Forecaster("load"), ["linear"])
    result = ssa.experiment(table, models, seeds=1, **QUIET)
    assert len(result.predictions) < 54
    for words in [
        "rows in which “site” was A",
        "averaged over steps of 2h",
        "The target lacked 6 readings",
        f"cover {len(result.predictions)} of the test part's 54 readings",
    ]:
        assert words in result.methods()


def test_an_input_from_the_future_is_named_everywhere(tmp_path):
    mean = FRAME["load"].rolling(5, center=True, min_periods=1).mean()
    models = ssa.contestants(ssa.Forecaster("load", inputs=["imf"]), ["linear"])
    result = ssa.experiment(FRAME.assign(imf=mean), models, seeds=1, **QUIET)
    assert "Input 'imf'" in result.verdict()
    assert "Input 'imf'" in result.methods()
    result.save(tmp_path)
    paragraphs = docx.Document(tmp_path / "experiment.docx").paragraphs
    assert sum("Input 'imf'" in each.text for each in paragraphs) >= 2
