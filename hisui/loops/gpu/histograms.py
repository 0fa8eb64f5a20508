"""Histograms: arrays that all units scatter to.

If an array turns out small at run time, each work-group updates a copy in local memory, and adds
that to the array at its end. Otherwise the units update the array itself, atomically.
"""

from __future__ import annotations

from collections.abc import Iterator

from hisui.analysis.recurrences import identity
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, Buffer, Expr, cast, extents, make, read, var
from hisui.ir.ops import Border, Op
from hisui.ir.types import BOOL, I32, I64
from hisui.loops.gpu import nodes as g
from hisui.loops.nodes import Let, Range
from hisui.schedule.gpu.kernels import KernelSchedule

_BIN = var("bin", I32)


def _local(array: Buffer) -> Buffer:
    return Buffer(f"{array}_local", array.type, rank=1)


def _count(array: Buffer) -> Expr:
    return var(f"{array}_count", I64, (0, MAX_EXTENT**2))


def _is_small(array: Buffer) -> Expr:
    return var(f"{array}_is_small", BOOL)


def _for_each_local_bin(kernel: KernelSchedule, array: Buffer, action: s.Statement) -> s.Statement:
    loop = Range(_BIN, g.ITEM, cast(I32, _count(array)), (action,), kernel.items)
    return s.If(_is_small(array), (loop,))


def declare_histograms(kernel: KernelSchedule) -> Iterator[s.Statement]:
    """Yield the definitions of the work-group's copies."""
    for array, histogram in kernel.histograms.items():
        yield g.LocalArray(_local(array), histogram.bins)


def clear_histograms(kernel: KernelSchedule) -> Iterator[s.Statement]:
    """Yield the statements that find which arrays are small, and start their copies."""
    for array, (op, bins) in kernel.histograms.items():
        width, height = (cast(I64, each) for each in extents(array))
        yield Let(_count(array), width * height)
        yield Let(_is_small(array), _count(array) <= bins)
        start = s.Store(_local(array), (_BIN,), (identity(op, array.type),), is_inside=True)
        yield _for_each_local_bin(kernel, array, start)


def update_histogram(kernel: KernelSchedule, array: Buffer, at: Expr, value: Expr) -> s.Statement:
    """Return one unit's update of the bin at an offset."""
    op = kernel.histograms[array].op
    update_copy = g.AtomicUpdate if kernel.items > 1 else g.Update
    small, large = update_copy(_local(array), at, op, value), g.AtomicUpdate(array, at, op, value)
    return s.If(_is_small(array), (small,), (large,))


def flush_histograms(kernel: KernelSchedule) -> Iterator[s.Statement]:
    """Yield the loops that join the bins which the work-group has changed to the arrays."""
    for array, (op, _) in kernel.histograms.items():
        value = read(_local(array), (_BIN,), 0, Border.INSIDE)
        has_changed = make(Op.NE, value, identity(op, array.type))
        flush = s.If(has_changed, (g.AtomicUpdate(array, _BIN, op, value),))
        yield _for_each_local_bin(kernel, array, flush)
