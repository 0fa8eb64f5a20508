"""Functions that move pixels, draw them, or exchange them with files."""

from __future__ import annotations

from smil2freia import _core
from smil2freia.ops.arrays import Pixels, like, require_one_type
from smil2freia.ops.status import Failure
from smil2freia.smil._forms import (
    TOP,
    Canvas,
    Canvas2,
    Count,
    FileName,
    Function,
    In,
    Out,
    Status,
    Value,
)
from smil2freia.smil._image import Image, wrap


@Function
def read(name: FileName, image: Image) -> Status:
    """Load a grey image file, and take its size."""
    return image.load(name)


@Function
def write(image: Image, name: FileName) -> Status:
    """Save an image, in the format that the name's extension gives."""
    return image.save(name)


@Function
def copy(a: Image, out: Image) -> None:
    """All of a, or a window of it. Between types it keeps the low bits, and `out` its size."""
    if a._array.dtype == out._array.dtype:
        out.setSize(a)
        out._take_white(a)
    covers = all(map(int.__ge__, a._array.shape, out._array.shape))
    _paste(a._pixels, out._array if covers else out._pixels)
    out._is_blank = False


@copy._form
def _paste(a: In, out: Canvas2, out_x: Count = 0, out_y: Count = 0) -> None:
    out = out[out_y:, out_x:]
    height, width = map(min, a.shape, out.shape)
    _core.convert(out[:height, :width], a[:height, :width])


@copy._form
def _paste_rest(
    a: In, x: Count, y: Count, out: Canvas2, out_x: Count = 0, out_y: Count = 0
) -> None:
    _paste(a[y:, x:], out, out_x, out_y)


@copy._form
def _paste_window(
    a: In,
    x: Count,
    y: Count,
    width: Count,
    height: Count,
    out: Canvas2,
    out_x: Count = 0,
    out_y: Count = 0,
) -> None:
    _paste(a[y : y + height, x : x + width], out, out_x, out_y)


def _crop(a: Image, x: Count, y: Count, width: Count, height: Count, out: Image) -> None:
    """The window, cut at the image's edge. Without an output, a itself is cropped."""
    require_one_type(a._array, out._array, "`a`", "`out`")
    if x >= a.getWidth() or y >= a.getHeight():
        raise Failure(f"the corner ({x}, {y}) is outside the image")
    out._take(a._pixels[y : y + height, x : x + width])
    out._take_white(a)


crop = Function(_crop, "crop")


@crop._form
def _crop_in_place(a: Image, x: Count, y: Count, width: Count, height: Count) -> None:
    _crop(a, x, y, width, height, a)


def _translated(a: Pixels, dx: int, dy: int, border: int) -> Pixels:
    result = like(a)
    _core.fill(result, border)
    _paste_rest(a, max(-dx, 0), max(-dy, 0), result, max(dx, 0), max(dy, 0))
    return result


@Function
def translate(a: In, dx: int, dy: int, out: Out, border: Value = 0) -> None:
    """Move right and down. Without an output it returns a new image."""
    _core.convert(out, _translated(a, dx, dy, border))


@translate._form
def _translate_to_new(a: In, dx: int, dy: int) -> Image:
    return wrap(_translated(a, dx, dy, 0))


@Function
def vertFlip(a: In, out: Out) -> None:
    """Reverse the order of the rows."""
    out[...] = a[::-1]


@Function
def horizFlip(a: In, out: Out) -> None:
    """Reverse the order of the columns."""
    out[...] = a[:, ::-1]


@Function
def drawLine(out: Canvas, x0: int, y0: int, x1: int, y1: int, value: Value = TOP) -> None:
    """A segment with both its ends, by default in the type's maximum."""
    _core.draw_line(out, (x0, y0), (x1, y1), value)


@Function
def drawRectangle(
    out: Canvas, x: int, y: int, width: Count, height: Count, value: Value = TOP, fill: bool = False
) -> None:
    """A rectangle, first cut to the image, so that an outline is always closed."""
    corner = max(x, 0), max(y, 0)
    opposite = min(x + width, out.shape[1]) - 1, min(y + height, out.shape[0]) - 1
    if corner[0] <= opposite[0] and corner[1] <= opposite[1]:
        _core.draw_rectangle(out, corner, opposite, value, fill)
