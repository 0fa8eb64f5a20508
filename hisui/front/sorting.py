"""`sort(a)` is lowered here.

A short array of constant length goes through Batcher's merge exchange (Knuth, TAOCP 5.2.2 M), a
network of minima and maxima without branches. Each is a variable of its own, so those that no used
element depends on are dead code. Any other array is sorted in place, by Shell's method.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from hisui.front.context import Context
from hisui.front.memory import Memory
from hisui.front.order_keys import from_key, to_key
from hisui.front.values import Grid
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Expr, const, make, read
from hisui.ir.ops import Border, Op
from hisui.ir.types import I32

MAX_NETWORK = 81
"""The longest array that goes through a network. It is the longest that vector code can hold."""


def sort(memory: Memory, array: Grid) -> Grid:
    """Return a sorted copy of an array with one axis."""
    context, length, kind = memory.context, array.width, array.buffer.type
    if not (length.is_const and 0 < length.value <= MAX_NETWORK):
        return _shell_sort(context, array)
    elements = (memory.element(array, const(x), ZERO) for x in range(length.value))
    keys = [context.temporary(to_key(each), "sorted") for each in elements]
    for low, high in merge_exchange(length.value):
        pair = keys[low], keys[high]
        keys[low], keys[high] = (
            context.temporary(make(op, *pair), "sorted") for op in (Op.MIN, Op.MAX)
        )
    table = (tuple(from_key(each, kind) for each in keys),)
    return replace(array, buffer=context.new_array("sorted", table), table=table)


def merge_exchange(count: int) -> Iterator[tuple[int, int]]:
    """Yield the pairs of positions which, each put in order in turn, sort that many items."""
    powers = [1 << bit for bit in reversed(range((count - 1).bit_length()))]
    for run in powers:
        rounds = [(run, 0), *((each - run, run) for each in powers if each > run)]
        for distance, side in rounds:
            yield from ((at, at + distance) for at in range(count - distance) if at & run == side)


def _shell_sort(context: Context, array: Grid) -> Grid:
    length, kind = array.width, array.buffer.type
    result = context.share(context.buffer("sorted", kind), replace(array, table=None))
    gap, index, at = (context.variable(name, I32) for name in ("gap", "i", "at"))
    item = context.variable("item", kind)

    def element(x: Expr) -> Expr:
        return read(result.buffer, (x, ZERO), 0, Border.CLAMP)

    def store(x: Expr, value: Expr) -> s.Store:
        return s.Store(result.buffer, (x, ZERO), (value,), is_inside=True)

    is_in_place = (at < gap) | (to_key(element(at - gap)) <= to_key(item))
    move_up = (
        s.If(is_in_place, (s.Break(),)),
        store(at, element(at - gap)),
        s.Assign(at, at - gap),
    )
    insert = (s.Assign(item, element(index)), s.Assign(at, index), s.Loop(move_up), store(at, item))
    one_gap = (
        s.Assign(gap, gap / 3 | 1),
        s.For(index, gap, length, insert),
        s.If(gap.eq(1), (s.Break(),)),
    )
    context.out += [s.Unshare(result.buffer), s.Assign(gap, length), s.Loop(one_gap)]
    return result
