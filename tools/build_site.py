"""Build the static site in site/ from the README, the manual, the executed lessons and the docstrings.

It needs no network, to build or to read: equations become MathML, which browsers draw themselves.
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
    "search",
    "files",
    "methods",
    "matlab",
    "teaching",
    "benchmarks",
)
STYLE = "math[display=block] { margin: 1em 0; font-size: 1.15em } .md-grid { max-width: 76rem }"
CODE_OR_MATH = re.compile(
    r"(```.*?```|`[^`\n]+`)|\$\$(.+?)\$\$|\$([^$\n]+)\$", re.DOTALL
)


def mathml(match):
    code, block, inline = match.groups()
    if code:
        return code
    markup = convert(block or inline, display="block" if block else "inline")
    return re.sub(
        r"[*_\[\]|\\]", lambda mark: f"&#{ord(mark[0])};", markup
    )  # or Markdown would act on them


def prose(text):
    """Markdown with MathML for its equations, links to pages for links to notebooks, and working solutions."""
    text = CODE_OR_MATH.sub(mathml, text).replace("<details>", '<details markdown="1">')
    return re.sub(r"(\]\((?!http)[\w./-]+)\.ipynb", r"\1.md", text)


def lesson_page(notebook, page):
    lesson = nbformat.read(notebook, as_version=4)
    lesson.cells = [
        cell for cell in lesson.cells if "check" not in cell.metadata.get("tags", ())
    ]  # needs a kernel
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


def api():
    """A mkdocstrings entry for each public name."""
    plots = [getattr(ssa_lib.plots, name) for name in ssa_lib.plots.__all__]
    objects = [getattr(ssa_lib, name) for name in ssa_lib.__all__ if name != "plots"]
    entries = [
        [f"::: {o.__module__}.{o.__name__}" for o in group if callable(o)]
        for group in (objects, plots)
    ]
    return "\n\n".join(
        [
            "## `ssa_lib`",
            *entries[0],
            "## `ssa_lib.plots`",
            *entries[1],
            "::: ssa_lib.plots.diagrams",
        ]
    )


def stage(folder):
    for pattern in (
        "*.md",
        "docs/*",
        "data/*.md",
        "notebooks/*.md",
        "notebooks/*.ipynb",
        "notebooks/templates/*.ipynb",
    ):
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


def main():
    logging.basicConfig(level=logging.WARNING)
    lessons = [
        f"notebooks/{path.stem}.md" for path in sorted(ROOT.glob("notebooks/*.ipynb"))
    ]
    docstrings = {
        "show_root_heading": True,
        "show_root_full_path": False,
        "show_source": False,
        "heading_level": 3,
    }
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
            plugins=[
                "search",
                {
                    "mkdocstrings": {
                        "handlers": {
                            "python": {"paths": [str(ROOT)], "options": docstrings}
                        }
                    }
                },
            ],
            nav=[
                {"Home": "README.md"},
                {"中文": "README.zh-CN.md"},
                {"Course": [*lessons, "notebooks/glossary.md"]},
                {
                    "Manual": [
                        *(f"docs/{page}.md" for page in MANUAL),
                        "docs/api.md",
                        "data/SOURCES.md",
                    ]
                },
                {
                    "Templates": [
                        f"notebooks/templates/{name}.md"
                        for name in ("forecast", "sensor")
                    ]
                },
                {"Project": ["CONTRIBUTING.md", "CHANGELOG.md"]},
            ],
        )
        build(config)
    print("Open site/index.html")


if __name__ == "__main__":
    main()
