"""A notebook's text and outputs as one HTML page, which needs no other file."""

import re
from html import escape
from pathlib import Path

import mistune

from ssa_lib.reports.cells import Cell, Notebook, Output, source_of, tagged

_STYLE = Path(__file__).with_name("page.css")
_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
{style}</style>
</head>
<body><main>
{body}
</main></body>
</html>
"""


def _output(output: Output) -> str:
    if output["output_type"] == "stream":
        lines = output["text"].splitlines()
        return "\n".join(f"<p>{escape(line)}</p>" for line in lines)
    return output["data"]["text/html"]


def _cell(cell: Cell) -> str:
    if cell["cell_type"] == "markdown":
        return str(mistune.html(source_of(cell)))
    return "\n".join(map(_output, cell.get("outputs", [])))


def of(notebook: Notebook) -> str:
    """The page, without the code or the cells tagged "notebook-only"."""
    left_out = tagged(notebook, "notebook-only")
    body = "\n".join(_cell(cell) for cell in notebook["cells"] if cell not in left_out)
    heading = re.search("<h1>(.*?)</h1>", body, re.DOTALL)
    title = heading[1] if heading else "ssa-lib report"
    style = _STYLE.read_text(encoding="utf-8")
    return _PAGE.format(title=title, style=style, body=body)
