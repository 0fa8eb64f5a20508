"""Operators that move pixels, or exchange them with files."""

from __future__ import annotations

from smil2freia import _core
from smil2freia.ops.arrays import Pixels
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import Canvas2, Count, FileName, Handle, In, Out, Status, Value, operator
from smil2freia.ops.primitives import Library, Primitive, in_engine


def paste(
    out: Pixels, a: Pixels, x: int, y: int, width: int, height: int, out_x: int, out_y: int
) -> None:
    """Copy the low bits of a window, which is cut to both images."""
    a, out = a[y : y + height, x : x + width], out[out_y:, out_x:]
    height, width = map(min, a.shape, out.shape)
    _core.convert(out[:height, :width], a[:height, :width])


PASTE = Primitive(
    "smil_paste", inputs=2, engine=paste, library=Library.RUNTIME, works_in_place=True
)
FLIP = in_engine("flip")


@operator()
def read(do: Evaluator, name: FileName, image: Handle) -> Status:
    """Load a grey image file, and take its size."""
    return do.load(image, name)


@operator()
def write(do: Evaluator, image: Handle, name: FileName) -> Status:
    """Save an image, in the format that the name's extension gives."""
    return do.save(image, name)


@operator()
def copy(do: Evaluator, a: Handle, out: Handle) -> Status:
    """Copy a, or a window of it. Between types it keeps the low bits, and `out` its size."""
    return do.copy(a, out)


@copy.form()
def _copy_to(do: Evaluator, a: In, out: Canvas2, out_x: Count = 0, out_y: Count = 0) -> Pixels:
    return do(PASTE, out, a, 0, 0, do.width(a), do.height(a), out_x, out_y)


@copy.form()
def _copy_rest(
    do: Evaluator, a: In, x: Count, y: Count, out: Canvas2, out_x: Count = 0, out_y: Count = 0
) -> Pixels:
    return do(PASTE, out, a, x, y, do.width(a), do.height(a), out_x, out_y)


@copy.form()
def _copy_window(
    do: Evaluator,
    a: In,
    x: Count,
    y: Count,
    width: Count,
    height: Count,
    out: Canvas2,
    out_x: Count = 0,
    out_y: Count = 0,
) -> Pixels:
    return do(PASTE, out, a, x, y, width, height, out_x, out_y)


@operator()
def crop(
    do: Evaluator, a: Handle, x: Count, y: Count, width: Count, height: Count, out: Handle
) -> Status:
    """Keep the window, cut at the image's edge. Without an output, a itself is cropped."""
    return do.crop(a, x, y, width, height, out)


@crop.form()
def _crop_in_place(
    do: Evaluator, a: Handle, x: Count, y: Count, width: Count, height: Count
) -> Status:
    return do.crop(a, x, y, width, height, a)


def _translated(do: Evaluator, a: Pixels, dx: int, dy: int, border: int) -> Pixels:
    source = do.greatest(0 - dx, 0), do.greatest(0 - dy, 0)
    target = do.greatest(dx, 0), do.greatest(dy, 0)
    return do(PASTE, do.constant(border, a), a, *source, do.width(a), do.height(a), *target)


@operator()
def translate(do: Evaluator, a: In, dx: int, dy: int, out: Out, border: Value = 0) -> Pixels:
    """Move right and down. Without an output it returns a new image."""
    return _translated(do, a, dx, dy, border)


@translate.form()
def _translate_to_new(do: Evaluator, a: In, dx: int, dy: int) -> Pixels:
    return _translated(do, a, dx, dy, 0)


@operator()
def vertFlip(do: Evaluator, a: In, out: Out) -> Pixels:
    """Reverse the order of the rows."""
    return do(FLIP, a, True)


@operator()
def horizFlip(do: Evaluator, a: In, out: Out) -> Pixels:
    """Reverse the order of the columns."""
    return do(FLIP, a, False)
