"""What one file shows about how the next of its kind is written."""

from typing import TypedDict


class Precedent(TypedDict, total=False):
    """The `like` of `read_table`. It settles only what a new file leaves open.

    Attributes:
        encoding: The codec that was asked for.
        sheet: The name of the sheet that was asked for.
        separator: Empty for a workbook.
        decimal: The mark that goes with that separator.
        finer: Whether each `step` had several readings.
        names: The first names in the header.
        labels: The columns of text, each with whether NA is one of its labels.
        codes: The numbers that stood for a missing reading.
        ranges: The lowest and highest reading, where that range might hold a code.
    """

    encoding: str | None
    sheet: str | None
    separator: str
    decimal: str | None
    finer: bool
    names: list[str]
    labels: dict[str, bool]
    codes: list[float]
    ranges: dict[str, list[float]]
