"""A report can be handed on: it opens with the result, and hides or garbles nothing."""

import shutil
import signal
import warnings
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import matplotlib as mpl
import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from run_lessons import run_notebook
from simulated import plant

import ssa_lib as ssa
from ssa_lib.cli import main
from ssa_lib.plots import fonts
from ssa_lib.plots.style import literal, new_axes
from ssa_lib.progress import Progress
from ssa_lib.reports import cells, forecasts, formats, layout, show, write_report
from ssa_lib.reports.forecast_files import write_forecasts
from ssa_lib.tables import write_csv

TINY = 2e-7  # makes the load about 2e-5
NAME = '<i>$x_$ *load* "kW"'


def page_in(folder):
    return BeautifulSoup((folder / "report.html").read_bytes(), "html.parser")


def rows_of(table):
    return [[cell.text for cell in row(["th", "td"])] for row in table("tr")]


@pytest.fixture(scope="module")
def forecast(hourly, tmp_path_factory):
    """The folder of a forecast of tiny values, for the one hour after 23:00."""
    folder = tmp_path_factory.mktemp("forecast")
    (hourly() * TINY).rename(columns={"load": NAME}).to_csv(folder / "meter 7.csv")
    options = {"regressor": "linear", "optimizer": "woa", "n_jobs": 1}
    options["timeout"] = float("inf")
    settings = {"file": folder / "meter 7.csv", "target": NAME, "n_trials": 2}
    write_report("forecast", settings | {"options": options}, folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def sensor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sensor")
    plant().to_csv(folder / "plant.csv", index=False)
    settings = {"file": folder / "plant.csv", "target": ["titre"], "group": "run"}
    settings |= {"model": "pls", "options": {"n_jobs": 1, "optimizer": "random"}}
    write_report("sensor", settings, folder / "out")
    return folder / "out"


@pytest.fixture
def shown(monkeypatch):
    """Calls a function of `show`, and gives its HTML."""

    def call(function, *arguments, **options):
        outputs = []
        monkeypatch.setattr(cells, "publish", lambda html, _: outputs.append(html))
        function(*arguments, **options)
        return BeautifulSoup("".join(outputs), "html.parser")

    return call


@pytest.mark.parametrize(
    ("report", "facts"),
    [
        ("forecast", ["meter 7.csv (600 rows", "horizon=1", "optimizer=woa"]),
        ("sensor", ["plant.csv (200 rows", "group=run", "seed=0"]),
    ],
)
def test_a_report_opens_with_its_result_and_its_origin(report, facts, request):
    folder = request.getfixturevalue(report)
    page = page_in(folder)
    opening = page.select("h1, h2, img, table, .facts, .key-figures")[:5]
    assert [each.name for each in opening] == ["h1", "p", "img", "h2", "ul"]
    made = date.fromtimestamp((folder / "model" / "model.json").stat().st_mtime)
    for fact in [*facts, f"ssa-lib {ssa.__version__}", f"Made: {made}"]:
        assert fact in opening[1].text
    scores = pd.read_csv(folder / "scores.csv", index_col="model")
    error = float(opening[4].b.text)
    assert error == pytest.approx(scores.at["tuned", "rmse"], rel=1e-3)


def test_the_subtitle_says_what_ran(forecast, sensor):
    assert page_in(forecast).select_one(".subtitle").text == (
        "For 2024-01-26 00:00, in 1 step of 1 hour. "
        "Linear model, tuned by whale optimisation in 2 trials."
    )
    assert "PLS, tuned by random search" in page_in(sensor).select_one(".subtitle").text


@pytest.mark.parametrize("report", ["forecast", "sensor"])
def test_each_figure_has_a_title_a_caption_and_alt_text(report, request):
    pictures = page_in(request.getfixturevalue(report))("img")
    assert len(pictures) == 5
    for picture in pictures:
        title = picture.parent.select_one(".title").text
        words = {title, picture.parent.figcaption.text, picture["alt"]}
        assert len(words - {""}) == 3


def test_a_name_is_neither_html_nor_markdown(forecast):
    page = page_in(forecast)
    assert page.h1.text == page.title.text == f"Forecast of {NAME}"
    assert NAME in page.img["alt"]
    assert not page("i")


def test_a_tiny_forecast_for_midnight_keeps_its_figures_and_its_hour(forecast):
    written = pd.read_csv(forecast / "forecast.csv")
    assert written["time"].tolist() == ["2024-01-26 00:00:00"]
    _, (time, *numbers) = rows_of(page_in(forecast).table)
    assert time == "2024-01-26 00:00"
    np.testing.assert_allclose(
        np.array(numbers, float), written.iloc[0, 1:].tolist(), 1e-3
    )


def test_the_page_says_where_it_read_and_what_it_wrote(forecast):
    text = page_in(forecast).text
    assert f"Read from {forecast.parent / 'meter 7.csv'}." in text
    assert "forecast.csv, model, scores.csv, trials.csv beside this report" in text


def test_the_notebook_runs_again_with_figures_under_agg(
    forecast, tmp_path, monkeypatch
):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    nbformat.validate(nbformat.read(forecast / "report.ipynb", 4))
    copy = Path(shutil.copy(forecast / "report.ipynb", tmp_path))
    notebook = run_notebook(copy, copy, {})
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert str(outputs).count("<img alt=") == len(page_in(forecast)("img"))
    assert outputs[-1].text.endswith(f"trials.csv to {tmp_path.resolve()}\n")
    again, first = (folder / "forecast.csv" for folder in (tmp_path, forecast))
    assert again.read_text() == first.read_text()


def test_ctrl_c_in_a_command_keeps_the_earlier_results(sensor, monkeypatch, capsys):
    def files():
        return {
            path: path.is_file() and path.read_bytes() for path in sensor.rglob("*")
        }

    steps = iter(range(100))

    def advance(*arguments, **options):
        if next(steps) == 2:
            signal.default_int_handler(signal.SIGINT, None)

    before = files()
    monkeypatch.setattr(Progress, "advance", advance)
    command = ["sensor", str(sensor.parent / "plant.csv"), "--target", "waste"]
    assert main([*command, "--trials=5", "--jobs=1", f"--out={sensor}"]) == 130
    assert capsys.readouterr().err.endswith("ssa-lib: interrupted.\n")
    assert files() == before


@pytest.fixture(scope="module")
def morning(hourly):
    """Issued at 09:00 for tomorrow until noon. The last reading is at 08:00."""
    quick = {"regressor": "linear", "n_trials": 1, "n_jobs": 1, "progress": False}
    model = ssa.Forecaster("load", 12, gap=15, issued_at="09:00", **quick)
    frame = hourly(40 * 24 + 9)
    return model.fit(frame), frame["load"]


def lines_of(ax):
    plt.close(ax.figure)
    return [pd.Series(line.get_ydata(), line.get_xdata()) for line in ax.lines]


def test_a_morning_forecast_is_drawn_after_the_last_reading(morning):
    model, load = morning
    actual, predicted = lines_of(ssa.plots.forecast(model))
    assert actual.to_dict() == load.tail(48).to_dict()
    assert predicted.index[0] == load.index[-1] + pd.Timedelta("16h")
    subtitle = forecasts.subtitle(model, model.predict())
    assert "02-11 11:00, in 12 steps of 1 hour, issued at 09:00." in subtitle


def test_a_mornings_backtest_is_drawn_as_it_was_issued(morning):
    model, load = morning
    ax = ssa.plots.backtest(model, forecasts.step_to_draw(model))
    actual, predicted = lines_of(ax)
    issued = model.backtest_.set_index("time")["forecast"]
    assert predicted.dropna().to_dict() == issued.to_dict()
    assert predicted.between_time("12:00", "23:00").isna().all()
    assert actual.to_dict() == load[issued.index[0] : issued.index[-1]].to_dict()
    with pytest.raises(ssa.InputError, match="choose from 16 to 27"):
        ssa.plots.backtest(model, step=1)


def test_a_short_series_is_drawn_at_a_step_that_was_tested_often():
    steps = [step for left in range(7, 0, -1) for step in range(1, left + 1)]
    model = SimpleNamespace(
        settings_=SimpleNamespace(issued_at=None),
        backtest_=pd.DataFrame({"step": steps}),
    )
    assert forecasts.step_to_draw(model) == 2


def test_a_forecasters_inputs_are_drawn_with_the_largest_on_top(morning):
    model, _ = morning
    table = model.importance().sort_values("importance")
    ax = ssa.plots.importance(model)
    plt.close(ax.figure)
    assert [label.get_text() for label in ax.get_yticklabels()] == list(table["input"])
    assert [bar.get_width() for bar in ax.patches] == list(table["importance"])


def test_an_unknown_setting_is_refused(tmp_path):
    with pytest.raises(ssa.InputError, match="no setting 'trails'.*n_trials"):
        write_report("sensor", {"trails": 2}, tmp_path)


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([50.00012, 50.00034, 50.00056], ["50.000120", "50.000340", "50.000560"]),
        ([999.96, -0.5, np.nan], ["1,000", "-0.5000", "–"]),
        ([3.0, 3.0], ["3.000", "3.000"]),
        ([0.0, 1.5e12], ["0", "1.500e+12"]),
    ],
)
def test_numbers_have_the_figures_that_tell_them_apart(values, texts):
    digits = formats.digits_for(pd.Series(values))
    assert [formats.number(value, digits) for value in values] == texts


@pytest.mark.parametrize(
    ("step", "zone", "text"),
    [
        ("D", None, "2024-01-01"),
        ("h", None, "2024-01-01 00:00"),
        ("10s", None, "2024-01-01 00:00:00"),
        ("h", "Europe/Berlin", "2024-01-01 00:00 +0100"),
    ],
)
def test_a_time_is_as_exact_as_its_series(shown, step, zone, text):
    times = pd.date_range("2024-01-01", periods=3, freq=step, tz=zone)
    table = pd.DataFrame({"first": times[:1]}, times[:1])
    assert rows_of(shown(show.table, table, "", times=times))[1] == [text, text]


def test_only_a_shortened_table_says_so(shown):
    table = pd.DataFrame({"y": range(5)})
    short = shown(show.table, table, "", most=4, whole="y.csv")
    assert len(rows_of(short)) == 1 + 4
    assert "the first 4 of 5 rows. All of them are in y.csv." in short.text
    assert "first" not in shown(show.table, table, "", most=5).text


def test_a_wide_table_continues_below_and_loses_no_cell(shown):
    wide = pd.DataFrame([1e-5 * np.arange(1, 21)], ["row"]).add_prefix("c")
    blocks = [rows_of(table)[1] for table in shown(show.table, wide, "")("table")]
    assert {label for label, *_ in blocks} == {"row"}
    numbers = [float(cell) for _, *values in blocks for cell in values]
    np.testing.assert_allclose(numbers, wide.iloc[0])
    assert max(len("   ".join(block)) for block in blocks) <= 84


def test_long_names_stay_within_a_figure():
    name = "Offline biomass concentration in the second vessel ($ a kg, $ a t)"
    ax = new_axes(None)
    ax.barh(range(12), range(12), label="bars")
    ax.set_yticks(range(12), [literal(f"{name} {number}") for number in range(12)])
    ax.set_xlabel(literal(f"Change in {name}"))
    layout.fit_to_report(ax)
    ax.figure.draw_without_rendering()
    names = [label.get_window_extent() for label in ax.get_yticklabels()]
    for box in [*names, ax.xaxis.label.get_window_extent()]:
        assert all(ax.figure.bbox.contains(*corner) for corner in box.corners())
    assert not names[0].overlaps(names[1])
    assert ax.get_yticklabels()[-1].get_text().endswith(" 11")
    plt.close(ax.figure)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("step", ["D", "h", "500ms"])
def test_the_quick_csv_is_the_same_as_the_usual_one(step, zone, tmp_path):
    times = pd.date_range("2024-03-31", periods=4, freq=step, tz=zone)
    values = [0.1 + 0.2, 2e-5, np.nan, 2e-5]
    table = pd.DataFrame({"origin": [7, 7, 8, 8], "time": times, "forecast": values})
    write_forecasts(table, tmp_path / "quick.csv", times)
    write_csv(table, tmp_path / "usual.csv", index=False)
    assert (tmp_path / "quick.csv").read_text() == (tmp_path / "usual.csv").read_text()


def make_font(path, characters):
    """A font that nobody has heard of, which draws each character as a triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 800))
    pen.lineTo((1000, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "triangle"))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": path.stem, "styleName": "Regular"})
    builder.setupOS2(usWeightClass=400)
    builder.setupPost()
    builder.save(path)
    return str(path)


@pytest.fixture
def system_fonts(monkeypatch):
    """Matplotlib knows only its own fonts. The system has those put in this list."""
    manager = font_manager.fontManager
    own = [font for font in manager.ttflist if mpl.get_data_path() in font.fname]
    files = []
    monkeypatch.setattr(manager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    monkeypatch.setattr(fonts, "_wanted", set())
    caches = (fonts._best_font, fonts._add_new_fonts, fonts._ask_for_font)
    with mpl.rc_context():
        for cached in caches:
            cached.cache_clear()
        yield files
    for cached in caches:
        cached.cache_clear()


def test_a_label_takes_any_installed_font_with_its_characters(system_fonts, tmp_path):
    system_fonts.append(make_font(tmp_path / "A half.ttf", "电"))
    system_fonts.append(make_font(tmp_path / "Whole.ttf", "电网"))
    ax = new_axes(None)
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # Matplotlib warns of each missing character
        ax.set_ylabel(literal("电网 Hz"))
        ax.figure.draw_without_rendering()
    plt.close(ax.figure)
    assert fonts.second_font() == "Whole"


def test_without_such_a_font_there_is_a_warning(system_fonts):
    with pytest.warns(UserWarning, match="install Noto Sans CJK"):
        literal("电网")
