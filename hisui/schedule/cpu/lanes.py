"""The narrowest lanes in which each operation is exact, from the ranges of its values."""

from __future__ import annotations

from hisui.ir.exprs import Expr, postorder
from hisui.ir.ops import COMPARISONS, Op
from hisui.ir.types import BOOL, I8, I16, I32, I64, INTEGERS, U8, U16, U32, Type, integer_type
from hisui.passes.vector.flatten import column_of
from hisui.passes.vector.obstacles import NotVectorisable, Obstacle
from hisui.passes.vector.uniformity import Uniformity
from vsoc.support.arithmetic import ceil_div

_MODULAR = (Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.NOT, Op.AND, Op.OR, Op.XOR, Op.SHL, Op.SELECT)


def mask_of(lane: Type) -> Type:
    """The lanes that hold a truth value beside lanes of this type."""
    return integer_type(lane.bytes, signed=True)


def fitting(values: list[Expr], size: int, signed_first: bool = False) -> Type:
    """The narrowest integer type of at least `size` bytes that holds all these values."""
    low, high = min(each.low for each in values), max(each.high for each in values)
    order = sorted(INTEGERS, key=lambda each: (each.bytes, each.is_signed != signed_first))
    return next((each for each in order if each.bytes >= size and each.holds(low, high)), I64)


def reciprocal(node: Expr) -> tuple[int, int] | None:
    """Finds (m, s) such that a * m >> 16 + s is the quotient for every 16-bit a that can occur."""
    a, b = node.args
    if node.op != Op.DIV or not b.is_const or b.value < 2 or not U16.holds(a.low, a.high):
        return None
    for shift in range(16):
        factor = ceil_div(1 << 16 + shift, b.value)
        if factor <= U16.high and (factor * b.value - (1 << 16 + shift)) * a.high < 1 << 16 + shift:
            return factor, shift
    return None


class LaneChooser:
    """Chooses the lanes of each value, and those in which it wants its operands.

    A truth value is held as a mask, in the signed lanes of whatever was compared.
    """

    def __init__(self, uniformity: Uniformity) -> None:
        self.uniformity = uniformity
        self._chosen: dict[Expr, Type] = {}

    def of(self, root: Expr) -> Type:
        """The lanes in which a value is computed."""
        if root not in self._chosen:
            if not self.uniformity.varies(root):
                return I32 if root.type is BOOL else root.type
            for node in postorder([root], self._chosen):
                if self.uniformity.varies(node):
                    self._chosen[node] = self._choose(node)
        return self._chosen[root]

    def of_operand(self, node: Expr, operand: Expr) -> Type:
        """The lanes to which an operand is converted before the node uses it."""
        lane = self.of(node)
        if operand.type.is_real or node.op == Op.BITS:
            return operand.type
        if node.op == Op.READ and self.uniformity.is_look_up(node):
            return U8
        if node.op in COMPARISONS:
            lane = self.compared_in(node)
        elif node.op in (Op.READ, Op.INSIDE) or lane.is_real:
            lane = mask_of(lane)
        elif self.is_widening_product(node):
            lane = I16
        return mask_of(lane) if operand.type is BOOL else lane

    def is_widening_product(self, node: Expr) -> bool:
        """Whether the node multiplies two vectors of 16 bits into lanes of 32."""
        return (
            node.op == Op.MUL
            and self.of(node) in (I32, U32)
            and all(
                self.uniformity.varies(each)
                and self.of(each).bytes <= 2
                and I16.holds(each.low, each.high)
                for each in node.args
            )
        )

    def is_scalarised(self, node: Expr) -> bool:
        """Whether no vector instruction does the node's work, so that it goes lane by lane."""
        if node.op == Op.READ:
            return self.uniformity.is_lane_by_lane(node)
        if node.op in (Op.DIV, Op.MOD) and not node.type.is_real:
            return not node.args[1].is_const or node.args[1].value in (0, -1)
        return node.op == Op.INSIDE

    def compared_in(self, node: Expr) -> Type:
        """The lanes in which a comparison is made."""
        a = node.args[0]
        size = max(self._chosen[arg].bytes for arg in self.uniformity.operands(node))
        return a.type if a.type.is_real else fitting(list(node.args), size, signed_first=True)

    def _choose(self, node: Expr) -> Type:
        op, kind = node.op, node.type
        if self.uniformity.periodic(node):
            return I8 if kind is BOOL else fitting([node], 1)
        if op == Op.COLUMN:
            return self.of(column_of(node).value)
        if op == Op.READ:
            is_whole = not self.uniformity.is_lane_by_lane(node) or kind.bytes >= 4
            return kind if is_whole else I32
        if op == Op.VAR and node is not self.uniformity.x and not (kind is BOOL or kind.is_real):
            lane = fitting([node], 1)  # a loop carries it, and its range is known
            return lane if lane.bytes < kind.bytes else kind
        if op in (Op.VAR, Op.INSIDE):
            return I32 if kind is BOOL else kind
        source = node.args[0]
        if (
            op == Op.CAST
            and kind.bytes == 4
            and kind.is_real
            and not (source.type.is_real or I32.holds(source.low, source.high))
        ):
            raise NotVectorisable(Obstacle.LONG_TO_FLOAT)
        if kind.is_real or op == Op.BITS:
            return kind
        if op == Op.TRUNCATE:
            return mask_of(source.type)
        if op in COMPARISONS:
            return mask_of(self.compared_in(node))
        operands = self.uniformity.operands(node)
        if kind is BOOL:
            return mask_of(
                min((self._chosen[each] for each in operands), key=lambda lane: lane.bytes)
            )
        if op in (Op.CAST, Op.ASSUME):
            lane = self._chosen[source]
            if op == Op.ASSUME or kind.holds(source.low, source.high):
                return fitting([node], lane.bytes) if source.type is BOOL else lane
            return kind
        if op == Op.SELECT:
            operands = [each for each in operands if each is not source] or operands
        size = max(self._chosen[each].bytes for each in operands)
        if op in (Op.SHL, Op.SHR) and not node.args[1].is_const:
            return kind
        if self.is_scalarised(node):
            return fitting([node, *node.args], 4, signed_first=True)
        if op == Op.DIV and reciprocal(node):
            return U16
        exact = [node] if op in _MODULAR else [node, source] if op == Op.SHR else [node, *node.args]
        lane = fitting(exact, max(size, 2 if op in (Op.MUL, Op.DIV, Op.MOD) else 1))
        return lane if lane.bytes < kind.bytes else kind
