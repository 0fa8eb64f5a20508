"""The meaning of the IR: one statement and one pixel at a time, on Python numbers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from hisui.errors import RunError
from hisui.ir import statements as s
from hisui.ir.arithmetic import apply_border, evaluate
from hisui.ir.exprs import Expr, Name, postorder
from hisui.ir.ops import Border, Op
from hisui.ir.types import Number, Type

Pixels = npt.NDArray[Any]
"""An array with its axes from the last to the first, and then the channel: [y, x, channel]."""
_TREE_LANES = 16


class _Broken(Exception):
    pass


def interpret(function: s.Function, arguments: Sequence[Pixels | Number]) -> list[Any]:
    """Return a function's results, and then (stream, item) for each item that it yielded."""
    machine = Machine()
    machine.values.update(zip(function.inputs, arguments, strict=True))
    machine.run(function.body)
    return [*(machine.values[name] for name in function.outputs), *machine.yielded]


def _sizes(pixels: Pixels) -> tuple[int, ...]:
    return pixels.shape[-2::-1]


def _is_inside(pixels: Pixels, indices: Sequence[int]) -> bool:
    return all(0 <= at < size for at, size in zip(indices, _sizes(pixels), strict=True))


def _tree_sum(terms: Sequence[Number], kind: Type) -> Number:
    lanes: list[Number] = [0.0] * _TREE_LANES
    for index, term in enumerate(terms):
        lanes[index % _TREE_LANES] = kind.wrap(lanes[index % _TREE_LANES] + term)
    while half := len(lanes) // 2:
        lanes = [kind.wrap(a + b) for a, b in zip(lanes[:half], lanes[half:], strict=True)]
    return lanes[0]


class Machine:
    """Holds the values of a running function's variables."""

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
        """Return a node's value, given those of its operands."""
        match node.op:
            case Op.CONST:
                return node.value
            case Op.VAR:
                return self.values[node]
            case Op.EXTENT:
                return _sizes(self.values[node.buffer])[node.axis]
            case Op.INSIDE:
                return int(_is_inside(self.values[node.buffer], args))
            case Op.READ:
                pixels, border = self.values[node.buffer], node.border
                indices = list(map(apply_border, args, _sizes(pixels), itertools.repeat(border)))
                if None not in indices:
                    return pixels.item(*reversed(indices), node.channel)
                assert border != Border.INSIDE, "a read that was promised to be inside is not"
                return args[-1] if border == Border.CONSTANT else node.type.wrap(0)
        return evaluate(node.op, node.type, args)

    def run(self, body: s.Body) -> None:
        for statement in body:
            self.step(statement, self.operands(statement))

    def step(self, statement: s.Statement, operands: list[Any]) -> None:
        """Run one statement, given the values of its expressions."""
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
            case s.Stage():
                self.stage(statement, operands, len(statement.coordinates) - 1)
            case s.TreeSum(target, terms):
                *outer, width, _ = values[terms].shape
                rows = values[terms].reshape(math.prod(outer), width).tolist()
                values[target] = _tree_sum([_tree_sum(row, terms.type) for row in rows], terms.type)
            case s.Yield(stream, item):
                self.yielded.append((stream, values[item].copy()))
            case s.Defines() | s.Changes():
                self.change_buffer(statement, operands)

    def stage(self, stage: s.Stage, bounds: list[int], axis: int) -> None:
        """Run the units along this axis and those before it."""
        points = range(bounds[2 * axis], bounds[2 * axis + 1])
        for point in reversed(points) if axis == stage.backward_axis else points:
            self.values[stage.coordinates[axis]] = point
            if axis:
                self.stage(stage, bounds, axis - 1)
            else:
                self.run(stage.body)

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
                shape = (*reversed(operands), buffer.channels)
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
            case s.Store():
                self.store(statement, operands[: buffer.rank], operands[buffer.rank :])

    def store(self, store: s.Store, indices: list[int], pixel: list[Number]) -> None:
        pixels, position = self.values[store.buffer], tuple(reversed(indices))
        if not _is_inside(pixels, indices):
            assert not store.is_inside, "a store that was promised to be inside is not"
            return
        if isinstance(store, s.Scatter):
            pairs = zip(pixels[position].tolist(), pixel, strict=True)
            pixel = [evaluate(store.op, store.buffer.type, pair) for pair in pairs]
        pixels[position] = pixel
