"""The guards that a device needs besides those of loops/guards.py."""

from __future__ import annotations

from hisui.ir import statements as s
from hisui.ir.exprs import Expr, opaque
from hisui.ir.ops import Guard, Op
from hisui.ir.types import F32, F64
from hisui.loops.guards import guarded, map_nodes, operand_guard
from hisui.schedule.gpu.profile import CONTRACTIBLE, Contraction, Profile

_MAY_OVERFLOW = (Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.SHL, Op.ABS)


def guard_for_device(function: s.Function, profile: Profile) -> s.Function:
    """Make each operation give the CPU's bits, where a device's compiler would be free not to."""

    def rule(node: Expr) -> Expr:
        op, kind = node.op, node.type
        if not kind.is_real:
            may_wrap = op in _MAY_OVERFLOW and (node.low, node.high) == (kind.low, kind.high)
            return guarded(guarded(node, operand_guard(node)), Guard.OVERFLOW if may_wrap else None)
        if kind is F32 and op in (Op.DIV, Op.SQRT) and not profile.divides_exactly:
            node = _in_doubles(node)
        must_round = op in CONTRACTIBLE and profile.contraction is Contraction.UNLESS_STORED
        return guarded(node, Guard.ROUNDING if must_round else None)

    return map_nodes(function, rule)


def _in_doubles(node: Expr) -> Expr:
    """Round a quotient or a root correctly. A double has enough digits to be rounded twice."""
    wide = tuple(opaque(Op.CAST, F64, (each,), None, each) for each in node.args)
    return opaque(Op.CAST, F32, (opaque(node.op, F64, wide, None, node),), None, node)
