"""Conditions as people type them, in SQL that means the same."""

import re
from collections.abc import Iterator

from orebody.runtime.errors import InputError

QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`"""
COMPARISON = r"\s*(?:[<>=!]+|(?:not\s+)?(?:between|like|in\s*\())\s*"

_TOKEN = re.compile(rf"{QUOTED}|[<>=!]+|&+|\|+|\w+|.", re.DOTALL)
_SPELLINGS = {"≤": "<=", "≥": ">=", "≠": "<>", "!=": "<>", "==": "=", "−": "-"}
_SPELLINGS |= {"&": " AND ", "&&": " AND ", "|": " OR ", "||": " OR "}
_ORDERS = {"<", "<=", ">", ">="}
_BREAKS = {"AND", "OR", "NOT", "CASE", "WHEN", "THEN", "ELSE", "END", ",", ")", "]"}
_TRAPS = {
    rf"'[^']*'{COMPARISON}['\d]": 'A column name goes in "double quotes", or in none.',
    r"(?:(?<![<>])=|<>|\bin\s*\()\s*\d+-\d+(?![\d-])": "Write a range as in 30 <= age <= 40.",
}
"""What SQL accepts with a meaning that nobody intends, and the advice for each."""


def plain_sql(condition: str) -> str:
    """Spell out ranges, signs such as ≤ and &, and comparisons with NULL.

    >>> plain_sql("1<lift≤10|item=null")
    ' (1<lift AND lift<=10 ) OR item IS null'
    """
    spelled = "".join(_SPELLINGS.get(token, token) for token in _TOKEN.findall(condition))
    for trap, advice in _TRAPS.items():
        for found in re.finditer(f"({trap})|{QUOTED}", spelled, re.IGNORECASE):
            if found[1]:
                raise InputError(f"Cannot read the condition {condition}. {advice}")
    tokens = iter(_TOKEN.findall(spelled))
    try:
        return "".join(iter(lambda: _up_to_bracket(tokens), ""))
    except RecursionError:
        raise InputError("The condition has too many brackets within brackets.") from None


def _up_to_bracket(tokens: Iterator[str]) -> str:
    """Take tokens up to the next closing bracket that has no partner among them."""
    done, chain = "", [""]
    for token in tokens:
        if token in _ORDERS or token in ("=", "<>"):
            chain += [token, ""]
        elif token.upper() in _BREAKS:
            done, chain = done + _linked(chain) + token, [""]
            if token in (")", "]"):
                break
        else:
            chain[-1] += token + (_up_to_bracket(tokens) if token in ("(", "[") else "")
    return done + _linked(chain)


def _linked(chain: list[str]) -> str:
    """Values with a sign between each two. SQL would take a < b < c for (a < b) < c."""
    signs = chain[1::2]
    if signs in (["="], ["<>"]) and chain[2].strip().upper() == "NULL":
        return chain[0] + (" IS " if signs == ["="] else " IS NOT ") + chain[2]
    if len(signs) < 2:
        return "".join(chain)
    if not _ORDERS.issuperset(signs):
        raise InputError(f"Put AND or OR between the comparisons in {''.join(chain).strip()}.")
    links = ("".join(chain[start : start + 3]) for start in range(0, len(chain) - 1, 2))
    return f" ({' AND '.join(links)}) "
