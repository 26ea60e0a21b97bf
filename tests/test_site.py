"""The static site. It needs the `site` extra."""

import base64
import os
from pathlib import Path
from urllib.parse import urlsplit

import pytest

pytest.importorskip("mkdocs")

import build_site
from bs4 import BeautifulSoup
from site_pages import WIDGET_NOTE, prose

import ssa_lib as ssa

ROOT = Path(__file__).parent.parent
NOTEBOOKS = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/templates/*.ipynb")]


def parse(text):
    return BeautifulSoup(text, "html.parser")


def read_page(path):
    return parse(path.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The whole site but for its example reports, which `make site` checks."""
    pages = tmp_path_factory.mktemp("pages")
    site = tmp_path_factory.mktemp("site")
    build_site.stage(pages)
    build_site.render(pages, site)
    return site


def test_the_site_needs_no_network_and_no_server(site):
    lesson = site / "notebooks" / "01-sparrow-search.html"
    page = read_page(lesson)
    loaded = [tag["src"] for tag in page.select("[src]")]
    loaded += [tag["href"] for tag in page.select("link[href]")]
    files = [address for address in loaded if urlsplit(address).scheme != "data"]
    assert [name for name in files if not (lesson.parent / name).is_file()] == []
    assert "../assets/iframe-worker.js" in files
    index = (site / "search" / "search_index.js").read_text(encoding="utf-8")
    assert "06-leakage.html" in index


def test_the_style_sheet_finds_its_font(site):
    font = Path(build_site.MATH_FONT).name
    assert f'url("{font}")' in (site / "assets" / "site.css").read_text()
    assert b"MATH" in (site / "assets" / font).read_bytes()[:1000]  # it can stretch


def test_each_page_gives_its_notebook_whole(site):
    for notebook in NOTEBOOKS:
        page = read_page(site / notebook.relative_to(ROOT).with_suffix(".html"))
        link = page.find("a", download=notebook.name)
        assert base64.b64decode(link["href"].split(",")[1]) == notebook.read_bytes()


def test_a_widget_becomes_a_note(site):
    text = read_page(site / "notebooks" / "01-sparrow-search.html").text
    assert WIDGET_NOTE.strip("*") in text
    assert "IntSlider" not in text


def test_the_menu_leads_to_every_page_of_the_manual(site):
    menu = read_page(site / "index.html").select(".md-nav--primary a")
    pages = {f"docs/{page.stem}.html" for page in ROOT.glob("docs/*.md")}
    assert pages - {link["href"] for link in menu} == set()


def test_the_api_page_has_every_name_and_one_attribute_a_row(site):
    page = read_page(site / "docs" / "api.html")
    headings = {tag["id"] for tag in page.select("h3[id], h4[id]")}
    assert set(ssa.__all__) - {name.split(".")[-1] for name in headings} == {"plots"}
    assert any(name.endswith("Forecaster.save") for name in headings)  # inherited
    rows = {cell.text.strip() for cell in page.select("td:first-child")}
    assert {"scores_", "backtest_", "teams_", "best_epoch", "func_vals"} <= rows


def test_formulas_side_by_side_can_wrap_and_code_stays_code():
    page = parse(prose(r"`$HOME` and `$PATH` $$a \sim b, \qquad c_1$$"))
    assert page.text.startswith("`$HOME` and `$PATH`")
    assert [each.text for each in page.select(".equation > math")] == ["a∼b,", "c1"]


def test_each_command_that_writes_a_report_has_an_example():
    page = (ROOT / "docs" / "examples.md").read_text(encoding="utf-8")
    commands = {words.split()[0] for words, _ in build_site.EXAMPLE.findall(page)}
    assert commands == {path.stem for path in ROOT.glob("notebooks/templates/*.ipynb")}


def test_an_example_that_fails_stops_the_build(tmp_path):
    page = "```sh\nssa-lib forecast absent.csv --target y --out here\n```"
    with pytest.raises(SystemExit, match="absent.csv"):
        build_site.run_examples(page, tmp_path)
    assert os.listdir(tmp_path) == []
