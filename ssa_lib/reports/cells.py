"""Running a notebook's cells in this process, and keeping what they print and show.

A Jupyter kernel would import everything a second time, which takes seconds. A notebook
is plain JSON here, as importing nbformat can take another.
"""

import io
import math
import os
from contextlib import nullcontext, redirect_stdout
from contextvars import ContextVar
from typing import Any

from ssa_lib.errors import InputError
from ssa_lib.imports import lasting_imports

Notebook = dict[str, Any]
Cell = dict[str, Any]
Output = dict[str, Any]

_outputs: ContextVar[list[Output] | None] = ContextVar("outputs", default=None)


def tagged(notebook: Notebook, tag: str) -> list[Cell]:
    """The cells that carry a tag."""
    cells = notebook["cells"]
    return [cell for cell in cells if tag in cell["metadata"].get("tags", ())]


def source_of(cell: Cell) -> str:
    """A cell's text, which a file may hold as a list of lines."""
    return "".join(cell["source"])


def printed(text: str) -> Output:
    """The output that `print` makes."""
    return {"output_type": "stream", "name": "stdout", "text": text}


def publish(markup: str, text: str) -> None:
    """Add HTML to the running cell's outputs, in a command or in Jupyter."""
    data = {"text/html": markup, "text/plain": text}
    outputs = _outputs.get()
    if outputs is None:
        from IPython.display import display

        display(data, raw=True)
    else:
        outputs.append({"output_type": "display_data", "data": data, "metadata": {}})


class _Printer(io.TextIOBase):
    """Keeps printed text in its place among a cell's other outputs."""

    def __init__(self, outputs: list[Output]) -> None:
        self._outputs = outputs

    def write(self, text: str) -> int:
        if not self._outputs or self._outputs[-1]["output_type"] != "stream":
            self._outputs.append(printed(""))
        self._outputs[-1]["text"] += text
        return len(text)


def _as_code(value: Any) -> str:
    """Python for a plain value. `repr` alone would write infinity as a name."""
    if isinstance(value, dict):
        pairs = [f"{_as_code(key)}: {_as_code(each)}" for key, each in value.items()]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_as_code, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    return repr(value)


def assignments(parameters: dict[str, Any]) -> str:
    """The code that sets these parameters."""
    lines = [f"{name} = {_as_code(value)}" for name, value in parameters.items()]
    return "\n".join(
        ["# The command's settings take the place of those above.", *lines]
    )


def add_settings(notebook: Notebook, parameters: dict[str, Any]) -> Cell:
    """Put a cell that sets the parameters after the one with their defaults."""
    (defaults,) = tagged(notebook, "parameters")
    known: dict[str, Any] = {}
    exec(source_of(defaults), {}, known)
    for name in parameters:
        if name not in known:
            listed = ", ".join(known)
            raise InputError(f"The template has no setting {name!r}: it has {listed}.")
    cell = {
        "cell_type": "code",
        "id": "injected-parameters",
        "metadata": {"tags": ["injected-parameters"]},  # as papermill tags it
        "source": assignments(parameters),
    }
    notebook["cells"].insert(notebook["cells"].index(defaults) + 1, cell)
    return cell


def run(notebook: Notebook, name: str) -> None:
    """Run the code cells in order, and fill in their outputs."""
    import matplotlib

    matplotlib.use("agg")  # no windows, whatever MPLBACKEND says
    variables: dict[str, Any] = {"__name__": "__main__"}
    code_cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    for number, cell in enumerate(code_cells, start=1):
        cell["execution_count"] = number
        cell["outputs"] = []
        code = compile(source_of(cell), f"{name}, cell {number}", "exec")
        only_imports = cell in tagged(notebook, "imports")
        care = lasting_imports() if only_imports else nullcontext()
        token = _outputs.set(cell["outputs"])
        try:
            with care, redirect_stdout(_Printer(cell["outputs"])):
                exec(code, variables)
        finally:
            _outputs.reset(token)
