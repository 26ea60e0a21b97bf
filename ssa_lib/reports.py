"""Running a notebook with papermill, and turning a template into a report."""

import html
import logging
import sys
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbconvert import HTMLExporter
from traitlets.config import Config

from ssa_lib.errors import InputError
from ssa_lib.resources import NOTEBOOKS
from ssa_lib.saving import TEMPLATE_FILES, replacing, require_replaceable

_REPORTS = ["report.ipynb", "report.html"]
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">\
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" \
content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title><style>
body {{ font: 16px/1.5 system-ui, sans-serif; \
max-width: 56rem; margin: 2rem auto; padding: 0 1rem; color: #222 }}
img {{ max-width: 100%; height: auto }} pre {{ font: inherit; white-space: pre-wrap }}
table {{ border-collapse: collapse; border: 0; font-size: 14px; \
margin: 1em 0; display: block; overflow-x: auto }}
td, th {{ border: 0; border-bottom: 1px solid #ddd; \
padding: 3px 10px; text-align: right }}
.anchor-link, .output_stderr {{ display: none }}
</style></head><body>{body}</body></html>"""
_USE_STDERR = "import ssa_lib.progress; ssa_lib.progress.use_stderr()"


def run_notebook(
    source: Path, result: Path, parameters: dict[str, Any], **options: Any
) -> nbformat.NotebookNode:
    """Execute a notebook in the folder of `result`.

    Unlike papermill, refuse a parameter that it does not have.
    """
    logging.getLogger("papermill").setLevel(logging.ERROR)
    known = papermill.inspect_notebook(str(source))
    unknown = sorted(parameters.keys() - known.keys())
    if unknown:
        raise InputError(
            f"{source.name} has no parameter {unknown[0]!r}: it has {', '.join(known)}."
        )
    kernel_arguments = ["--log-level=CRITICAL"]  # errors come back as cells
    if "stderr_file" in options:
        kernel_arguments.append(f"--IPKernelApp.exec_lines={_USE_STDERR}")
    options |= {"progress_bar": False, "extra_arguments": kernel_arguments}
    options["config"] = Config({"KernelManager": {"transport_encryption": "auto"}})
    notebook = papermill.execute_notebook(
        str(source),
        None,
        parameters,
        kernel_name="python3",
        cwd=str(result.parent),
        **options,
    )
    nbformat.write(notebook, result)
    return notebook


def write_report(template: str, parameters: dict[str, Any], out: Path) -> str:
    """Run a template and return its verdict. Its files reach `out` once all exist."""
    names = TEMPLATE_FILES[template] + _REPORTS
    require_replaceable(out, names, parameters.get("file"))
    with replacing(out) as scratch:
        notebook = _run_template(template, parameters, scratch / "report.ipynb")
        for cell in _tagged(notebook, "written"):
            cell.outputs = []  # they name the scratch folder
        nbformat.write(notebook, scratch / "report.ipynb")
        page = _page(notebook, f"ssa-lib {template} report")
        (scratch / "report.html").write_text(page, encoding="utf-8")
    return _verdict(notebook)


def _run_template(
    template: str, parameters: dict[str, Any], result: Path
) -> nbformat.NotebookNode:
    """Run a template to its end, or raise what stopped it."""
    try:
        notebook = run_notebook(
            NOTEBOOKS / "templates" / f"{template}.ipynb",
            result,
            parameters | {"out": "."},
            log_output=True,
            stderr_file=sys.stderr,
        )
    except papermill.PapermillExecutionError as error:
        for kind in (KeyboardInterrupt, InputError, OSError):
            if error.ename == kind.__name__:
                raise kind(error.evalue) from None
        raise
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    if any(cell.execution_count is None for cell in code):
        raise KeyboardInterrupt  # papermill swallows it
    return notebook


def _tagged(notebook: nbformat.NotebookNode, tag: str) -> list[nbformat.NotebookNode]:
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def _page(notebook: nbformat.NotebookNode, title: str) -> str:
    """A notebook's text and outputs as one HTML page."""
    exporter = HTMLExporter(
        template_name="basic", exclude_input=True, exclude_output_prompt=True
    )
    body, _ = exporter.from_notebook_node(notebook)
    return _PAGE.format(title=html.escape(title), body=body)


def _verdict(notebook: nbformat.NotebookNode) -> str:
    """What the cells tagged "verdict" printed."""
    texts = []
    for cell in _tagged(notebook, "verdict"):
        texts += [output.get("text", "") for output in cell.outputs]
    return "".join(texts)
