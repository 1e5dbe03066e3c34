"""Telling a title from the first basket, in a file that has no header to mark where data starts."""

import codecs
import re
from itertools import islice
from typing import NamedTuple

_MOST_TITLE_LINES = 5
_LEAST_LINES_BELOW = 10
"""In a shorter file, a first basket may well be unlike all the others."""
_LINES_SEEN = 200
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)")
_IN_WORD = rb'[^\t;|,"\s]'
_WORD = re.compile(_IN_WORD + b"+")
_CELL = re.compile(rb"%s+(?: +%s+)*" % (_IN_WORD, _IN_WORD))
_LETTER = re.compile(rb"[A-Za-z\x80-\xff]")
_TITLE_WORD = re.compile(
    rb"\b(?:report|export|exported|generated|baskets|transactions|sales|orders|purchases|items"
    rb"|products|sequences|sessions|dataset)\b|:(?= |$)|\b\d{4}-\d\d-\d\d\b"
)


class Title(NamedTuple):
    """What stands above the baskets."""

    n_lines: int
    """How many of the first lines are clearly a title."""
    doubt: str = ""
    """A warning, if the next line may be one too."""


def find_title(text: bytes, *, is_spaced: bool = False) -> Title:
    """The title, if any. With `is_spaced`, spaces part the items on lines with no separator.

    >>> find_title(b"Sales in May\\n" + b"tea,jam\\n" * 10).n_lines
    1
    """
    text = text.removeprefix(codecs.BOM_UTF8)
    lines = list(islice(_LINE.finditer(text), _LINES_SEEN))
    filled = [index for index, line in enumerate(lines) if _CELL.search(line[1])]
    n_candidates = min(_MOST_TITLE_LINES, len(filled) - _LEAST_LINES_BELOW)
    if n_candidates < 1:
        return Title(0)
    below = text[lines[filled[n_candidates]].start() : lines[-1].end()].lower()
    item = _WORD if is_spaced and not re.search(rb"[\t;|,]", below) else _CELL

    def is_foreign(start: int, end: int) -> bool:
        """Whether a stretch has words, and none of its items is anywhere else."""
        return bool(_LETTER.search(text, start, end)) and not any(
            _occurs(one, text, 0, start) or _occurs(one, text, end, len(text))
            for one in item.findall(text, start, end)
        )

    n_lines = 0
    for rank, last in enumerate(filled[:n_candidates], 1):
        line, first_below = lines[last][1], filled[rank]
        start = lines[first_below].start()
        if _LETTER.search(line) and not _LETTER.search(text, start):
            return Title(last + 1)  # words above nothing but numbers
        if not is_foreign(0, start):
            continue
        if first_below > last + 1 and filled[-1] - first_below == len(filled) - rank - 1:
            return Title(last + 1)  # above the only empty line
        if any(word not in below for word in _TITLE_WORD.findall(line.lower())):
            n_lines = last + 1
    first, *others = (lines[index] for index in filled if index >= n_lines)
    if not is_foreign(*first.span()) or any(is_foreign(*line.span()) for line in others):
        return Title(n_lines)
    return Title(
        n_lines,
        f'The line "{first[1].decode(errors="replace")[:60]}" is read as data, though unlike the '
        "lines below it has no item that comes again. If it is a title, set header_row "
        f"(--header-row) to {lines.index(first) + 1}; if not, set it to {n_lines}.",
    )


def _occurs(words: bytes, text: bytes, start: int, end: int) -> bool:
    """Whether a stretch has these as whole words."""
    literal = re.escape(words)  # it leads the pattern, which makes the search a quick one
    whole = re.compile(rb"%s(?<!%s%s)(?!%s)" % (literal, _IN_WORD, literal, _IN_WORD))
    return whole.search(text, start, end) is not None
