"""The course as a whole: its self-check, glossary, timetables and lists of lessons."""

import re
from pathlib import Path

import nbformat
import pytest
from run_lessons import LESSONS

from ssa_lib import InputError
from ssa_lib.course import check, close, copy_course

ROOT = Path(__file__).parent.parent


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def prose(lesson):
    cells = nbformat.read(lesson, as_version=4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


PROSE = {lesson.name[:2]: prose(lesson) for lesson in LESSONS}


def prerequisites(number):
    line = re.search(r"\*\*Prerequisites\.\*\*.*", PROSE[number])[0]
    return set(re.findall(r"\]\((\d\d)-", line))


def minutes(number):
    return int(re.search(r"\*\*Time\.\*\* About (\d+) minutes", PROSE[number])[1])


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (None, "Not tried yet"),
        ({"leakage": 0, "search": 1, "luck": 0}, "Correct."),
        ({"leakage": 0, "search": 2, "luck": 0}, "Not yet. Search:"),
        (3, "Not yet. Using your answer gave TypeError"),
    ],
)
def test_check_gives_a_verdict_and_never_stops_the_notebook(capsys, answer, verdict):
    check("your_own_project.marks", answer)
    assert capsys.readouterr().out.startswith(verdict)


@pytest.mark.parametrize("exercise", ["leakage.nothing", "nothing.marks", None])
def test_an_unknown_exercise_names_the_remedy(exercise):
    with pytest.raises(InputError, match="ssa-lib course NEW_FOLDER"):
        check(exercise, 1)


def test_close_allows_rounding_and_nothing_more():
    assert close(31.8, 31.8137)
    assert not close(32, 31.8137)
    assert close(0.01, 0.0123, within=0.005)
    assert not close([1, 1], 1)


def test_a_learners_copy_has_no_checks(tmp_path):
    assert {file.suffix for file in copy_course(tmp_path)} == {".ipynb", ".md"}


def test_each_glossary_term_has_its_chinese_in_its_lesson():
    rows = re.findall(
        r"^\| (.+?) \| (.+?) \| .+ \| (\d\d) \|$",
        read("notebooks/glossary.md"),
        re.MULTILINE,
    )
    assert len(rows) > 100
    teaching = {number: text.split("## 中文小结")[0] for number, text in PROSE.items()}
    assert [
        term for term, chinese, number in rows if chinese not in teaching[number]
    ] == []


def test_prerequisites_come_earlier():
    for number in PROSE:
        assert all(earlier < number for earlier in prerequisites(number))


def test_timetables_respect_prerequisites_and_times():
    timetables = [
        part for part in read("docs/teaching.md").split("\n## ") if "| Start |" in part
    ]
    assert len(timetables) >= 2
    for timetable in timetables:
        done = set(re.findall(r"\d\d", re.search(r"Beforehand: (.*?)\.", timetable)[1]))
        for number in done:
            assert prerequisites(number) <= done
        slots = re.findall(r"^\| (\d\d):(\d\d) \| (\d\d)?", timetable, re.MULTILINE)
        starts = [60 * int(hour) + int(minute) for hour, minute, _ in slots]
        for place, (_, _, number) in enumerate(slots):
            if number:
                assert prerequisites(number) <= done, number
                assert starts[place + 1] - starts[place] >= minutes(number), number
                done.add(number)


@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md"])
def test_the_readme_lists_every_lesson_with_its_time(page):
    for lesson in LESSONS:
        assert f"](notebooks/{lesson.name}) | {minutes(lesson.name[:2])} |" in read(
            page
        )
