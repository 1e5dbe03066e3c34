"""The items that rules suggest for baskets, and how often such suggestions are right."""

from typing import NamedTuple

import numpy as np
import polars as pl

from orebody.association.search.buffers import stretches
from orebody.association.trie import Trie, Walk, build_trie, find_subsets, mark_basket, new_walk
from orebody.data.item_lists import CodedSets
from orebody.runtime.arrays import offsets_of
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

_CELLS_IN_A_TASK, _BASKETS_IN_A_TASK = 2**17, 4096


class Suggestions(NamedTuple):
    """Basket by basket, the best first."""

    baskets: Array
    items: Array
    rules: Array


class _Offers(NamedTuple):
    """An offer is one item of one rule's right side. Offers are numbered from the best."""

    items: Array
    left_sides: Trie
    starts: Array
    """Where each node's offers start in `by_node`."""
    by_node: Array


def suggest(
    left: CodedSets, right: CodedSets, baskets: CodedSets, n_items: int, top: int
) -> Suggestions:
    """For each basket, the first `top` items that it lacks, from rules that come best first."""
    top = min(top, n_items)
    with Pool("Recommending") as pool:
        trie, node_of_rule = pool.run(build_trie, left, n_items, steps=len(left.codes))
        rule_of_offer = np.repeat(np.arange(len(node_of_rule)), np.diff(right.offsets))
        nodes = node_of_rule[rule_of_offer]
        # Only the best offer of an item at a node can ever be taken.
        useful = np.sort(np.unique(nodes * n_items + right.codes, return_index=True)[1])
        by_node = useful[np.argsort(nodes[useful], kind="stable")]
        starts = np.searchsorted(nodes[by_node], np.arange(len(trie.items) + 1))
        offers = _Offers(right.codes, trie, starts, by_node)

        def choose(task: slice) -> tuple[Array, Array]:
            part = CodedSets(baskets.offsets[task.start : task.stop + 1], baskets.codes)
            chosen = np.full((task.stop - task.start, top), len(right.codes))
            _choose_offers(offers, part, new_walk(trie, n_items), chosen, pool.stop)
            taken = chosen < len(right.codes)
            return task.start + taken.nonzero()[0], chosen[taken]

        n_baskets = len(baskets.offsets) - 1
        tasks = stretches(n_baskets, min(_CELLS_IN_A_TASK // top + 1, _BASKETS_IN_A_TASK))
        most_steps = n_baskets * (len(trie.items) + len(by_node))
        parts = [(by_node[:0], by_node[:0]), *pool.map(choose, tasks, most_steps)]
    rows, taken = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Suggestions(rows, right.codes[taken], rule_of_offer[taken])


def hide_one_item(baskets: CodedSets, random: np.random.Generator) -> tuple[CodedSets, Array]:
    """The baskets of two or more items, each less a random one; and those hidden items."""
    sizes = np.diff(baskets.offsets)
    tested = sizes >= 2
    hidden_lines = baskets.offsets[:-1][tested] + random.integers(sizes[tested])
    shown = np.repeat(tested, sizes)
    shown[hidden_lines] = False
    return CodedSets(offsets_of(sizes[tested] - 1), baskets.codes[shown]), baskets.codes[
        hidden_lines
    ]


def hit_rates(
    left: CodedSets, right: CodedSets, item_counts: Array, shown: CodedSets, hidden: Array, top: int
) -> pl.DataFrame:
    """How often the item hidden from each basket is suggested, by rules and by best sellers."""
    # A best seller is a rule with nothing on its left. A basket bars no more of them than it holds.
    n_sellers = top + int(np.diff(shown.offsets).max())
    sellers = np.argsort(-item_counts, kind="stable")[:n_sellers].astype(np.uint32)
    always = CodedSets(np.zeros(len(sellers) + 1, np.int64), sellers[:0])
    each = CodedSets(np.arange(len(sellers) + 1), sellers)
    n_codes = len(item_counts) + 1
    topped_up = suggest(_chained(left, always), _chained(right, each), shown, n_codes, top)
    by_a_rule = topped_up.rules < len(left.offsets) - 1
    methods = {
        "rules": Suggestions(*(column[by_a_rule] for column in topped_up)),
        "rules, then best sellers": topped_up,
        "best sellers": suggest(always, each, shown, n_codes, top),
    }
    rows = []
    for method, found in methods.items():
        hits = int(np.sum(found.items == hidden[found.baskets]))
        served = np.count_nonzero(np.bincount(found.baskets))
        rows.append((method, len(hidden), served / len(hidden), hits, hits / len(hidden)))
    return pl.DataFrame(rows, ["method", "baskets", "served", "hits", "hit_rate"], orient="row")


def _chained(first: CodedSets, second: CodedSets) -> CodedSets:
    offsets = np.append(first.offsets, first.offsets[-1] + second.offsets[1:])
    return CodedSets(offsets, np.append(first.codes, second.codes))


@kernel
def _choose_offers(
    offers: _Offers, baskets: CodedSets, walk: Walk, chosen: Array, stop: Array
) -> None:
    """Fill each basket's row of `chosen`, which comes filled with a number past the last offer."""
    for row in range(len(chosen)):
        if stopped(stop):
            break
        basket, best = baskets.codes[baskets.offsets[row] : baskets.offsets[row + 1]], chosen[row]
        mark_basket(walk, basket, True)
        for found in range(find_subsets(offers.left_sides, basket, walk)):
            node = signed(walk.nodes[found])
            for at in range(np.uint64(offers.starts[node]), np.uint64(offers.starts[node + 1])):
                offer = offers.by_node[at]
                if offer >= best[-1]:
                    break
                if not walk.in_basket[offers.items[offer]]:
                    _take_offer(best, offer, offers.items)
        mark_basket(walk, basket, False)


@step(inline=True)
def _take_offer(best: Array, offer: int, items: Array) -> None:
    """Put an offer in its place among the best, unless a better one has the same item."""
    place = 0
    while place < len(best) - 1 and best[place] < len(items) and items[best[place]] != items[offer]:
        place += 1
    if best[place] > offer:
        while place > 0 and best[place - 1] > offer:
            best[place] = best[place - 1]
            place -= 1
        best[place] = offer
