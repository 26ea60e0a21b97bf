"""Turning a template into a report.

`cells` runs the template, which calls `show`, and `page` writes what it showed.
"""

import json
from pathlib import Path
from typing import Any

from ssa_lib.reports import cells, page
from ssa_lib.resources import NOTEBOOKS
from ssa_lib.saving import TEMPLATE_FILES, replacing, require_replaceable

_REPORTS = ["report.ipynb", "report.html"]


def write_report(template: str, parameters: dict[str, Any], out: Path) -> str:
    """Run a template and return its verdict. Its files reach `out` once all exist."""
    names = TEMPLATE_FILES[template] + _REPORTS
    require_replaceable(out, names, parameters.get("file"))
    source = NOTEBOOKS / "templates" / f"{template}.ipynb"
    notebook = json.loads(source.read_bytes())
    with replacing(out) as scratch:
        settings = cells.add_settings(notebook, parameters | {"out": str(scratch)})
        cells.run(notebook, source.name)

        # The scratch folder is about to go, so the report must not name it.
        settings["source"] = cells.assignments(parameters | {"out": "."})
        written = ", ".join(sorted(path.name for path in scratch.glob("[!.]*")))
        for cell in cells.tagged(notebook, "written"):
            cell["outputs"] = [cells.printed(f"Wrote {written} beside this report.\n")]

        as_json = json.dumps(notebook, indent=1)
        (scratch / "report.ipynb").write_text(as_json, encoding="utf-8")
        (scratch / "report.html").write_text(page.of(notebook), encoding="utf-8")
    verdicts = cells.tagged(notebook, "verdict")
    outputs = [output for cell in verdicts for output in cell["outputs"]]
    return "".join(output.get("text", "") for output in outputs)
