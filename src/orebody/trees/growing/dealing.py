"""Dealing a node's slots and lists out to its children, so that every list stays sorted."""

import numpy as np

from orebody.runtime.compiling import Array, kernel, step
from orebody.trees.growing.workspace import CONSTANT, SHARED, Moves, Node, Store

ONE = np.uint32(1)


@step(inline=True)
def slot_of(entry: int | np.uint64) -> np.uint64:
    return np.uint64(entry) >> np.uint64(1)


@step(inline=True)
def clear(sums: Array) -> None:
    for index in range(len(sums)):
        sums[index] = 0.0


@step
def copy_into(target: Array, source: Array) -> None:
    """Fill the target from the start of the source. Assigning a slice would need to allocate."""
    for index in range(len(target)):
        target[index] = source[index]


@step
def deal_slots(store: Store, moves: Moves, node: Node, n_branches: int, n_shared: int) -> None:
    """Give each branch its stretch of the store: first the shared slots, and then its own."""
    if n_branches == 2 and n_shared == 0:
        _deal_slots_in_two(store, moves, node)
    else:
        _place_slots(moves, node.size, n_branches, n_shared)
        _deal_slots_in_many(store, moves, node.start, node.size, n_branches)


@step
def deal_lists(lists: Array, moves: Moves, node: Node, n_branches: int, n_shared: int) -> None:
    """Make every list follow the slots that were just dealt."""
    for index in range(len(lists)):
        entries = lists[index, node.start : node.start + moves.starts[n_branches]]
        if entries[0] == CONSTANT:
            for branch in range(n_branches):
                if moves.starts[branch] < moves.starts[branch + 1]:
                    entries[moves.starts[branch]] = CONSTANT
        elif n_branches == 2 and n_shared == 0:
            _deal_in_two(entries, moves.branches, entries, moves.spare)
            copy_into(entries[moves.starts[1] :], moves.spare)
        else:
            _deal_in_many(entries[: node.size], moves, n_branches)
            copy_into(entries, moves.spare)


@kernel
def copy_lists(lists: Array, rows: Array, copies: Array, places: Array, spare: Array) -> None:
    """Copy the lists of a whole table, keeping only some rows. The copies need one entry spare."""
    for row in range(len(places)):
        places[row] = 1
    for slot in range(len(rows)):
        places[rows[slot]] = slot << 1
    for index in range(len(lists)):
        _deal_in_two(lists[index], places, copies[index], spare)


@step(inline=True)
def _deal_slots_in_two(store: Store, moves: Moves, node: Node) -> None:
    """Each slot's branch is overwritten with its place, in the form that `_deal_in_two` reads."""
    rows, fractions = store.rows[node.start : node.end], store.fractions[node.start : node.end]
    n_left = n_right = np.uint64(0)
    for slot in range(node.size):
        side = np.uint64(moves.branches[slot])
        rows[n_left] = moves.spare[n_right] = rows[slot]
        if len(fractions):
            fractions[n_left] = moves.spare_fractions[n_right] = fractions[slot]
        moves.branches[slot] = (n_right if side else n_left) << ONE | side
        n_left += side ^ ONE
        n_right += side
    moves.starts[0], moves.starts[1], moves.starts[2] = 0, n_left, node.size
    copy_into(rows[moves.starts[1] :], moves.spare)
    copy_into(fractions[moves.starts[1] :], moves.spare_fractions)


@step(inline=True)
def _place_slots(moves: Moves, size: int, n_branches: int, n_shared: int) -> None:
    """Number each slot within its child."""
    for branch in range(n_branches):
        moves.cursors[branch] = n_shared
    next_shared = 0
    for slot in range(size):
        branch = moves.branches[slot]
        if branch == SHARED:
            moves.places[slot] = next_shared
            next_shared += 1
        else:
            moves.places[slot] = moves.cursors[branch]
            moves.cursors[branch] += 1
    moves.starts[0] = 0
    for branch in range(n_branches):
        n_slots = moves.cursors[branch] if moves.portions[branch] else 0
        moves.starts[branch + 1] = moves.starts[branch] + n_slots


@step(inline=True)
def _deal_slots_in_many(store: Store, moves: Moves, start: int, size: int, n_branches: int) -> None:
    end = start + moves.starts[n_branches]
    rows, fractions = store.rows[start:end], store.fractions[start:end]
    for slot in range(size):
        own = moves.branches[slot]
        if own != SHARED:
            place = np.uint64(moves.starts[own] + moves.places[slot])
            moves.spare[place] = rows[slot]
            if len(fractions):
                moves.spare_fractions[place] = fractions[slot]
            continue
        for branch in range(n_branches):
            if moves.portions[branch]:
                place = np.uint64(moves.starts[branch] + moves.places[slot])
                moves.spare[place] = rows[slot]
                moves.spare_fractions[place] = fractions[slot] * moves.portions[branch]
    copy_into(rows, moves.spare)
    copy_into(fractions, moves.spare_fractions)


@step
def _deal_in_two(entries: Array, places: Array, left: Array, right: Array) -> None:
    """Part a list without a jump. A place is the slot's new entry, with its side as the low bit.

    Each entry is written to both sides, and only its own side moves on. A side remembers that a
    new value has started until it next takes an entry.
    """
    n_left = n_right = np.uint64(0)
    new_left = new_right = np.uint64(1)
    for index in range(len(entries)):
        entry = np.uint64(entries[index])
        place = np.uint64(np.uint32(places[slot_of(entry)]))
        side, is_new = place & ONE, entry & ONE
        new_left |= is_new
        new_right |= is_new
        left[n_left] = place ^ side | new_left
        right[n_right] = place ^ side | new_right
        n_left += side ^ ONE
        n_right += side
        new_left &= side
        new_right &= side ^ ONE


@step
def _deal_in_many(entries: Array, moves: Moves, n_branches: int) -> None:
    for branch in range(n_branches):
        moves.cursors[branch] = moves.starts[branch]
        moves.last_runs[branch] = 0
    run = 0
    for entry in entries:
        run += entry & 1
        own, place = moves.branches[slot_of(entry)], moves.places[slot_of(entry)]
        if own != SHARED:
            _append(moves, np.uint64(own), place, run)
            continue
        for branch in range(n_branches):
            if moves.portions[branch]:
                _append(moves, np.uint64(branch), place, run)


@step(inline=True)
def _append(moves: Moves, branch: np.uint64, place: int, run: int) -> None:
    cursor = moves.cursors[branch]
    moves.spare[np.uint64(cursor)] = place << 1 | (moves.last_runs[branch] != run)
    moves.cursors[branch] = cursor + 1
    moves.last_runs[branch] = run
