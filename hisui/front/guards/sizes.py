"""An image that is read as `other[p]` must reach as far as the block, unless it has a border.

The sizes are compared once, before the block, so the block stays free of checks and can be fused.
A program that tests p's position before it reads has seen to the sizes itself.
"""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterable, Iterator
from functools import reduce

from hisui.front.context import AlignedRead, OpenBlock
from hisui.front.values import Box, Unit
from hisui.ir import statements as s
from hisui.ir.exprs import FALSE, TRUE, Expr, Name, names_in, postorder
from hisui.ir.ops import Op
from hisui.ir.types import BOOL

_EXTENTS = ("wide", "high", "deep")


def size_checks(block: OpenBlock, body: s.Body) -> Iterator[s.Check]:
    """Yield the checks to make before a block with that body."""
    alike: dict[tuple[object, ...], list[AlignedRead]] = {}
    for each in block.aligned_reads:
        if each.symbol not in block.written and (area := _area_of(each.unit)):
            alike.setdefault((each.grid.sizes, area), []).append(each)
    for reads in alike.values():
        first, area = reads[0], _area_of(reads[0].unit)
        assert area is not None
        changing = {*s.written_in(body), *s.counters_in(body), *block.unit.position}
        changing.update(channel for own in block.unit.own.values() for channel in own)
        if area.cut_to == first.grid.sizes or changing & names_in(area.bounds):
            continue
        positions = {*block.unit.position, *_centre(first.unit).position}
        values = {_uncast(item) for each in reads for item in each.value.items}
        is_read = _Uses(body, values, changing, positions).condition
        is_spared = reduce(operator.or_, (size <= 0 for size in area.sizes), ~is_read)
        for size, stop, extent in zip(first.grid.sizes, area.bounds[1::2], _EXTENTS, strict=False):
            name = first.symbol.name
            message = (
                f"'{name}' is {{0}} pixel(s) {extent}, but this block needs {{1}}; "
                f"to read beyond it, give it a border, as in {name}.border = clamp;"
            )
            if (fits := (stop <= size) | is_spared) is not TRUE:
                yield s.Check(fits, message, first.span, (size, stop))


def _centre(unit: Unit) -> Unit:
    while outer := unit.centre or unit.beside:
        unit = outer
    return unit


def _area_of(unit: Unit) -> Box | None:
    """Return the box that a pixel, or the centre of its window, goes through in all the block."""
    area = None if _centre(unit).is_tile else _centre(unit).area
    return area.tile.area if area and area.tile else area


def _uncast(value: Expr) -> Expr:
    while value.op == Op.CAST:
        (value,) = value.args
    return value


class _Uses:
    """Finds when a body uses some values, as a condition that can be tested before the block.

    A test of the pixels counts as passed, and one of the unit's position as failed.
    """

    def __init__(
        self, body: s.Body, values: set[Expr], changing: Collection[Name], positions: set[Expr]
    ) -> None:
        self._values = {each for each in values if not each.is_const}
        self._changing = changing
        self._positional = set(positions)
        """The variables whose values depend on the unit's position."""
        self.condition = FALSE
        self._follow(body, TRUE)

    def _follow(self, body: s.Body, reached: Expr) -> Expr:
        """Note the uses in statements, and return the condition of getting to their end."""
        for each in body:
            self.condition |= reached & self._used_in(each.exprs())
            match each:
                case s.Assign(target, value) if self._is_positional(value):
                    self._positional.add(target)
                case s.Break():
                    return FALSE
                case s.If(test, then, otherwise):
                    if self._is_positional(test):
                        written = s.written_in([each])
                        self._positional.update(
                            it for it in written if isinstance(it, Expr) and it.type is BOOL
                        )
                    ends = [
                        self._follow(arm, reached & self._holds(condition))
                        for arm, condition in ((then, test), (otherwise, ~test))
                    ]
                    if any(isinstance(part, s.Break) for part in each.descendants):
                        reached = ends[0] | ends[1]
                case _:
                    self._follow(s.inner(each), reached)
        return reached

    def _used_in(self, roots: list[Expr]) -> Expr:
        used: dict[Expr, Expr] = {}
        for node in postorder(roots):
            parts = [used[each] for each in node.args]
            if node in self._values:
                parts = [TRUE]
            elif any(each is not FALSE for each in parts):
                parts = list(map(operator.and_, parts, self._evaluated(node)))
            used[node] = reduce(operator.or_, parts, FALSE)
        return reduce(operator.or_, (used[each] for each in roots), FALSE)

    def _evaluated(self, node: Expr) -> Iterable[Expr]:
        """Return for each operand when it matters, in `c ? a : b`, `a && b` and `a || b`."""
        if node.op == Op.SELECT:
            return TRUE, self._holds(node.condition), self._holds(~node.condition)
        if node.type is BOOL and node.op in (Op.AND, Op.OR):
            return (self._holds(it if node.op == Op.AND else ~it) for it in node.args[::-1])
        return (TRUE for _ in node.args)

    def _holds(self, test: Expr) -> Expr:
        """Return what the test comes to before the block."""
        tests, holds = [test], TRUE
        for each in tests:
            if each.op == Op.AND:
                tests += each.args
            elif self._is_positional(each):
                return FALSE
            elif not any(it.op == Op.READ or it in self._changing for it in postorder([each])):
                holds &= each
        return holds

    def _is_positional(self, root: Expr) -> bool:
        """A pixel is not, wherever it is read, and neither is a pattern such as `p.x % 2`."""
        found: set[Expr] = set()
        for node in postorder([root]):
            repeats = node.op in (Op.MOD, Op.AND) and node.args[1].is_const
            passes_on = node.op != Op.READ and not repeats
            if node in self._positional or (passes_on and not found.isdisjoint(node.args)):
                found.add(node)
        return root in found
