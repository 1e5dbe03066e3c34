"""PRISM's kernels: grow one rule for a class, term by term, and take away the rows it covers.

A hit is a row of the class, and a miss is a row of any other. A tally has both for each slot.
"""

from typing import NamedTuple

from orebody.runtime.compiling import Array, kernel, step

MISSES, HITS = range(2)
_ROUNDING = 1e-9


class Ground(NamedTuple):
    """The rows to cover, and the terms to do it with. A term is a run of one column's slots."""

    cells: Array  # the slot of each cell
    weights: Array
    by_slot: Array  # the rows of slot 0, then of slot 1, and so on
    slot_starts: Array  # where each slot's rows start there
    term_column: Array
    term_first: Array
    term_last: Array


class Cover(NamedTuple):
    """How far the covering of one class has come."""

    is_hit: Array  # for each row, 1 if it is of the class
    covered: Array  # for each row, whether it is a hit that a rule has taken
    left: Array  # the tally of the rows that are not covered
    least_hits: float  # a term must keep so many
    rows: Array  # room for the rows of the growing rule
    tally: Array  # and for their tally
    running: Array  # and for its running sums, which start with 0


@kernel
def list_by_slot(cells: Array, slot_starts: Array, by_slot: Array) -> None:
    """Fill `Ground.by_slot`, and its `slot_starts`, which come as zeros with one to spare."""
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            slot_starts[cells[row, column] + 2] += 1
    for slot in range(1, len(slot_starts)):
        slot_starts[slot] += slot_starts[slot - 1]
    for column in range(cells.shape[1]):
        for row in range(len(cells)):
            by_slot[slot_starts[cells[row, column] + 1]] = row
            slot_starts[cells[row, column] + 1] += 1


@kernel
def add_rows(ground: Ground, is_hit: Array, rows: Array, tally: Array) -> None:
    cells = ground.cells
    for row in rows:
        weight, side = ground.weights[row], is_hit[row]
        for column in range(cells.shape[1]):
            tally[cells[row, column], side] += weight


@kernel
def grow_rule(ground: Ground, cover: Cover, terms: Array) -> tuple[int, float, float]:
    """Add the most accurate term until no miss is left, or no term can shed one.

    Returns the number of `terms`, 0 if there is no further rule, and the rule's hits and misses.
    """
    n_terms = n_rows = 0
    term = _best_term(ground, cover, cover.left)
    while term >= 0:
        first, last = ground.term_first[term], ground.term_last[term]
        rows = cover.rows[:n_rows]
        if n_terms == 0:
            rows = ground.by_slot[ground.slot_starts[first] : ground.slot_starts[last + 1]]
            n_rows = _keep_uncovered(cover, rows)
        else:
            n_rows = _keep_passing(ground.cells[:, ground.term_column[term]], first, last, rows)
        terms[n_terms] = term
        n_terms += 1
        cover.tally[:] = 0.0
        add_rows(ground, cover.is_hit, cover.rows[:n_rows], cover.tally)
        term = _best_term(ground, cover, cover.tally)
    hits, misses = _take_away(ground, cover, cover.rows[:n_rows])
    return n_terms if hits else 0, hits, misses


@step
def _best_term(ground: Ground, cover: Cover, tally: Array) -> int:
    """The term with the highest share of hits, and of those the most hits; -1 if none serves."""
    running = cover.running
    for slot in range(len(tally)):
        running[slot + 1, MISSES] = running[slot, MISSES] + tally[slot, MISSES]
        running[slot + 1, HITS] = running[slot, HITS] + tally[slot, HITS]
    all_misses = running[len(tally), MISSES] / ground.cells.shape[1]
    best, best_share, best_hits = -1, 0.0, 0.0
    for term in range(len(ground.term_first)):
        before, after = ground.term_first[term], ground.term_last[term] + 1
        hits = running[after, HITS] - running[before, HITS]
        misses = running[after, MISSES] - running[before, MISSES]
        if hits < cover.least_hits or misses >= all_misses * (1 - _ROUNDING):
            continue
        share = hits / (hits + misses)
        if share > best_share or (share == best_share and hits > best_hits):
            best, best_share, best_hits = term, share, hits
    return best


@step
def _keep_uncovered(cover: Cover, rows: Array) -> int:
    n_kept = 0
    for row in rows:
        cover.rows[n_kept] = row
        n_kept += not cover.covered[row]
    return n_kept


@step
def _keep_passing(slots: Array, first: int, last: int, rows: Array) -> int:
    n_kept = 0
    for row in rows:
        rows[n_kept] = row
        n_kept += (first <= slots[row]) & (slots[row] <= last)
    return n_kept


@step
def _take_away(ground: Ground, cover: Cover, rows: Array) -> tuple[float, float]:
    """Cover a rule's hits. Its misses stay, since they count against every later rule too."""
    hits = misses = 0.0
    for row in rows:
        weight = ground.weights[row]
        if not cover.is_hit[row]:
            misses += weight
            continue
        hits += weight
        cover.covered[row] = True
        for column in range(ground.cells.shape[1]):
            cover.left[ground.cells[row, column], HITS] -= weight
    return hits, misses
