"""Build the static site in site/ from the README, manual, lessons and docstrings.

The lessons show their stored outputs. It needs no network, to build or to read:
equations become MathML, which browsers draw themselves.
"""

import logging
import re
import shutil
import tempfile
from pathlib import Path

import nbformat
from latex2mathml.converter import convert
from mkdocs.commands.build import build
from mkdocs.config import load_config
from nbconvert import MarkdownExporter

import ssa_lib

ROOT = Path(__file__).parent.parent
MANUAL = (
    "forecasting",
    "sensors",
    "models",
    "search",
    "files",
    "results",
    "methods",
    "matlab",
    "teaching",
    "benchmarks",
)
SOURCES = (
    "*.md",
    "docs/*",
    "data/*.md",
    "notebooks/*.md",
    "notebooks/*.ipynb",
    "notebooks/templates/*.ipynb",
)
STYLE = (
    "math[display=block] { margin: 1em 0; font-size: 1.15em } "
    ".md-grid { max-width: 76rem }"
)
CODE_OR_MATH = re.compile(
    r"(```.*?```|`[^`\n]+`)|\$\$(.+?)\$\$|\$([^$\n]+)\$", re.DOTALL
)


def mathml(match):
    code, block, inline = match.groups()
    if code:
        return code
    markup = convert(block or inline, display="block" if block else "inline")
    # Escape the marks that Markdown would act on.
    return re.sub(r"[*_\[\]|\\]", lambda mark: f"&#{ord(mark[0])};", markup)


def prose(text):
    """Markdown with MathML, links to pages for notebooks, and working solutions."""
    text = CODE_OR_MATH.sub(mathml, text).replace("<details>", '<details markdown="1">')
    return re.sub(r"(\]\((?!http)[\w./-]+)\.ipynb", r"\1.md", text)


def lesson_page(notebook, page):
    lesson = nbformat.read(notebook, as_version=4)
    # A check needs a kernel.
    lesson.cells = [
        cell for cell in lesson.cells if "check" not in cell.metadata.get("tags", ())
    ]
    for cell in lesson.cells:
        if cell.cell_type == "markdown":
            cell.source = prose(cell.source)
    text, resources = MarkdownExporter().from_notebook_node(
        lesson, {"output_files_dir": page.stem}
    )
    for name, figure in resources["outputs"].items():
        (page.parent / name).parent.mkdir(exist_ok=True)
        (page.parent / name).write_bytes(figure)
    page.write_text(
        text.replace('<table border="1" class="dataframe">', "<table>"),
        encoding="utf-8",
    )


def entries(objects):
    return [f"::: {o.__module__}.{o.__name__}" for o in objects if callable(o)]


def api():
    """A mkdocstrings entry for each public name."""
    plots = [getattr(ssa_lib.plots, name) for name in ssa_lib.plots.__all__]
    objects = [getattr(ssa_lib, name) for name in ssa_lib.__all__ if name != "plots"]
    parts = ["## `ssa_lib`", *entries(objects)]
    parts += ["## `ssa_lib.plots`", *entries(plots), "::: ssa_lib.plots.diagrams"]
    return "\n\n".join(parts)


def stage(folder):
    for pattern in SOURCES:
        for source in ROOT.glob(pattern):
            copy = folder / source.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if source.suffix == ".ipynb":
                lesson_page(source, copy.with_suffix(".md"))
            elif source.suffix == ".md":
                copy.write_text(
                    prose(source.read_text(encoding="utf-8")), encoding="utf-8"
                )
            else:
                shutil.copy(source, copy)
    (folder / "docs" / "api.md").write_text(
        f"# API reference\n\n{api()}", encoding="utf-8"
    )
    (folder / "site.css").write_text(STYLE)


def navigation():
    notebooks = sorted(ROOT.glob("notebooks/*.ipynb"))
    lessons = [f"notebooks/{path.stem}.md" for path in notebooks]
    manual = [f"docs/{page}.md" for page in MANUAL]
    templates = [f"notebooks/templates/{name}.md" for name in ("forecast", "sensor")]
    return [
        {"Home": "README.md"},
        {"中文": "README.zh-CN.md"},
        {"Course": [*lessons, "notebooks/glossary.md"]},
        {"Manual": [*manual, "docs/api.md", "data/SOURCES.md"]},
        {"Templates": templates},
        {"Project": ["CONTRIBUTING.md", "CHANGELOG.md"]},
    ]


def main():
    logging.basicConfig(level=logging.WARNING)
    docstrings = {
        "show_root_heading": True,
        "show_root_full_path": False,
        "show_source": False,
        "heading_level": 3,
    }
    handlers = {"python": {"paths": [str(ROOT)], "options": docstrings}}
    with tempfile.TemporaryDirectory() as folder:
        stage(Path(folder, "pages"))
        Path(folder, "mkdocs.yml").write_text("site_name: ssa-lib")
        config = load_config(
            str(Path(folder, "mkdocs.yml")),
            docs_dir="pages",
            site_dir=str(ROOT / "site"),
            use_directory_urls=False,
            strict=True,
            theme={
                "name": "material",
                "font": False,
                "features": ["navigation.sections", "content.code.copy"],
            },
            extra_css=["site.css"],
            markdown_extensions=["md_in_html", "pymdownx.superfences", "tables"],
            plugins=["search", {"mkdocstrings": {"handlers": handlers}}],
            nav=navigation(),
        )
        build(config)
    print("Open site/index.html")


if __name__ == "__main__":
    main()
