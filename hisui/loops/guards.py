"""Marks the operations for which a language like C needs more than its operator.

The IR defines every operation on all operands, and C does not. Where the operands' ranges leave
room for the difference, the node gets a Guard, which a printer spells. This is the last pass, since
a marked node does not fold.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hisui.ir import statements as s
from hisui.ir.exprs import Expr, opaque, postorder
from hisui.ir.ops import Guard, Op


def guard_operations(function: s.Function) -> s.Function:
    """Guard the divisions and the shifts. The C++ is compiled so that integers wrap."""
    return map_nodes(function, lambda node: guarded(node, operand_guard(node)))


def operand_guard(node: Expr) -> Guard | None:
    """Return the guard that a division's or a shift's right operand needs, if any."""
    if node.op in (Op.DIV, Op.MOD) and not node.type.is_real and node.args[1].low <= 0:
        return Guard.DIVISOR
    if node.op in (Op.SHL, Op.SHR):
        count = node.args[1]
        return None if count.low >= 0 and count.high < node.type.bits else Guard.SHIFT_COUNT
    return None


def guarded(node: Expr, guard: Guard | None) -> Expr:
    """Return a node with one more guard."""
    if guard is None:
        return node
    return opaque(node.op, node.type, node.args, node.guards | guard, node)


def map_nodes(function: s.Function, rule: Callable[[Expr], Expr]) -> s.Function:
    """Apply a rule to each expression of the loop IR from the leaves up, and fold nothing."""
    done: dict[Expr, Expr] = {}

    def on_expr(root: Expr) -> Expr:
        for node in () if root in done else postorder([root], done):
            args = tuple(map(done.__getitem__, node.args))
            is_same = args == node.args
            done[node] = rule(
                node if is_same else opaque(node.op, node.type, args, node.data, node)
            )
        return done[root]

    def on_field(value: Any) -> Any:
        """Return the value itself if nothing in it changes, as most of a function does not."""
        if isinstance(value, Expr):
            return on_expr(value)
        if isinstance(value, tuple):
            for index, item in enumerate(value):
                if (new := on_field(item)) is not item:
                    items = (*value[:index], new, *map(on_field, value[index + 1 :]))
                    return items if type(value) is tuple else type(value)(*items)
        elif isinstance(value, s.Statement):
            for name in value.__dataclass_fields__:
                if (new := on_field(old := getattr(value, name, None))) is not old:
                    value = replace(value, **{name: new})
        return value

    return replace(function, body=on_field(function.body))
