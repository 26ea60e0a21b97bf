"""Turn Markdown files and notebooks into the Markdown of the site's pages."""

import base64
import re

import nbformat
from latex2mathml.converter import convert
from nbconvert import MarkdownExporter

CODE_OR_MATH = re.compile(
    r"(```.*?```|`[^`\n]+`)|\$\$(.+?)\$\$|\$([^$\n]+)\$", re.DOTALL
)
# What latex2mathml writes, and what a browser needs to draw it as LaTeX would.
REPAIRS = {
    r"<mi>&#x0007E;</mi>": "<mo>∼</mo>",  # a relation, not a letter
    r"<mi>(exp|log|tan|tanh)</mi>": r'<mo lspace="0.17em" rspace="0">\1</mo>',
    r"<mo[^>]*>(&#x0007C;|&#x02016;)</mo>": r"<mi>\1</mi>",  # bars take no space
    r'<mo stretchy="true">&#x000AF;</mo>': "<mo>‾</mo>",  # a bar, not a short accent
}
WIDGET = "application/vnd.jupyter.widget-view+json"
WIDGET_NOTE = "*This cell shows sliders in Jupyter. Download the notebook to try them.*"


def mathml(latex, display):
    """A formula as MathML, which browsers draw themselves."""
    markup = convert(latex, display=display)
    for written, needed in REPAIRS.items():
        markup = re.sub(written, needed, markup)
    # Escape the marks that Markdown would act on.
    return re.sub(r"[*_\[\]|\\]", lambda mark: f"&#{ord(mark[0])};", markup)


def _draw_math(match):
    code, block, inline = match.groups()
    if code:
        return code
    if inline:
        return mathml(inline, "inline")
    formulas = [mathml(formula, "block") for formula in block.split(r"\qquad")]
    return f'<span class="equation">{"".join(formulas)}</span>'


def prose(text):
    """Markdown with MathML, links to pages for notebooks, and working solutions."""
    text = CODE_OR_MATH.sub(_draw_math, text)
    text = text.replace("<details>", '<details markdown="1">')
    return re.sub(r"(\]\((?!http)[\w./-]+)\.ipynb", r"\1.md", text)


def _without_kernel(cells):
    """The cells as a page can show them: checks and widgets need a running kernel."""
    for cell in cells:
        if "check" in cell.metadata.get("tags", ()):
            continue
        yield cell
        if any(WIDGET in each.get("data", ()) for each in cell.get("outputs", ())):
            cell.outputs = []
            yield nbformat.v4.new_markdown_cell(WIDGET_NOTE)


def _download_button(path):
    """A link that holds the notebook. From a disk, a link to it would only show it."""
    encoded = base64.b64encode(path.read_bytes()).decode()
    address = f"data:application/x-ipynb+json;base64,{encoded}"
    link = f'<a class="md-button" download="{path.name}" href="{address}">'
    return f"<p>{link}Download the notebook</a></p>"


def write_notebook_page(path, page):
    """Write the page of the notebook at `path`, with its stored figures beside it."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells = list(_without_kernel(notebook.cells))
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = prose(cell.source)
    text, resources = MarkdownExporter().from_notebook_node(
        notebook, {"output_files_dir": path.stem}
    )
    for name, figure in resources["outputs"].items():
        (page.parent / name).parent.mkdir(exist_ok=True)
        (page.parent / name).write_bytes(figure)
    text = text.replace('<table border="1" class="dataframe">', "<table>")
    text = text.replace("![png](", "![The figure that the code above draws](")
    title, body = text.lstrip().split("\n", 1)
    page.write_text(f"{title}\n\n{_download_button(path)}\n\n{body}", encoding="utf-8")
