"""The meaning of the IR: one statement and one pixel at a time, on Python numbers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from hisui.errors import RunError
from hisui.ir import statements as s
from hisui.ir.arithmetic import evaluate, land
from hisui.ir.exprs import Expr, Name, postorder
from hisui.ir.types import Number, Type

Pixels = npt.NDArray[Any]
"""Indexed [y, x, channel]."""
_TREE_LANES = 16


class _Broken(Exception):
    pass


def interpret(function: s.Function, arguments: Sequence[Pixels | Number]) -> list[Any]:
    """The results, and then (stream, item) for each item that was yielded."""
    machine = Machine()
    machine.values.update(zip(function.inputs, arguments, strict=True))
    machine.run(function.body)
    return [*(machine.values[name] for name in function.outputs), *machine.yielded]


def _tree_sum(terms: Sequence[Number], kind: Type) -> Number:
    lanes: list[Number] = [0.0] * _TREE_LANES
    for index, term in enumerate(terms):
        lanes[index % _TREE_LANES] = kind.wrap(lanes[index % _TREE_LANES] + term)
    while half := len(lanes) // 2:
        lanes = [kind.wrap(a + b) for a, b in zip(lanes[:half], lanes[half:], strict=True)]
    return lanes[0]


class Machine:
    def __init__(self) -> None:
        self.values: dict[Name, Any] = {}
        self.yielded: list[tuple[int, Pixels]] = []
        self.orders: dict[s.Statement, tuple[list[Expr], list[Expr]]] = {}

    def operands(self, statement: s.Statement) -> list[Any]:
        if statement not in self.orders:
            self.orders[statement] = statement.exprs(), list(postorder(statement.exprs()))
        return self.evaluate(*self.orders[statement])

    def evaluate(self, roots: Sequence[Expr], order: Iterable[Expr] | None = None) -> list[Any]:
        known: dict[Expr, Any] = {}
        for node in postorder(roots) if order is None else order:
            known[node] = self.value(node, [known[arg] for arg in node.args])
        return [known[root] for root in roots]

    def value(self, node: Expr, args: list[Any]) -> Any:
        match node.op:
            case "const":
                return node.data
            case "var":
                return self.values[node]
            case "width" | "height":
                return self.values[node.data].shape[node.op == "width"]
            case "inside":
                height, width, _ = self.values[node.data].shape
                return int(0 <= args[0] < width and 0 <= args[1] < height)
            case "read":
                pixels, border = self.values[node.data.buffer], node.data.border
                x, y = land(args[0], pixels.shape[1], border), land(args[1], len(pixels), border)
                if x is not None and y is not None:
                    return pixels[y, x, node.data.channel].item()
                assert border != "inside", "a read that was promised to be inside is not"
                return args[2] if border == "constant" else node.type.wrap(0)
        return evaluate(node.op, node.type, args)

    def run(self, body: s.Body) -> None:
        for statement in body:
            self.step(statement, self.operands(statement))

    def step(self, statement: s.Statement, operands: list[Any]) -> None:
        values = self.values
        match statement:
            case s.Assign(target):
                values[target] = operands[0]
            case s.Check(_, message, span) if not operands[0]:
                raise RunError(message.format(*operands[1:]), span)
            case s.Break():
                raise _Broken
            case s.If(_, body, otherwise):
                self.run(body if operands[0] else otherwise)
            case s.Group(body):
                self.run(body)
            case s.Loop() | s.For():
                self.loop(statement, operands)
            case s.Stage(x, y, _, body, order):
                for values[y] in range(*operands[2:])[:: -1 if order == "up" else 1]:
                    for values[x] in range(*operands[:2])[:: -1 if order == "left" else 1]:
                        self.run(body)
            case s.TreeSum(target, terms):
                rows = [_tree_sum(row, terms.type) for row in values[terms][:, :, 0].tolist()]
                values[target] = _tree_sum(rows, terms.type)
            case s.Yield(stream, item):
                self.yielded.append((stream, values[item].copy()))
            case s.Defines() | s.Changes():
                self.change_buffer(statement, operands)

    def loop(self, statement: s.Loop | s.For, operands: list[Any]) -> None:
        try:
            if isinstance(statement, s.For):
                for self.values[statement.index] in range(*operands):
                    self.run(statement.body)
                return
            while True:
                self.run(statement.body)
        except _Broken:
            pass

    def change_buffer(self, statement: s.Defines | s.Changes, operands: list[Any]) -> None:
        values, buffer = self.values, statement.buffer
        match statement:
            case s.Allocate(zero=zero):
                shape = (operands[1], operands[0], buffer.channels)
                values[buffer] = np.full(shape, 0 if zero else 1, buffer.type.name)
            case s.Table(_, rows):
                values[buffer] = np.array(rows, buffer.type.name)[:, :, None]
            case s.Share(_, source):
                values[buffer] = values[source].copy()
            case s.Unshare():
                values[buffer] = values[buffer].copy()
            case s.Append():
                row = np.array(operands, buffer.type.name)[None, :, None]
                values[buffer] = np.concatenate([values[buffer], row])
            case s.Store(is_inside=is_inside, combine=combine):
                (x, y, *pixel), pixels = operands, values[buffer]
                if not (0 <= x < pixels.shape[1] and 0 <= y < len(pixels)):
                    assert not is_inside, "a store that was promised to be inside is not"
                    return
                if combine:
                    pairs = zip(pixels[y, x].tolist(), pixel, strict=True)
                    pixel = [evaluate(combine, buffer.type, pair) for pair in pairs]
                pixels[y, x] = pixel
