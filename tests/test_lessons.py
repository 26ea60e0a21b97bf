"""Every lesson runs, its solutions pass their checks, and it keeps to the standard in CONTRIBUTING.md."""

import re

import nbformat
import pytest
from run_lessons import LESSONS, SOLUTION, execute

from ssa_lib import InputError

every_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def printed(notebook):
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    return "\n".join(output.get("text") or output.get("data", {}).get("text/plain", "") for output in outputs)


@every_lesson
def test_runs_and_solutions_pass(lesson):
    text = printed(execute(lesson, solved=True, small=True))
    assert text.count("Correct.") == 3, re.findall("Not yet.*", text)


@every_lesson
def test_committed_outputs_are_complete_and_clean(lesson):
    notebook = nbformat.read(lesson, as_version=4)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert not [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"]
    assert not re.findall(r"Warning|/tmp/|/home/|/root/|/work/|site-packages|[A-Z]:\\", printed(notebook))
    assert printed(notebook).count("Not tried yet") == 3
    assert 4 <= sum("image/png" in output.get("data", {}) for output in outputs) <= 8


@every_lesson
def test_keeps_the_standard(lesson):
    notebook = nbformat.read(lesson, as_version=4)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    for part in (
        "**Question.**",
        "**Objectives.**",
        "**Prerequisites.**",
        "**Time.**",
        "## Key points",
        "## Exercises",
    ):
        assert part in prose
    words = re.findall(r"[A-Za-z][\w'’-]*", re.sub(r"\$\$.*?\$\$|\]\(.*?\)", "", SOLUTION.sub("", prose), flags=re.S))
    assert 1000 <= len(words) <= 2000
    assert max(len(cell.source.splitlines()) for cell in code_cells(notebook)) <= 25
    assert sum("parameters" in cell.metadata.get("tags", ()) for cell in notebook.cells) == 1
    place = LESSONS.index(lesson)
    for neighbour in LESSONS[max(place - 1, 0) : place] + LESSONS[place + 1 : place + 2]:
        assert f"]({neighbour.name})" in prose


def test_unknown_parameter_is_refused():
    with pytest.raises(InputError, match="no parameter 'sead'"):
        execute(LESSONS[0], sead=1)
