"""Operators that draw on an image. What leaves the image is cut off."""

from __future__ import annotations

from collections.abc import Iterable

from smil2freia import _core
from smil2freia.ops import freia
from smil2freia.ops.arrays import Pixels, pixel_value
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import TYPE_MAX, Canvas, Count, Status, Table, Value, operator
from smil2freia.ops.primitives import Library, Primitive
from smil2freia.ops.shapes import MAX_SIZE
from smil2freia.ops.status import ArgumentError, whole_number


def _rectangle(name: str, *, filled: bool) -> Primitive:
    def draw(out: Pixels, x0: int, y0: int, x1: int, y1: int, value: int) -> None:
        _core.entries.draw_rectangle(out, (x0, y0), (x1, y1), value, filled)

    return freia.function(name, engine=draw, works_in_place=True)


OUTLINE = _rectangle("common_draw_rect", filled=False)
FILLED_RECTANGLE = _rectangle("common_draw_filled_rect", filled=True)
LINE = freia.function(
    "common_draw_line",
    engine=lambda out, x0, y0, x1, y1, value: _core.entries.draw_line(
        out, (x0, y0), (x1, y1), value
    ),
    works_in_place=True,
)
SET_PIXEL = Primitive("smil_set_pixel", library=Library.RUNTIME, works_in_place=True)


@operator()
def drawLine(
    do: Evaluator, out: Canvas, x0: int, y0: int, x1: int, y1: int, value: Value = TYPE_MAX
) -> Pixels:
    """Draw a segment with both its ends, by default in the type's maximum."""
    return do(LINE, out, x0, y0, x1, y1, value)


def _draw_rectangle(
    do: Evaluator,
    out: Canvas,
    x: int,
    y: int,
    width: Count,
    height: Count,
    value: Value = TYPE_MAX,
    fill: bool = False,
) -> Status:
    """Draw a rectangle, first cut to the image, so that an outline is always closed."""
    left, top = do.named(do.greatest(x, 0), "corner"), do.named(do.greatest(y, 0), "corner")
    right = do.named(do.least(x + width, do.width(out)) - 1, "corner")
    bottom = do.named(do.least(y + height, do.height(out)) - 1, "corner")
    # A branch would end the optimiser's run, so an empty rectangle is drawn off the image.
    is_seen = do.named((left <= right) & (top <= bottom), "is_seen")
    corners = [do.choose(is_seen, each, -1) for each in (left, top, right, bottom)]
    return do.branch(
        fill,
        lambda: do.write(out, do(FILLED_RECTANGLE, out, *corners, value)),
        lambda: do.write(out, do(OUTLINE, out, *corners, value)),
    )


operator("drawRectangle")(_draw_rectangle)


@operator(hint="call drawRectangle for each box")
def drawRectangles(do: Evaluator, out: Canvas, boxes: Table, fill: bool = False) -> None:
    """Draw each box (xmin, ymin, xmax, ymax) of a dict in its key's value, lowest key first."""
    checked = {pixel_value(key, out): _corners(do, box) for key, box in boxes.items()}
    for value, (left, top, right, bottom) in sorted(checked.items()):
        _draw_rectangle(do, out, left, top, right - left + 1, bottom - top + 1, value, fill)


def _corners(do: Evaluator, box: object) -> list[int]:
    if not isinstance(box, Iterable):
        raise ArgumentError(f"a box must be a sequence of four ints, not {type(box).__name__}")
    corners = [whole_number(each, 0, MAX_SIZE, "a box's coordinate") for each in box]
    if len(corners) != 4:
        do.refuse(f"a box has xmin, ymin, xmax and ymax, but one has {len(corners)} number(s)")
    return corners
