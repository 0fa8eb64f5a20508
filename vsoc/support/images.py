"""This module reads and writes images as [y, x] or [y, x, channel], never narrowed or rescaled.

A volume is [z, y, x] or [z, y, x, channel], in a TIFF stack or a .npy file.
"""

from __future__ import annotations

import io
import itertools
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from vsoc.support import formats, netpbm
from vsoc.support.arrays import Picture as Picture
from vsoc.support.arrays import Pixels as Pixels
from vsoc.support.files import FileError, PathLike, as_path, reason, replacing, suffix_of

# ---- Reading ----

_is_decoding = ContextVar("is_decoding", default=False)
for _decoder in ("tifffile", "imagecodecs"):  # they log about metadata, while damage raises
    logging.getLogger(_decoder).addFilter(lambda _: not _is_decoding.get())


def read_image(path: PathLike) -> Picture:
    """Read a still image or a .npy file, whatever its name. Raises FileError."""
    with _opened(path) as file:
        return _only_picture(file, path)


def decode_image(data: bytes, path: PathLike) -> Picture:
    """Do what `read_image` does, given the file's content."""
    return _only_picture(io.BytesIO(data), path)


def read_volume(path: PathLike) -> Picture:
    """Read a TIFF stack as one array, or a .npy file, whatever its name. Raises FileError."""
    with _opened(path) as file:
        return _volume(file, path)


def decode_volume(data: bytes, path: PathLike) -> Picture:
    """Do what `read_volume` does, given the file's content."""
    return _volume(io.BytesIO(data), path)


def read_pictures(path: PathLike) -> Iterator[Picture]:
    """Yield the images of a stack, each decoded when it is asked for. A still is a stack of one."""
    return _in_turn(path, "image", partial(_readers, is_stack=True))


def read_volumes(path: PathLike) -> Iterator[Picture]:
    """Do the same for volumes. A hyperstack or an array may have one for each point in time."""
    return _in_turn(path, "volume", partial(_volume_readers, is_stream=True))


def _in_turn(
    path: PathLike, noun: str, readers_of: Callable[[BinaryIO], Sequence[Callable[[], Picture]]]
) -> Iterator[Picture]:
    with _opened(path) as file:
        with _decoding(path, noun):
            readers = readers_of(file)
        for read in readers:
            with _decoding(path, noun):
                picture = read()
            yield picture


def count_pictures(path: PathLike) -> int:
    with _opened(path) as file, _decoding(path):
        return len(_readers(file, is_stack=True))


def holds_stills(path: PathLike) -> bool:
    """Return whether the file is for `read_pictures` to read or refuse: no video or pipe."""
    found = _format_of(path)
    if found is None or found.name in ("TIFF", "Netpbm", "NumPy"):
        return found is not None
    try:
        count_pictures(path)
    except FileError as error:
        return not isinstance(error.__context__, formats.AnimationError)
    return True


def is_image_content(path: PathLike) -> bool:
    return _format_of(path) is not None


def is_image_name(path: PathLike) -> bool:
    return suffix_of(path) in formats.SUFFIXES


def _format_of(path: PathLike) -> formats.Format | None:
    if not as_path(path).is_file():
        return None
    with _opened(path) as file:
        return formats.identify(file.read(formats.HEAD_BYTES))


@contextmanager
def _opened(path: PathLike) -> Iterator[BinaryIO]:
    try:
        with as_path(path).open("rb") as file:
            yield file if file.seekable() else io.BytesIO(file.read())
    except (OSError, ValueError, MemoryError) as error:
        raise FileError(f"cannot read '{path}': {reason(error)}") from None


@contextmanager
def _decoding(path: PathLike, noun: str = "image") -> Iterator[None]:
    """Silence the decoders' logs, and turn whatever they raise into a FileError."""
    token = _is_decoding.set(True)
    try:
        yield
    except (ValueError, OSError, MemoryError) as error:
        raise FileError(f"cannot read the {noun} '{path}': {reason(error)}") from None
    except Exception as error:  # decoders trip over a damaged file in all kinds of ways
        problem = f"it is damaged or of a rare kind ({type(error).__name__}: {error})"
        raise FileError(f"cannot read the {noun} '{path}': {problem}") from None
    finally:
        _is_decoding.reset(token)


def _only_picture(file: BinaryIO, path: PathLike) -> Picture:
    with _decoding(path):
        readers = _readers(file, is_stack=False)
        if len(readers) > 1:
            problem = f"it holds {len(readers)} images, not one"
            raise ValueError(f"{problem}; use it as a stream, or in Hisui as a volume")
        return readers[0]()


def _volume(file: BinaryIO, path: PathLike) -> Picture:
    with _decoding(path, "volume"):
        readers = _volume_readers(file, is_stream=False)
        if len(readers) != 1:
            problem = f"it holds {len(readers)} volumes, one for each time (T) or series"
            raise ValueError(f"{problem}; use it as a stream, or save it with the axes ZYX")
        return readers[0]()


def _volume_readers(file: BinaryIO, is_stream: bool) -> Sequence[Callable[[], Picture]]:
    """Return a function for each volume of the file, which decodes it."""
    found = formats.identify(file.read(formats.HEAD_BYTES))
    file.seek(0)
    if found and found.name == "NumPy":
        array = np.load(file, allow_pickle=False)
        is_many = is_stream and (array.ndim == 5 or (array.ndim == 4 and array.shape[3] > 4))
        return [partial(Picture, each) for each in (array if is_many else [array])]
    if found and found.name == "TIFF":
        from vsoc.support import tiff

        return [partial(_stacked, each) for each in tiff.volumes(file)]
    raise ValueError("it is neither a TIFF stack nor a .npy file")


def _stacked(planes: Sequence[Callable[[], Picture]]) -> Picture:
    first = planes[0]()
    shape, dtype = first.pixels.shape, first.pixels.dtype
    volume = np.empty((len(planes), *shape), dtype)
    for index, read in enumerate(planes):
        plane = read().pixels if index else first.pixels
        if (plane.shape, plane.dtype) != (shape, dtype):
            raise ValueError(
                f"its pages differ: page {index} is {plane.dtype} of shape {plane.shape}, "
                f"but page 0 is {dtype} of shape {shape}"
            )
        volume[index] = plane
    return Picture(volume, first.white)


def _readers(file: BinaryIO, is_stack: bool) -> Sequence[Callable[[], Picture]]:
    """Return a function for each image of the file, which decodes it."""
    head = file.read(formats.HEAD_BYTES)
    file.seek(0)
    found = formats.identify(head)
    if found is None:
        unknown = "it is not in a known image format; if it is a video, use it as a stream"
        raise ValueError(unknown if head else "the file is empty")
    if found in formats.REFUSED:
        raise formats.refusal(found.name)
    if found.name == "NumPy":
        array = np.load(file, allow_pickle=False)
        is_many = is_stack and (array.ndim == 4 or (array.ndim == 3 and array.shape[2] > 4))
        return [partial(Picture, each) for each in (array if is_many else [array])]
    if found.name == "Netpbm":
        return netpbm.pictures(file.read())
    if found.name == "TIFF":
        from vsoc.support import tiff

        return tiff.pictures(file)
    from vsoc.support import stills

    return [stills.picture(file.read(), found.name)]


# ---- Writing ----

_INTEGERS = ("uint8", "uint16")
_NUMBERS = (
    *(f"{sign}int{bits}" for sign in ("u", "") for bits in (8, 16, 32, 64)),
    *("float16", "float32", "float64"),
)
_TIFF = (".tif", ".tiff", ".btf")
_JPEG = (".jpg", ".jpeg")
# The types and the numbers of channels that each format holds.
_WRITABLE: dict[str, tuple[Sequence[str], Sequence[int]]] = {
    ".png": (_INTEGERS, (1, 2, 3, 4)),
    **dict.fromkeys(_TIFF, (_NUMBERS, range(1, 1 << 16))),
    ".pgm": (_INTEGERS, (1,)),
    ".ppm": (_INTEGERS, (3,)),
    ".pam": (_INTEGERS, (1, 2, 3, 4)),
    ".pfm": (("float32",), (1, 3)),
    **dict.fromkeys((".bmp", *_JPEG), (("uint8",), (1, 3))),
}
_CLASSIC_TIFF_BYTES = (1 << 32) - (1 << 25)  # leaves room for the tags
_PAGE_BYTES = 256  # what the tags of one page take


def is_writable_name(path: PathLike) -> bool:
    return suffix_of(path) in (".npy", *_WRITABLE)


def is_stack_name(path: PathLike) -> bool:
    return suffix_of(path) in _TIFF


def is_lossy_name(path: PathLike) -> bool:
    return suffix_of(path) in _JPEG


def exact_suffix(pixels: Pixels, preferred: str) -> str:
    """Return `preferred` if its format keeps these pixels exactly, or else one that does."""
    choices = (each for each in (preferred, ".png", ".tif") if each.lower() not in _JPEG)
    return next((each for each in choices if _holds(each.lower(), pixels)), ".npy")


def _holds(suffix: str, pixels: Pixels) -> bool:
    dtypes, channels = _WRITABLE.get(suffix, ((), ()))
    is_image = pixels.ndim in (2, 3) and pixels.size > 0
    return suffix == ".npy" or (
        is_image and pixels.dtype.name in dtypes and (*pixels.shape, 1)[2] in channels
    )


def check_writable(path: PathLike) -> None:
    """Raise FileError unless the name's extension is that of a format we write."""
    if not is_writable_name(path):
        raise FileError(
            f"cannot write '{path}': unknown image format '{suffix_of(path)}'",
            hint=f"end the name with one of {' '.join(_WRITABLE)} .npy",
        )


def write_image(path: PathLike, pixels: Pixels, white: int | None = None) -> None:
    """Write in the format that the extension names, if it can hold the pixels. Raises FileError.

    A PGM, PPM or PAM states `white` as its maximum while the values fit it.
    """
    check_writable(path)
    with replacing(path) as file:
        encode_image(pixels, path, file, white)


def encode_image(pixels: Pixels, path: PathLike, file: BinaryIO, white: int | None = None) -> None:
    """Write to `file` what `write_image` would put under that name, which has been checked."""
    suffix = suffix_of(path)
    if suffix == ".npy":
        with _seekable(file) as target:
            np.save(target, pixels, allow_pickle=False)
        return
    pixels = _checked(pixels, path)
    if suffix in _TIFF:
        _encode_stack([pixels], path, file)
    elif suffix == ".png" and pixels.ndim == 3 and pixels.itemsize > 1:  # no mode of Pillow's
        import imagecodecs

        file.write(imagecodecs.png_encode(pixels))
    elif suffix in _JPEG:
        from PIL import Image

        Image.fromarray(pixels).save(file, "JPEG", quality=95)
    elif suffix in (".png", ".bmp"):
        from PIL import Image

        Image.fromarray(pixels).save(file, suffix[1:])
    else:
        file.write(netpbm.encode(pixels, suffix, white))


def check_holds_volume(path: PathLike) -> None:
    """Raise FileError unless the name's extension is that of a format for volumes."""
    if suffix_of(path) not in (*_TIFF, ".npy"):
        raise FileError(
            f"cannot write '{path}': its format does not hold a volume",
            hint=f"end the name with one of {' '.join(_TIFF)} .npy",
        )


def encode_volume(volume: Pixels, path: PathLike, file: BinaryIO) -> None:
    """Write to `file` a .npy array, or a TIFF page for each plane. The name has been checked."""
    if suffix_of(path) == ".npy":
        encode_image(volume, path, file)
    else:
        _encode_stack(_planes(volume, path), path, file, volume.nbytes + _PAGE_BYTES * len(volume))


def _planes(volume: Pixels, path: PathLike) -> Iterator[Pixels]:
    if not volume.size:
        raise FileError(f"cannot write '{path}': the volume is empty", hint="a .npy file holds it")
    return (_checked(each, path) for each in volume)


def write_hyperstack(path: PathLike, volumes: Iterable[Pixels]) -> None:
    """Write a TIFF file with a page for each plane, whose axes are time and depth."""
    depths: list[int] = []

    def planes() -> Iterator[Pixels]:
        for volume in map(np.asarray, volumes):
            depths.append(len(volume))
            if depths[-1] != depths[0]:
                problem = f"frame {len(depths) - 1} differs in depth from the first"
                raise FileError(f"cannot write '{path}': {problem}")
            yield from _planes(volume, path)

    with replacing(path) as file:
        _encode_stack(planes(), path, file, outer_shape=lambda: (len(depths), depths[0]))


def write_stack(path: PathLike, frames: Iterable[Pixels]) -> None:
    """Write a TIFF file with a page for each frame. Raises FileError."""
    with replacing(path) as file:
        _encode_stack((_checked(each, path) for each in frames), path, file)


def _checked(pixels: Pixels, path: PathLike) -> Pixels:
    """Return the pixels as the encoders take them. Raises FileError if the format cannot."""
    pixels, suffix = np.asarray(pixels), suffix_of(path)
    if not _holds(suffix, pixels):
        raise FileError(
            f"cannot write '{path}': {suffix} does not hold {pixels.dtype.name} pixels "
            f"of shape {pixels.shape}",
            hint="a .npy file holds any array",
        )
    pixels = pixels[:, :, 0] if pixels.shape[2:] == (1,) else pixels
    return np.ascontiguousarray(pixels, pixels.dtype.name)


def _encode_stack(
    frames: Iterable[Pixels],
    path: PathLike,
    file: BinaryIO,
    known_bytes: int = 0,
    outer_shape: Callable[[], tuple[int, int]] | None = None,
) -> None:
    """Write frames of one size and type as the pages of a TIFF file.

    For a hyperstack, `outer_shape` gives the lengths of time and depth once all have come.
    """
    import tifffile

    frames, size = iter(frames), 0
    first = next(frames, None)
    if first is None:
        raise FileError(f"cannot write '{path}': there are no frames")
    is_big = suffix_of(path) == ".btf" or max(first.nbytes, known_bytes) > _CLASSIC_TIFF_BYTES
    photometric = "rgb" if first.shape[2:] in ((3,), (4,)) else "minisblack"
    layout: dict[str, Any] = {"planarconfig": "contig" if first.ndim == 3 else None}
    if outer_shape:
        layout |= {"metadata": None, "description": " " * _PAGE_BYTES}
    with _seekable(file) as target, tifffile.TiffWriter(target, bigtiff=is_big) as tiff:
        for index, pixels in enumerate(itertools.chain([first], frames)):
            size += pixels.nbytes + _PAGE_BYTES
            if (pixels.shape, pixels.dtype) != (first.shape, first.dtype):
                raise FileError(
                    f"cannot write '{path}': frame {index} differs in size or type from the first"
                )
            if size > _CLASSIC_TIFF_BYTES + _PAGE_BYTES and not is_big:
                raise FileError(
                    f"cannot write '{path}': a TIFF file holds 4 GiB",
                    hint="end the name with .btf, for BigTIFF",
                )
            tiff.write(pixels, contiguous=True, photometric=photometric, **layout)
        if outer_shape:
            shape = (*outer_shape(), *first.shape)
            tiff.overwrite_description(json.dumps({"shape": shape, "axes": "TZYXS"[: len(shape)]}))


@contextmanager
def _seekable(file: BinaryIO) -> Iterator[BinaryIO]:
    """Give a writer that goes back to its header a file that allows it, which a pipe does not."""
    if file.seekable() and file.tell() == 0 and isinstance(getattr(file, "name", ""), str):
        yield file
    else:
        yield (copy := io.BytesIO())
        file.write(copy.getbuffer())
