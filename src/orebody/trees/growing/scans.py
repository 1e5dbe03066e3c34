"""Finding the best cut in a sorted list, with a scan for each kind of impurity."""

from typing import NamedTuple

import numpy as np

from orebody.runtime.compiling import Array, signed, step
from orebody.runtime.intrinsics import prefetch
from orebody.trees.growing.dealing import clear, slot_of
from orebody.trees.growing.workspace import COUNT_SLACK, MOMENT, WEIGHT, Node, Slots

_SLOTS_IN_CACHE, _AHEAD = 1 << 15, 64
_BITS_OF_ROOT_HALF = int(np.sqrt(0.5).view(np.int64))


class Cut(NamedTuple):
    """A place to part a list."""

    position: int  # the number of entries before it; 0 if there is no such place
    gain: float
    left_weight: float
    n_tried: int  # how many places it was chosen from


class Window(NamedTuple):
    """The positions, both inclusive, between which a cut leaves enough rows on either side."""

    first: int
    last: int


@step(inline=True)
def xlogx(amount: float, table: Array) -> float:
    """x log2 x, from the table if x is a whole number in it."""
    whole = np.int64(amount)
    if whole == amount and np.uint64(whole) < np.uint64(len(table)):
        return table[np.uint64(whole)]
    return amount * _log2(amount) if amount > 0 else 0.0


@step(inline=True, reorder_sums=True)
def _log2(amount: float) -> float:
    """Exact to about 1e-14, and unlike the library's it needs no call in the middle of a scan."""
    bits = np.float64(amount).view(np.int64)
    exponent = (bits - _BITS_OF_ROOT_HALF) >> 52
    rest = np.int64(bits - (exponent << 52)).view(np.float64)
    odd = (rest - 1) / (rest + 1)  # the logarithm of the rest is twice the artanh of this
    square = odd * odd
    fourth = square * square
    low = 1 + square * (1 / 3) + fourth * (1 / 5 + square * (1 / 7))
    high = 1 / 9 + square * (1 / 11) + fourth * (1 / 13 + square * (1 / 15))
    return exponent + odd * (low + fourth * fourth * high) * (2 / np.log(2))


@step
def information(totals: Array, table: Array) -> float:
    """The entropy of class weights in bits, times their sum."""
    weight = terms = 0.0
    for total in totals:
        weight += total
        terms += xlogx(total, table)
    return xlogx(weight, table) - terms


@step(inline=True)
def window_of(entries: Array, slots: Slots, min_leaf: float) -> Window:
    first, count = 0, COUNT_SLACK
    while count < min_leaf and first < len(entries):
        count += slots.amounts[slot_of(entries[first]), slots.count_at]
        first += 1
    last, count = len(entries), COUNT_SLACK
    while count < min_leaf and last >= max(first, 1):
        last -= 1
        count += slots.amounts[slot_of(entries[last]), slots.count_at]
    return Window(first, last)


@step(inline=True)
def _fetch_ahead(entries: Array, position: int, amounts: Array) -> None:
    """A scan reads the slots in no order, and those of a large node are not in the cache."""
    if len(entries) > _SLOTS_IN_CACHE and position + _AHEAD < len(entries):
        slot = slot_of(entries[np.uint64(position + _AHEAD)])
        prefetch(amounts, signed(slot) * amounts.shape[1])


@step
def cut_by_variance(entries: Array, slots: Slots, window: Window, node: Node, least: float) -> Cut:
    """The cut that takes most off the squared error, which for two classes is half the Gini.

    It must take more than `least`. Few cuts of most columns do, so the scan seldom leaves its way.
    """
    best, bar = Cut(0, -1.0, 0.0, 0), least / node.weight
    mean, weight, moment = slots.totals[1] / node.weight, 0.0, 0.0
    for position in range(window.last + 1):
        entry = entries[position]
        if entry & 1 and position >= window.first:
            pull, balance = moment - mean * weight, weight * (node.weight - weight)
            if pull * pull > bar * balance:
                best = Cut(position, pull * pull / balance * node.weight, weight, 0)
                bar = (best.gain + node.tolerance) / node.weight
        _fetch_ahead(entries, position, slots.amounts)
        weight += slots.amounts[slot_of(entry), WEIGHT]
        moment += slots.amounts[slot_of(entry), MOMENT]
    return best


@step
def cut_by_gini(entries: Array, slots: Slots, window: Window, node: Node) -> Cut:
    """The best cut among many classes, with the sums of squares kept up in constant time."""
    all_squares = (node.weight - node.impurity) * node.weight
    clear(slots.left[: node.width])
    best = Cut(0, -1.0, 0.0, 0)
    weight = left_squares = products = 0.0
    for position in range(window.last + 1):
        entry = entries[position]
        if entry & 1 and position >= window.first:
            right_squares = all_squares - 2 * products + left_squares
            purity = left_squares / weight + right_squares / (node.weight - weight)
            gain = purity - (node.weight - node.impurity)
            if gain > best.gain + node.tolerance or not best.position:
                best = Cut(position, gain, weight, 0)
        label, moved = slots.labels[slot_of(entry)], slots.amounts[slot_of(entry), WEIGHT]
        before = slots.left[label]
        slots.left[label] = before + moved
        left_squares += moved * (2 * before + moved)
        products += moved * slots.totals[label]
        weight += moved
    return best


@step(inline=True)
def cut_by_entropy(entries: Array, slots: Slots, totals: Array, window: Window, node: Node) -> Cut:
    """The cut that gains most information about entries whose class weights are `totals`."""
    if len(totals) == 2:
        return _cut_two_classes(entries, slots, totals, window, node)
    return _cut_many_classes(entries, slots, totals, window, node)


@step
def _cut_two_classes(
    entries: Array, slots: Slots, totals: Array, window: Window, node: Node
) -> Cut:
    """A cut gains at most its χ² in nats, so most are passed over without taking a logarithm."""
    table, all_weight, whole = slots.xlogx, totals[0] + totals[1], information(totals, slots.xlogx)
    mean = totals[1] / all_weight
    best, bar, n_tried = Cut(0, -np.inf, 0.0, 0), -1.0, 0
    weight = moment = 0.0
    for position in range(window.last + 1):
        entry = entries[position]
        if entry & 1 and position >= window.first:
            n_tried += 1
            if (moment - mean * weight) ** 2 >= bar * weight * (all_weight - weight):
                gain = whole - _information_of_two(weight, moment, table)
                gain -= _information_of_two(all_weight - weight, totals[1] - moment, table)
                if gain > best.gain + node.tolerance:
                    best = Cut(position, gain, weight, 0)
                    bar = gain * np.log(2) * mean * (1 - mean) / all_weight
        _fetch_ahead(entries, position, slots.amounts)
        weight += slots.amounts[slot_of(entry), WEIGHT]
        moment += slots.amounts[slot_of(entry), MOMENT]
    return Cut(best.position, best.gain, best.left_weight, n_tried)


@step(inline=True)
def _information_of_two(weight: float, part: float, table: Array) -> float:
    return xlogx(weight, table) - xlogx(part, table) - xlogx(weight - part, table)


@step
def _cut_many_classes(
    entries: Array, slots: Slots, totals: Array, window: Window, node: Node
) -> Cut:
    """From one cut to the next, only the terms of the classes that have moved are worked out."""
    left, terms, table = slots.left, slots.terms, slots.xlogx
    all_weight = 0.0
    for label in range(len(totals)):
        left[label] = terms[label] = 0.0
        all_weight += totals[label]
    best_position, least, left_weight = 0, np.inf, 0.0
    weight, all_terms, n_tried, last_cut = 0.0, 0.0, 0, -len(totals)
    for position in range(window.last + 1):
        entry = entries[position]
        if entry & 1 and position >= window.first:
            few_moved = position - last_cut < len(totals)
            for index in range(last_cut, position) if few_moved else range(len(totals)):
                stale = slots.labels[slot_of(entries[index])] if few_moved else np.uint32(index)
                term = xlogx(left[stale], table) + xlogx(totals[stale] - left[stale], table)
                all_terms += term - terms[stale]
                terms[stale] = term
            n_tried, last_cut = n_tried + 1, position
            remaining = xlogx(weight, table) + xlogx(all_weight - weight, table) - all_terms
            if remaining < least - node.tolerance:
                best_position, least, left_weight = position, remaining, weight
        moved = slots.amounts[slot_of(entry), WEIGHT]
        left[slots.labels[slot_of(entry)]] += moved
        weight += moved
    return Cut(best_position, information(totals, table) - least, left_weight, n_tried)


@step
def threshold_between(below: float, above: float) -> float:
    """A finite number that is at least `below` and less than `above`, if there is one.

    It is the midpoint, rounded within a thousandth of the gap so that it can be printed in full.
    """
    if below == -np.inf:
        return min(above - max(abs(above), 1.0), 0.0) if above < np.inf else 0.0
    middle = below / 2 + above / 2
    if not below <= middle < above:
        return below
    decimals = np.ceil(3 - np.log10(above - below))
    if not 0 <= decimals <= 22:  # beyond this, a power of ten is not an exact float
        return middle
    rounded = np.rint(middle * 10**decimals) / 10**decimals
    return rounded if below <= rounded < above else middle
