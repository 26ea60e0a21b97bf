"""An experiment's statistics and files, from simulated runs whose truth is known."""

import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache

import docx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulated import hourly
from statsmodels.stats.multitest import multipletests

import ssa_lib as ssa
from ssa_lib.evaluation import holm, smallest_p_value
from ssa_lib.experiments.baselines import Baselines
from ssa_lib.experiments.entries import FORECAST_BASELINES, checked_entries
from ssa_lib.experiments.figures import end_to_end, with_breaks
from ssa_lib.experiments.latex import latex
from ssa_lib.experiments.runs import Run
from ssa_lib.saving import TEMPLATE_FILES

N_VALUES = 300
NOISE = np.random.default_rng(0).normal(size=(3, N_VALUES))
SPREAD = 1 + np.arange(7) / 100  # of the errors, by seed
AWKWARD = ["=cmd|a", "50%_R&D #1 {x} $y$ ~^\\", "[1] *a--b", "麻雀"]


@cache
def entry():
    model = ssa.Forecaster("load", regressor="linear", n_trials=3)
    return checked_entries(hourly(200)[["load"]], {"any": model})[0]


def experiment(errors, actual=100.0):
    """`errors` has an array (seed, test value) for each name."""
    times = pd.date_range("2024-01-01", periods=N_VALUES + 1, freq="h")
    test = pd.DataFrame({"origin": times[:-1], "time": times[1:], "step": 1})
    test["actual"] = actual + np.arange(N_VALUES) % 3
    for size, name in enumerate(FORECAST_BASELINES.values(), start=5):
        test[name] = test["actual"] + size * NOISE[2]
    curve = np.array([3.0, 2.0, 2.0])
    runs = {
        name: [
            Run(test, test["actual"].to_numpy() + each, 1, curve, {}, 0, 1, [], 0.0)
            for each in by_seed
        ]
        for name, by_seed in errors.items()
    }
    entries = [replace(entry(), name=name) for name in errors]
    seeds = list(range(len(runs[entries[0].name])))
    baselines = Baselines(entry(), runs[entries[0].name][0])
    return ssa.Experiment(entries, runs, baselines, seeds, entries[0].name, None)


def scaled(sizes, noise=0):
    return np.outer(sizes, NOISE[noise] / np.sqrt(np.mean(NOISE[noise] ** 2)))


def test_unpaired_runs_meet_in_mann_and_whitneys_test_in_any_order():
    runs = pd.DataFrame(np.random.default_rng(1).normal([0, 1], 1, (7, 2)))
    row = ssa.compare(runs, paired=False).loc[1]
    expected = stats.mannwhitneyu(runs[0], runs[1])
    assert (row["wins"], row["p_value"]) == (expected.statistic, expected.pvalue)
    runs[1] = runs[1].to_numpy()[::-1]
    assert ssa.compare(runs, paired=False).loc[1, "p_value"] == expected.pvalue


def test_a_fixed_score_is_one_value_and_not_seven():
    runs = pd.DataFrame({"ours": SPREAD, "varied": SPREAD + 1, "fixed": 2, "also": 3})
    p_values = ssa.compare(runs, paired=False)["p_value"]
    assert p_values["varied"] == pytest.approx(smallest_p_value(7, both_vary=True))
    assert p_values["fixed"] == smallest_p_value(7, both_vary=False) == 2 / 2**7
    table = ssa.compare(runs[["fixed", "also", "ours"]], paired=False)
    assert np.isnan(table.loc["also", "p_holm"])
    assert table.loc["ours", "p_holm"] == 2 / 2**7


def test_holms_correction_is_statsmodels():
    p_values = pd.Series([0.04, 0.001, 0.6, 0.03, 0.03, 0.9])
    np.testing.assert_allclose(holm(p_values), multipletests(p_values, method="h")[1])


def test_ties_do_not_make_three_seeds_enough():
    runs = pd.DataFrame({"a": [1, 1, 1.5], "b": [2, 2, 2.5]})
    assert ssa.compare(runs, paired=False).loc["b", "p_value"] == pytest.approx(0.1)


def test_means_sds_and_corrected_tests():
    sizes = {"ours": SPREAD, "worse": 2 * SPREAD, "better": SPREAD / 2}
    result = experiment({name: scaled(each) for name, each in sizes.items()})
    scores = result.scores
    assert scores.loc["worse", "rmse"] == pytest.approx(2.06)
    assert scores.loc["worse", "rmse_sd"] == pytest.approx(2 * SPREAD.std(ddof=1))
    assert scores.loc["worse", "rmse_change"] == pytest.approx(100)
    assert scores.loc["worse", "p_seeds"] == pytest.approx(2 * 2 / 3432)
    assert scores.loc["Persistence", "p_seeds"] == pytest.approx(3 * 2 / 2**7)
    assert scores["verdict"].tolist()[:4] == ["reference", "worse", "better", "worse"]
    assert result.warnings == []
    assert "It lost to better (0.515)." in result.verdict()
    assert result.tables()[0].cells.loc["worse", "RMSE"] == "2.060 ± 0.043"


def test_an_error_of_rounding_is_no_error():
    sizes = {"ours": 1e-12 * SPREAD, "exact": 5e-12 * SPREAD, "worse": SPREAD}
    scores = experiment({name: scaled(each) for name, each in sizes.items()}).scores
    assert scores["rmse_change"].isna().all()
    assert scores["verdict"].tolist()[:3] == ["reference", "unclear", "worse"]


def test_winning_with_every_seed_is_not_enough_if_the_period_may_be_luck():
    steady = 1 + np.arange(7) / 1e4
    errors = {"ours": scaled(steady), "rival": scaled(1.01 * steady, noise=1)}
    row = experiment(errors).scores.loc["rival"]
    assert row["p_seeds"] < 0.05 < row["p_period"]
    assert row["verdict"] == "unclear"


def test_one_bad_seed_is_not_enough_either():
    errors = {"ours": scaled(SPREAD), "rival": scaled([*SPREAD[:-1], 5])}
    row = experiment(errors).scores.loc["rival"]
    assert row["p_period"] < 0.05 < row["p_seeds"]
    assert row["verdict"] == "unclear"


def test_errors_that_cancel_over_seeds_still_count():
    errors = {"ours": scaled(SPREAD), "rival": scaled(2 * SPREAD * (-1) ** np.r_[:7])}
    assert experiment(errors).scores.loc["rival", "verdict"] == "worse"


def test_between_two_fixed_models_the_period_decides():
    result = experiment({"ours": scaled([1, 1]), "rival": scaled([2, 2])})
    assert np.isnan(result.scores.loc["rival", "p_seeds"])
    assert result.scores.loc["rival", "verdict"] == "worse"
    assert result.tables()[0].cells.loc["rival", "RMSE"] == "2.000"


@pytest.mark.parametrize(
    ("n_seeds", "whom"),
    [(1, "any model or baseline"), (3, "any model or baseline"), (6, "Persistence")],
)
def test_too_few_seeds_are_called_so(n_seeds, whom):
    sizes = SPREAD[:n_seeds]
    result = experiment({"ours": scaled(sizes), "rival": scaled(9 * sizes)})
    (warning,) = result.warnings
    assert f"0.05 against {whom}" in warning
    assert warning.endswith("Use at least 7.")
    assert result.scores.loc["Persistence", "verdict"] == "unclear"


def test_mape_is_doubted_when_the_values_change_sign():
    result = experiment({"ours": scaled(SPREAD)}, actual=-1.0)
    assert "MAPE means little" in result.verdict()


def test_tiny_errors_keep_their_figures():
    errors = {name: scaled(2e-5 * SPREAD) for name in "abcd"}
    cells = experiment(errors).tables()[0].cells
    assert cells.loc["a", "RMSE (in 1e-5)"] == "2.060 ± 0.043"


def test_an_ablation_that_changes_nothing_is_called_so():
    result = experiment({"ours": scaled(SPREAD), "copy": scaled(SPREAD)})
    assert "copy gave exactly the results of ours" in result.verdict()
    partly = np.where(np.arange(7) < 2, SPREAD, 2 * SPREAD)
    result = experiment({"ours": scaled(SPREAD), "copy": scaled(partly)})
    assert "results of ours with 2 of 7 seeds" in result.verdict()


def test_a_figure_says_how_much_of_the_period_it_shows():
    result = experiment({"ours": scaled(SPREAD)})
    caption = result.figures("ours")["predictions"].caption
    assert caption.startswith("The start of the test period (168 values)")
    result.predictions = result.predictions.head(90)
    caption = result.figures("ours")["predictions"].caption
    assert caption.startswith("The test period (90 values)")


@pytest.mark.parametrize(("sizes", "seed"), [([3, 1, 9, 2, 4], 0), ([1, 2], 1)])
def test_figures_show_the_median_run_and_never_the_best(sizes, seed):
    result = experiment({"ours": scaled(sizes)})
    assert result.median_seeds == {"ours": seed}
    actual, predicted = result.figures()["predictions"].figure.axes[0].lines
    errors = np.asarray(predicted.get_ydata()) - np.asarray(actual.get_ydata())
    np.testing.assert_allclose(errors, scaled(sizes)[seed][: len(errors)])


def test_forecasts_are_laid_end_to_end():
    origins = np.repeat(np.arange(7), 3)
    test = pd.DataFrame({"origin": origins, "time": origins + np.tile([1, 2, 3], 7)})
    assert end_to_end(test)["time"].tolist() == list(range(1, 10))


def test_no_line_is_drawn_across_a_gap():
    rows = pd.DataFrame({"time": [1, 2, 3, 9, 10], "actual": 1.0})
    assert with_breaks(rows)["actual"].isna().tolist() == [0, 0, 0, 1, 0, 0]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Awkward names, and a target of which a third is zero."""
    errors = {name: scaled(n * SPREAD[:2]) for n, name in enumerate(AWKWARD, 1)}
    result = experiment(errors, actual=0.0)
    folder = tmp_path_factory.mktemp("thesis")
    (folder / "notes.txt").write_text("mine")
    result.save(folder)
    return result, folder


@pytest.mark.filterwarnings("ignore:No Chinese font")
def test_the_files_hold_the_same_numbers_and_names(saved):
    result, folder = saved
    names = {file.name for file in folder.glob("[!.]*")}
    assert names == {*TEMPLATE_FILES["experiment"], "notes.txt"}

    scores = pd.read_csv(folder / "scores.csv")
    assert scores["model"].tolist()[:4] == ["'=cmd|a", *AWKWARD[1:]]
    np.testing.assert_allclose(scores["mape"], result.scores["mape"])
    assert scores["mape"].notna().all()
    assert "MAPE leaves out the 100 values" in result.methods()

    document = docx.Document(folder / "experiment.docx")
    for in_word, table in zip(document.tables, result.tables(), strict=True):
        cells = [[cell.text for cell in row.cells] for row in in_word.rows]
        assert cells[1:] == table.cells.reset_index().to_numpy().tolist()
    assert len(document.inline_shapes) == 4
    for file in folder.glob("*.svg"):
        assert "<image" not in file.read_text(encoding="utf-8")

    text = (folder / "tables.tex").read_text(encoding="utf-8")
    assert r"50\%\_R\&D \#1 \{x\} \$y\$" in text
    assert "XeLaTeX" in text
    rows = [line for line in text.splitlines() if line.endswith(r"\\")]
    assert {len(re.findall(r"(?<!\\)&", row)) for row in rows} == {4}


def test_the_word_file_keeps_advice_apart_from_the_results(saved):
    result, folder = saved
    texts = [each.text for each in docx.Document(folder / "experiment.docx").paragraphs]
    assert "Too few seeds" in result.warnings[0]
    assert texts[1 : texts.index("Methods")] == result.warnings
    assert texts[texts.index("Results") + 1] == result.findings()
    assert "Too few" not in result.findings()


@pytest.mark.filterwarnings("ignore:No Chinese font")
def test_an_examiner_can_recompute_the_test_over_the_period(tmp_path):
    errors = {"ours": scaled(SPREAD), "rival": scaled(1.1 * SPREAD, noise=1)}
    result = experiment(errors)
    result.save(tmp_path)
    squares = pd.read_csv(tmp_path / "squared_errors.csv")
    stated = re.search(r"over (\d+) lags.* ([\d.]+) degrees", result.methods())
    lags, freedom = int(stated[1]), float(stated[2])

    gaps = (squares["rival"] - squares["ours"]).to_numpy()
    centred = gaps - gaps.mean()
    products = np.correlate(centred, centred, "full")
    weights = 1 - np.abs(np.arange(1 - N_VALUES, N_VALUES)) / (lags + 1)
    variance = products @ weights.clip(0) / N_VALUES**2
    share = lags / N_VALUES
    variance /= 1 - share + share**2 / 3
    expected = 2 * stats.t.sf(abs(gaps.mean()) / variance**0.5, freedom)
    assert result.scores.loc["rival", "p_period"] == pytest.approx(expected, rel=2e-3)


def test_an_edited_file_is_never_replaced(saved, tmp_path):
    result, original = saved
    folder = shutil.copytree(original, tmp_path / "copy")
    (folder / "methods.txt").write_text("my own words")
    with pytest.raises(ssa.InputError, match="methods.txt is yours"):
        result.save(folder)
    assert (folder / "methods.txt").read_text() == "my own words"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_compiles(tmp_path):
    result = experiment({name: scaled(SPREAD) for name in AWKWARD[:-1]})
    text = latex(*result.tables())
    page = f"\\documentclass{{article}}\\begin{{document}}\n{text}\\end{{document}}"
    (tmp_path / "page.tex").write_text(page, encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "page.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout
