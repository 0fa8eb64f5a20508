"""The evaluator of the Python API, which runs each primitive on the engine.

A primitive's result is computed only when a later step needs it. So the last step of a composition
can write straight into the output, and nothing is copied there.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np

from smil2freia import _core
from smil2freia.ops.arithmetic import CAST, CONSTANT
from smil2freia.ops.arrays import Pixels, require_one_type, top
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.geometry import paste
from smil2freia.ops.primitives import Primitive
from smil2freia.ops.shapes import Shape
from smil2freia.ops.status import RES_OK, Failure
from smil2freia.smil._elements import getDefaultSE, shape_of
from smil2freia.smil._image import Image, buffer_of, copy_pixels, pixels_of, set_pixels

T = TypeVar("T")


class Deferred:
    """The result of a primitive, which has `pixels` once it has been computed.

    Of its operands only the first may be deferred as well, and none of that one's.
    """

    __slots__ = ("dtype", "first", "others", "pixels", "primitive", "shape")
    primitive: Any
    first: Any
    others: tuple[Any, ...]
    shape: tuple[int, int]
    dtype: np.dtype[Any]
    pixels: Pixels | None


def computed(value: Any) -> Any:
    """Return the pixels of a deferred result, and any other value as it is."""
    if type(value) is not Deferred:
        return value
    if value.pixels is None:
        height, width = value.shape
        pixels, primitive = _core.new_pixels(height, width, value.dtype), value.primitive
        if primitive.works_in_place:
            store(pixels, value.first)
            primitive.engine(pixels, *value.others)
        else:
            primitive.engine(pixels, computed(value.first), *value.others)
        value.pixels, value.first, value.others = pixels, None, ()
    return value.pixels


def store(out: Pixels, value: Any) -> None:
    """Give `out` these pixels. Where it can, the primitive's first input is computed there too."""
    if type(value) is not Deferred or value.pixels is not None:
        _core.convert(out, computed(value))
        return
    primitive, first, others = value.primitive, value.first, value.others
    if primitive.works_in_place:
        if first is not out:
            if _is_among(out, others):
                _core.convert(out, computed(value))
                return
            store(out, first)
        primitive.engine(out, *others)
    elif type(first) is not Deferred:
        primitive.engine(out, first, *others)
    elif first.pixels is None and first.dtype == out.dtype and not _is_among(out, others):
        store(out, first)
        primitive.engine(out, out, *others)
    else:
        primitive.engine(out, computed(first), *others)


def _is_among(pixels: Pixels, operands: tuple[Any, ...]) -> bool:
    return id(pixels) in map(id, operands)


def _until_stable(out: Pixels, start: Pixels, step: Callable[[Pixels], Pixels]) -> None:
    _core.until_stable(out, start, lambda after, before: store(after, step(before)))


_UNTIL_STABLE = Primitive("until_stable", engine=_until_stable)


class Engine(Evaluator):
    """It has no state. Every value is known, and an image is an array or is `Deferred`."""

    calls_freia, is_optimising, is_result_used = False, True, True

    def __call__(
        self, primitive: Primitive, first: Any, *others: Any, like: Pixels | None = None
    ) -> Any:
        if primitive.engine is None:
            assert primitive.composition, f"the engine cannot run {primitive.name}"
            return primitive.composition(self, first, *others)
        model = first
        if primitive.inputs > 1:
            others = tuple(map(computed, others))
            model = others[0] if type(first) is int else first
        if type(first) is Deferred:
            if primitive.is_pointwise or primitive.works_in_place:
                first.first = computed(first.first)
            else:
                first = computed(first)
        result = Deferred()  # without an __init__, which would take as long as all the rest
        result.primitive, result.first, result.others = primitive, first, others
        result.shape, result.pixels = model.shape, None
        result.dtype = model.dtype if like is None else like.dtype
        return result

    def measure(self, primitive: Primitive, *operands: Any, most: int | None = None) -> Any:
        assert primitive.engine, f"the engine cannot run {primitive.name}"
        return primitive.engine(*map(computed, operands))

    def constant(self, value: int, like: Pixels) -> Any:
        result = self(CONSTANT, like)
        result.first = value
        return result

    def converted(self, image: Pixels, like: Pixels) -> Any:
        return image if image.dtype == like.dtype else self(CAST, image, like=like)

    def computed(self, image: Pixels, name: str) -> Any:
        return computed(image)

    def write(self, out: Pixels, image: Pixels) -> int:
        store(out, image)
        return RES_OK

    def width(self, image: Pixels) -> int:
        return image.shape[1]  # type: ignore[no-any-return]

    def height(self, image: Pixels) -> int:
        return image.shape[0]  # type: ignore[no-any-return]

    def bits(self, image: Pixels) -> int:
        return 8 * image.dtype.itemsize

    def top(self, image: Pixels) -> int:
        return top(image)

    # ---- Numbers and elements ----

    def least(self, a: int, b: int) -> int:
        return a if a < b else b

    def greatest(self, a: int, b: int) -> int:
        return a if a > b else b

    def choose(self, condition: bool, yes: int, no: int) -> int:
        return yes if condition else no

    def real(self, number: int) -> float:
        return float(number)

    def named(self, number: T, name: str) -> T:
        return number

    def default_element(self) -> Shape:
        return shape_of(getDefaultSE())

    def known(self, value: T) -> T:
        return value

    def as_whole(self, number: float) -> int | None:
        return int(number) if number.is_integer() else None

    def is_same(self, a: int, b: int) -> bool:
        return a == b

    def is_at_most(self, number: int, limit: int) -> bool:
        return number <= limit

    def always(self, se: Shape, test: Callable[[Shape], object]) -> bool:
        return bool(test(se))

    # ---- Control ----

    def branch(self, condition: bool, yes: Callable[[], T], no: Callable[[], T]) -> T:
        return yes() if condition else no()

    def checked(
        self,
        condition: bool,
        message: str,
        go_on: Callable[[], int],
        exact: Callable[[], str] | None = None,
    ) -> int:
        if not condition:
            raise Failure(exact() if exact else message)
        return go_on()

    def require(self, condition: bool, *message: str | int) -> None:
        if not condition:
            raise Failure("".join(map(str, message)))

    def refuse(self, message: str) -> NoReturn:
        raise Failure(message)

    def repeat(self, start: Pixels, count: int, step: Callable[[Pixels, int], Pixels]) -> Pixels:
        for number in range(1, count + 1):
            start = step(start, number)
        return start

    def until_stable(
        self, start: Pixels, step: Callable[[Pixels], Pixels], *, may_cycle: bool = False
    ) -> Any:
        return self(_UNTIL_STABLE, start, step)  # the engine always watches for cycles

    # ---- Images as objects ----

    def load(self, image: Image, name: str) -> int:
        return image.load(name)

    def save(self, image: Image, name: str) -> int:
        return image.save(name)

    def copy(self, source: Image, target: Image) -> int:
        pixels, buffer = pixels_of(source), buffer_of(target)
        if pixels.dtype == buffer.dtype:
            target.setSize(source)
            _core.convert(buffer_of(target), pixels)
            set_pixels(target, buffer_of(target), source)
            return RES_OK
        height, width = pixels.shape
        is_covered = height >= buffer.shape[0] and width >= buffer.shape[1]
        paste(buffer if is_covered else pixels_of(target), pixels, 0, 0, width, height, 0, 0)
        set_pixels(target, buffer)
        return RES_OK

    def crop(self, source: Image, x: int, y: int, width: int, height: int, target: Image) -> int:
        require_one_type(buffer_of(source), buffer_of(target), "`a`", "`out`")
        if x >= source.getWidth() or y >= source.getHeight():
            raise Failure(f"the corner ({x}, {y}) is outside the image")
        copy_pixels(target, pixels_of(source)[y : y + height, x : x + width], source)
        return RES_OK


ENGINE = Engine()
