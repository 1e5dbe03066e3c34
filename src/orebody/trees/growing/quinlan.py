"""The kernel of ID3, C4.5 and C5.0. They share one, so that their common steps compile once."""

from orebody.runtime.compiling import Array, kernel
from orebody.trees.growing.c45_splits import best_by_gain_ratio
from orebody.trees.growing.id3_splits import best_by_gain
from orebody.trees.growing.nodes import close_node, has_work, open_node
from orebody.trees.growing.workspace import ID3, NO_SPLIT, Job, Space


@kernel
def grow_by_information(job: Job, space: Space, stop: Array) -> None:
    store, slots, runs, log = space.store, space.slots, space.runs, space.log
    groups, tests, most_branches = space.groups, space.tests, len(runs.ends)
    while has_work(log, most_branches, job.task_size, stop):
        node = open_node(job, store, slots, log)
        if not node.width:
            split = NO_SPLIT
        elif job.limits.style == ID3:
            split = best_by_gain(job, store, slots, runs, node)
        else:
            split = best_by_gain_ratio(job, store, slots, runs, groups, tests, node)
        close_node(job, space, node, split)
