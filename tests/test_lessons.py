"""Every lesson runs, and its checks tell right from wrong.

It also keeps to the standard in CONTRIBUTING.md.
"""

import re
import tomllib
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell
from run_lessons import LESSONS, SOLUTION, execute, pasted, run, solutions, tagged

from ssa_lib import InputError

CORE = {
    "minimize",
    "describe_search",
    "tune",
    "make_windows",
    "train_network",
    "score",
    "load_dataset",
    "plots",
}
CHINESE = "[\u4e00-\u9fff]"
PIPELINES = [
    path for path in LESSONS if path.stem.endswith(("lstm", "soft-sensor", "ssa-bp"))
]

every_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
every_pipeline = pytest.mark.parametrize(
    "lesson", PIPELINES, ids=lambda path: path.stem
)


def read(lesson):
    return nbformat.read(lesson, as_version=4)


def cases(lesson):
    """The lesson's file in tests/lessons."""
    name = lesson.stem[3:].replace("-", "_")
    return tomllib.loads(
        (Path(__file__).parent / "lessons" / f"{name}.toml").read_text(encoding="utf-8")
    )


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def prose(notebook):
    return "\n".join(
        cell.source for cell in notebook.cells if cell.cell_type == "markdown"
    )


def printed(*cells):
    outputs = [output for cell in cells for output in cell.outputs]
    return "\n".join(
        output.get("text") or output.get("data", {}).get("text/plain", "")
        for output in outputs
    )


@every_lesson
def test_runs_and_each_check_refuses_wrong_answers_and_accepts_right_ones(lesson):
    notebook = read(lesson)
    for check, solution in zip(
        tagged(notebook, "check"), solutions(notebook), strict=True
    ):
        answers = cases(lesson)[re.search(r'"\w+\.(\w+)"', check.source)[1]]
        assert answers["wrong"]
        attempts = [("Not yet", code) for code in answers["wrong"]]
        attempts += [
            ("Correct", code) for code in [solution, *answers.get("right", [])]
        ]
        place = notebook.cells.index(check) + 1
        notebook.cells[place:place] = [
            new_code_cell(f"{code}\n{check.source}", metadata={"tags": [verdict]})
            for verdict, code in attempts
        ]
    notebook = run(notebook, **notebook.metadata["ssa_lib"]["small"])
    for verdict in "Not yet", "Correct":
        for cell in tagged(notebook, verdict):
            assert printed(cell).strip().splitlines()[-1].startswith(verdict), (
                cell.source + "\n" + printed(cell)
            )


@every_lesson
def test_committed_outputs_are_complete_and_clean(lesson):
    notebook = read(lesson)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert not [
        output
        for output in outputs
        if output.output_type == "error" or output.get("name") == "stderr"
    ]
    assert not re.findall(
        r"Warning|/tmp/|/home/|/root/|/work/|site-packages|[A-Z]:\\", printed(*cells)
    )
    assert printed(*cells).count("Not tried yet") == len(tagged(notebook, "exercise"))
    assert 4 <= sum("image/png" in output.get("data", {}) for output in outputs) <= 8


@every_lesson
def test_keeps_the_standard(lesson):
    notebook = read(lesson)
    text = prose(notebook)
    opening = [
        f"# {lesson.name[:2]} · ",
        "**Question.**",
        "**Objectives.**",
        "**Prerequisites.**",
        "**Time.**",
    ]
    closing = ["## Key points", "## Quiz", "## Exercises", "## 中文小结"]
    places = [text.index(part) for part in opening + closing]
    assert places == sorted(places)
    teaching = re.sub(
        r"\$\$.*?\$\$|\]\(.*?\)", "", text[: text.index("## Quiz")], flags=re.DOTALL
    )
    assert 1000 <= len(re.findall(r"[A-Za-z][\w'’-]*", teaching)) <= 2000
    assert (
        text[text.index("## Quiz") : text.index("## Exercises")].count("<details>") == 3
    )
    summary = text[text.index("## 中文小结") :]
    assert "model-translated" in summary
    assert len(re.findall(CHINESE, summary)) >= 100
    place = LESSONS.index(lesson)
    for neighbour in (
        LESSONS[max(place - 1, 0) : place] + LESSONS[place + 1 : place + 2]
    ):
        assert f"]({neighbour.name})" in summary

    assert len(tagged(notebook, "parameters")) == 1
    assert max(len(cell.source.splitlines()) for cell in code_cells(notebook)) <= 25
    code = [cell.source for cell in code_cells(notebook)] + solutions(notebook)
    assert [
        line for source in code for line in source.splitlines() if len(line) > 88
    ] == []


@every_lesson
def test_has_something_to_build_and_gives_no_answer_away(lesson):
    notebook = read(lesson)
    assert len(tagged(notebook, "exercise")) in (2, 3)
    build = prose(notebook).split("Build (about 20 minutes).**")[1]
    assert (
        len([line for line in SOLUTION.search(build)[1].splitlines() if line.strip()])
        >= 8
    )
    for cell in tagged(notebook, "check"):
        assert re.fullmatch(r'check\(\s*"\w+\.\w+"(,\s*[\w.]+)+,?\s*\)', cell.source)


@every_lesson
def test_a_lesson_that_searches_says_how(lesson):
    cells = [
        cell
        for cell in code_cells(read(lesson))
        if "exercise" not in cell.metadata.get("tags", ())
    ]
    searches = re.search(
        r"ssa\.(minimize|tune|Forecaster|SoftSensor)\(",
        "\n".join(cell.source for cell in cells),
    )
    described = re.search(
        r"^\w+ \(.*\): .*\d+ evaluations", printed(*cells), re.MULTILINE
    )
    assert described or not searches


@every_pipeline
def test_pipeline_is_unbroken_and_needs_only_the_core(lesson):
    notebook = read(lesson)
    cells = tagged(notebook, "pipeline")
    start = code_cells(notebook).index(cells[0])
    assert code_cells(notebook)[start : start + len(cells)] == cells
    code = re.sub("#.*", "", "\n".join(cell.source for cell in cells))
    assert set(re.findall(r"\bssa\.(\w+)", code)) <= CORE
    assert "from ssa_lib" not in code


FIGURES_AS_TEXT = """
%config InlineBackend.figure_formats = ["svg"]
import matplotlib
matplotlib.rcParams["svg.fonttype"] = "none"
"""
OTHER_LAST_ROWS = """
table = table.astype(dict.fromkeys(np.atleast_1d(target), float))
table.loc[table.index[-len(table) // 20 :], target] *= 3
"""


def run_pipeline(lesson, settings):
    """The pasted pipeline's text and figures, and the values that its search saw."""
    notebook = pasted(lesson, settings + FIGURES_AS_TEXT)
    notebook.cells.append(new_code_cell("print(search.func_vals.tolist())"))
    *cells, last = code_cells(run(notebook, **notebook.metadata["ssa_lib"]["small"]))
    figures = [
        output.get("data", {}).get("image/svg+xml", "")
        for cell in cells
        for output in cell.outputs
    ]
    labels = re.findall(r"<text[^>]*>([^<]*)</text>", "".join(figures))
    return printed(*cells), "\n".join(labels), printed(last)


@every_pipeline
def test_pasted_pipeline_labels_another_table_and_ignores_its_test_rows(lesson):
    case = cases(lesson)["pipeline"]
    text, labels, values = run_pipeline(lesson, case["settings"])
    for word in case["labels"]:
        assert word in labels
    for word in case["stale"]:
        assert word not in text + labels
    assert not re.findall(r"\b(nan|inf)\b", text + values, re.IGNORECASE)

    other_text, _, other_values = run_pipeline(
        lesson, case["settings"] + OTHER_LAST_ROWS
    )
    assert other_values == values
    assert other_text != text


@every_pipeline
def test_the_learners_own_sparrow_search_can_drive_the_pipeline(lesson):
    notebook = pasted(lesson)
    notebook.cells[:0] = [
        new_code_cell(cell.source) for cell in tagged(read(LESSONS[1]), "sparrows")
    ]
    searching = next(
        cell
        for cell in notebook.cells
        if re.search("^search = ", cell.source, re.MULTILINE)
    )
    del notebook.cells[notebook.cells.index(searching) + 1 :]
    comparison = """
own = sparrow_search(fitness, bounds, n_birds, 1, seed)
kit = ssa.minimize(fitness, bounds, "ssa", n_evals, seed, n_birds=n_birds)
print(np.array_equal(own.x, kit.x), np.array_equal(own.func_vals, kit.func_vals))
"""
    notebook.cells.append(new_code_cell(comparison))
    small = notebook.metadata["ssa_lib"]["small"] | {
        "n_birds": 3,
        "n_evals": 7,
    }  # one iteration
    assert printed(run(notebook, **small).cells[-1]) == "True True\n"


def test_unknown_parameter_is_refused():
    with pytest.raises(InputError, match="no parameter 'sead'"):
        execute(LESSONS[0], sead=1)
