"""Rewrites that keep narrow values in narrow lanes."""

from __future__ import annotations

from dataclasses import replace

from hisui.analysis.gathers import Gathers
from hisui.ir.exprs import (
    TRUE,
    Expr,
    Gather,
    const,
    make,
    opaque,
    rewrite,
    select,
)
from hisui.ir.ops import COMPARISONS, Op
from hisui.passes.vector.flatten import Flat
from hisui.passes.vector.uniformity import Uniformity


def narrow(flat: Flat) -> Flat:
    """Simplifies what varies, and takes out the border tests that the interior makes true."""
    lanes = Uniformity(flat)
    assumed = list(flat.inside)
    carried = (each.variable for loop in flat.all_loops() for each in loop.carried)
    gathers = Gathers(flat.coordinates, carried)

    def rule(node: Expr) -> Expr:
        if isinstance(node, Gather):  # its index may have lost a border test
            return gathers.marked(node)
        if (
            not node.args
            or node.args[0].type.is_real
            or not lanes.varies(node)
            or lanes.periodic(node)
        ):
            return node
        a, b = node.args[0], node.args[-1]
        if node.op == Op.INSIDE and lanes.is_unit_stride(a) and lanes.is_row_invariant(b):
            assumed.append(node)
            return TRUE
        if node.op == Op.ABS and a.op == Op.SUB and a.high < a.type.high:  # |p - q| = max - min
            ordered = (make(Op.MAX, *a.args), make(Op.MIN, *a.args))
            return opaque(Op.SUB, node.type, ordered, "never negative", node)
        if node.op in (Op.DIV, Op.MOD) and a.low >= 0 and (power := _exponent(b)):
            return a >> power if node.op == Op.DIV else a & (1 << power) - 1
        if node.op in COMPARISONS and lanes.varies(a) != lanes.varies(b):
            return _compare_within_range(node, *((a, b) if lanes.varies(a) else (b, a)))
        return node

    done: dict[Expr, Expr] = {}
    rewrite(flat.roots(), rule, done)
    return replace(flat.with_values(done), inside=tuple(assumed))


def _exponent(node: Expr) -> int:
    """The exponent of a constant power of two, or else 0."""
    is_power = node.is_const and node.value > 0 and node.value.bit_count() == 1
    return int(node.value).bit_length() - 1 if is_power else 0


def _compare_within_range(node: Expr, value: Expr, limit: Expr) -> Expr:
    """A limit outside the value's range decides the comparison for all lanes at once."""

    def compare(ours: Expr, theirs: Expr) -> Expr:
        return make(node.op, *((ours, theirs) if node.args[0] is value else (theirs, ours)))

    low, high = const(value.low, value.type), const(value.high, value.type)
    within = compare(value, make(Op.MIN, make(Op.MAX, limit, low), high))
    return select((limit < low) | (limit > high), compare(low, limit), within)
