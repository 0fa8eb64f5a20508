"""The kernel for a sum of reals, in which each item adds up one row in the tree of a TreeSum."""

from __future__ import annotations

from hisui.ir import statements as s
from hisui.ir.exprs import HEIGHT, WIDTH, ZERO, Buffer, Expr, cast, const, extent, read, var
from hisui.ir.ops import Border
from hisui.ir.types import I32, I64
from hisui.loops.gpu import nodes as g
from hisui.loops.nodes import Let, Local, Range
from hisui.schedule.gpu.kernels import SumSchedule

_LANES = 16


def lower_sum(schedule: SumSchedule) -> g.Kernel:
    """Return a kernel from the image `terms` to the array `sums`, with an element for each row."""
    kind = schedule.type
    terms, sums = Buffer("terms", kind), Buffer("sums", kind, rank=1)
    x, y, whole = (var(name, I32, (0, extent(terms, WIDTH).high)) for name in ("x", "y", "whole"))
    lanes, zero = [var(f"lane_{k}", kind) for k in range(_LANES)], const(0, kind)

    def step(start: Expr, border: Border, outside: Expr | None = None) -> s.Body:
        return tuple(
            s.Assign(lane, lane + read(terms, (start + k, y), 0, border, outside))
            for k, lane in enumerate(lanes)
        )

    row = (
        Let(y, cast(I32, g.GLOBAL_ID)),
        Let(whole, extent(terms, WIDTH) & -_LANES),
        *(Local(lane, zero) for lane in lanes),
        Range(x, ZERO, whole, step(x, Border.INSIDE), step=_LANES),
        *step(whole, Border.CONSTANT, zero),  # a lane is never -0, so adding 0 leaves it alone
        s.Store(sums, (y,), (_folded(lanes),), is_inside=True),
    )
    body = (s.If(cast(I64, extent(terms, HEIGHT)) > g.GLOBAL_ID, row),)
    return g.Kernel(
        schedule.name, "A sum of reals", schedule.items, (terms, sums), (sums,), (), body
    )


def _folded(lanes: list[Expr]) -> Expr:
    """Add the upper half of the lanes to the lower, until one is left."""
    while half := len(lanes) // 2:
        lanes = [low + high for low, high in zip(lanes[:half], lanes[half:], strict=True)]
    return lanes[0]
