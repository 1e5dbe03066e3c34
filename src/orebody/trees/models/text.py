"""A tree as lines of text."""

from collections.abc import Callable, Iterator

import numpy as np

from orebody.data.conditions import simplify
from orebody.data.table import Table
from orebody.runtime.errors import counted, printable
from orebody.trees.structures.partition import Path
from orebody.trees.structures.tree import Tree

_DEEPEST_INDENT = 40
_INDENT = len("│  ")


def word_number(value: float) -> str:
    """A predicted number to four figures, or to the unit if it is larger.

    >>> word_number(0.123456), word_number(206855.8)
    ('0.1235', '206,856')
    """
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def word_rows(count: float) -> str:
    """A number of rows, which weights may have made fractional."""
    return counted(int(count), "row") if count == int(count) else f"{count:,.1f} rows"


def tree_lines(
    tree: Tree, table: Table, outcome: Callable[[int], str], max_depth: int | None
) -> Iterator[str]:
    """A line for each node down to a depth: its number, its condition and its outcome."""
    leaves_below = tree.roll_up(tree.splits.n_children == 0).astype(np.int64)
    waiting: list[tuple[int, int, Path, str, str]] = [(0, 0, (), "", "all rows")]
    while waiting:
        node, depth, path, margin, test = waiting.pop()
        children = tree.children(node)
        line = printable(f"{margin}[{node}] {test} → {outcome(node)}")
        if children and depth == max_depth:
            yield f"{line} … {counted(leaves_below[node], 'leaf', 'leaves')} below"
            continue
        yield line
        if not children:
            continue
        above = margin.replace("├─", "│ ").replace("└─", "  ")
        if depth >= _DEEPEST_INDENT:
            above = f"{above[: _DEEPEST_INDENT * _INDENT]}(depth {depth + 1}) "
        for child, branch in list(zip(children, tree.branches(table, node, path), strict=True))[
            ::-1
        ]:
            twig = "└─ " if child == children[-1] else "├─ "
            waiting.append((child, depth + 1, simplify([*path, branch]), above + twig, str(branch)))
