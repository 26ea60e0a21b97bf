"""What the lessons need: the exercises' self-check, and a copy of the course."""

import runpy
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from ssa_lib.errors import InputError
from ssa_lib.resources import NOTEBOOKS
from ssa_lib.saving.moves import move_all, staging

CHECKS = NOTEBOOKS / "checks"
# Rounding to three significant figures never changes a number by a larger share.
ROUNDING = 0.005
_COPIED = ("*.ipynb", "*.md", "templates/*.ipynb")


class NotYet(Exception):
    """An answer is wrong. The message is a hint."""


def expect(condition: Any, hint: str) -> None:
    """In a check: stop with `hint` unless `condition` holds."""
    if not condition:
        raise NotYet(hint)


def close(answer: Any, right: Any, within: float = 0.0) -> bool:
    """Whether `answer` has the shape and values of `right`.

    It may differ by rounding, and by a further `within`.
    """
    answer = np.asarray(answer, dtype=float).squeeze()
    right = np.asarray(right, dtype=float).squeeze()
    return answer.shape == right.shape and np.allclose(
        answer, right, rtol=ROUNDING, atol=within, equal_nan=True
    )


def check(exercise: str, answer: Any, *context: Any) -> None:
    """Say whether `answer` is right, or give a hint, without stopping the notebook.

    Args:
        exercise: "lesson.name", for the function `name` in the course's
            checks/lesson.py. The checks are kept out of the notebooks because their
            code gives the answers away.
        answer: The learner's answer. None has not been tried.
        *context: What else the check needs from the lesson.
    """
    lesson, _, name = str(exercise).partition(".")
    files = {file.stem: file for file in CHECKS.glob("*.py")}
    checks = runpy.run_path(str(files[lesson])) if lesson in files else {}
    if name not in checks:
        raise InputError(
            f"{exercise!r} is not an exercise of this release: "
            "get its lessons with `ssa-lib course NEW_FOLDER`."
        )
    if answer is None:
        print(
            "Not tried yet: replace None in the cell above, "
            "run it, then run this cell again."
        )
        return
    try:
        checks[name](answer, *context)
    except NotYet as hint:
        print(f"Not yet. {hint}")
    except Exception as error:  # a learner's answer can be of any type or shape
        print(f"Not yet. Using your answer gave {type(error).__name__}: {error}")
    else:
        print("Correct.")


def copy_course(folder: Path) -> list[Path]:
    """Copy the notebooks that `folder` lacks into it, and return them.

    Existing files are left alone.
    """
    sources = [file for pattern in _COPIED for file in NOTEBOOKS.glob(pattern)]
    copied = []
    for source in sorted(sources):
        copy = folder / source.relative_to(NOTEBOOKS)
        if not copy.exists():
            with staging(copy.parent) as stage:  # half a notebook would stay for good
                shutil.copyfile(source, stage / source.name)
                move_all([(stage / source.name, copy)])
            copied.append(copy)
    return copied
