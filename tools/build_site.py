"""Build the static site in site/ from the README, manual, lessons and docstrings.

The lessons show their stored outputs, and the example reports are made afresh. The
site needs no network, to build or to read, and it opens from a disk.
"""

import logging
import re
import shlex
import shutil
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from mkdocs.commands.build import build
from mkdocs.config import load_config
from site_pages import prose, write_notebook_page

import ssa_lib
from ssa_lib import cli
from ssa_lib.models.trainer import TrainedNetwork

TOOLS = Path(__file__).resolve().parent
ROOT = TOOLS.parent
SOURCES = (
    "*.md",
    "docs/*",
    "data/*.md",
    "notebooks/*.md",
    "notebooks/*.ipynb",
    "notebooks/templates/*.ipynb",
)
# STIX Two Math, under the SIL Open Font License. The file holds its own notice.
MATH_FONT = "ziamath/fonts/STIXTwoMath-Regular.ttf"
# Users meet these as results, so they are not among the public names.
RESULT_CLASSES = (TrainedNetwork,)
# A row of a table in the README that leads to a page of the manual.
MANUAL_ROW = re.compile(r"^\| \[([^]]+)\]\((docs/[\w-]+\.md)\) \|", re.MULTILINE)
# A command in docs/examples.md, which has `--out` last.
EXAMPLE = re.compile(r"^```sh\nssa-lib (.+) --out (\S+)\n```$", re.MULTILINE)


def entries(objects):
    return [f"::: {o.__module__}.{o.__name__}" for o in objects if callable(o)]


def api():
    """The API page: a mkdocstrings entry for each public name."""
    plots = [getattr(ssa_lib.plots, name) for name in ssa_lib.plots.__all__]
    objects = [getattr(ssa_lib, name) for name in ssa_lib.__all__]
    parts = ["# API reference", "## `ssa_lib`", *entries(objects)]
    parts += ["## Results", *entries(RESULT_CLASSES)]
    parts += ["## `ssa_lib.plots`", *entries(plots), "::: ssa_lib.plots.diagrams"]
    return "\n\n".join(parts)


def run_examples(text, folder):
    """Run each command of a page in `folder`, and put links to its files under it."""

    def run(match):
        arguments, out = match.groups()
        if cli.main([*shlex.split(arguments), "--out", str(folder / out)]) != 0:
            raise SystemExit(f"The example `ssa-lib {arguments}` failed.")
        names = sorted(file.name for file in (folder / out).glob("[!.]*.*"))
        others = [name for name in names if not name.startswith("report.")]
        links = ", ".join(f"[{name}]({out}/{name})" for name in others)
        button = f"[Open the report]({out}/report.html){{ .md-button }}"
        return f"{match[0]}\n\n{button}\n\nFiles beside it: {links}."

    return EXAMPLE.sub(run, text)


def stage(folder):
    """Fill `folder` with the pages and files from which MkDocs makes the site."""
    for pattern in SOURCES:
        for source in ROOT.glob(pattern):
            copy = folder / source.relative_to(ROOT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            if source.suffix == ".ipynb":
                write_notebook_page(source, copy.with_suffix(".md"))
            elif source.suffix == ".md":
                text = prose(source.read_text(encoding="utf-8"))
                copy.write_text(text, encoding="utf-8")
            else:
                shutil.copy(source, copy)
    (folder / "docs" / "api.md").write_text(api(), encoding="utf-8")
    shutil.copytree(TOOLS / "site_assets", folder / "assets")
    shutil.copy(distribution("ziamath").locate_file(MATH_FONT), folder / "assets")


def notebook_pages(folder):
    notebooks = sorted((ROOT / folder).glob("*.ipynb"))
    return [f"{folder}/{notebook.stem}.md" for notebook in notebooks]


def navigation():
    """The menu. The manual's pages have the order and the names of the README's."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    manual = [{title: page} for title, page in MANUAL_ROW.findall(readme)]
    return [
        {"Home": "README.md"},
        {"中文": "README.zh-CN.md"},
        {"Course": [*notebook_pages("notebooks"), "notebooks/glossary.md"]},
        {"Manual": [*manual, "data/SOURCES.md"]},
        {"Templates": notebook_pages("notebooks/templates")},
        {"Project": ["CONTRIBUTING.md", "CHANGELOG.md"]},
    ]


def render(pages, site):
    """Make the site from staged pages. A broken link stops it."""
    settings = str(TOOLS / "mkdocs.yml")
    config = load_config(
        settings, docs_dir=str(pages), site_dir=str(site), nav=navigation()
    )
    build(config)


def main():
    logging.basicConfig(level=logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        pages = Path(folder)
        stage(pages)
        examples = pages / "docs" / "examples.md"
        text = run_examples(examples.read_text(encoding="utf-8"), examples.parent)
        examples.write_text(text, encoding="utf-8")
        render(pages, ROOT / "site")
    print("Open site/index.html")


if __name__ == "__main__":
    main()
