"""A unit's statements and expressions as OpenCL C.

OpenCL C leaves signed overflow undefined, so an operation whose range does not rule that out is
done without a sign.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from hisui.analysis.facts import cost
from hisui.analysis.recurrences import Update
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, const, convert, make, rewrite, select, var
from hisui.ir.ops import Op
from hisui.ir.printer import operation_text, spell
from hisui.ir.types import BOOL, F32, F64, I32, Type
from hisui.opencl.profile import MAY_BE_FUSED, Fusing, Profile
from hisui.opencl.spelling import c_name, c_type, literal
from hisui.opencl.tables import Table, Tables
from hisui.opencl.units import Size, is_baked
from hisui.passes.legalise import legalise
from hisui.targets.writer import LANDING, Writer, bare

MOST_TURNS = 1 << 22
"""Of a unit's `while` loops. A kernel cannot be interrupted, so it leaves more to the host."""
_MOST_UNROLLED = 600  # operations


def _legalised(node: Expr) -> Expr:
    """As for the CPU, but floats meet longs without the help of doubles."""
    if node.op not in (Op.CAST, Op.SAT) or F64 in (node.type, node.args[0].type):
        return legalise(node)
    (value,), kind = node.args, node.type
    if kind is F32 or not (value.type is F32 and kind.bytes == 8):
        return node if kind is F32 else legalise(node)
    value = legalise(make(Op.ROUND, value)) if node.op == Op.SAT else value
    fits = value < kind.high + 1
    safe = select(fits, make(Op.MAX, const(kind.low, F32), value), const(0, F32))
    return select(value >= kind.high + 1, const(kind.high, kind), convert(Op.TRUNCATE, kind, safe))


class Tile(NamedTuple):
    """A part of an image in local memory, channel after channel."""

    memory: str
    size: Size
    columns: str
    rows: str
    """The spans that it holds."""
    may_be_empty: bool


class Known(NamedTuple):
    """What holds for the units of one loop."""

    safe: Collection[tuple[Expr, int]] = ()
    """The reads and tests that are inside, each with an axis."""
    spelled: Mapping[Expr, str] = MappingProxyType({})


class Text:
    def __init__(self, out: Writer, profile: Profile, tables: Tables) -> None:
        self.out, self._profile, self._tables = out, profile, tables
        self.reads_global_tables = False
        self.tiles: dict[Buffer, Tile] = {}
        self.tallies: Collection[Buffer] = ()
        self._private: Mapping[Buffer, Size] = {}
        self._known = Known()
        self._way_out = ""

    # ---- Expressions ----

    def exprs(self, roots: Iterable[Expr]) -> list[str]:
        def bind(node: Expr, text: str) -> str:
            return self.out.define(c_type(node.type), bare(text))

        return spell(rewrite(roots, _legalised), self._node, bind)

    def _node(self, node: Expr, args: list[str]) -> str:
        if node in self._known.spelled:
            return self._known.spelled[node]
        kind = c_type(node.type)
        match node.op:
            case Op.CONST:
                return literal(node.value, node.type)
            case Op.VAR:
                return c_name(node)
            case Op.EXTENT:
                return self._sides(node.buffer)[node.axis]
            case Op.INSIDE:
                return self._inside(node, node.buffer, args)
            case Op.READ:
                return self._read(node, args)
            case Op.SELECT:
                return f"({args[0]} ? {args[1]} : {args[2]})"
            case Op.CAST | Op.TRUNCATE:
                return f"({kind}){args[0]}"
            case Op.BITS:
                return f"as_{kind}({bare(args[0])})"
            case Op.ASSUME:
                return args[0]
            case Op.EQ | Op.NE | Op.LT | Op.LE:
                return operation_text(node.op, args)
        return self._real(node, args) if node.type.is_real else self._integer(node, args)

    def _real(self, node: Expr, args: list[str]) -> str:
        op, kind = node.op, c_type(node.type)
        if op in (Op.MIN, Op.MAX):
            return f"{op}_{kind}({bare(args[0])}, {bare(args[1])})"
        # A double has enough digits for rounding twice to do no harm.
        widens = op in (Op.DIV, Op.SQRT) and node.type is F32 and not self._profile.divides_exactly
        args = [f"(double){each}" for each in args] if widens else args
        text = f"sqrt({bare(args[0])})" if op == Op.SQRT else operation_text(op, args)
        text = f"(float){text}" if widens else text
        is_guarded = op in MAY_BE_FUSED and self._profile.fusing is Fusing.UNLESS_GUARDED
        return f"rounded_{kind}({bare(text)})" if is_guarded else text

    def _integer(self, node: Expr, args: list[str]) -> str:
        op, kind, last = node.op, node.type, node.args[-1]
        wide = c_type(kind if kind.bytes >= 4 else I32)
        unsigned = "ulong" if kind.bytes == 8 else "uint"
        may_wrap = (node.low, node.high) == (kind.low, kind.high)
        if op in (Op.SHL, Op.SHR) and not 0 <= last.low <= last.high < kind.bits:
            args = [args[0], f"({args[1]} & {kind.bits - 1})"]
        if op == Op.NOT and kind is BOOL:
            return f"!{args[0]}"
        if op in (Op.MIN, Op.MAX):
            a, b = (f"(int){each}" if kind.bytes < 4 else bare(each) for each in args)
            text = f"{op}({a}, {b})"
        elif op == Op.ABS and not may_wrap:
            return f"({c_type(kind)})abs({bare(args[0])})"
        elif op == Op.ABS:
            return f"({c_type(kind)})({args[0]} < 0 ? -({unsigned}){args[0]} : {args[0]})"
        elif op in (Op.DIV, Op.MOD) and last.low <= 0:
            text = f"{'divide' if op == Op.DIV else 'modulo'}_{wide}({args[0]}, {args[1]})"
        elif op in (Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.SHL) and may_wrap:
            text = operation_text(op, [f"({unsigned}){args[0]}", *args[1:]])
            return f"(int)({text} & 1)" if kind is BOOL else f"({c_type(kind)}){text}"
        else:
            text = operation_text(op, args)
        return f"({c_type(kind)}){text}" if kind.bytes < 4 and kind is not BOOL else text

    # ---- Memory ----

    def _sides(self, buffer: Buffer) -> list[str]:
        if buffer in self._private:
            return list(map(str, self._private[buffer]))
        return [f"{c_name(buffer)}_width", f"{c_name(buffer)}_height"]

    def _inside(self, node: Expr | None, buffer: Buffer, place: list[str]) -> str:
        tests = [
            f"within({bare(place[axis])}, {side})"
            for axis, side in enumerate(self._sides(buffer))
            if (node, axis) not in self._known.safe
        ]
        return f"({' && '.join(tests)})" if len(tests) > 1 else tests[0] if tests else "1"

    def _index(self, buffer: Buffer, x: str, y: str, channel: int) -> str:
        if tile := self.tiles.get(buffer):
            (width, height), row = tile.size, f"{y} - {tile.rows}.x"
            row += f" + {channel * height}" * bool(channel)
            return f"({row}) * {width} + ({x} - {tile.columns}.x)"
        wide = "(long)" * (buffer not in self._private)
        pixel = f"{wide}{y} * {self._sides(buffer)[0]} + {x}" if y != "0" else f"{wide}{x}"
        return f"({pixel}) * {buffer.channels} + {channel}" if buffer.channels > 1 else pixel

    def _element(self, buffer: Buffer, x: str, y: str, channel: int) -> str:
        memory = self.tiles[buffer].memory if buffer in self.tiles else c_name(buffer)
        return f"{memory}[{self._index(buffer, x, y, channel)}]"

    def _read(self, node: Expr, args: list[str]) -> str:
        buffer, border, rows = node.buffer, node.border, node.content or ()
        sides = [str(len(rows[0])), str(len(rows))] if is_baked(node) else self._sides(buffer)
        x, y = (
            f"{LANDING[border]}({bare(args[axis])}, {side})"
            if border in LANDING and (node, axis) not in self._known.safe
            else args[axis]
            for axis, side in enumerate(sides)
        )
        if is_baked(node):
            self.reads_global_tables |= self._tables.is_global(table := Table(node.type, rows))
            return self._tables.element(table, x, y)
        text = self._element(buffer, x, y, node.channel)
        if border == "constant" and (test := self._inside(node, buffer, args)) != "1":
            return f"({test} ? {text} : {args[2]})"
        if buffer in self.tiles and self.tiles[buffer].may_be_empty and [x, y] != args[:2]:
            return f"({' && '.join(sides)} ? {text} : 0)"
        return text

    # ---- Statements ----

    def unit(
        self,
        body: s.Body,
        own: Iterable[Expr],
        private: Mapping[Buffer, Size],
        known: Known,
    ) -> None:
        out, parts = self.out, list(s.walk(body))
        self._private, self._known, self._way_out = private, known, out.name("next")
        self.declare(dict.fromkeys(own, "0"))
        for array, (width, height) in private.items():
            out.line(f"{c_type(array.type)} {c_name(array)}[{max(width * height, 1)}];")
        if any(isinstance(each, s.Loop) for each in parts):
            out.line(f"int turns = *failed ? 0 : {MOST_TURNS};")
        self.body(body)
        if any(isinstance(each, s.Loop | s.Check) for each in parts):
            out.line(f"{self._way_out}:;")
        self._private, self._known = {}, Known()

    def declare(self, variables: Mapping[Expr, str]) -> None:
        by_type: dict[str, list[str]] = {}
        for variable, value in variables.items():
            by_type.setdefault(c_type(variable.type), []).append(f"{c_name(variable)} = {value}")
        for kind, texts in by_type.items():
            for start in range(0, len(texts), 4):
                self.out.line(f"{kind} {', '.join(texts[start : start + 4])};")

    def body(self, body: Iterable[s.Statement]) -> None:
        for each in body:
            if isinstance(each, s.Store):
                self._store(each)
            elif isinstance(each, s.Defines):
                self._define(each)
            elif not isinstance(each, s.Unshare):
                wanted = each.exprs()[: 1 if isinstance(each, s.Check) else None]
                self._statement(each, self.exprs(wanted))

    def _statement(self, statement: s.Statement, e: list[str]) -> None:
        out, give_up = self.out, f"{{ *failed = 1; goto {self._way_out}; }}"
        match statement:
            case s.Assign(target):
                out.line(f"{c_name(target)} = {bare(e[0])};")
            case s.Check():
                out.line(f"if (!{e[0]}) {give_up}")
            case s.Break():
                out.line("break;")
            case s.If():
                out.branch(statement, bare(e[0]), self.body)
            case s.Loop(body):
                with out.block("for (;;)"):
                    out.line(f"if (--turns < 0) {give_up}")
                    self.body(body)
            case s.For(index, start, stop, body):
                if start.is_const and stop.is_const and _is_short(statement):
                    out.line("#pragma unroll")
                with out.counted(c_type(index.type), c_name(index), *map(bare, e)):
                    self.body(body)
            case _:
                raise AssertionError(f"{type(statement).__name__} has no place in a kernel")

    def _define(self, statement: s.Defines) -> None:
        out, name = self.out, c_name(statement.buffer)
        if isinstance(statement, s.Table):
            for index, number in enumerate(each for row in statement.rows for each in row):
                out.line(f"{name}[{index}] = {bare(literal(number, statement.buffer.type))};")
            return
        value = f"{c_name(statement.source)}[k]" if isinstance(statement, s.Share) else "0"
        count = math.prod(self._private[statement.buffer])
        out.line(f"for (int k = 0; k < {count}; ++k) {name}[k] = {value};")

    def _store(self, store: s.Store) -> None:
        out, buffer, kind = self.out, store.buffer, store.buffer.type
        x, y, *values = self.exprs(store.exprs())
        if len(values) > 1 and any(each.args for each in store.values):
            values = [out.define(c_type(kind), bare(each)) for each in values]
        # The first of two passes has no checks, so a unit's own arrays are always guarded.
        is_sure = store.is_inside and buffer not in self._private
        guard = "" if is_sure else f"if ({bare(self._inside(None, buffer, [x, y]))}) "
        if not isinstance(store, s.Scatter):
            for channel, value in enumerate(values):
                out.line(f"{guard}{self._element(buffer, x, y, channel)} = {bare(value)};")
            return
        with out.block(guard):
            at = out.define("long", self._index(buffer, x, y, 0), "at")
            value, name = out.define(c_type(kind), bare(values[0])), c_name(buffer)
            if buffer not in self.tallies:
                out.line(self.combined(store.op, kind, f"{name}[{at}]", value, False))
                return
            is_shared = self._profile.items > 1
            near = self.combined(store.op, kind, f"{name}_tally[{at}]", value, is_shared)
            out.line(f"if ({name}_is_small) {near}")
            out.line(f"else {self.combined(store.op, kind, f'{name}[{at}]', value, True)}")

    def combined(self, op: Update, kind: Type, element: str, value: str, is_atomic: bool) -> str:
        if is_atomic:
            return f"{'atomic' if kind.bytes == 4 else 'atom'}_{op}(&{element}, {value});"
        operation = make(Op(op), var("old", kind), var("new", kind))
        return f"{element} = {bare(self._integer(operation, [element, value]))};"


def _is_short(loop: s.For) -> bool:
    inner = [each for each in s.walk([loop]) if isinstance(each, s.For | s.Loop)]
    is_counted = all(isinstance(e, s.For) and e.start.is_const and e.stop.is_const for e in inner)
    return is_counted and cost((loop,)) <= _MOST_UNROLLED
