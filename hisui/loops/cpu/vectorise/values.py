"""Instruction selection: each expression as vector operations, in the lanes chosen for it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from hisui.ir.exprs import Expr, cast, const, opaque, var
from hisui.ir.ops import COMPARISONS, Op
from hisui.ir.types import BOOL, F64, I64, U16, Type, integer_type
from hisui.loops.cpu.vectorise.builder import Builder, Parts
from hisui.loops.vectors import Operand, Operation, Vector, VectorOp
from hisui.schedule.cpu.lanes import reciprocal
from hisui.schedule.cpu.vector import VectorSchedule

_SHIFTER = 1.5 * 2**52  # a double in whose low bits an integer can be placed
_SHIFTER_BITS = 0x4338000000000000


def splat(number: Expr) -> Operation:
    return Operation(VectorOp.SPLAT, number.type, (number,))


def reinterpreted(lane: Type, vector: Vector) -> Vector:
    return vector if vector.lane is lane else Operation(VectorOp.REINTERPRET, lane, (vector,))


class Values:
    """Computes the values of one step. `fetch` gives the coordinate, columns and vector reads."""

    def __init__(
        self, builder: Builder, schedule: VectorSchedule, fetch: Callable[[Expr], Parts]
    ) -> None:
        self._builder, self._fetch, self._shape = builder, fetch, schedule.shape
        self._uniformity, self._lanes = schedule.body.uniformity, schedule.body.lanes

    def get(self, root: Expr, lane: Type) -> Parts:
        """Returns a value in those lanes, or its low bits if they are too narrow for it."""
        if not self._uniformity.varies(root):
            number = cast(lane, self._builder.scalar(root))
            return [splat(-number if root.type is BOOL else number)] * self._shape.parts(lane)
        known, todo = self._builder.available.values, [root]
        while todo:  # an expression may be too deep for recursion
            node = todo[-1]
            if node in known:
                todo.pop()
            elif missing := [e for e in self._uniformity.operands(node) if e not in known]:
                todo += reversed(missing)
            else:
                known[node] = self._compute(node, self._lanes.of(node))
        return self._convert(root, known[root], self._lanes.of(root), lane)

    def operand(self, node: Expr, index: int) -> Parts:
        """Returns one of a node's operands, in the lanes in which the node wants it."""
        operand = node.args[index]
        return self.get(operand, self._lanes.of_operand(node, operand))

    def _each(self, op: VectorOp, lane: Type, *operands: Sequence[Operand]) -> Parts:
        """Applies an operation to the operands' parts in turn."""
        return self._builder.define(Operation(op, lane, e) for e in zip(*operands, strict=True))

    def _with_number(self, op: VectorOp, parts: Sequence[Vector], number: Expr) -> Parts:
        return self._builder.define(Operation(op, e.lane, (e, number)) for e in parts)

    # ---- Other lanes ----

    def _convert(self, node: Expr, parts: Parts, have: Type, wanted: Type) -> Parts:
        """Doubles or halves the lanes of an integer until they have the wanted size."""
        known = self._builder.available.conversions
        while have.bytes != wanted.bytes:
            widens = have.bytes < wanted.bytes
            if widens:
                have = integer_type(have.bytes * 2, have.is_signed)
            else:
                have = integer_type(have.bytes // 2, wanted.is_signed)
            if (key := (tuple(parts), have)) not in known:
                fits = node.type is not BOOL and 0 <= node.low <= node.high < 1 << have.bits
                known[key] = self._widen(parts, have) if widens else self._narrow(parts, have, fits)
            parts = known[key]
        return parts if have is wanted else [reinterpreted(wanted, part) for part in parts]

    def _widen(self, parts: Parts, lane: Type) -> Parts:
        return self._each(VectorOp.WIDEN_EVEN, lane, parts) + self._each(
            VectorOp.WIDEN_ODD, lane, parts
        )

    def _narrow(self, parts: Parts, lane: Type, fits: bool) -> Parts:
        evens, odds = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        if not fits:
            mask = const((1 << lane.bits) - 1, parts[0].lane)
            evens = [Operation(VectorOp.AND, each.lane, (each, mask)) for each in evens]
        return self._each(VectorOp.NARROW, lane, evens, odds)

    def _number(self, node: Expr, index: int) -> Parts:
        """Returns an operand, with a truth value as 0 or 1."""
        parts = self.operand(node, index)
        if node.args[index].type is not BOOL:
            return parts
        return [Operation(VectorOp.NEG, each.lane, (each,)) for each in parts]

    def _conversion(self, node: Expr, lane: Type) -> Parts:
        (source,), parts = node.args, self._number(node, 0)
        if node.op == Op.BITS or not (source.type.is_real or lane.is_real):
            return [reinterpreted(lane, each) for each in parts]
        if source.type.is_real and lane.is_real:
            return self._widen(parts, lane) if lane is F64 else self._narrow(parts, lane, True)
        if lane is F64 and max(-source.low, source.high) < 1 << 51:
            sums = (
                Operation(VectorOp.ADD, I64, (each, const(_SHIFTER_BITS, I64))) for each in parts
            )
            shifted = [reinterpreted(F64, each) for each in sums]
            return self._with_number(VectorOp.SUB, shifted, const(_SHIFTER, F64))
        return self._each(VectorOp.CONVERT, lane, parts)

    # ---- Operations ----

    def _compute(self, node: Expr, lane: Type) -> Parts:
        op = node.op
        if index := self._uniformity.periodic(node):
            sign = -1 if node.type is BOOL else 1
            return [splat(const(sign * index.at(k), lane)) for k in range(self._shape.parts(lane))]
        if self._lanes.is_scalarised(node):
            return self._lane_by_lane(node, lane)
        if op in (Op.VAR, Op.COLUMN, Op.READ):
            return self._fetch(node)
        if op in (Op.CAST, Op.TRUNCATE, Op.BITS, Op.ASSUME):
            return self._conversion(node, lane)
        if op == Op.SELECT:
            mask = self.operand(node, 0)
            return self._each(
                VectorOp.SELECT, lane, mask, self.operand(node, 1), self.operand(node, 2)
            )
        if op in COMPARISONS:
            return self._each(
                VectorOp(op), lane, *(self._compared(node, index) for index in (0, 1))
            )
        if op in (Op.SHL, Op.SHR):
            return self._shift(node, lane)
        if op == Op.MUL:
            return self._multiply(node, lane)
        if op in (Op.DIV, Op.MOD) and not lane.is_real:
            return self._divide(node, lane)
        return self._each(VectorOp(op), lane, *(self.get(each, lane) for each in node.args))

    def _compared(self, node: Expr, index: int) -> Parts:
        lane = self._lanes.compared_in(node)
        return [reinterpreted(lane, each) for each in self._number(node, index)]

    def _shift(self, node: Expr, lane: Type) -> Parts:
        count, parts = node.args[1], self.operand(node, 0)
        if count.is_const:
            bits = min(count.value & node.type.bits - 1, lane.bits - 1)
            return self._with_number(VectorOp(node.op), parts, const(bits))
        counts = [
            Operation(VectorOp.AND, lane, (e, const(lane.bits - 1))) for e in self.operand(node, 1)
        ]
        return self._each(VectorOp(node.op), lane, parts, counts)

    def _multiply(self, node: Expr, lane: Type) -> Parts:
        factor, a, b = node.args[1], self.operand(node, 0), self.operand(node, 1)
        if self._lanes.is_widening_product(node):
            return [
                e
                for op in (VectorOp.MULTIPLY_EVEN, VectorOp.MULTIPLY_ODD)
                for e in self._each(op, lane, a, b)
            ]
        if lane.bytes == 2 and factor.is_const and abs(factor.value).bit_count() > 1:
            b = [
                Operation(VectorOp.PIN, lane, (each,)) for each in b
            ]  # or it would become several shifts
        return self._each(VectorOp.MUL, lane, a, b)

    def _divide(self, node: Expr, lane: Type) -> Parts:
        """Divides by a constant. The C++ compiler makes a multiplication of what is left to it."""
        parts, magic = self.operand(node, 0), reciprocal(node)
        if magic is None:
            return self._with_number(VectorOp(node.op), parts, const(node.args[1].value, lane))
        factor, shift = splat(const(magic[0], U16)), magic[1]
        products = [Operation(VectorOp.MULTIPLY_HIGH, lane, (each, factor)) for each in parts]
        if shift:
            return self._with_number(VectorOp.SHR, products, const(shift))
        return self._builder.define(products)

    def _lane_by_lane(self, node: Expr, lane: Type) -> Parts:
        count = self._shape.parts(lane)
        operands = [
            self.operand(node, k)
            if self._uniformity.varies(e)
            else [self._builder.scalar(e)] * count
            for k, e in enumerate(node.args)
        ]
        # Lanes past a row's end hold anything, so the operation must not trust a divisor's range.
        anything = tuple(var(f"operand{k}", arg.type) for k, arg in enumerate(node.args))
        scalar = opaque(node.op, node.type, anything, node.data, node)
        return self._each(VectorOp.EACH_LANE, lane, [scalar] * count, *operands)
