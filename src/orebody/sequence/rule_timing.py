"""What one walk through the sequences tells of each rule: its delay, and its count by chance.

A rule is the node of its whole pattern, and its head the node of its antecedent.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from orebody.runtime.arrays import offsets_of
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.intrinsics import prefetch
from orebody.sequence.frontier import Frontier, advance
from orebody.sequence.occurrences import (
    Hits,
    Occurrences,
    hit_ahead,
    keep_wanted_hits,
    key_of_hit,
    list_hits,
    next_starts,
    take_count,
)
from orebody.sequence.timeline import UNLIMITED
from orebody.sequence.tracing import Tracer, Turn, descend
from orebody.sequence.tree import Tree, children_of, indexed


class _Delays(NamedTuple):
    times: Array
    """Of the events."""
    previous_end: Array
    """By event: a run must end before this one, if `min_gap` is to let the next start there."""
    is_rule: Array
    """By node."""
    medians: Array
    """By node: the answer, in ticks."""
    shortest: Array
    """The thread's own: for each child of the visited node, the delay in each of its sequences."""


class _Chances(NamedTuple):
    head_offsets: Array
    """By node: where its rules begin in `by_head`."""
    by_head: Array
    shares: Array
    """By rule: the share of all events that hold its consequent."""
    expected: Array
    """By rule: the answer."""
    n_sequences: Array
    """The thread's own: how many sequences have so many events that could follow the visited
    node. All zero between visits."""
    n_events: Array
    """The thread's own: the places in `n_sequences` that are not zero."""


def delays_and_chances(
    tracer: Tracer, nodes: Array, rules: Array, heads: Array, shares: Array
) -> tuple[Array, Array]:
    """Each rule's median delay in ticks, and its expected count. The nodes have their counts."""
    tree, times = indexed(nodes), tracer.events.times
    previous_end = offsets_of(np.bincount(tracer.timeline.next_start, minlength=len(times)))[1:]
    is_rule = np.zeros(len(nodes), np.bool_)
    is_rule[rules] = True
    head_offsets, by_head = offsets_of(np.bincount(heads, minlength=len(nodes))), heads.argsort()
    medians, expected = np.zeros(len(nodes)), np.zeros(len(rules))
    longest = np.diff(tracer.events.sequence_offsets).max(initial=0)

    def for_thread(most_hits: int) -> Turn[None]:
        delays = _Delays(times, previous_end, is_rule, medians, np.empty(most_hits, np.int64))
        tallies = np.zeros((2, longest + 64), np.int64)
        chances = _Chances(head_offsets, by_head, shares, expected, *tallies)
        return partial(_measure, tree, delays, chances)

    tracer.walk(for_thread)
    return medians[rules], expected


@kernel
def _measure(
    tree: Tree,
    delays: _Delays,
    chances: _Chances,
    frontier: Frontier,
    space: Occurrences,
    effort: int,
) -> None:
    """Delays are read off a parent's hits, so that the leaves, which are most, need no visit."""
    visit = frontier.current[0]
    while effort > 0 and advance(frontier):
        hits = list_hits(space, visit)
        effort -= 1 + visit.end - visit.begin + hits.n_all
        if visit.node:
            children = children_of(tree, visit.node)
            for child in range(*children):
                space.is_wanted[tree.nodes[child].key] = True
            hits = keep_wanted_hits(space, hits)
            _write_medians(space, tree.nodes, children, hits, delays)
            _write_expected(space, visit, chances)
        descend(frontier, space, tree, hits, to_leaves=False)


@step
def _write_medians(
    space: Occurrences, nodes: Array, children: tuple[int, int], hits: Hits, delays: _Delays
) -> None:
    """Each child gets a stretch of `shortest`, and its `slot` says how far that is written."""
    end = 0
    for child in range(*children):
        space.slot[nodes[child].key] = end
        end += nodes[child].count
    for position in range(hits.n_all):
        prefetch(space.links, hit_ahead(space, position, hits))
        prefetch(space.labels, hit_ahead(space, position, hits))
        key = key_of_hit(space, position, hits)
        sequence = space.labels[space.hits[position]].sequence
        is_new = space.tally[key].sequence != sequence
        space.tally[key].sequence = sequence
        space.slot[key] += is_new
        place = np.uintp(space.slot[key] - 1)
        so_far = max(delays.shortest[place], UNLIMITED * is_new)  # with no branch to guess
        delay = _delay_of_hit(space, delays, position, position >= hits.n_following)
        delays.shortest[place] = min(so_far, delay)
    for child in range(*children):
        key = nodes[child].key
        end = signed(space.slot[key])
        if delays.is_rule[child]:
            delays.medians[child] = _median(delays.shortest, end - nodes[child].count, end)
        space.slot[key] = 0
        take_count(space, signed(key))


@step(inline=True)
def _delay_of_hit(space: Occurrences, delays: _Delays, position: int, joins: bool) -> int:
    """The run before the last is stretched as far as the limits allow."""
    start, owner = space.links[space.hits[position]].start, space.runs[space.owners[position]]
    previous_end = owner.previous_end if joins else owner.end
    if space.timeline.has_exceptions:
        previous_end = min(previous_end, delays.previous_end[start])
    return delays.times[start] - delays.times[np.uintp(max(previous_end - 1, 0))]


@step
def _median(values: Array, begin: int, end: int) -> float:
    """Halve the range in which the middle lies. No value moves, and no branch depends on one."""
    low, high = UNLIMITED, 0
    for position in range(begin, end):
        low, high = min(low, values[np.uintp(position)]), max(high, values[np.uintp(position)])
    while low < high:
        cut = low + (high - low) // 2
        n_below, last_below, first_above = 0, low, high
        for position in range(begin, end):
            value = values[np.uintp(position)]
            n_below += value <= cut
            last_below = max(last_below, value if value <= cut else 0)
            first_above = min(first_above, value if value > cut else UNLIMITED)
        if 2 * n_below == end - begin:
            return last_below / 2 + first_above / 2
        low, high = (low, last_below) if 2 * n_below > end - begin else (first_above, high)
    return float(low)


@step
def _write_expected(space: Occurrences, visit: Any, chances: _Chances) -> None:
    """Sum 1 − (1 − p)^m over a head's sequences, where m events could follow it."""
    begin, end = chances.head_offsets[visit.node], chances.head_offsets[visit.node + 1]
    if begin == end:
        return
    n_terms = _tally_following_events(space, visit, chances)
    for term in range(n_terms):
        n_events = chances.n_events[term]
        for position in range(begin, end):
            rule = chances.by_head[position]
            at_least_once = 1 - (1 - chances.shares[rule]) ** n_events
            chances.expected[rule] += chances.n_sequences[n_events] * at_least_once
        chances.n_sequences[n_events] = 0


@step(inline=True)
def _tally_following_events(space: Occurrences, visit: Any, chances: _Chances) -> int:
    """Returns how many different numbers of events the sequences have."""
    n_open_before = space.timeline.n_open_before
    n_terms = n_events = 0
    for entry in range(visit.begin, visit.end):
        first_start, starts_end, _ = next_starts(space, entry, visit.end)
        n_open = n_open_before[np.uintp(starts_end)] - n_open_before[np.uintp(first_start)]
        n_events += max(n_open, 0)
        sequence_end = space.links[space.entries[np.uintp(entry)]].sequence_end
        if entry + 1 == visit.end or space.entries[np.uintp(entry + 1)] >= sequence_end:
            chances.n_events[np.uintp(n_terms)] = n_events
            n_terms += chances.n_sequences[np.uintp(n_events)] == 0
            chances.n_sequences[np.uintp(n_events)] += 1
            n_events = 0
    return n_terms
