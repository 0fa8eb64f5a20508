"""The emitter of context.py adds reads, writes and instructions to the function being built."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from vsoc.support.diagnostics import Span
from vsoc.translate import ir
from vsoc.translate.context import MatrixInfo
from vsoc.translate.entries import Entry
from vsoc.translate.errors import TranslationError
from vsoc.translate.front.builder import Builder
from vsoc.translate.front.inline import Inspector
from vsoc.translate.front.values import (
    Host,
    Item,
    RunTimeValue,
    Tuple,
    View,
    from_host,
    is_sequence,
    to_expr,
    to_host,
)
from vsoc.translate.storage import (
    MAX_LENGTH,
    Array,
    ColumnVariable,
    Storage,
    Table,
    is_integer,
    spec_of,
)
from vsoc.translate.types import LONG


class Symbols:
    """This is what the functions of one translation share."""

    def __init__(self, build: Callable[[Entry], ir.Function | None], matrix: MatrixInfo) -> None:
        self.matrix = matrix
        self.build = build
        """A function that gives a callee's IR, or None while that is being built."""
        self.inspector = Inspector()
        self.numbers = itertools.count(ir.END + 1)
        self.column_variables: dict[ColumnVariable, str] = {}
        self.inline_stores: dict[str, dict[int, Span]] = defaultdict(dict)
        """For each ASIP, where inline assembler writes which address of data memory."""
        self._names: dict[int, tuple[object, str]] = {}
        self._tables: dict[tuple[int, ...], Table] = {}

    def note_name(self, value: object, name: str) -> None:
        self._names.setdefault(id(value), (value, name))

    def name_of(self, value: object) -> str:
        return self._names.get(id(value), (None, type(value).__name__.lower()))[1]

    def register_name(self, variable: ColumnVariable) -> str:
        known = self.column_variables
        return known.setdefault(variable, f"@{self.name_of(variable)}'{len(known)}")

    def table(self, sequence: object, values: tuple[int, ...]) -> Table:
        if values not in self._tables:
            self._tables[values] = Table(values)
            self.note_name(self._tables[values], self.name_of(sequence))
        return self._tables[values]


class Emitter:
    def __init__(self, asip: str, builder: Builder, symbols: Symbols) -> None:
        self.asip, self.matrix = asip, symbols.matrix
        self.in_macro = False
        """Whether a macro is running, which may keep what it reads until the original has changed.
        """
        self._builder = builder
        self._symbols = symbols

    def _expr(self, value: Any) -> ir.Expr:
        return to_expr(from_host(value, self._builder.span))

    def _handle(self, item: Item) -> Any:
        return to_host(self._builder.materialise(item) if self.in_macro else item)

    def apply(self, operator: Any, *operands: Any) -> Any:
        self._builder.count()
        expr = ir.apply(operator, *map(self._expr, operands), span=self._builder.span)
        return RunTimeValue(self._builder.limit_size(expr))

    def capture(self, value: Any) -> Any:
        return to_host(self._builder.materialise_expr(self._expr(value)))

    def _new_results(self, has_result: bool) -> tuple[ir.Var, ...]:
        return (self._builder.new_variable(),) if has_result else ()

    def intrinsic(
        self, name: str, *operands: Any, subject: Any = None, result: bool = False
    ) -> Any:
        builder = self._builder
        results = self._new_results(result)
        exprs = tuple(map(self._expr, operands))
        builder.perform(ir.Intrinsic(results, exprs, name, subject, span=builder.span))
        return RunTimeValue(results[0]) if result else None

    def inline(self, text: str, operands: tuple[Any, ...], result: bool) -> Any:
        """Add inline assembler, and check that the operand stack has the items that it needs."""
        builder = self._builder
        exprs = tuple(map(self._expr, operands))
        effect = self._symbols.inspector.effect(self.asip, text)
        results = self._new_results(result)
        needed = max(effect.needs, len(results) - effect.change)
        if needed > builder.tstack + len(exprs):
            raise TranslationError(
                f"unbalanced inline stack: this needs {needed} item(s) on it, and there are "
                f"{builder.tstack + len(exprs)}",
                hint='iasm("...", a, b) pushes a and b first',
            )
        self._symbols.inline_stores[self.asip] |= dict.fromkeys(effect.stores, builder.span)
        leaves = len(exprs) + effect.change - len(results)
        uses = effect.registers, effect.uses_memory, effect.words
        builder.perform(ir.Asm(results, exprs, text, leaves, *uses, span=builder.span))
        return RunTimeValue(results[0]) if result else None

    # ---- Registers and data memory ----

    def read(self, declaration: Any, index: Any = 0) -> Any:
        if isinstance(declaration, Storage):
            view = self._whole(declaration)
            return self._handle(self.item(view, from_host(index, self._builder.span)))
        return self._handle(self._register(declaration))

    def write(self, declaration: Any, value: Any, index: Any = 0) -> None:
        if not isinstance(declaration, Storage):
            self._builder.assign(self._register(declaration), self._expr(value))
        elif spec_of(declaration).is_fixed:
            raise TranslationError(
                "only the host can set a parameter, with chip.write",
                hint=f"{self.asip}.var() gives a variable that the chip can change",
            )
        else:
            position = self._position(self._expr(index), len(spec_of(declaration).initial))
            self.intrinsic("store", value, RunTimeValue(position), subject=declaration)

    def _register(self, declaration: ColumnVariable | None) -> ir.Var:
        if declaration is None:
            return ir.Var(ir.PIXEL, span=self._builder.span)
        return ir.Var(
            self._symbols.register_name(declaration), declaration.type, span=self._builder.span
        )

    def _whole(self, storage: Storage, shape: tuple[int, ...] | None = None) -> View:
        span = self._builder.span
        return View(
            storage, shape or (len(spec_of(storage).initial),), ir.Const(0, span=span), span
        )

    def view(self, item: Item) -> View | None:
        """Return the item as something that can be indexed at run time, or None."""
        if isinstance(item, Host) and isinstance(item.value, Array):
            item.value[0]  # is refused on another ASIP
            return self._whole(item.value)
        if isinstance(item, Host) and is_sequence(item.value):
            shape, values = _flattened(item.value, item)
            return self._whole(self._symbols.table(item.value, values), shape)
        return item if isinstance(item, View) else None

    def item(self, view: View, index: Item, *, is_valid: bool = False) -> Item:
        """Index a view, which gives a load or a view of a row.

        With `is_valid` the index is not checked.
        """
        span = self._builder.span
        if isinstance(index, Tuple):
            if len(index.items) > len(view.shape):
                raise TranslationError(f"this has {len(view.shape)} dimension(s)", span)
            part: Item = view
            for each in index.items:
                assert isinstance(part, View)
                part = self.item(part, each)
            return part
        length, *inner = view.shape
        position = to_expr(index) if is_valid else self._position(to_expr(index), length)
        if inner:
            position = ir.apply("*", position, ir.Const(math.prod(inner), span=span), span=span)
        if view.offset != ir.Const(0, span=span):
            position = ir.apply("+", view.offset, position, span=span)
        if inner:
            return View(view.storage, tuple(inner), self._builder.materialise_expr(position), span)
        return ir.apply("load", position, span=span, subject=view.storage)

    def _position(self, index: ir.Expr, length: int) -> ir.Expr:
        span = self._builder.span
        if not isinstance(index, ir.Const):
            checked = ir.apply("index", index, ir.Const(length, span=span), span=span)
            return self._builder.temporary(checked)
        if not -length <= index.value < length:
            raise TranslationError(f"the index {index} is out of range for {length} item(s)", span)
        return ir.Const(index.value % length, span=span)


def _flattened(sequence: Any, item: Host) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the shape and the values of a table."""
    shape: list[int] = []
    level = [sequence]
    while level and all(map(is_sequence, level)):
        shape.append(len(level[0]))
        if any(len(each) != shape[-1] for each in level):
            raise TranslationError("the rows of this table differ in length", item.span)
        if math.prod(shape) > MAX_LENGTH:
            raise TranslationError(f"a table has at most {MAX_LENGTH} items", item.span)
        level = [member for each in level for member in each]
    if not level:
        raise TranslationError("this table is empty", item.span)
    for value in level:
        if not is_integer(value):
            raise TranslationError(
                f"a table that is indexed at run time holds only integers, not {value!r}",
                item.span,
                hint="round its values on the host, or go through it in a macro",
            )
        LONG.check_literal(int(value), item.span)
    return tuple(shape), tuple(map(int, level))
