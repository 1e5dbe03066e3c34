"""Telling a title from the first basket, in a file that has no header to mark where data starts."""

import re
from itertools import islice

_MOST_TITLE_LINES = 5
_LEAST_LINES_BELOW = 10
"""In a shorter file, a first basket may well be unlike all the others."""
_LINES_SEEN = 200
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)")
_CELL = re.compile(rb'[^\t;|,"\s][^\t;|,"\r\n]*')
_LETTER = re.compile(rb"[A-Za-z\x80-\xff]")


def title_length(text: bytes) -> int:
    """How many of the first lines are clearly a title, and not baskets.

    >>> title_length(b"Sales in May\\n" + b"1 2 3\\n" * 10), title_length(b"tea\\n" * 10)
    (1, 0)
    """
    text = text.removeprefix(b"\xef\xbb\xbf")
    lines = list(islice(_LINE.finditer(text), _LINES_SEEN))
    filled = [index for index, line in enumerate(lines) if _CELL.search(line[1])]
    for n_titles in range(1, min(_MOST_TITLE_LINES, len(filled) - _LEAST_LINES_BELOW) + 1):
        last, first_below = filled[n_titles - 1], filled[n_titles]
        start = lines[first_below].start()
        is_above_numbers = _LETTER.search(lines[last][1]) and not _LETTER.search(text, start)
        is_above_the_only_gap = first_below > last + 1 and _is_unbroken(filled[n_titles:])
        if is_above_numbers or (is_above_the_only_gap and _is_foreign(text[:start], text, start)):
            return last + 1
    return 0


def _is_unbroken(line_numbers: list[int]) -> bool:
    return line_numbers[-1] - line_numbers[0] == len(line_numbers) - 1


def _is_foreign(title: bytes, text: bytes, start: int) -> bool:
    """Whether a title has words, and none of its cells is in the text from `start` on."""
    cells = (cell.strip() for cell in _CELL.findall(title))
    return bool(_LETTER.search(title)) and all(text.find(cell, start) < 0 for cell in cells)
