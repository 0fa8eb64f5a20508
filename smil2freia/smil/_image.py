"""Images and their operators."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from smil2freia import _core
from smil2freia.ops.arithmetic import INFIX, NOT
from smil2freia.ops.arrays import (
    DTYPES,
    Pixels,
    copy_of,
    like,
    pixel_value,
    pixels_from,
    require_one_size,
    require_one_type,
    top,
)
from smil2freia.ops.status import RES_OK, ArgumentError, Failure, FileFailure, whole_number
from smil2freia.smil import _files
from smil2freia.smil._status import report

if TYPE_CHECKING:
    from vsoc.support.files import PathLike

_DEFAULT_SIDE = 256
_LAST_INDEX = 2**64 - 1
_OUTSIDE = "the pixel is outside the image"
_NUMBERS = (int, float, np.integer, np.floating)


def _operator(symbol: str, *, in_place: bool = False) -> Callable[..., Any]:
    """Return the method for one of Python's binary operators."""
    primitive, is_swapped = INFIX[symbol]
    engine: Any = primitive.engine

    def apply(self: Image, other: object) -> Any:
        a = self._pixels
        b: Pixels | int
        if isinstance(other, Image):
            b = other._pixels
            require_one_type(a, b)
            require_one_size((a, b))
        elif not isinstance(other, _NUMBERS):
            return NotImplemented
        elif isinstance(other, float | np.floating):
            hint = "convert it with int(), or scale an image with mul(a, factor, out)"
            raise ArgumentError("an image's operators take no float", hint=hint)
        else:
            b = pixel_value(other, a)
        result = self if in_place else self._derived(like(a))
        engine(result._array, *((b, a) if is_swapped else (a, b)))
        return result

    return apply


def _lacking(message: str, hint: str | None = None) -> Callable[..., Any]:
    """Return a method that refuses an operator which SMIL's images do not have."""

    def refuse(self: Image, other: object) -> Any:
        if isinstance(other, (Image, *_NUMBERS)):
            raise ArgumentError(message, hint=hint)
        return NotImplemented

    return refuse


class Image:
    """A grey image of UINT8 or UINT16 pixels.

    Image(), Image(width, height)   zeros; 256x256 without a size
    Image(other)                    zeros of the other's size and type; clone=True copies it
    Image("file.png"), Image(array) the pixels of a file, or of an array indexed [y, x]

    An array is of uint8, uint16 or bool. The name of a type may follow, or be given as imtype=.
    For a file that cannot be read it prints why, and gives None.
    """

    __module__ = "smil2freia.smil"
    _type_name: ClassVar[str | None] = None
    _array: Pixels
    _is_blank = False  # the zeros are not written yet, as the first use is usually as an output
    _name = ""
    _white: int | None = None  # the maximum of the file that it comes from, which a PGM keeps

    def __new__(cls, *arguments: Any, imtype: str | None = None, clone: bool = False) -> Any:
        try:
            return _new_image(list(arguments), cls._type_name, imtype, clone)
        except Failure as error:
            report("Image", error)
            return None

    @property
    def _pixels(self) -> Pixels:
        if self._is_blank:
            self._array.fill(0)
            self._is_blank = False
        return self._array

    def _take(self, pixels: Pixels) -> None:
        """Copy these pixels. Views stay valid unless the size changes."""
        if pixels.shape != self._array.shape:
            self._array = _core.new_pixels(pixels.shape[0], pixels.shape[1], self._array.dtype)
        self._array[...] = pixels
        self._is_blank = False

    def _derived(self, pixels: Pixels) -> Image:
        """Return a new image of these pixels, which have been computed from this one's."""
        image = wrap(pixels)
        image._take_white(self)
        return image

    def _take_white(self, source: Image) -> None:
        self._white = source._white if source._array.itemsize == self._array.itemsize else None

    def _load(self, path: PathLike) -> None:
        loaded = _from_file(path, self._array.dtype)
        self._take(loaded._pixels)
        self._take_white(loaded)

    def getWidth(self) -> int:
        """Return the width in pixels."""
        return int(self._array.shape[1])

    def getHeight(self) -> int:
        """Return the height in pixels."""
        return int(self._array.shape[0])

    def getDepth(self) -> int:
        """Return the number of slices: 1."""
        return 1

    def getDimension(self) -> int:
        """Return the number of axes: 2."""
        return 2

    def getPixelCount(self) -> int:
        """Return the width times the height."""
        return self._array.size

    def getSize(self) -> list[int]:
        """Return [width, height, 1]."""
        return [self.getWidth(), self.getHeight(), 1]

    def setSize(self, *size: Any) -> int:
        """Resize to a width and a height, or to another image's size. A new size has all zeros."""
        if len(size) == 1 and isinstance(size[0], Image):
            size = tuple(size[0].getSize())
        shape = _shape(size)
        if shape != self._array.shape:
            self._array, self._is_blank = _core.new_pixels(*shape, self._array.dtype), True
        return RES_OK

    def getTypeAsString(self) -> str:
        """Return `UINT8` or `UINT16`."""
        return self._array.dtype.name.upper()

    def getDataTypeMin(self) -> int:
        """Return the least value of the type: 0."""
        return 0

    def getDataTypeMax(self) -> int:
        """Return the greatest value of the type: 255 or 65535."""
        return top(self._array)

    def getName(self) -> str:
        """Return what setName has set, or else an empty string."""
        return self._name

    def setName(self, name: str, /) -> None:
        """Name the image, for its `repr`."""
        self._name = name

    def show(self, *options: object) -> None:
        """Do nothing, as in a SMIL without a GUI. In a notebook, an image shows as a picture."""

    showLabel = show

    def _place(self, coordinates: tuple[Any, ...]) -> tuple[int, int] | None:
        if not 1 <= len(coordinates) <= 3:
            raise ArgumentError("a pixel is named by x and y, or by one index")
        if isinstance(coordinates[0], tuple):
            hint = "use getPixel(x, y) and setPixel(x, y, value)"
            raise ArgumentError("an image takes one index, y * width + x", hint=hint)
        numbers = [whole_number(each, 0, _LAST_INDEX, "a coordinate") for each in coordinates]
        height, width = self._array.shape
        if len(numbers) == 1:
            return divmod(numbers[0], width) if numbers[0] < width * height else None
        x, y, *z = numbers
        return (y, x) if x < width and y < height and not any(z) else None

    def getPixel(self, *coordinates: int) -> int:
        """Return the pixel at x and y, or at the index y * width + x; 0 beyond the image."""
        place = self._place(coordinates)
        return 0 if place is None else int(self._pixels[place])

    def setPixel(self, *coordinates_and_value: int) -> int:
        """Set the pixel at x and y, or at an index, to the last argument. Return a status."""
        place = self._place(coordinates_and_value[:-1])
        value = pixel_value(coordinates_and_value[-1], self._array)
        if place is None:
            return report("setPixel", Failure(_OUTSIDE))
        self._pixels[place] = value
        return RES_OK

    def __setitem__(self, index: int, value: int) -> None:
        if self._place((index,)) is None:
            raise Failure(_OUTSIDE)
        self.setPixel(index, value)

    __getitem__ = getPixel
    __iter__ = None  # indexing never ends

    def getNumpyArray(self, c_contiguous: bool = False, /) -> Pixels:
        """Return a writable view, indexed [x, y], or with True [y, x]."""
        return self._pixels.view() if c_contiguous else self._pixels.T

    def fromNumpyArray(self, array: Pixels, /) -> None:
        """Copy an array that is indexed [y, x], and take its size. Its values must fit the type."""
        self._take(pixels_from(array, self._array.dtype))

    getNumArray = getNumpyArray
    fromNumArray = fromNumpyArray

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Pixels:
        return np.array(self._pixels.view(), dtype, copy=copy)

    def toIntVector(self) -> tuple[int, ...]:
        """Return the pixels, row by row."""
        return tuple(self._pixels.ravel().tolist())

    def fromIntVector(self, values: Iterable[int], /) -> None:
        """Set all the pixels, row by row."""
        numbers = [pixel_value(each, self._array) for each in values]
        if len(numbers) != self._array.size:
            raise Failure(f"fromIntVector: {len(numbers)} values for {self._array.size} pixels")
        self._take(np.array(numbers, self._array.dtype).reshape(self._array.shape))

    def clone(self, other: Image | None = None, /) -> Image:
        """Return a copy; or, given another image, become a copy of it."""
        return self._derived(copy_of(self._pixels)) if other is None else self << other

    def load(self, path: PathLike, /) -> int:
        """Take a grey file's pixels and size. Returns a status."""
        try:
            self._load(path)
        except Failure as error:
            return report("read", error)
        return RES_OK

    def save(self, path: PathLike, /) -> int:
        """Write the format that the extension names. Returns a status."""
        try:
            _files.write_pixels(path, self._pixels, self._white)
        except Failure as error:
            return report("write", error)
        return RES_OK

    def __lshift__(self, source: Image | PathLike | int) -> Image:
        if isinstance(source, Image):
            require_one_type(self._array, source._array)
            self._take(source._pixels)
            self._take_white(source)
        elif isinstance(source, (str, os.PathLike)):
            self._load(source)
        else:
            _core.fill(self._array, pixel_value(source, self._array))
            self._is_blank = False
        return self

    def __rshift__(self, path: PathLike) -> Image:
        if not isinstance(path, (str, os.PathLike)):
            raise ArgumentError("`image >> name` saves the image; it is not a shift")
        _files.write_pixels(path, self._pixels, self._white)
        return self

    __add__ = _operator("+")
    __sub__ = _operator("-")
    __mul__ = _operator("*")
    __truediv__ = _operator("/")
    __and__ = _operator("&")
    __or__ = _operator("|")
    __iadd__ = _operator("+", in_place=True)
    __isub__ = _operator("-", in_place=True)
    __imul__ = _operator("*", in_place=True)
    __itruediv__ = _operator("/", in_place=True)
    __iand__ = _operator("&", in_place=True)
    __ior__ = _operator("|", in_place=True)
    __eq__ = _operator("==")
    __ne__ = _operator("!=")
    __lt__ = _operator("<")
    __le__ = _operator("<=")
    __gt__ = _operator(">")
    __ge__ = _operator(">=")
    __floordiv__ = _lacking("SMIL's images have no `//`", "`/` truncates")
    __xor__ = _lacking("SMIL's images have no `^`", "use bitXOr")
    __mod__ = _lacking("SMIL's images have no `%`")
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rand__ = __ror__ = _lacking(
        "a number cannot be on the left of an image",
        "put the image first, or use ~a or sub(value, a, out)",
    )

    def __invert__(self) -> Image:
        result = self._derived(like(self._array))
        assert NOT.engine
        NOT.engine(result._array, self._pixels)
        return result

    __neg__ = __invert__

    def __bool__(self) -> bool:
        """Tell whether every pixel has the type's maximum."""
        return _core.value_range(self._pixels, False)[0] == top(self._array)

    def __reduce__(self) -> tuple[Any, ...]:
        return Image, (self._pixels,), {"_name": self._name, "_white": self._white}

    def __repr__(self) -> str:
        name = f" {self._name!r}" if self._name else ""
        return f"<Image{name} {self.getWidth()}x{self.getHeight()} {self.getTypeAsString()}>"

    def _repr_png_(self) -> bytes | None:
        return _files.as_png(self._pixels)


class Image_UINT8(Image):
    """An `Image` of 8 bits a pixel."""

    _type_name = "UINT8"


class Image_UINT16(Image):
    """An `Image` of 16 bits a pixel."""

    _type_name = "UINT16"


def Images(count: int, *arguments: Any, **options: Any) -> list[Image]:
    """Return a list of `count` images, each made from the other arguments."""
    return [Image(*arguments, **options) for _ in range(count)]


def pixels_of(image: Image) -> Pixels:
    """Return the image's own pixels, to read or to change."""
    return image._pixels if image._is_blank else image._array


def buffer_of(image: Image) -> Pixels:
    """Return the image's array for its size and type, or to overwrite. It may not be filled yet."""
    return image._array


def set_pixels(image: Image, pixels: Pixels, source: Image | None = None) -> None:
    """Make this array the image's own. It takes the white of the image that it comes from."""
    image._array, image._is_blank = pixels, False
    if source is not None and (source._white or image._white):
        image._take_white(source)


def copy_pixels(image: Image, pixels: Pixels, source: Image) -> None:
    """Give the image a copy of pixels that come from `source`, with their size and its white."""
    image._take(pixels)
    image._take_white(source)


def wrap(pixels: Pixels) -> Image:
    """Return a new image that owns this array."""
    image = object.__new__(Image_UINT8 if pixels.itemsize == 1 else Image_UINT16)
    image._array = pixels
    return image


def _shape(size: tuple[Any, ...]) -> tuple[int, int]:
    if len(size) not in (2, 3):
        raise ArgumentError("an image's size is a width and a height")
    width, height, *depth = (whole_number(each, 0, _core.MAX_EXTENT, "a size") for each in size)
    if depth not in ([], [1]):
        raise ArgumentError("smil2freia has only 2D images, so the depth must be 1")
    return height, width


def _from_file(path: PathLike, dtype: np.dtype[Any] | None) -> Image:
    pixels, white = _files.read_picture(path)
    if dtype is not None and dtype.itemsize < pixels.itemsize:
        raise FileFailure(f"cannot read the image '{path}' as UINT8: it has 16 bits a pixel")
    image = _new_image(
        [pixels], None, dtype.name.upper() if dtype is not None else None, clone=True
    )
    image._white = white if image._array.itemsize == pixels.itemsize else None
    return image


def _new_image(arguments: list[Any], fixed: str | None, imtype: str | None, clone: bool) -> Image:
    if len(arguments) == 2 and isinstance(arguments[0], Image) and type(arguments[1]) is bool:
        clone |= arguments.pop() and fixed is not None  # Image itself ignores it, as in SMIL
    if arguments and isinstance(arguments[-1], str):
        is_file = len(arguments) == 1 and arguments[0] not in (*DTYPES, "UINT32", "RGB")
        imtype = imtype if is_file else arguments.pop()
    name = fixed or imtype
    if name is not None and name not in DTYPES:
        raise Failure(f"the type {name!r} is not UINT8 or UINT16")
    dtype = DTYPES[name] if name else None

    source: Pixels
    match arguments:
        case [Image() as other]:
            source = other._pixels if clone else other._array
        case [str() | os.PathLike() as path]:
            return _from_file(path, dtype)
        case [None]:
            raise ArgumentError("an image cannot be made from None", hint="did a read fail?")
        case [array] if not isinstance(array, _NUMBERS):
            source, clone = pixels_from(array, dtype), True
        case _:
            shape = _shape(tuple(arguments or (_DEFAULT_SIDE, _DEFAULT_SIDE)))
            source, clone = np.broadcast_to(np.uint8(0), shape), False
    if dtype is None:
        dtype = DTYPES["UINT8" if source.itemsize == 1 else "UINT16"]
    image = wrap(_core.new_pixels(source.shape[0], source.shape[1], dtype))
    if clone:
        image._take(source)
    image._is_blank = not clone
    if arguments and isinstance(arguments[0], Image):
        image._take_white(arguments[0])
    return image
