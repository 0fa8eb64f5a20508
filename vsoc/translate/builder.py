"""The two stacks of the paper, and the blocks that are built while they change.

`istack` mirrors CPython's stack with symbols and unevaluated expressions. `tstack` is what inline
assembler has left on the ASIP's operand stack. Both are snapshotted where a linear segment of the
bytecode ends, and the snapshots must agree where paths join.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from vsoc.support.diagnostics import Span
from vsoc.translate import ir
from vsoc.translate.errors import TranslationError
from vsoc.translate.values import Item, is_number, to_expr

_MAX_TREE = 48  # nodes; larger expressions are cut, so that passes may recurse over them


@dataclass(frozen=True)
class _Snapshot:
    block: int
    istack: tuple[Item, ...]
    tstack: int


class Builder:
    def __init__(self, span: Span) -> None:
        self.span = span
        """Of the operation that is being translated."""
        self.istack: list[Item] = []
        self.tstack = 0
        self._numbers = itertools.count(ir.END + 1)
        self._temporaries = itertools.count()
        self._snapshots: dict[int, _Snapshot] = {}
        self._todo: list[int] = []
        self._blocks: list[tuple[int, int, ir.Block]] = []
        self._segment = self._block = self._depth = 0
        self._statements: list[ir.Statement] = []

    # ---- The istack ----

    def push(self, item: Item) -> None:
        if isinstance(item, ir.Apply) and sum(1 for _ in ir.walk(item)) > _MAX_TREE:
            item = self.temporary(item)
        self.istack.append(item)

    def pop(self, count: int) -> list[Item]:
        """The top items, the deepest first."""
        cut = len(self.istack) - count
        items, self.istack[cut:] = self.istack[cut:], []
        return items

    def new_variable(self) -> ir.Var:
        return ir.Var(f"$t{next(self._temporaries)}", span=self.span)

    def temporary(self, value: ir.Expr) -> ir.Var:
        variable = self.new_variable()
        self._statements.append(ir.Assign(variable, (value,), span=value.span))
        return ir.Var(variable.name, span=value.span)

    def frozen(self, item: Item) -> Item:
        """The item's present value, whatever is assigned later."""
        return self.temporary(item) if isinstance(item, ir.Var | ir.Pixel | ir.Apply) else item

    def _evaluate_readers(self, is_changed: Callable[[ir.Expr], bool]) -> None:
        for index, item in enumerate(self.istack):
            if isinstance(item, ir.Node) and any(map(is_changed, ir.walk(item))):
                self.istack[index] = self.temporary(item)

    # ---- Statements ----

    def assign(self, target: ir.Var | ir.Pixel, value: ir.Expr) -> None:
        self._evaluate_readers(lambda expr: expr == target)
        self._statements.append(ir.Assign(target, (value,), span=self.span))

    def perform(self, statement: ir.Call | ir.Asm) -> None:
        self._evaluate_readers(lambda expr: isinstance(expr, ir.Pixel))
        self._statements.append(statement)
        if isinstance(statement, ir.Asm):
            self.tstack += statement.leaves

    # ---- Segments ----

    def segments(self) -> Iterator[int]:
        """Enter each reachable segment once, and give its start. The caller must end it."""
        self._block = next(self._numbers)  # the entry, which no loop may lead back to
        self.jump(0)
        while self._todo:
            self._segment = heapq.heappop(self._todo)
            snapshot = self._snapshots[self._segment]
            self._block, self._depth = snapshot.block, snapshot.tstack
            self.istack, self.tstack = list(snapshot.istack), snapshot.tstack
            yield self._segment

    def jump(self, start: int) -> None:
        self._name_stack(len(self.istack))
        self._close(targets=(self._edge(start),))

    def branch(self, condition: ir.Expr, yes: int, no: int, *, dropped_by_no: int = 0) -> None:
        self.istack.append(condition)  # there it is safe from the assignments of _name_stack
        self._name_stack(len(self.istack) - 1)
        condition = to_expr(self.istack.pop())
        if isinstance(condition, ir.Const):
            self.pop(0 if condition.value else dropped_by_no)
            self._close(targets=(self._edge(yes if condition.value else no),))
            return
        test = next(self._numbers)
        self._close(targets=(test,))
        self._block, self._depth = test, self.tstack
        first = self._edge(yes)
        self.pop(dropped_by_no)
        self._close((condition,), (first, self._edge(no)))

    def leave(self, result: ir.Expr | None) -> None:
        if self.tstack:
            raise TranslationError(
                f"unbalanced inline stack: {self.tstack} item(s) are left at the return",
                self.span,
                hint="take the top as a value with iasm(..., result=True), or drop it",
            )
        self._close(*(((result,), ()) if result else ((), (ir.END,))))

    def blocks(self) -> dict[int, ir.Block]:
        ordered = sorted(self._blocks, key=lambda entry: entry[0])
        end = ir.Block((), ir.Exit(span=self.span))
        return {number: block for _, number, block in ordered} | {ir.END: end}

    def _name_stack(self, count: int) -> None:
        """Put numbers into variables named for their place, so that all paths agree on them."""
        for index in range(count):
            item = self.istack[index]
            place = ir.Var(f"$s{index}", span=item.span)
            if is_number(item) and item != place:
                self.istack[index] = ir.Const(0, span=item.span)  # no longer a reader of anything
                self.assign(place, to_expr(item))
                self.istack[index] = place

    def _edge(self, start: int) -> int:
        known = self._snapshots.get(start)
        if known is None:
            known = _Snapshot(next(self._numbers), tuple(self.istack), self.tstack)
            self._snapshots[start] = known
            heapq.heappush(self._todo, start)
        if known.tstack != self.tstack:
            raise TranslationError(
                f"unbalanced inline stack: this path leaves {self.tstack} item(s) on it, and "
                f"joins one that leaves {known.tstack}",
                self.span,
            )
        for ours, theirs in zip(self.istack, known.istack, strict=True):
            if ours != theirs:  # then one is no number, and so cannot be chosen at run time
                to_expr(theirs)
                to_expr(ours)
        return known.block

    def _close(self, operands: tuple[ir.Expr, ...] = (), targets: tuple[int, ...] = ()) -> None:
        end = ir.Exit(operands, targets, span=self.span)
        block = ir.Block(tuple(self._statements), end, self._depth)
        self._blocks.append((self._segment, self._block, block))
        self._statements = []
