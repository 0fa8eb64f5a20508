"""A function's variables, each with the statements that write it, as far as the text shows."""

from __future__ import annotations

from collections import ChainMap
from typing import NamedTuple

from hisui.front import syntax
from hisui.front.syntax import Expression, Statement
from hisui.signature import Parameter

_VIEWS = ("region", "tiles", "scan", "around")
"""The built-ins that give a part of their first argument, and no copy."""


class Write(NamedTuple):
    target: Expression
    path: tuple[Statement, ...]
    """The statements that hold it, from the top level down to the one that writes."""

    @property
    def statement(self) -> Statement:
        return self.path[-1]


class Variable:
    """A parameter, a local variable or a block's unit."""

    def __init__(self, name: str, origin: Parameter | Statement, owner: Variable | None) -> None:
        self.name, self.origin = name, origin
        self.owner = owner
        """The image or the stream of which a unit or a box is a part."""
        self.writes: list[Write] = []
        """In the order of the text. Those through its units and boxes count; its first does not."""


_Scope = ChainMap[str, Variable]


class Variables:
    """Resolves the names of one function."""

    def __init__(self, function: syntax.Function) -> None:
        self.function = function
        self.all: list[Variable] = []
        self.named: dict[syntax.Node, Variable] = {}
        """The variable that each name in an expression stands for."""
        scope: _Scope = ChainMap()
        for each in (*function.outputs, *function.inputs):
            scope[each.name] = Variable(each.name, each, None)
        self.parameters = dict(scope)
        self.all += self.parameters.values()
        self._block(function.body, scope, ())

    def _block(self, block: syntax.Block, scope: _Scope, path: tuple[Statement, ...]) -> _Scope:
        for node in block.statements:
            self._statement(node, scope, (*path, node))
        return scope

    def _statement(self, node: Statement, scope: _Scope, path: tuple[Statement, ...]) -> None:
        for part in syntax.walk(it for it in node.children() if not isinstance(it, syntax.Block)):
            if isinstance(part, syntax.Name) and part.name in scope:
                self.named[part] = scope[part.name]
        match node:
            case syntax.Assign():
                self._write(node.target, scope, path, self._viewed(node.value, scope))
            case syntax.Chain():
                for output in node.outputs:
                    self._write(output, scope, path)
            case syntax.Emit(sink=syntax.Expression() as sink):
                self._write(sink, scope, path)
            case syntax.Return(value=syntax.Expression() as value):
                for result in self.function.outputs:
                    self.parameters[result.name].writes.append(Write(value, path))
            case syntax.Block():
                self._block(node, scope.new_child(), path)
            case syntax.If():
                then, otherwise = (
                    self._block(arm, scope.new_child(), (*path, arm)).maps[0]
                    for arm in (node.then, node.otherwise)
                )
                for name in [each for each in then if each in otherwise and each not in scope]:
                    self._declare(name, node, scope, then[name].owner)
            case syntax.While():
                self._block(node.body, scope.new_child(), path)
            case syntax.ForEach():
                inner = scope.new_child()
                is_part = node.unit_type in ("pixel", "box", "image", "volume")
                owner = self._root(node.domain, scope) if is_part else None
                self._declare(node.unit.name, node, inner, owner)
                self._block(node.body, inner, path)

    def _declare(self, name: str, origin: Statement, scope: _Scope, owner: Variable | None) -> None:
        scope[name] = Variable(name, origin, owner)
        self.all.append(scope[name])

    def _write(
        self,
        target: Expression,
        scope: _Scope,
        path: tuple[Statement, ...],
        owner: Variable | None = None,
    ) -> None:
        if not (name := syntax.root_name(target)):
            return
        known = scope.maps[0] if isinstance(target, syntax.Cast) else scope
        if name not in known or owner:
            self._declare(name, path[-1], scope, owner)
            return
        variable: Variable | None = scope[name]
        while variable:
            variable.writes.append(Write(target, path))
            variable = variable.owner

    def _root(self, area: Expression, scope: _Scope) -> Variable | None:
        """Return the variable that a block's domain, or a box, is taken from."""
        while True:
            match area:
                case syntax.Call(function=name, arguments=[first, *_]) if name in _VIEWS:
                    area = first
                case syntax.Parenthesised(inner=first) | syntax.Cast(operand=first):
                    area = first
                case _:
                    return scope.get(syntax.root_name(area) or "")

    def _viewed(self, value: Expression, scope: _Scope) -> Variable | None:
        """Return the variable that an assigned value is a view of, if the value is a box."""
        source = self._root(value, scope)
        if source is None or isinstance(value, syntax.Call):
            return source
        origin = source.origin
        if isinstance(origin, syntax.ForEach):
            is_box = origin.unit_type == "box"
        else:
            is_box = origin.type == "box" if isinstance(origin, Parameter) else bool(source.owner)
        return source if is_box and not isinstance(value, syntax.Member) else None
