"""The text that a command prints."""

import codecs
import io
from typing import TextIO


def leave_code_page(stream: TextIO, encoding: str = "utf-8") -> None:
    """Windows gives redirected output a code page, which cannot hold every name."""
    if isinstance(stream, io.TextIOWrapper):
        in_code_page = codecs.lookup(stream.encoding).name != "utf-8"
        if in_code_page:
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
