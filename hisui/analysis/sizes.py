"""The sizes of a function's stages for given arguments, which `explain` tells."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, const, rewrite

Known = dict[Any, Any]


def _common(a: Known, b: Known) -> Known:
    return {name: value for name, value in a.items() if b.get(name) == value}


class Sizes:
    """The numbers that follow from the arguments without looking at a pixel."""

    def __init__(self, function: s.Function, arguments: Sequence[Any]) -> None:
        self.known: Known = {}
        self.of: dict[s.Statement, dict[tuple[Expr, ...], tuple[int, int] | None]] = {}
        """For each group, the size of each of its rectangles, if that is the same on every run."""
        for name, value in zip(function.inputs, arguments, strict=False):
            if isinstance(name, Buffer):
                height, width = (1, 1, *np.shape(value)[:2])[-2:]
                self.known[name] = const(width), const(height)
            elif isinstance(value, int | np.integer):
                self.known[name] = const(int(value), name.type)
        self._follow(function.body)

    def _follow(self, body: s.Body) -> None:
        for each in body:
            match each:
                case s.Assign(target, value):
                    self.known[target] = self.fold([value])[0]
                case s.Allocate(buffer):
                    self.known[buffer] = tuple(self.fold(each.exprs()))
                case s.Share(buffer, source) if source in self.known:
                    self.known[buffer] = self.known[source]
                case s.If(condition, yes, no):
                    (taken,) = self.fold([condition])
                    arms = self._after(no), self._after(yes)
                    self.known = arms[taken.data] if taken.is_const else _common(*arms)
                case s.For() | s.Loop():
                    while (kept := _common(self.known, self._after(each.body))) != self.known:
                        self.known = kept
                case _:
                    self._run(each)

    def _after(self, body: s.Body) -> Known:
        before, self.known = self.known, dict(self.known)
        self._follow(body)
        after, self.known = self.known, before
        return after

    def _run(self, statement: s.Statement) -> None:
        if isinstance(statement, s.Stage | s.Group):
            stages = statement.stages if isinstance(statement, s.Group) else [statement]
            self.of[statement] = {each.bounds: self._size(each.bounds) for each in stages}
        for each in s.walk([statement]):
            for name in () if isinstance(each, s.Store | s.Unshare) else each.writes():
                self.known.pop(name, None)

    def fold(self, roots: Iterable[Expr]) -> list[Expr]:
        def rule(node: Expr) -> Expr:
            found: Expr = node
            if node.op in ("width", "height") and node.data in self.known:
                found = self.known[node.data][node.op == "height"]
            elif node.op in ("var", "assume"):
                found = self.known.get(node, node.args[0] if node.args else node)
            return found if found.is_const else node

        return rewrite(roots, rule)

    def _size(self, bounds: Iterable[Expr]) -> tuple[int, int] | None:
        x0, x1, y0, y1 = self.fold(bounds)
        width, height = x1 - x0, y1 - y0
        return (width.data, height.data) if width.is_const and height.is_const else None
