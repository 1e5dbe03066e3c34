"""Putting one more item into a short sorted row, in vector instructions and with no loop."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WIDTH = 16
"""The cells that `insert_short` reads and writes, however short the row."""


@intrinsic
def insert_short(_typing: Any, cells: Any, source: Any, target: Any, size: Any, cell: Any) -> Any:
    """Copy the `size` cells at `source` to `target`, with `cell` in its sorted place among them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        compare = builder.icmp_signed if cells.dtype.signed else builder.icmp_unsigned
        vector = ir.VectorType(arguments[4].type, WIDTH)
        lanes = ir.VectorType(ir.IntType(32), WIDTH)

        def spread(value: Any) -> Any:
            first = builder.insert_element(vector(None), value, lanes.element(0))
            return builder.shuffle_vector(first, first, lanes(None))

        origin, to = (
            builder.bitcast(builder.gep(data, [start]), vector.as_pointer())
            for start in arguments[1:3]
        )
        old, new = builder.load(origin, align=1), spread(arguments[4])
        sizes = spread(context.cast(builder, arguments[3], types.int64, cells.dtype))
        inside = compare("<", vector(list(range(WIDTH))), sizes)
        stays = builder.and_(inside, compare("<", old, new))
        # Each other lane takes the new cell, or the cell before it if that is the greater.
        before = builder.shuffle_vector(old, new, lanes([WIDTH, *range(WIDTH - 1)]))
        moved = builder.select(compare("<", before, new), new, before)
        builder.store(builder.select(stays, old, moved), to, align=1)

    return types.void(cells, types.int64, types.int64, types.int64, cells.dtype), generate
