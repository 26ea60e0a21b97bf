"""Running a lesson's pipeline as a learner would: pasted into an empty notebook."""

import io
import sys
from pathlib import Path

import nbformat
import pandas as pd

sys.path.append(str(Path(__file__).parent.parent / "tools"))
from run_lessons import LESSONS, pasted, run  # noqa: E402


def pipeline_result(number, settings, expression, keep=None):
    """The Series that `expression` gives after a lesson's pipeline.

    `keep` is a file for the executed notebook.
    """
    (lesson,) = (path for path in LESSONS if path.name.startswith(number))
    notebook = pasted(lesson, settings)
    notebook.cells.append(nbformat.v4.new_code_cell(f"print(({expression}).to_json())"))
    notebook = run(notebook)
    if keep:
        nbformat.write(notebook, keep)
    return pd.read_json(
        io.StringIO(notebook.cells[-1].outputs[0].text),
        typ="series",
        convert_dates=False,
    )
