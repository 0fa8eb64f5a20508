"""Checks the rules of the loop IR: names are in scope, constants stay so, and types agree."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterator
from typing import NamedTuple

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, Name, name_text, names_in, postorder
from hisui.ir.ops import COMPARISONS
from hisui.ir.types import BOOL, Type
from hisui.ir.verifier import check_node, check_statement, require
from hisui.loops.nodes import Block, Let, LetAll, Local, Node, Range, Symbol, While
from hisui.loops.vectors import (
    Address,
    Operation,
    Register,
    VectorAssign,
    VectorLet,
    VectorLocal,
    VectorOp,
    VectorStore,
)

_Variable = Name | Symbol


class _Binding(NamedTuple):
    variable: _Variable
    is_constant: bool = False


_Scope = ChainMap[str, _Binding]
"""What each name stands for."""

_WIDENING = (VectorOp.WIDEN_EVEN, VectorOp.WIDEN_ODD, VectorOp.MULTIPLY_EVEN, VectorOp.MULTIPLY_ODD)
_FROM_ANY_LANES = (VectorOp.REINTERPRET, VectorOp.SUM_BYTES, VectorOp.LOOK_UP, VectorOp.EACH_LANE)


def verify_loops(function: s.Function) -> None:
    """Raises InvalidIR at the first rule that the function breaks."""
    scope: _Scope = ChainMap({_text(each): _Binding(each) for each in function.inputs})
    _Verifier().body(function.body, scope, may_break=False)
    for name in function.outputs:
        _require_visible(name, scope)


def _text(name: _Variable) -> str:
    return name.name if isinstance(name, Symbol) else name_text(name)


def _require_visible(name: _Variable, scope: _Scope) -> None:
    binding = scope.get(_text(name))
    require(binding and binding.variable == name, f"{_text(name)} is used outside its scope")


class _Verifier:
    def __init__(self) -> None:
        self._checked: set[Expr] = set()

    def body(self, body: s.Body, scope: _Scope, *, may_break: bool) -> None:
        """Checks the statements, and adds the names that they define to the scope."""
        for statement in body:
            require(not isinstance(statement, s.Stage | s.Group), "a stage has not been lowered")
            require(may_break or not isinstance(statement, s.Break), "a break is outside any loop")
            self._operands(statement, scope)
            check_statement(statement)
            _check_types(statement)
            if not hasattr(statement, "body"):
                self._define(statement, scope)
                continue
            is_loop = isinstance(statement, s.For | s.Loop | Range | While)
            inner_may_break = is_loop or (may_break and isinstance(statement, s.If | Block))
            for inner in (statement.body, getattr(statement, "otherwise", ())):
                own = scope.new_child()
                self._define(statement, own)
                self.body(inner, own.new_child(), may_break=inner_may_break)

    def _define(self, statement: s.Statement, scope: _Scope) -> None:
        names: list[_Variable] = []
        if isinstance(statement, Node):
            names = [*statement.defines(), *statement.provides()]
        elif isinstance(statement, s.For):
            names = [statement.index]
        for name in names:
            require(_text(name) not in scope.maps[0], f"{_text(name)} is defined twice in a scope")
            scope[_text(name)] = _Binding(name, isinstance(statement, Let | LetAll | VectorLet))

    def _operands(self, statement: s.Statement, scope: _Scope) -> None:
        used: list[object]
        if isinstance(statement, Node):
            fields = statement.arguments().items()
            used = [value for name, value in fields if name not in statement.describing]
        else:
            released = [statement.buffer] if isinstance(statement, s.Release) else []
            used = [*statement.exprs(), *statement.reads(), *statement.writes(), *released]
        for leaf in _leaves(tuple(used)):
            if isinstance(leaf, Expr):
                for node in postorder([leaf], self._checked):
                    check_node(node)
                    self._checked.add(node)
            for name in names_in([leaf]) if isinstance(leaf, Expr) else [leaf]:
                _require_visible(name, scope)
        if isinstance(statement, s.Assign | VectorAssign):
            target = _text(statement.target)
            require(not scope[target].is_constant, f"the constant {target} is assigned")


def _leaves(value: object) -> Iterator[_Variable]:
    """Yields the expressions, buffers and symbols in a field, and checks the operations there."""
    if isinstance(value, Expr | Buffer | Symbol):
        yield value
    elif isinstance(value, Operation):
        _check_operation(value)
        # The first operand of EACH_LANE is a pattern, whose variables stand for the others.
        yield from _leaves(value.operands[1:] if value.op is VectorOp.EACH_LANE else value.operands)
    elif isinstance(value, tuple):
        for item in value:
            yield from _leaves(item)


def _require_same(found: Type, wanted: Type, role: str) -> None:
    require(found is wanted, f"{role} is {found}, not {wanted}")


def _check_types(statement: s.Statement) -> None:
    match statement:
        case Let(target, value) | Local(target, value):
            _require_same(value.type, target.type, f"the value of {target.name}")
        case Range(index, start, stop):
            for bound in (start, stop):
                _require_same(bound.type, index.type, "a loop's bound")
            require(statement.step == 1 or not statement.is_backward, "a backward loop has a step")
        case While(condition):
            _require_same(condition.type, BOOL, "a condition")
        case VectorLet() | VectorLocal() | VectorAssign() if statement.value is not None:
            register = statement.target
            _require_same(statement.value.lane, register.lane, f"a lane of the value of {register}")
        case VectorStore(address, vector):
            _require_same(vector.lane, address.base.element, f"a lane stored to {address.base}")


def _check_operation(operation: Operation) -> None:
    op, lane, operands, _ = operation
    role = f"an operand of {op}"
    lanes = [each.lane for each in operands if isinstance(each, Register | Operation)]
    if op in _FROM_ANY_LANES:
        return
    if op is VectorOp.SELECT:
        mask = lanes.pop(0)
        is_mask = mask.bytes == lane.bytes and mask.is_signed and not mask.is_real
        require(is_mask, f"{mask} is no mask for lanes of {lane}")
    if op in _WIDENING or op in (VectorOp.NARROW, VectorOp.CONVERT, *COMPARISONS):
        size = lane.bytes
        if op in _WIDENING:
            size //= 2
        elif op is VectorOp.NARROW:
            size *= 2
        require(lanes[0].bytes == size, f"{op} cannot make {lane} of {lanes[0]}")
        lane = lanes[0]
    for found in lanes:
        _require_same(found, lane, role)
    for each in operands:
        if isinstance(each, Address):
            _require_same(each.base.element, lane, role)
        elif isinstance(each, Expr) and op is VectorOp.SPLAT:
            _require_same(each.type, lane, role)
