"""Execute lessons as a learner would meet them: alone in an empty folder, on one core.

python tools/run_lessons.py          every lesson at its default budget, saved in place
python tools/run_lessons.py 01 04    some of them
python tools/run_lessons.py 01 --solved --small --seed 1 --out /some/folder
"""

import argparse
import logging
import re
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import nbformat
import papermill
import psutil
from nbconvert.preprocessors import CoalesceStreamsPreprocessor
from traitlets.config import Config

from ssa_lib.errors import InputError
from ssa_lib.resources import NOTEBOOKS

LESSONS = sorted(NOTEBOOKS.glob("[0-9][0-9]*.ipynb"))
SOLUTION = re.compile(r"<details>.*?```python\n(.*?)```.*?</details>", re.DOTALL)
CELL_SECONDS = 900  # a cell that takes longer has hung
SAMPLE_SECONDS = 0.2  # between readings of the memory


def tagged(notebook, tag):
    """The cells that carry a tag."""
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def solutions(notebook):
    """The code of each hidden solution, in order."""
    return [code for cell in notebook.cells for code in SOLUTION.findall(cell.source)]


def run_notebook(source, result, parameters, **options):
    """Execute a notebook in a real kernel, in the folder of `result`.

    Unlike papermill, refuse a parameter that it does not have.
    """
    logging.getLogger("papermill").setLevel(logging.ERROR)
    known = papermill.inspect_notebook(str(source))
    unknown = sorted(parameters.keys() - known.keys())
    if unknown:
        raise InputError(
            f"{source.name} has no parameter {unknown[0]!r}: it has {', '.join(known)}."
        )
    notebook = papermill.execute_notebook(
        str(source),
        None,
        parameters,
        kernel_name="python3",
        cwd=str(result.parent),
        progress_bar=False,
        extra_arguments=["--log-level=CRITICAL"],  # errors come back as cells
        config=Config({"KernelManager": {"transport_encryption": "auto"}}),
        **options,
    )
    nbformat.write(notebook, result)
    return notebook


def run(notebook, **parameters):
    """Run a notebook in an empty folder, and return it with its outputs."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "lesson.ipynb")
        nbformat.write(notebook, copy)
        return run_notebook(copy, copy, parameters, execution_timeout=CELL_SECONDS)


def execute(lesson, solved=False, small=False, **parameters):
    """Run a lesson and return it.

    `solved` puts each hidden solution in the place of its exercise.
    """
    notebook = nbformat.read(lesson, as_version=4)
    if solved:
        exercises = tagged(notebook, "exercise")
        for cell, code in zip(exercises, solutions(notebook), strict=True):
            cell.source = code
    if small:
        parameters = notebook.metadata["ssa_lib"]["small"] | parameters
    return run(notebook, **parameters)


def pasted(lesson, settings=""):
    """An empty notebook with a lesson's pipeline pasted in.

    The code `settings` is added to its settings cell.
    """
    original = nbformat.read(lesson, as_version=4)
    notebook = nbformat.v4.new_notebook(
        metadata=original.metadata, cells=tagged(original, "pipeline")
    )
    (cell,) = tagged(notebook, "parameters")
    cell.source += f"\n{settings}"
    return notebook


def tidy(notebook):
    """Drop what differs by run: papermill's records, widget state, breaks in text."""
    CoalesceStreamsPreprocessor().preprocess(notebook, {})
    notebook.metadata = {
        key: notebook.metadata[key]
        for key in ("kernelspec", "language_info", "ssa_lib")
    }
    for cell in notebook.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = {"tags": tags} if tags else {}
    return notebook


def measured(job):
    """Call `job`. Return its result, its seconds, and its children's peak megabytes."""
    peak = 0
    done = threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(SAMPLE_SECONDS):
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                memory = sum(child.memory_info().rss for child in children)
                peak = max(peak, memory)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    try:
        return job(), time.perf_counter() - start, peak / 1e6
    finally:
        done.set()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("numbers", nargs="*")
    parser.add_argument(
        "--solved",
        action="store_true",
        help="run the solutions in place of the exercises",
    )
    parser.add_argument(
        "--small", action="store_true", help="use the small budget that the tests use"
    )
    parser.add_argument("--seed", type=int)
    parser.add_argument("--core", type=int, default=0, help="the one core to run on")
    parser.add_argument(
        "--out",
        type=Path,
        help="save here; without it, only a default run is saved, in place",
    )
    args = parser.parse_args()
    with suppress(AttributeError):  # macOS cannot pin a process
        psutil.Process().cpu_affinity([args.core])
    seed = {} if args.seed is None else {"seed": args.seed}
    print("| lesson | seconds | peak MB |\n| --- | --- | --- |")
    for lesson in LESSONS:
        if lesson.name[:2] in args.numbers or not args.numbers:
            notebook, seconds, megabytes = measured(
                lambda path=lesson: execute(path, args.solved, args.small, **seed)
            )
            print(f"| {lesson.stem} | {seconds:.0f} | {megabytes:.0f} |", flush=True)
            if args.out or not (args.solved or args.small or seed):
                (args.out or NOTEBOOKS).mkdir(parents=True, exist_ok=True)
                nbformat.write(tidy(notebook), (args.out or NOTEBOOKS) / lesson.name)


if __name__ == "__main__":
    main()
