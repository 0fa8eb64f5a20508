"""The compiler's evaluator, on which the body of a form builds its part of the program.

An image is a node of the graph. Numbers and elements are stand-ins that emit code when they are
used, since only the running program may know their values.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from smil2freia.front import elements, flow, images, numbers, pictures
from smil2freia.front.context import Context
from smil2freia.front.state import as_real
from smil2freia.front.values import Element, Items, Picture, Range, Scalar, Value, scalar
from smil2freia.ir.graph import Format, Node, apply, constant
from smil2freia.ir.scalars import Expr, Op, Type, Var, const
from smil2freia.ir.statements import Field
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.geometry import PASTE
from smil2freia.ops.measures import are_equal
from smil2freia.ops.primitives import Primitive
from smil2freia.ops.shapes import Shape, is_symmetric, plain_shape
from smil2freia.ops.status import RES_ERR

_MAX_UNROLLED = 16


def _arithmetic(symbol: str) -> Callable[[Symbol, Any], Symbol]:
    def method(self: Symbol, other: Any) -> Symbol:
        result = numbers.arithmetic(self.context, symbol, self.scalar, _scalar(other))
        return Symbol(self.context, result)

    return method


def _comparison(symbol: str) -> Any:
    def method(self: Symbol, other: Any) -> Symbol:
        return Symbol(self.context, numbers.compare(symbol, self.scalar, _scalar(other)))

    return method


class Symbol:
    """Stands for a number, a condition or a string."""

    def __init__(self, context: Context, value: Value) -> None:
        assert isinstance(value, Scalar)
        self.context, self.scalar = context, value

    __add__, __sub__ = _arithmetic("+"), _arithmetic("-")
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(
        _comparison, ("<", "<=", ">", ">=", "==", "!=")
    )

    def __rsub__(self, other: int) -> Symbol:
        return Symbol(self.context, scalar(other)) - self

    def __and__(self, other: Any) -> Symbol:
        if self.scalar.type is Type.BOOL:
            return Symbol(self.context, numbers.both(self.scalar, _scalar(other)))
        return _arithmetic("&")(self, other)

    def __bool__(self) -> NoReturn:
        raise AssertionError("a form tests a number that may not be known; use do.branch")


def _scalar(value: Any) -> Scalar:
    return value.scalar if isinstance(value, Symbol) else scalar(value)


@dataclass(frozen=True, eq=False)
class SymbolicElement:
    """Stands for a structuring element. One that was made by reflection remembers from what."""

    shape: Scalar
    size: Symbol | int
    reflection: Scalar | None = None

    def resized(self, size: Symbol | int) -> SymbolicElement:
        return SymbolicElement(self.shape, size, self.reflection)

    def transposed(self) -> SymbolicElement:
        if elements.always(self.shape, is_symmetric):
            return self
        shape = self.reflection or elements.transposed(self.shape)
        return SymbolicElement(shape, self.size, self.shape)

    def with_centre(self) -> SymbolicElement:
        """Add the centre to a known shape. The C runtime implies it in the others."""
        if not self.shape.known:
            return self
        return SymbolicElement(scalar(self.shape.known.value.with_centre()), self.size)


def symbolic(context: Context, element: Element) -> SymbolicElement:
    return SymbolicElement(element.shape, Symbol(context, element.size))


def as_value(result: Any) -> Value:
    """Return the front end's value for the numbers that a body returns."""
    if isinstance(result, tuple):
        return Items(tuple(map(as_value, result)))
    return _scalar(result)


@dataclass
class Lowering(Evaluator):
    """The evaluator of one call."""

    context: Context
    name: str
    given: Sequence[Picture]
    """The call's images. The first input comes first."""
    size: object
    """The token of the size that the outputs take, or None if they keep their own."""
    is_result_used: bool
    calls_freia = True

    def __post_init__(self) -> None:
        self.is_optimising = self.context.optimising

    def _symbol(self, value: Value) -> Any:
        return Symbol(self.context, value)

    # ---- Images ----

    def __call__(self, primitive: Primitive, first: Any, *others: Any, like: Any = None) -> Any:
        operands, takes_element = (first, *others), primitive.takes_element
        if primitive.composition and not (takes_element and takes_element(self, operands[-1])):
            return primitive.composition(self, *operands)
        given, bpp = operands[: primitive.inputs], like.format.bpp if like else None
        model = next(each for each in given if isinstance(each, Node))
        inputs = [each if isinstance(each, Node) else self.constant(each, model) for each in given]
        parameters = self._parameters(primitive, operands[primitive.inputs :])
        return apply(primitive.name, *inputs, *parameters, bpp=bpp)

    def _parameters(self, primitive: Primitive, given: Sequence[Any]) -> list[Expr]:
        parameters: list[Expr] = []
        for each in given:
            if isinstance(each, SymbolicElement):
                # Only in the engine can the order of the offsets matter.
                known = None if primitive.library else each.shape.known
                parameters.append(const(plain_shape(known.value)) if known else each.shape.expr)
                if not primitive.ignores_size:
                    parameters.append(_scalar(each.size).expr)
            elif isinstance(each, list):
                reals = numbers.call("reals", Type.FLOAT, *map(_scalar, each))
                parameters += (reals.expr, const(len(each)))
            else:
                parameters.append(_scalar(each).expr)
        return parameters

    def measure(self, primitive: Primitive, *operands: Any, most: int | None = None) -> Any:
        parameters = self._parameters(primitive, operands[1:])
        found = pictures.measure(self.context, primitive, operands[0], *parameters)
        return self._symbol(found if most is None else Scalar(found.expr, bounds=(0, most)))

    def constant(self, value: Any, like: Any) -> Any:
        return pictures.flat(_scalar(value), like)

    def converted(self, image: Any, like: Any) -> Any:
        source, target = (
            next(each for each in self.given if each.node.format.bpp == node.format.bpp)
            for node in (image, like)
        )
        return pictures.converted(self.context, image, source, target)

    def computed(self, image: Any, name: str) -> Any:
        return image if image.var else self._variable(image, name).node

    def _variable(self, image: Node, name: str) -> Picture:
        """Return a new variable with these pixels, which are like those of the first input."""
        value = pictures.pending(self.context, image, self.given[0])
        return self.context.put(Var(name, Type.IMAGE), value)

    def write(self, out: Any, image: Any) -> Any:
        pictures.write(self.context, Picture(out), image, self.size)
        return self._symbol(pictures.OK)

    def width(self, image: Any) -> Any:
        return self._symbol(pictures.width(image))

    def height(self, image: Any) -> Any:
        return self._symbol(pictures.height(image))

    def bits(self, image: Any) -> Any:
        return self._symbol(pictures.depth(image))

    def top(self, image: Any) -> Any:
        return self._symbol(pictures.maximum(image))

    # ---- Numbers and elements ----

    def least(self, a: Any, b: Any) -> Any:
        return self._symbol(numbers.extreme(self.context, "<", _scalar(a), _scalar(b)))

    def greatest(self, a: Any, b: Any) -> Any:
        return self._symbol(numbers.extreme(self.context, ">", _scalar(a), _scalar(b)))

    def choose(self, condition: Any, yes: Any, no: Any) -> Any:
        return self._symbol(numbers.choice(_scalar(condition), _scalar(yes), _scalar(no)))

    def real(self, number: Any) -> Any:
        return self._symbol(as_real(_scalar(number)))

    def named(self, number: Any, name: str) -> Any:
        return self._symbol(self.context.simple(_scalar(number), name))

    def default_element(self) -> Any:
        return symbolic(self.context, elements.default(self.context))

    def known(self, value: Any) -> Any:
        known = (value.shape if isinstance(value, SymbolicElement) else _scalar(value)).known
        return known.value if known else None

    def as_whole(self, number: Any) -> Any:
        real = _scalar(number)
        if isinstance(real.expr, Op) and real.expr.name == "float":
            return self._symbol(numbers.as_int(Scalar(real.expr.arguments[0])))
        if real.known and real.known.value.is_integer() and abs(real.known.value) < 2**63:
            return int(real.known.value)
        return None

    def is_same(self, a: Any, b: Any) -> bool:
        first, second = _scalar(a), _scalar(b)
        return (first.known or first.expr) == (second.known or second.expr)

    def is_at_most(self, number: Any, limit: int) -> bool:
        return bool(_scalar(number).range[1] <= limit)

    def always(self, se: Any, test: Callable[[Shape], object]) -> bool:
        return elements.always(se.shape, test)

    # ---- Control ----

    def branch(self, condition: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
        return self._symbol(
            self.context.branch(_scalar(condition), lambda: _scalar(yes()), lambda: _scalar(no()))
        )

    def checked(
        self, condition: Any, message: str, go_on: Callable[[], Any], exact: Any = None
    ) -> Any:
        return self._symbol(self.provided(_scalar(condition), message, lambda: _scalar(go_on())))

    def provided(self, condition: Scalar, message: str, go_on: Callable[[], Value]) -> Value:
        """Do what `checked` does, on the front end's own values."""
        text, is_tested = f"{self.name}: {message}", self.is_result_used
        if condition.known and not condition.known.value and not is_tested:
            self.context.refuse(text)
        return pictures.checked(
            self.context, condition, RES_ERR, (text,), go_on, is_tested=is_tested
        )

    def require(self, condition: Any, *message: Any) -> None:
        pieces = (each if isinstance(each, str) else Field(_scalar(each).expr) for each in message)
        self.context.require(_scalar(condition), "ValueError", *pieces)

    def refuse(self, message: str) -> NoReturn:
        self.context.refuse(message)

    def _count(self, stop: Any, turn: Callable[[Symbol], object]) -> None:
        """Emit a loop over the numbers from 1 up to `stop`, which is left out."""
        numbered = Range(scalar(1), _scalar(stop), scalar(1))
        flow.count(self.context, numbered, lambda number: turn(self._symbol(number)))

    def repeat(self, start: Any, count: Any, step: Callable[[Any, Any], Any]) -> Any:
        known = self.known(count)
        if known is not None and known <= (_MAX_UNROLLED if self.is_optimising else 1):
            for number in range(1, known + 1):
                start = step(start, number)
            return start
        work = self._variable(start, "work")
        self._count(
            count + 1, lambda number: pictures.write(self.context, work, step(work.node, number))
        )
        return work.node

    def until_stable(
        self, start: Any, step: Callable[[Any], Any], *, may_cycle: bool = False
    ) -> Any:
        context, work = self.context, self._variable(start, "work")

        def turn() -> None:
            after = self._variable(step(work.node), "next")
            is_stable = _scalar(are_equal(self, after.node, work.node))
            pictures.write(context, work, after.node)
            context.branch(is_stable, lambda: context.jump(context.loops[-1][0]), lambda: None)

        if not may_cycle:
            flow.repeat(context, turn)
            return work.node
        kept = self._variable(work.node, "kept")

        def watched_turn(number: Symbol) -> None:
            # Brent's method: a cycle comes back to the image that was kept at a power of two.
            turn()
            context.require(
                numbers.negation(_scalar(are_equal(self, work.node, kept.node))),
                "ValueError",
                f"{self.name}: the image never becomes stable: "
                "with this element it runs in a cycle",
            )
            is_power = _scalar(number & (number - 1) == 0)
            context.branch(is_power, lambda: pictures.write(context, kept, work.node), lambda: None)

        self._count(2**62, watched_turn)
        return work.node

    # ---- Images as objects ----

    def load(self, image: Picture, name: Any) -> Any:
        is_tested = self.is_result_used
        return self._symbol(images.load_into(self.context, image, name.scalar, is_tested=is_tested))

    def save(self, image: Picture, name: Any) -> Any:
        is_tested = self.is_result_used
        return self._symbol(images.save(self.context, image, name.scalar, is_tested=is_tested))

    def copy(self, source: Picture, target: Picture) -> Any:
        context, a = self.context, source.node
        size = context.traits(source).size
        if size == context.traits(target).size:
            pictures.write(context, target, pictures.converted(context, a, source, target))
        else:
            corner = self(PASTE, target.node, a, 0, 0, self.width(a), self.height(a), 0, 0)
            context.branch(
                pictures.have_one_depth(context, source, target),
                lambda: pictures.write(context, target, a, size),
                lambda: pictures.write(context, target, corner),
            )
        return self._symbol(pictures.OK)

    def crop(
        self, source: Picture, x: Any, y: Any, width: Any, height: Any, target: Picture
    ) -> Any:
        context, a = self.context, source.node
        pictures.require_one_depth(context, (source, target))

        def extent(wanted: Symbol, room: Symbol) -> Symbol:
            return Symbol(context, context.held(self.least(wanted, room).scalar, "extent"))

        def write() -> Any:
            w, h = extent(width, self.width(a) - x), extent(height, self.height(a) - y)
            blank = constant(0, Format(a.format.bpp, w.scalar.expr, h.scalar.expr))
            pictures.write(context, target, self(PASTE, blank, a, x, y, w, h, 0, 0), object())
            return self._symbol(pictures.OK)

        is_inside = (x < self.width(a)) & (y < self.height(a))
        return self.checked(is_inside, "the corner is outside the image", write)
