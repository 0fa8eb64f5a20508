"""`p.C[i]` is lowered here, for an index that only the running program may know.

A few channels are chosen among by selects. That would cost an operation for each channel, so many
are searched by a tree of branches, which passes/channel_loops.py removes where it can.
"""

from __future__ import annotations

from collections.abc import Callable

from hisui.front.context import Context
from hisui.ir import statements as s
from hisui.ir.exprs import FEW_CHANNELS, Expr, select


def chosen_channel(context: Context, index: Expr, items: tuple[Expr, ...]) -> Expr:
    """Return the item at an index that has been checked."""
    if index.is_const:
        return items[int(index.value)]
    if len(items) <= FEW_CHANNELS:
        chosen = items[0]
        for channel in range(1, len(items)):
            chosen = select(index.eq(channel), items[channel], chosen)
        return chosen
    bounds = min(each.low for each in items), max(each.high for each in items)
    found = context.variable("chosen", items[0].type, bounds)
    for_channel(context, index, len(items), lambda at: context.assign([found], [items[at]]))
    return found


def for_channel(context: Context, index: Expr, count: int, add: Callable[[int], None]) -> None:
    """Add statements that run what `add` adds for the one channel that has this index."""

    def search(low: int, high: int) -> s.Body:
        if high - low == 1:
            with context.capture() as body:
                add(low)
            return tuple(body)
        middle = (low + high) // 2
        is_below = index < middle
        if is_below.is_const:
            return search(low, middle) if is_below.value else search(middle, high)
        return (s.ChannelSearch(is_below, search(low, middle), search(middle, high)),)

    body = search(0, count)
    context.out += body
