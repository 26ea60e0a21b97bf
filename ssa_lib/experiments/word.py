"""One Word file, with the methods, the tables and the figures, to copy from."""

import io
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor

from ssa_lib.experiments.figures import Picture
from ssa_lib.experiments.tables import Table

_PAGE_WIDTH = Mm(210)  # A4
_PAGE_HEIGHT = Mm(297)
_MARGIN = Mm(25)
_TEXT_WIDTH = _PAGE_WIDTH - 2 * _MARGIN
_NAME_WIDTH = Mm(48)  # of a table's first column
_TABLE_FONT = Pt(9)
_CELL_PADDING = Pt(2)
_SPACE_ABOVE_A_TABLE = Pt(14)
_RULE = "8"  # eighths of a point
_DOTS_AN_INCH = 300  # python-docx takes no vector picture
_BLACK = RGBColor(0, 0, 0)


def write_word(
    path: Path,
    sections: dict[str, list[str]],
    tables: list[Table],
    pictures: list[Picture],
) -> None:
    """`sections` has paragraphs by heading. The tables are real, and can be edited."""
    document = _new_document()
    for heading, paragraphs in sections.items():
        if paragraphs:
            document.add_heading(heading)
        for paragraph in paragraphs:
            document.add_paragraph(_printable(paragraph))
    for number, table in enumerate(tables, start=1):
        caption = document.add_paragraph(f"Table {number}. {table.caption}", "Caption")
        caption.paragraph_format.keep_with_next = True
        caption.paragraph_format.space_before = _SPACE_ABOVE_A_TABLE
        _add_table(document, table)
    for number, picture in enumerate(pictures, start=1):
        _add_picture(document, picture)
        caption = f"Figure {number}. {picture.title}. {picture.caption}"
        document.add_paragraph(_printable(caption), "Caption")
    document.save(str(path))


def _printable(text: str) -> str:
    """A column's name may hold a control character, which a Word file cannot."""
    return "".join(each if each.isprintable() else " " for each in text)


def _new_document() -> Any:
    document: Any = docx.Document()
    properties = document.core_properties
    properties.author = properties.comments = ""  # or python-docx names itself
    properties.created = properties.modified = datetime.now(UTC)
    (section,) = document.sections
    section.page_width = _PAGE_WIDTH
    section.page_height = _PAGE_HEIGHT
    section.left_margin = section.right_margin = _MARGIN
    document.styles["Normal"].font.name = "Times New Roman"
    for style in ("Heading 1", "Caption"):
        document.styles[style].font.color.rgb = _BLACK
    document.styles["Caption"].font.bold = False
    return document


def _add_table(document: Any, table: Table) -> None:
    """A three-line table, as journals and most theses want."""
    cells = table.cells.reset_index()
    lines = [list(cells.columns), *cells.to_numpy().tolist()]
    grid = document.add_table(len(lines), cells.shape[1])
    grid.autofit = False
    n_numbers = table.cells.shape[1]
    widths = [_NAME_WIDTH] + n_numbers * [(_TEXT_WIDTH - _NAME_WIDTH) // n_numbers]
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = width  # LibreOffice reads this, and Word each cell's
        for cell in column.cells:
            cell.width = width
    for row, line in zip(grid.rows, lines, strict=True):
        for place, (cell, text) in enumerate(zip(row.cells, line, strict=True)):
            _fill(cell, text, is_name=place == 0)
    _add_rules(grid.rows[0], ["top", "bottom"])
    _add_rules(grid.rows[-1], ["bottom"])
    for cell in grid.rows[-1].cells:
        cell.paragraphs[0].paragraph_format.keep_with_next = False


def _fill(cell: Any, text: str, is_name: bool) -> None:
    (paragraph,) = cell.paragraphs
    paragraph.add_run(text).font.size = _TABLE_FONT
    layout = paragraph.paragraph_format
    layout.alignment = WD_ALIGN_PARAGRAPH.LEFT if is_name else WD_ALIGN_PARAGRAPH.RIGHT
    layout.space_before = layout.space_after = _CELL_PADDING
    layout.keep_with_next = True  # so the table stays on one page


def _add_rules(row: Any, edges: list[str]) -> None:
    """python-docx has no call for a border, so these are written as Word's XML."""
    for cell in row.cells:
        borders = OxmlElement("w:tcBorders")
        for edge in edges:
            line = {qn("w:val"): "single", qn("w:sz"): _RULE}
            borders.append(OxmlElement(f"w:{edge}", line))
        cell._tc.get_or_add_tcPr().append(borders)


def _add_picture(document: Any, picture: Picture) -> None:
    image = io.BytesIO()
    picture.figure.savefig(image, format="png", dpi=_DOTS_AN_INCH)
    shape = document.add_picture(image, width=_TEXT_WIDTH)
    shape._inline.docPr.set("descr", _printable(picture.alt))
    layout = document.paragraphs[-1].paragraph_format
    layout.keep_with_next = True
    layout.space_before = _SPACE_ABOVE_A_TABLE
