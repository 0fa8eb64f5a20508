"""Prints the vector nodes of the loop IR, with the types and functions of csrc/simd/."""

from __future__ import annotations

from hisui.analysis.affine import PERIOD
from hisui.ir.exprs import Expr
from hisui.ir.ops import COMPARISONS, Op
from hisui.ir.printer import SYMBOLS
from hisui.ir.types import BOOL, F32, F64, Type
from hisui.loops import vectors as v
from hisui.loops.vectors import VectorOp
from hisui.targets.cpu.expressions import FUNCTIONS
from hisui.targets.statements import StatementPrinter
from hisui.targets.writer import LANDING, bare, c_type

_CALLS = {
    **{VectorOp(op): function + "({all})" for op, function in FUNCTIONS.items()},
    VectorOp.MULTIPLY_HIGH: "multiply_high({all})",
    VectorOp.PIN: "held({all})",
    VectorOp.REINTERPRET: "{type}({all})",
    VectorOp.CONVERT: "__builtin_convertvector({all}, {type})",
    VectorOp.WIDEN_EVEN: "even<{type}>({all})",
    VectorOp.WIDEN_ODD: "odd<{type}>({all})",
    VectorOp.MULTIPLY_EVEN: "{type}(multiply_evens({all}))",
    VectorOp.MULTIPLY_ODD: "{type}(multiply_odds({all}))",
    VectorOp.NARROW: "join<{type}>({all})",
    VectorOp.SUM_BYTES: "sum_bytes({all})",
    VectorOp.UNZIP: "unzip{count}<{0}>({all})",
    VectorOp.ZIP: "zip{count}<{0}>({all})",
    VectorOp.ORDER_TO_STORE: "zipped_to_store<{0}>({all})",
    VectorOp.SLIDE: "slide<{0}>({all})",
    VectorOp.SPLAT: "all<{type}>({all})",
    VectorOp.RAMP: "ramp({0})",
    VectorOp.LOAD: "load({all})",
    VectorOp.LOAD_TO_UNZIP: "load_to_unzip<{0}, {1}>({all})",
    VectorOp.LOOK_UP: "{type}(look_up((const uint8_t*){all}))",
    VectorOp.ONLY_NEW: "segment.only_new<{0}>({all}, {1})",
}
"""The operations that are calls: `all` is the operands, and the numbers are the constants."""
_CALLS_ON_REALS = {
    (VectorOp.WIDEN_EVEN, F64): "even_doubles({all})",
    (VectorOp.WIDEN_ODD, F64): "odd_doubles({all})",
    (VectorOp.NARROW, F32): "join_floats({all})",
}


def vector_type(lane: Type) -> str:
    letter = "F" if lane.is_real else "I" if lane.is_signed else "U"
    return f"{letter}{lane.bits}"


class VectorPrinter:
    """Prints vector nodes. Their numbers and their bodies go back to the scalar printer."""

    def __init__(self, scalar: StatementPrinter) -> None:
        self._scalar, self._out = scalar, scalar.out

    # ---- Values ----

    def _operand(self, operand: v.Operand) -> str:
        """Spells an operand so that it can stand beside any operator."""
        if isinstance(operand, v.Register):
            return operand.name
        if isinstance(operand, v.Operation):
            return self._operation(operand)
        if isinstance(operand, v.Address):
            return self._address(operand)
        return self._scalar.inline(operand)

    def _bare(self, operand: v.Operand) -> str:
        return operand.name if isinstance(operand, v.Register) else bare(self._operand(operand))

    def _address(self, address: v.Address) -> str:
        base, offset, displacement = address
        text = base.name if offset.equals(0) else f"{base.name} + {self._scalar.inline(offset)}"
        if displacement:
            text += f" {'-' if displacement < 0 else '+'} {abs(displacement)}"
        return text

    def _operation(self, operation: v.Operation) -> str:
        op, lane, operands, constants = operation
        if op is VectorOp.EACH_LANE:
            return self._each_lane(lane, *operands)
        if call := _CALLS_ON_REALS.get((op, lane)) or _CALLS.get(op):
            arguments = ", ".join(map(self._bare, operands))
            return call.format(
                *constants, all=arguments, count=len(operands), type=vector_type(lane)
            )
        texts = [self._operand(each) for each in operands]
        if op is VectorOp.SELECT:
            return f"({texts[0]} < 0 ? {texts[1]} : {texts[2]})"
        if op in (VectorOp.NEG, VectorOp.NOT):
            return f"({'-' if op is VectorOp.NEG else '~'}{texts[0]})"
        text = f"({texts[0]} {SYMBOLS[Op(op)]} {texts[1]})"
        return vector_type(lane) + text if Op(op) in COMPARISONS else text

    def _each_lane(self, lane: Type, scalar: v.Operand, *operands: v.Operand) -> str:
        assert isinstance(scalar, Expr)
        args = []
        for parameter, operand in zip(scalar.args, operands, strict=True):
            text = self._operand(operand)
            is_number = isinstance(operand, Expr)
            args.append(text if is_number else f"{c_type(parameter.type)}({text}[lane])")
        result = self._scalar.node_text(scalar, args)
        if scalar.type is BOOL:
            result = f"-{result}"
        return f"each_lane<{vector_type(lane)}>([&](int lane) {{ return {result}; }})"

    # ---- Statements ----

    def statement(self, node: v.VectorNode) -> None:
        line, number = self._out.line, self._bare
        match node:
            case v.VectorLet(target, value):
                line(f"const {vector_type(target.lane)} {target.name} = {self._bare(value)};")
            case v.VectorLocal(target, value):
                start = "{}" if value is None else f" = {self._bare(value)}"
                line(f"{vector_type(target.lane)} {target.name}{start};")
            case v.VectorAssign(target, value):
                line(f"{target.name} = {self._bare(value)};")
            case v.AnyLane(target, masks):
                line(
                    f"const bool {target.name} = any(U8({' | '.join(map(self._operand, masks))}));"
                )
            case v.FoldLanes(target, op, value):
                join = Op(op)
                joined = f"{FUNCTIONS[join]}(a, b)" if join in FUNCTIONS else f"a {SYMBOLS[join]} b"
                folded = f"fold({self._bare(value)}, [](auto a, auto b) {{ return {joined}; }})"
                line(f"const {c_type(target.type)} {target.name} = {folded};")
            case v.VectorStore(address, value, is_non_temporal):
                function = "stream" if is_non_temporal else "store"
                line(f"{function}({self._address(address)}, {self._bare(value)});")
            case v.StoreFence():
                line("finish_streaming();")
            case v.Prefetch(address, level):
                locality = "" if level == 1 else ", 0, 2"
                line(f"__builtin_prefetch({self._address(address)}{locality});")
            case v.ImageRow(target, buffer, y, border):
                row = f"{LANDING[border]}({number(y)}, {buffer}.height)"
                line(f"const auto {target.name} = {buffer}.row<{c_type(target.element)}>({row});")
            case v.LineRow(target, buffer, y, run):
                row = f"{number(y)}, {run}"
                line(f"const auto {target.name} = {buffer}.row<{c_type(target.element)}>({row});")
            case v.StackArray(target, length):
                line(f"alignas(64) {c_type(target.element)} {target.name}[{length}];")
            case v.PatchRows():
                self._patch_rows(node)
            case v.StartInterior(begin, end):
                line(f"Interior interior{{{number(begin)}, {number(end)}}};")
            case v.KeepIf(condition):
                line(f"interior.keep_if({number(condition)});")
            case v.KeepInside(buffer, quarters, low, high):
                scale = "" if quarters == PERIOD else f"<{quarters}>"
                line(f"interior.keep_inside{scale}({buffer}, {number(low)}, {number(high)});")
            case v.KeepAligned(multiple):
                line(f"interior.align({multiple});")
            case v.ForSegments():
                self._for_segments(node)
            case _:
                raise AssertionError(f"the vector printer met a {type(node).__name__}")

    def _patch_rows(self, node: v.PatchRows) -> None:
        out, copies = self._out, []
        for target, (row, buffer, border, left, pixels) in zip(
            node.targets, node.patches, strict=True
        ):
            kind, patch = c_type(buffer.type), out.name("patch")
            out.line(f"Patch<{kind}, {buffer.channels}, {pixels}> {patch};")
            out.line(f"const {kind}* {target.name} = {row.name};")
            arguments = f"{row.name}, {buffer}.columns(), {self._bare(left)}"
            copies.append(f"{target.name} = {patch}.of<{LANDING[border]}>({arguments});")
        with out.block(f"if ({self._bare(node.condition)})"):
            for copy in copies:
                out.line(copy)

    def _for_segments(self, node: v.ForSegments) -> None:
        line = self._out.line
        line(f"Segments segment{{{self._bare(node.begin)}, {self._bare(node.end)}}};")
        for buffer, low, high in node.limits:
            line(f"segment.patch_outside({buffer}, {low}, {high}, {node.channels});")
        if node.alignment:
            row, samples, multiple, may_stream = node.alignment
            arguments = f"{self._address(row)}, {self._bare(may_stream)}"
            line(f"segment.align_to<{samples}, {multiple}>({arguments});")
        self._scalar.nested(f"while (segment.next({node.step}, {node.longest}))", node.body)
