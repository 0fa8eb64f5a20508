"""Passes that bring scalar statements down to what a CPU does directly."""

from __future__ import annotations

from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import make, read
from hisui.ir.ops import Border
from hisui.ir.rename import rename
from hisui.loops.nodes import Poll
from hisui.passes.legalise import legalise

_SHORT_LOOP = 64  # iterations that need no asking for Ctrl-C


def expand_scatters(function: s.Function) -> s.Function:
    """Turns each scatter into a read and a plain store. No thread shares its array."""

    def rule(each: s.Statement) -> s.Body:
        if not isinstance(each, s.Scatter):
            return (each,)
        values = tuple(
            make(each.op, read(each.buffer, each.indices, channel, Border.INSIDE), value)
            for channel, value in enumerate(each.values)
        )
        return (s.Store(each.buffer, each.indices, values, each.is_inside),)

    return replace(function, body=s.transform(function.body, rule))


def expand_windows(function: s.Function) -> s.Function:
    """Turns each window into plain loops, whose bodies later passes are free to change."""

    def rule(each: s.Statement) -> s.Body:
        if isinstance(each, s.Window):
            return (s.For(each.index, each.start, each.stop, each.body, each.span),)
        return (each,)

    return replace(function, body=s.transform(function.body, rule))


def legalise_operations(function: s.Function) -> s.Function:
    """Spells out saturation and rounding in plain arithmetic."""
    return replace(function, body=rename(function.body, {}, legalise))


def add_polls(function: s.Function) -> s.Function:
    """Makes each of the program's own loops that may run long notice a cancelled call."""

    def rule(each: s.Statement) -> s.Body:
        if isinstance(each, s.Loop) or (
            isinstance(each, s.For) and each.stop.high - each.start.low > _SHORT_LOOP
        ):
            return (replace(each, body=(Poll(), *each.body)),)
        return (each,)

    return replace(function, body=s.transform(function.body, rule))
