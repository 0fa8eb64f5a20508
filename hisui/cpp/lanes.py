"""The narrowest lanes in which each operation is exact, from the ranges of its values."""

from __future__ import annotations

from hisui.ir.arithmetic import COMPARISONS
from hisui.ir.exprs import Expr, postorder
from hisui.ir.types import BOOL, I8, I32, I64, INTEGERS, U16, Type, integer_type
from hisui.passes.vector.obstacles import NotVectorisable, Obstacle
from hisui.passes.vector.uniformity import Uniformity

_MODULAR = ("add", "sub", "mul", "neg", "not", "and", "or", "xor", "shl", "select")


def vector_type(lane: Type) -> str:
    return f"{'F' if lane.is_real else 'I' if lane.is_signed else 'U'}{lane.bits}"


def mask_of(lane: Type) -> Type:
    return integer_type(lane.bytes, signed=True)


def fitting(values: list[Expr], size: int, signed_first: bool = False) -> Type:
    low, high = min(each.low for each in values), max(each.high for each in values)
    order = sorted(INTEGERS, key=lambda each: (each.bytes, each.is_signed != signed_first))
    return next((each for each in order if each.bytes >= size and each.holds(low, high)), I64)


def reciprocal(node: Expr) -> tuple[int, int] | None:
    """(m, s) such that a * m >> 16 + s is the quotient for every 16-bit a that can occur."""
    a, b = node.args
    if node.op != "div" or not b.is_const or b.data < 2 or not U16.holds(a.low, a.high):
        return None
    for shift in range(16):
        factor = -(-(1 << 16 + shift) // b.data)
        if factor <= U16.high and (factor * b.data - (1 << 16 + shift)) * a.high < 1 << 16 + shift:
            return factor, shift
    return None


class LaneChooser:
    """A truth value is held as a mask, in the signed lanes of whatever was compared."""

    def __init__(self, lanes: Uniformity) -> None:
        self.lanes = lanes
        self.chosen: dict[Expr, Type] = {}

    def of(self, root: Expr) -> Type:
        for node in postorder([root], self.chosen):
            if self.lanes.varies(node):
                self.chosen[node] = self._choose(node)
        return self.chosen.get(root, I32 if root.type is BOOL else root.type)

    def compared_in(self, node: Expr) -> Type:
        a = node.args[0]
        size = max(self.chosen[arg].bytes for arg in self.lanes.operands(node))
        return a.type if a.type.is_real else fitting(list(node.args), size, signed_first=True)

    def _choose(self, node: Expr) -> Type:
        op, kind = node.op, node.type
        if self.lanes.periodic(node):
            return I8 if kind is BOOL else fitting([node], 1)
        if op == "column":
            return self.of(node.data.value)
        if op == "read":
            is_whole = not self.lanes.is_gather(node) or kind.bytes >= 4
            return kind if is_whole else I32
        if op in ("var", "inside"):
            return I32 if kind is BOOL else kind
        source = node.args[0]
        if (
            op == "cast"
            and kind.bytes == 4
            and kind.is_real
            and not (source.type.is_real or I32.holds(source.low, source.high))
        ):
            raise NotVectorisable(Obstacle.LONG_TO_FLOAT)
        if kind.is_real or op == "bits":
            return kind
        if op == "truncate":
            return mask_of(source.type)
        if op in COMPARISONS:
            return mask_of(self.compared_in(node))
        operands = self.lanes.operands(node)
        if kind is BOOL:
            return mask_of(
                min((self.chosen[each] for each in operands), key=lambda lane: lane.bytes)
            )
        if op in ("cast", "assume"):
            lane = self.chosen[source]
            if op == "assume" or kind.holds(source.low, source.high):
                return fitting([node], lane.bytes) if source.type is BOOL else lane
            return kind
        if op == "select":
            operands = [each for each in operands if each is not source] or operands
        size = max(self.chosen[each].bytes for each in operands)
        if op in ("shl", "shr") and not node.args[1].is_const:
            return kind
        if op in ("div", "mod") and (not node.args[1].is_const or node.args[1].data in (0, -1)):
            return fitting([node, *node.args], 4, signed_first=True)
        if op == "div" and reciprocal(node):
            return U16
        exact = [node] if op in _MODULAR else [node, source] if op == "shr" else [node, *node.args]
        lane = fitting(exact, max(size, 2 if op in ("mul", "div", "mod") else 1))
        return lane if lane.bytes < kind.bytes else kind
