"""A kernel as an unoptimised function of Hisui's IR, with a stage for each map, pass and measure.

The function takes the kernel's images and then its parameters, and gives its outputs and then its
measures. Its expressions are those that any of Hisui's targets can take.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hisui.ir import exprs
from hisui.ir import statements as s
from hisui.ir.exprs import HEIGHT, WIDTH, Buffer, Expr, cast, const, extent, make, read, select, var
from hisui.ir.ops import Border, Op
from hisui.ir.types import I32, I64, U8, U16, Type
from smil2freia.fusion import pixels
from smil2freia.fusion.elements import Box, Offset, Pass, as_box, box_passes
from smil2freia.fusion.operators import Steps, images_of, steps_of
from smil2freia.fusion.pixels import at_most, narrowest
from smil2freia.ir import scalars
from smil2freia.ir.graph import Node, known
from smil2freia.ir.kernels import GREATEST, LEAST, MEASURES, Kernel, plain_name
from smil2freia.ops.arithmetic import CAST
from smil2freia.ops.filters import MEAN
from smil2freia.ops.terms import choosers

X, Y = (var(name, I32, (0, exprs.MAX_EXTENT - 1)) for name in ("x_0", "y_0"))


class _Image(NamedTuple):
    """The buffer may be narrower than the image's depth."""

    buffer: Buffer
    high: int

    def here(self) -> Expr:
        return at_most(read(self.buffer, (X, Y), 0, Border.INSIDE), self.high)

    def at(self, offset: Offset, outside: Expr | None, is_hexagonal: bool = False) -> Expr:
        """Read a neighbour. With None for `outside`, the nearest pixel stands for a missing one."""
        dx, dy = offset
        if offset == (0, 0):
            return read(self.buffer, (X, Y), 0, Border.INSIDE)
        x = X + dx + (Y & 1) if is_hexagonal and dy & 1 else X + dx
        if outside is None:
            return read(self.buffer, (x, Y + dy), 0, Border.CLAMP)
        return read(self.buffer, (x, Y + dy), 0, Border.CONSTANT, cast(self.buffer.type, outside))


def lower(
    kernel: Kernel, depth: int, name: str = "kernel", images: Iterable[tuple[Node, str]] = ()
) -> s.Function:
    """Return the kernel's code for images whose DEPTH has this value.

    `images` gives some nodes' buffers their names. The others are named for their operators.
    """
    return _Lowering(kernel, depth, dict(images)).function(name)


def _combined(op: str, terms: Iterable[Expr]) -> Expr:
    return functools.reduce(lambda a, b: make(Op(op), a, b), terms)


class _Lowering:
    def __init__(self, kernel: Kernel, depth: int, names: Mapping[Node, str]) -> None:
        self._kernel, self._depth, self._names = kernel, depth, names
        self._body: list[s.Statement] = []
        self._numbers = itertools.count(1)
        self._inputs = [Buffer(self._name(self._stem(e)), self._type(e)) for e in kernel.inputs]
        self._parameters = [
            var(self._name("parameter"), I32, (0, int(U16.high))) for _ in range(kernel.parameters)
        ]
        self._size = extent(self._inputs[0], WIDTH), extent(self._inputs[0], HEIGHT)
        self._images = {
            node: _Image(buffer, int(buffer.type.high))
            for node, buffer in zip(kernel.inputs, self._inputs, strict=True)
        }
        self._uses = Counter(each for node in kernel.operators() for each in node.inputs)
        self._uses.update(kernel.outputs)
        self._boxes: dict[Node, tuple[Node, Box]] = {}
        self._tests: dict[Node, Expr] = {}
        """Where the comparisons of one image with numbers hold."""

    def function(self, name: str) -> s.Function:
        for node in self._kernel.operators():
            if node.op not in MEASURES:
                self._images[node] = self._operator(node)
        outputs: list[Buffer] = []
        for node in self._kernel.outputs:
            image, kind = self._images[node], self._type(node)
            if image.buffer.type is not kind or image.buffer in (*self._inputs, *outputs):
                image = self._stage("output", image.here(), kind)
            outputs.append(image.buffer)
        totals = [self._measure(node) for node in self._kernel.measures]
        inputs: tuple[exprs.Name, ...] = (*self._inputs, *self._parameters)
        return s.Function(name, inputs, (*outputs, *totals), tuple(self._body))

    def _name(self, stem: str) -> str:
        return f"{stem}_{next(self._numbers)}"

    def _stem(self, node: Node) -> str:
        return self._names.get(node) or plain_name(node.op)

    def _type(self, node: Node) -> Type:
        return U8 if (known(node.format.bpp) or self._depth) == 8 else U16

    def _number(self, expr: scalars.Expr, kind: Type) -> Expr:
        """Return a number as a pixel of this type. The program has checked that it fits."""
        if isinstance(expr, scalars.Op) and expr.name == "parameter":
            return cast(kind, self._parameters[known(expr.arguments[0]) or 0])
        number = known(expr)
        return const(2**self._depth - 1 if number is None else number, kind)

    def _pixel(self, node: Node) -> Expr:
        if node.op == "constant":
            return self._number(node.parameters[0], self._type(node))
        return self._images[node].here()

    def _over_all_pixels(self, statement: s.Statement) -> None:
        bounds = (const(0), self._size[0], const(0), self._size[1])
        self._body.append(s.Stage((X, Y), bounds, (statement,)))

    def _stage(self, stem: str, value: Expr, kind: Type | None = None) -> _Image:
        buffer = Buffer(self._name(stem), kind or narrowest(value.high))
        self._body.append(s.Allocate(buffer, self._size, zero=False))
        self._over_all_pixels(s.Store(buffer, (X, Y), (cast(buffer.type, value),), is_inside=True))
        return _Image(buffer, value.high)

    def _operator(self, node: Node) -> _Image:
        kind = self._type(node)
        if steps := steps_of(node):
            return self._limited(node, steps) if steps.is_limited else self._extreme(node, steps)
        if node.primitive is MEAN:
            return self._mean(node)
        if node.primitive is CAST and (source := self._images[node.inputs[0]]).high <= kind.high:
            return source
        term = node.primitive.expression
        assert term
        numbers = (self._number(each, kind) for each in node.parameters)
        operands = [*map(self._pixel, node.inputs), *numbers]
        test = pixels.condition(term, kind, operands) if len(images_of(node)) == 1 else None
        if test is not None:
            self._tests[node] = test
        for place, image in enumerate(node.inputs):
            if image in self._tests and place in choosers(term):
                operands[place] = self._tests[image]  # cheaper than to keep the answers
        return self._stage(self._stem(node), pixels.value(term, kind, operands))

    # ---- Erosions and dilations ----

    def _extreme(self, node: Node, steps: Steps) -> _Image:
        """Lower an erosion or a dilation. A rectangle after a rectangle becomes one.

        Hisui drops the stages that this leaves unread.
        """
        source, passes = node.inputs[0], steps.passes() or []
        if steps.border is None and (box := as_box(steps.shape, steps.size)):
            if source in self._boxes and source.op == node.op and self._uses[source] == 1:
                origin, first = self._boxes[source]
                if (joined := box_passes(first.joined(box))) is not None:
                    source, box, passes = origin, first.joined(box), joined
            self._boxes[node] = source, box
        return self._passes(node, steps, self._images[source], passes)

    def _limited(self, node: Node, steps: Steps) -> _Image:
        image, clip = self._images[node.inputs[0]], steps.clip
        assert clip.expression
        for _ in range(steps.size):
            moved = self._passes(node, steps, image, steps.passes() or [])
            operands = [moved.here(), self._pixel(node.inputs[1])]
            clipped = pixels.value(clip.expression, self._type(node), operands)
            image = self._stage(self._names.get(node) or plain_name(clip.name), clipped)
        return image

    def _passes(self, node: Node, steps: Steps, image: _Image, passes: list[Pass]) -> _Image:
        kind = self._type(node)
        neutral = const(kind.high if steps.extreme == "min" else 0, kind)
        border = self._number(steps.border, kind) if steps.border else neutral
        for taps, is_hexagonal, is_clamped in passes:
            is_hidden = steps.extreme == "min" and (0, 0) in taps  # no pixel can rise
            high = image.high if is_hidden or is_clamped else max(image.high, border.high)
            if high > image.buffer.type.high:
                image = self._stage("wide", image.here(), kind)
            most = const(image.buffer.type.high, kind)
            outside = None if is_clamped else make(Op.MIN, border, most)
            value = _combined(steps.extreme, (image.at(e, outside, is_hexagonal) for e in taps))
            image = self._stage(self._stem(node), at_most(value, high))
        return image

    # ---- Sums ----

    def _mean(self, node: Node) -> _Image:
        """Lower the mean of those neighbours that are inside the image."""
        image, points = self._images[node.inputs[0]], node.parameters[0].value.points  # type: ignore[union-attr]
        columns, rows = (sorted(set(each)) for each in zip(*points, strict=True))
        total, taps = image, list(points)
        if len(points) == len(columns) * len(rows) > len(columns) + len(rows):
            total = self._stage("column", self._sum(image, [(0, dy) for dy in rows]))
            taps = [(dx, 0) for dx in columns]
        dividend = self._sum(total, taps)
        one, none = const(1, dividend.type), const(0, dividend.type)
        tests = (exprs.inside(self._inputs[0], (X + dx, Y + dy)) for dx, dy in points)
        count = functools.reduce(operator.add, (select(test, one, none) for test in tests))
        mean = at_most(dividend / make(Op.MAX, count, one), image.high)
        return self._stage(self._stem(node), mean)

    def _sum(self, image: _Image, taps: list[Offset]) -> Expr:
        kind = narrowest(image.high * len(taps))
        terms = (at_most(image.at(tap, const(0)), image.high) for tap in taps)
        return _combined("add", (cast(kind, term) for term in terms))

    def _measure(self, node: Node) -> Expr:
        op = {LEAST: "min", GREATEST: "max"}.get(node.op, "add")
        kind = I64 if op == "add" else self._type(node)
        total = var(self._name("volume" if op == "add" else f"{op}imum"), kind)
        self._body.append(s.Assign(total, const(kind.high if op == "min" else 0, kind)))
        term = cast(kind, self._pixel(node.inputs[0]))
        self._over_all_pixels(s.Assign(total, make(Op(op), total, term)))
        return total
