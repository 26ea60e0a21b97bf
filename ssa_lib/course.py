"""What the lessons need from the kit: the exercises' self-check, and a copy of the course to work in."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ssa_lib.resources import NOTEBOOKS


def check(answer: Any, test: Callable[[Any], Any], hint: str) -> None:
    """Say whether `test(answer)` holds. An answer of None has not been tried. It never stops the notebook."""
    if answer is None:
        print("Not tried yet: replace None in the cell above, run it, then run this cell again.")
        return
    try:
        print("Correct." if test(answer) else f"Not yet. {hint}")
    except Exception as error:  # a learner's answer can be of any type or shape
        print(f"Not yet ({type(error).__name__}: {error}). {hint}")


def copy_course(folder: Path) -> list[Path]:
    """Copy the notebooks that `folder` lacks into it, and return them. Existing files are left alone."""
    copied = []
    for source in sorted([*NOTEBOOKS.glob("*.ipynb"), *NOTEBOOKS.glob("*.md"), *NOTEBOOKS.glob("[!.]*/*.*")]):
        copy = folder / source.relative_to(NOTEBOOKS)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copied.append(Path(shutil.copyfile(source, copy)))
    return copied
