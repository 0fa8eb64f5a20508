"""Statements and expressions as ordinary C++."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from hisui.cpp.writer import Writer, bare, c_type
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, Name, make, name_text, read, rewrite
from hisui.ir.printer import operation_text, spell
from hisui.ir.types import BOOL, F32, I32, I64, U64, Number, Type
from hisui.passes.legalise import legalise

LANDING = {"clamp": "clamped", "mirror": "mirrored", "wrap": "wrapped"}
FUNCTIONS = {"min": "minimum", "max": "maximum", "abs": "magnitude", "sqrt": "square_root"}
_SHORT_LOOP = 64  # turns that need no asking for Ctrl-C


def literal(value: Number, kind: Type) -> str:
    if kind is BOOL:
        return "true" if value else "false"
    if kind.is_real:
        suffix = "f" if kind is F32 else ""
        if math.isfinite(value):
            return f"({value!r}{suffix})" if math.copysign(1, value) < 0 else f"{value!r}{suffix}"
        special = f'__builtin_nan{suffix}("")' if math.isnan(value) else f"__builtin_inf{suffix}()"
        return f"(-{special})" if math.copysign(1, value) < 0 else special
    if value == kind.low and kind in (I32, I64):
        return f"INT{kind.bits}_MIN"
    if kind is I32:
        return f"({value})" if value < 0 else str(value)
    return f"{c_type(kind)}({value}{'u' if kind is U64 else ''})"


def element(buffer: Buffer, x: str, y: str, channel: int) -> str:
    if buffer.channels == 1:
        return f"at<{c_type(buffer.type)}>({buffer}, {x}, {y})"
    return f"at<{c_type(buffer.type)}, {buffer.channels}>({buffer}, {x}, {y}, {channel})"


def node_text(node: Expr, args: list[str]) -> str:
    kind, op = c_type(node.type), node.op
    match op:
        case "const":
            return literal(node.data, node.type)
        case "var":
            return str(node.data)
        case "width" | "height":
            return f"{node.data}.{op}"
        case "inside":
            return f"inside({node.data}, {args[0]}, {args[1]})"
        case "read":
            return _read_text(node, args)
        case "select":
            return f"({args[0]} ? {args[1]} : {args[2]})"
        case "cast" | "truncate":
            return f"{kind}({args[0]})"
        case "bits":
            return f"bits_as<{kind}>({args[0]})"
        case "assume":
            return args[0]
        case "not" if node.type is BOOL:
            return f"!{args[0]}"
        case "div" | "mod" if not node.type.is_real and node.args[1].low <= 0:
            return guarded_division(node, args)
        case "shl" | "shr" if not 0 <= node.args[1].low <= node.args[1].high < node.type.bits:
            args = [args[0], f"({args[1]} & {node.type.bits - 1})"]
    if op in FUNCTIONS:
        return f"{FUNCTIONS[op]}({', '.join(args)})"
    text = operation_text(op, args)
    is_promoted = node.type.bytes < 4 and op not in ("eq", "ne", "lt", "le")
    return kind + text if is_promoted else text


def guarded_division(node: Expr, args: list[str]) -> str:
    return f"{'divide' if node.op == 'div' else 'modulo'}({args[0]}, {args[1]})"


def _read_text(node: Expr, args: list[str]) -> str:
    buffer, channel, border = node.data.buffer, node.data.channel, node.data.border
    x, y = args[:2]
    if border in LANDING:
        x = f"{LANDING[border]}({x}, {buffer}.columns())"
        y = f"{LANDING[border]}({y}, {buffer}.height)"
    text = element(buffer, x, y, channel)
    return f"(inside({buffer}, {x}, {y}) ? {text} : {args[2]})" if border == "constant" else text


class Scalar:
    def __init__(self, out: Writer, stage: Callable[[s.Stage | s.Group], None]) -> None:
        self.out = out
        self._stage = stage

    def exprs(self, roots: Iterable[Expr]) -> list[str]:
        def bind(node: Expr, text: str) -> str:
            return self.out.define(c_type(node.type), bare(text))

        return spell(rewrite(roots, legalise), node_text, bind)

    def declare(self, names: Iterable[Name]) -> None:
        by_type: dict[str, list[str]] = {}
        for name in names:
            kind = "Buffer" if isinstance(name, Buffer) else c_type(name.type)
            by_type.setdefault(kind, []).append(f"{name_text(name)}{{}}")
        for kind, texts in by_type.items():
            for start in range(0, len(texts), 6):
                self.out.line(f"{kind} {', '.join(texts[start : start + 6])};")

    def body(self, body: Iterable[s.Statement]) -> None:
        for statement in body:
            if isinstance(statement, s.Stage | s.Group):
                self._stage(statement)
            elif isinstance(statement, s.Store):
                self._store(statement)
            elif isinstance(statement, s.Defines | s.Changes | s.Release):
                self._buffer(statement, list(map(bare, self.exprs(statement.exprs()))))
            else:
                self._statement(statement, self.exprs(statement.exprs()))

    def _statement(self, statement: s.Statement, e: list[str]) -> None:
        out = self.out
        match statement:
            case s.Assign(target):
                out.line(f"{target.data} = {bare(e[0])};")
            case s.Check():
                number = out.checks.setdefault(statement, len(out.checks) + 1)
                numbers = ", ".join([*e[1:], "0", "0"][:2])
                out.line(f"if (!{e[0]}) return rt->fail(call, {number}, {numbers});")
            case s.Break():
                out.line("break;")
            case s.If():
                out.branch(statement, bare(e[0]), self.body)
            case s.Loop(body):
                with out.block("for (;;)"):
                    out.line("HISUI_TRY(pulse.beat());")
                    self.body(body)
            case s.For(index, start, stop, body):
                with out.counted(c_type(index.type), index.data, *map(bare, e)):
                    if stop.high - start.low > _SHORT_LOOP:
                        out.line("HISUI_TRY(pulse.beat());")
                    self.body(body)
            case s.TreeSum(target, terms):
                out.line(f"double {(total := out.name('sum'))};")
                out.line(f"HISUI_TRY(rt->tree_sum(call, &{terms}, &{total}));")
                out.line(f"{target.data} = {c_type(target.type)}({total});")
            case s.Yield(stream, item):
                out.line(f"HISUI_TRY(rt->yield(call, {stream}, &{item}));")

    def _buffer(self, statement: s.Defines | s.Changes | s.Release, e: list[str]) -> None:
        out, buffer = self.out, statement.buffer
        kind = c_type(buffer.type)
        match statement:
            case s.Allocate(zero=zero, output=output):
                place = "nullptr" if output is None else f"&results[{output}].buffer"
                size = f"{e[0]}, {e[1]}, {buffer.pixel_bytes}"
                out.line(
                    f"HISUI_TRY(rt->allocate(call, &{buffer}, {size}, "
                    f"{literal(zero, BOOL)}, {place}));"
                )
            case s.Table(_, rows):
                numbers = ", ".join(
                    bare(literal(number, buffer.type)) for row in rows for number in row
                )
                out.line(f"static const {kind} {(table := out.name('table'))}[] = {{{numbers}}};")
                out.line(f"if ({buffer}.block) rt->release(call, &{buffer});")
                shape = (
                    f"{len(rows[0]) * buffer.type.bytes}, {len(rows[0])}, "
                    f"{len(rows)}, {buffer.type.bytes}"
                )
                out.line(f"{buffer} = {{(unsigned char*){table}, {shape}, nullptr}};")
            case s.Share(_, source):
                out.line(f"rt->share(call, &{buffer}, &{source});")
            case s.Release():
                out.line(f"rt->release(call, &{buffer});")
            case s.Unshare():
                out.line(f"HISUI_TRY(rt->make_unique(call, &{buffer}));")
            case s.Append():
                values = [out.define(kind, text) for text in e]
                out.line(f"HISUI_TRY(rt->grow(call, &{buffer}, 1));")
                for x, value in enumerate(values):
                    out.line(f"{element(buffer, str(x), f'{buffer}.height - 1', 0)} = {value};")

    def _store(self, store: s.Store) -> None:
        out, buffer, values = self.out, store.buffer, store.values
        if store.combine:
            values = (make(store.combine, read(buffer, store.x, store.y, 0, "inside"), values[0]),)
        x, y, *texts = map(bare, self.exprs([store.x, store.y, *values]))
        if len(values) > 1 and any(each.args for each in values):
            texts = [out.define(c_type(buffer.type), text) for text in texts]
        guard = "" if store.is_inside else f"if (inside({buffer}, {x}, {y})) "
        for channel, text in enumerate(texts):
            out.line(f"{guard}{element(buffer, x, y, channel)} = {text};")
