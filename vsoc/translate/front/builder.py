"""The builder keeps the paper's two stacks, and the blocks that are built while they change.

`istack` mirrors CPython's stack with symbols and unevaluated expressions. `tstack` is what inline
assembler has left on the ASIP's operand stack. Both are snapshotted where a linear segment of the
bytecode ends, and the snapshots must agree where paths join.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from vsoc.support.diagnostics import Span
from vsoc.translate import ir
from vsoc.translate.errors import MAX_STATEMENTS, TranslationError, too_long
from vsoc.translate.front.values import Item, Tuple, is_number, to_expr

_MAX_TREE = 48  # nodes; larger expressions are cut, so that passes may recurse over them


@dataclass(frozen=True)
class _Snapshot:
    block: int
    istack: tuple[Item, ...]
    tstack: int


class Builder:
    def __init__(self, span: Span, numbers: Iterator[int]) -> None:
        self.span = span
        """The span of the operation that is being translated."""
        self.istack: list[Item] = []
        self.tstack = 0
        self._numbers = numbers
        self._count = 0
        self._temporaries = itertools.count()
        self._snapshots: dict[int, _Snapshot] = {}
        self._todo: list[int] = []
        self._blocks: list[tuple[int, int, ir.Block]] = []
        self._segment = self._block = self._depth = 0
        self._statements: list[ir.Statement] = []

    # ---- The istack ----

    def push(self, item: Item) -> None:
        self.istack.append(self.limit_size(item))

    def limit_size(self, item: Item) -> Item:
        """Return the item, or a temporary with its value if its expression is too large."""
        too_large = isinstance(item, ir.Apply) and item.size > _MAX_TREE
        return self.materialise(item) if too_large else item

    def pop(self, count: int) -> list[Item]:
        """Pop the top items, and return them deepest first."""
        cut = len(self.istack) - count
        items, self.istack[cut:] = self.istack[cut:], []
        return items

    def new_variable(self, prefix: str = "$t") -> ir.Var:
        return ir.Var(f"{prefix}{next(self._temporaries)}", span=self.span)

    def temporary(self, value: ir.Expr, prefix: str = "$t") -> ir.Var:
        variable = self.new_variable(prefix)
        self._add(ir.assign(variable, value))
        return replace(variable, span=value.span)

    def materialise(self, item: Item) -> Item:
        """Return the item's present value, whatever is assigned later."""
        return self.temporary(item) if isinstance(item, ir.Var | ir.Apply) else item

    def materialise_expr(self, value: ir.Expr) -> ir.Expr:
        return to_expr(self.materialise(value))

    def _evaluate_readers(self, is_affected: Callable[[ir.Expr], bool]) -> None:
        """Evaluate now the expressions on the istack that the next statement could change."""
        for index, item in enumerate(self.istack):
            if isinstance(item, ir.Expr) and is_affected(item):
                self.istack[index] = self.temporary(item)

    # ---- Statements ----

    def count(self) -> None:
        """Count one more statement, or one operator of a macro's, towards the limit."""
        self._count += 1
        if self._count > MAX_STATEMENTS:
            raise too_long("its macros", self.span)

    def _add(self, statement: ir.Statement) -> None:
        self.count()
        self._statements.append(statement)

    def assign(self, target: ir.Var, value: ir.Expr) -> None:
        self._evaluate_readers(lambda expr: target.name in expr.reads)
        self._add(ir.assign(target, value, self.span))

    def perform(self, statement: ir.Call | ir.Asm | ir.Intrinsic) -> None:
        """Add a statement that has effects."""
        self._evaluate_readers(
            lambda expr: expr.traps or expr.reads_memory or any(map(ir.is_shared, expr.reads))
        )
        self._add(statement)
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
        else:
            self.fork(ir.Exit((condition,), span=self.span), yes, no, dropped_by_no)

    def fork(self, end: ir.Exit, yes: int, no: int, dropped_by_no: int) -> None:
        """End the segment with a two-way exit in a block of its own, so that a region starts only
        there."""
        test = next(self._numbers)
        self._close(targets=(test,))
        first = self._edge(yes)
        self.pop(dropped_by_no)
        block = ir.Block((), replace(end, targets=(first, self._edge(no))), self.tstack)
        self._blocks.append((self._segment, test, block))

    def leave(self, results: Sequence[ir.Expr]) -> None:
        """End the segment with a return."""
        if self.tstack:
            raise TranslationError(
                f"unbalanced inline stack: {self.tstack} item(s) are left at the return",
                self.span,
                hint="take the top as a value with iasm(..., result=True), or drop it",
            )
        self._close(tuple(results), () if results else (ir.END,))

    def blocks(self) -> dict[int, ir.Block]:
        ordered = sorted(self._blocks, key=lambda entry: entry[0])
        end = ir.Block((), ir.Exit(span=self.span))
        return {number: block for _, number, block in ordered} | {ir.END: end}

    def _name_stack(self, count: int) -> None:
        """Put numbers into variables named for their place, so that all paths agree on them."""
        for index in range(count):
            item, self.istack[index] = self.istack[index], ir.Const(0, span=self.span)
            self.istack[index] = self._named(item, f"$s{index}")  # meanwhile it reads nothing

    def _named(self, item: Item, name: str) -> Item:
        place = ir.Var(name, span=item.span)
        if is_number(item):
            if item != place:
                self.assign(place, to_expr(item))
            return place
        if isinstance(item, Tuple):
            parts = [self.materialise(each) for each in item.items]
            named = (self._named(each, f"{name}_{n}") for n, each in enumerate(parts))
            return Tuple(tuple(named), item.span)
        return item

    def _edge(self, start: int) -> int:
        """Return the block of the segment at `start`, and check that the stacks agree there."""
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
                hint="push or drop the same number of items on each path, and in each turn",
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
