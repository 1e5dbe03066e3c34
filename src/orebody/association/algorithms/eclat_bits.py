"""ECLAT's search of one prefix class whose items each have a bitset of rows.

For closed and maximal sets, a node also carries the frequent items that it *passed over*: those
that an earlier branch took. If one of them is in all its rows, that branch has covered the node's
whole subtree. So no store of results is needed, and threads share nothing.
"""

from typing import NamedTuple

import numpy as np

from orebody.association.search.bitsets import LANES, and_count, words_for
from orebody.association.search.log import (
    ALL,
    Log,
    enter,
    has_room,
    is_leaf,
    items_to_spare,
    set_aside,
    settle,
)
from orebody.association.search.projection import COLUMN, set_column, sort_by_count
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, signed, step
from orebody.runtime.intrinsics import lowest_bit, popcount

FRAME = np.dtype(
    [
        (name, np.int64)
        for name in (
            "first",  # of the node's columns; it has passed over those before `next`
            "next",  # it has yet to branch on those from here up to `last`
            "last",
            "end",
            "n_words",  # in each bitset
            "shifts",  # a bit in word w of a bitset stands for 2 ** words[shifts + w] baskets
            "n_rows",  # the baskets that all the bits of a bitset stand for
            "words_end",
        )
    ]
)
_SQUEEZE_BELOW = 1 / 3
_SQUEEZE_COST = 6
"""Squeezing one word, or one bit, costs about as much as intersecting so many pairs of words."""


class BitStack(NamedTuple):
    """The nodes on the way to the current one."""

    frames: Array
    """By depth."""
    columns: Array
    words: Array
    looks_ahead: bool
    """Whether this is the hybrid walk to maximal sets."""


def new_bit_stack(n_items: int, room: int, looks_ahead: bool) -> BitStack:
    frames = np.zeros(n_items + 2, FRAME)
    columns = np.empty(room // 8 + n_items, COLUMN)
    return BitStack(frames, columns, aligned(room, dtype=np.uint64), looks_ahead)


@step
def search_bits(stack: BitStack, log: Log, depth: int) -> None:
    """Search everything under the node whose frame is at `depth`."""
    top, is_new = depth, depth > 0
    while depth >= top:
        frame = stack.frames[depth]
        if is_new:
            sort_by_count(stack.columns, frame.next, frame.end)
            if stack.looks_ahead:
                _look_ahead(stack, log, depth)
        is_new = False
        if frame.next == frame.last:
            depth -= 1
            continue
        chosen = frame.next
        frame.next += 1
        words_needed = frame.words_end + (frame.end - frame.first + 1) * frame.n_words
        if not (
            has_room(log, words_needed, len(stack.words))
            and has_room(log, 2 * frame.end - frame.first, len(stack.columns))
            and enter(log, depth + 1, stack.columns[chosen].item)
        ):
            return
        if is_leaf(log):
            settle(log, stack.columns[chosen].count, 0)
        elif _make_child(stack, log, depth, chosen):
            depth, is_new = depth + 1, True
            if _squeezing_pays(stack, depth, stack.columns[chosen].count):
                _squeeze(stack, log, depth, chosen)


@step(inline=True)
def _make_child(stack: BitStack, log: Log, depth: int, chosen: int) -> bool:
    """Intersect the chosen column with its siblings. True if the child has branches of its own."""
    frame, child, mine = stack.frames[depth], stack.frames[depth + 1], stack.columns[chosen]
    min_count, end, words_end = log.state.min_count, frame.end, frame.words_end
    n_words, shifts = frame.n_words, frame.shifts
    my_start, my_count, first_own = mine.start, mine.count, end
    first_sibling = chosen + 1 if log.state.kind == ALL else frame.first
    for sibling in range(first_sibling, frame.end):
        if sibling == chosen:
            first_own = end
            continue
        other = stack.columns[np.uint64(sibling)]
        count = and_count(stack.words, n_words, shifts, my_start, other.start, words_end)
        if count < min_count:
            continue
        if count < my_count:
            set_column(stack.columns, end, other.item, count, words_end)
            end, words_end = end + 1, words_end + n_words
        elif sibling > chosen:
            set_aside(log, other.item)
        else:
            log.state.operations += sibling + 1 - first_sibling
            return False
    log.state.operations += frame.end - first_sibling - (first_sibling <= chosen)
    settle(log, mine.count, end - frame.end)
    child.first, child.next, child.last, child.end = frame.end, first_own, end, end
    child.n_words, child.shifts, child.n_rows = n_words, shifts, frame.n_rows
    child.words_end = words_end
    return first_own < end and items_to_spare(log) > 0


@step(inline=True)
def _squeezing_pays(stack: BitStack, depth: int, count: int) -> bool:
    """Whether a node of `count` baskets has enough intersections ahead to pay for `_squeeze`."""
    frame = stack.frames[depth]
    if frame.n_words == LANES or count > _SQUEEZE_BELOW * frame.n_rows:
        return False
    n_words, n_bits = (frame.end - frame.first) * frame.n_words, 0
    for index in range(frame.first, frame.end):
        n_bits += stack.columns[index].count
    return (frame.end - frame.next) * n_words > _SQUEEZE_COST * (n_words + n_bits)


@step
def _squeeze(stack: BitStack, log: Log, depth: int, chosen: int) -> None:
    """Rewrite a node's bitsets with bits only for its own rows, those of the chosen column."""
    frame, words, n_words = stack.frames[depth], stack.words, stack.frames[depth].n_words
    if not has_room(log, frame.words_end + (frame.end - frame.first + 2) * n_words, len(words)):
        return
    rows, old_shifts = words[stack.columns[chosen].start :], words[frame.shifts :]
    first_bits, shifts = words[frame.words_end :], words[frame.words_end + n_words :]
    n_bits = 0
    for word in range(n_words):
        if word > 0 and old_shifts[word] != old_shifts[word - 1]:
            n_bits = (n_bits + 63) // 64 * 64  # a word has one weight
        first_bits[word] = n_bits
        n_bits += popcount(rows[word])
        shifts[first_bits[word] >> np.uint64(6)] = old_shifts[word]
        shifts[n_bits // 64] = old_shifts[word]
    frame.shifts, frame.n_words = frame.words_end + n_words, words_for(n_bits)
    frame.words_end, frame.n_rows = frame.shifts + n_words, stack.columns[chosen].count
    for word in range((n_bits + 63) // 64, frame.n_words):
        shifts[word] = 0
    for index in range(frame.first, frame.end):
        old, new = words[stack.columns[index].start :], words[frame.words_end :]
        for word in range(frame.n_words):
            new[word] = 0
        for word in range(n_words):
            rest = old[word]
            while rest:
                earlier = (np.uint64(1) << lowest_bit(rest)) - np.uint64(1)
                bit = first_bits[word] + np.uint64(popcount(rows[word] & earlier))
                new[bit >> np.uint64(6)] |= np.uint64(1) << (bit & np.uint64(63))
                rest &= rest - np.uint64(1)
        stack.columns[index].start = frame.words_end
        frame.words_end += frame.n_words


@step
def _look_ahead(stack: BitStack, log: Log, depth: int) -> None:
    """Join the commonest columns while they stay frequent, and branch only on the others.

    Of all the sets made of the joined columns, only the whole can be maximal.
    """
    frame, columns = stack.frames[depth], stack.columns
    frame.last, n_words = frame.end - 1, frame.n_words
    joined, count = signed(columns[frame.last].start), signed(columns[frame.last].count)
    spare, other_spare = frame.words_end, frame.words_end + n_words
    if not has_room(log, other_spare + n_words, len(stack.words)):
        return
    for sibling in range(frame.last - 1, frame.first - 1, -1):
        shared = and_count(
            stack.words, n_words, frame.shifts, joined, columns[sibling].start, spare
        )
        log.state.operations += 1
        if shared < log.state.min_count:
            continue
        if sibling < frame.next or sibling < frame.last - 1:
            return  # the joined set has a frequent extension
        joined, spare, other_spare = spare, other_spare, spare
        frame.last, count = sibling, shared
    if enter(log, depth + 1, columns[frame.last].item):
        for sibling in range(frame.last + 1, frame.end):
            set_aside(log, columns[sibling].item)
        settle(log, count, 0)
