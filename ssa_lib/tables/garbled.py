"""Text that an encoding fitted by chance, and turned into nonsense."""

import re

import numpy as np

from ssa_lib.errors import InputError

_WORD_BYTES = 4  # two Chinese characters
_SIGNS = set("¢£¤¥¦§¨©ª¬®¯°±²³´¶·¸¹º¼½¾×÷")  # all but punctuation, which may join words
_IN_A_LATIN_WORD = re.compile(r"[A-Za-z]+[^\0-\x7f][a-z]+")
_ELSEWHERE = re.compile(r"[^\0-\x7f](?:(?![a-z])|(?<![A-Za-z].))")


def _not_western(text: str, data: bytes) -> str | None:
    """Four characters beyond ASCII in a row, with letters and a sign, as in Ê±¼ä."""
    beyond = np.flatnonzero(np.frombuffer(data, np.uint8) > 127)
    reach = _WORD_BYTES - 1
    for start in beyond[:-reach][beyond[reach:] - beyond[:-reach] == reach]:
        word = text[start : start + _WORD_BYTES]
        letters = set(filter(str.isalpha, word))
        if len(letters) > 1 and _SIGNS.intersection(word):
            return word
    return None


def _not_chinese(text: str) -> str | None:
    """A word such as Gr鲞e, for Größe, if no Chinese stands outside such words."""
    word = None if _ELSEWHERE.search(text) else _IN_A_LATIN_WORD.search(text)
    return word[0] if word else None


def require_legible(text: str, data: bytes, encoding: str) -> None:
    """Refuse `text`, decoded from `data`, if no language of its encoding spells so."""
    if encoding == "cp1252":
        word = _not_western(text, data)
        likely = "'gb18030' for Chinese"
    elif encoding == "gb2312":
        word = _not_chinese(text)
        likely = "'cp1252' for Western languages"
    else:
        return
    if word:
        raise InputError(
            f"It reads as {word!r} in {encoding}, which is no word: "
            f"save it as CSV UTF-8, or give encoding= (--encoding), such as {likely}."
        )
