"""Still images through Pillow, and through PyAV where Pillow would narrow them.

Both return wrong samples for some files, without complaint. Those are mended or refused here.
"""

from __future__ import annotations

import io
import struct
import threading
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import numpy.typing as npt
from PIL import Image, UnidentifiedImageError
from PIL import TiffImagePlugin as Tiff
from PIL.ExifTags import Base as Tag

Pixels = npt.NDArray[Any]

MAX_PIXELS = 1 << 32  # a small compressed file can ask for any amount of memory
_PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
_PNG_CHANNELS = {2: 3, 4: 2, 6: 4}  # by colour type; the others have one
_UNSIGNED, _SIGNED = 1, 2
_TIFF_FORMATS = {_UNSIGNED: "unsigned", _SIGNED: "signed", 3: "floating-point"}
_WHITE_IS_ZERO = 0


def decode(data: bytes) -> Pixels:
    """The samples, upright. Raises ValueError, or whatever the decoder does."""
    try:
        with _quietly():
            return _decode(data)
    except Image.DecompressionBombError:
        with _at_any_size():
            return decode(data)


def oriented(pixels: Pixels, *, transpose: bool, flip_rows: bool, flip_columns: bool) -> Pixels:
    pixels = pixels.swapaxes(0, 1) if transpose else pixels
    return np.ascontiguousarray(pixels[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1])


def _decode(data: bytes) -> Pixels:
    is_png = data.startswith(_PNG_MAGIC)
    chunks = list(_png_chunks(data)) if is_png else []
    image = _open(data)
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"{image.width} x {image.height} pixels are more than the limit of 2^32")
    _check_single(image)
    _check_depth(image, data)
    if is_png:
        return _png(image, data, chunks)
    if isinstance(image, Tiff.TiffImageFile):
        return _tiff(image, data)
    return _upright(_samples(image), image.getexif())


def _open(data: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(data))
    except UnidentifiedImageError:
        if data.startswith(tuple(Tiff.PREFIXES)):
            raise _unreadable_tiff(data) from None
        if data.startswith((_PNG_MAGIC, b"\xff\xd8", b"BM", b"GIF8")):
            raise ValueError("its header is truncated, damaged or of a rare kind") from None
        raise ValueError("it is not in a known image format") from None


def _check_single(image: Image.Image) -> None:
    """A preview, as phones and scanners add, does not count."""
    if image.format in ("MPO", "PSD") or not getattr(image, "is_animated", False):
        return
    size, count = image.size, getattr(image, "n_frames", 2)
    if image.format == "TIFF":
        image.seek(1)
        has_preview = image.width < size[0]
        image.seek(0)
        if has_preview:
            return
    raise ValueError(f"it holds {count} images, not one; save each in a file of its own")


def _check_depth(image: Image.Image, data: bytes) -> None:
    """For the formats whose deep samples Pillow cuts to 8 bits or stretches to 16."""
    if image.format == "JPEG2000":
        bits = (data[data.index(b"\xff\x4f\xff\x51") + 42] & 0x7F) + 1  # in the SIZ marker
        is_changed = bits > 8 and (bits, image.mode) != (16, "I;16")
    elif image.format == "AVIF":
        is_changed = bool(data[data.index(b"av1C") + 6] & 0x40)  # high_bitdepth
    else:
        is_changed = image.format == "SGI" and data[3] > 1  # bytes in a sample
    if is_changed:
        raise ValueError(
            f"this {image.format} file has more than 8 bits in a sample, which would be "
            "rescaled; save it as PNG or TIFF"
        )


def _samples(image: Image.Image) -> Pixels:
    if image.mode == "1" or (image.mode == "P" and _has_grey_palette(image)):
        image = image.convert("L")
    elif image.mode not in ("L", "LA", "RGB", "RGBA", "I", "F") and "I;16" not in image.mode:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    pixels = np.array(image)
    return pixels.astype(pixels.dtype.name, copy=False)  # in this machine's byte order


def _has_grey_palette(image: Image.Image) -> bool:
    colours = image.getpalette() or []
    return colours[::3] == colours[1::3] == colours[2::3] and not image.has_transparency_data


def _wide_samples(data: bytes, channels: int) -> Pixels:
    """Pillow has no mode for several 16-bit channels."""
    import av

    with av.open(io.BytesIO(data), "r") as container:
        frame = next(container.decode(video=0))
    if channels == 2:
        return plane_of(frame, 2)
    return frame.to_ndarray(format="rgba64le" if channels == 4 else "rgb48le")


def plane_of(frame: Any, channels: int) -> Pixels:
    """The 16-bit words of one of PyAV's frames, as they are stored."""
    words = np.frombuffer(frame.planes[0], ">u2" if frame.format.is_big_endian else "<u2")
    rows = words.reshape(frame.height, -1)[:, : frame.width * channels]
    return rows.astype(np.uint16).reshape(frame.height, frame.width, channels)


def _upright(pixels: Pixels, exif: Image.Exif) -> Pixels:
    orientation = exif.get(Tag.Orientation)
    return oriented(
        pixels,
        transpose=orientation in (5, 6, 7, 8),
        flip_rows=orientation in (3, 4, 7, 8),
        flip_columns=orientation in (2, 3, 6, 7),
    )


# ---- PNG, as strictly as libpng reads it for compiled programs ----

_Chunk = tuple[bytes, memoryview]


def _png_chunks(data: bytes) -> Iterator[_Chunk]:
    rest, kind = memoryview(data)[len(_PNG_MAGIC) :], b""
    while kind != b"IEND":
        end = 8 + int.from_bytes(rest[:4])
        if len(rest) < end + 4:
            raise ValueError("it is truncated")
        kind = bytes(rest[4:8])
        if zlib.crc32(rest[4:end]) == int.from_bytes(rest[end : end + 4]):
            yield kind, rest[8:end]
        elif kind[:1].isupper():  # the others may be left out
            raise ValueError("it is damaged: a checksum is wrong")
        rest = rest[end + 4 :]


def _png(image: Image.Image, data: bytes, chunks: list[_Chunk]) -> Pixels:
    depth, colour_type = struct.unpack_from("BB", chunks[0][1], 8)
    channels = _PNG_CHANNELS.get(colour_type, 1)
    length = image.height * (1 + (image.width * channels * depth + 7) // 8)
    if length > 1032 * len(data):  # deflate's best
        raise ValueError("it is truncated")
    pixels = _wide_samples(data, channels) if depth == 16 and channels > 1 else _samples(image)
    if not pixels[-1].any() and _inflated_length(chunks) < length:  # Pillow pads with zeros
        raise ValueError("it is truncated")
    exif = Image.Exif()
    content = next((content for kind, content in chunks if kind == b"eXIf"), b"")
    if len(content) >= 8 and content[:4] in (b"II*\0", b"MM\0*"):
        exif.load(bytes(content))
    return _upright(pixels, exif)


def _inflated_length(chunks: list[_Chunk]) -> int:
    inflater, step = zlib.decompressobj(), 1 << 14
    return sum(
        len(inflater.decompress(content[at : at + step]))
        for kind, content in chunks
        if kind == b"IDAT"
        for at in range(0, len(content), step)
    )


# ---- TIFF ----


def _tiff(image: Tiff.TiffImageFile, data: bytes) -> Pixels:
    tags, channels = image.tag_v2, len(image.getbands())
    bits, kind = _tiff_samples(tags)
    _check_strips(tags, len(data))
    if bits == 16 and channels > 1:
        if Tag.TileWidth in tags or b"+" in data[2:4] or image.mode == "CMYK":
            raise ValueError("16-bit colour is not read from tiled TIFF, BigTIFF or CMYK")
        return _upright(_wide_samples(data, channels), image.getexif())
    is_swapped = data.startswith(b"MM") and tags.get(Tag.Compression, 1) != 1
    if is_swapped and image.mode in ("I", "F"):  # Pillow swaps the bytes twice
        raise _unreadable_tiff(data, "compressed, big-endian ")
    pixels = _samples(image)  # Pillow has turned it upright
    if kind == _SIGNED or (kind, bits) == (_UNSIGNED, 32):
        pixels = pixels.astype(f"{'i' if kind == _SIGNED else 'u'}{bits // 8}", copy=False)
    if (kind, bits, tags.get(Tag.PhotometricInterpretation)) == (_UNSIGNED, 16, _WHITE_IS_ZERO):
        return ~pixels  # as Pillow does for 8 bits
    return pixels


def _tiff_samples(tags: Tiff.ImageFileDirectory_v2) -> tuple[int, int]:
    return tags.get(Tag.BitsPerSample, (1,))[0], tags.get(Tag.SampleFormat, (_UNSIGNED,))[0]


def _check_strips(tags: Tiff.ImageFileDirectory_v2, size: int) -> None:
    starts = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets, ())
    lengths = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts, ())
    if any(start + length > size for start, length in zip(starts, lengths, strict=False)):
        raise ValueError("it is truncated")


def _unreadable_tiff(data: bytes, storage: str = "") -> ValueError:
    header = data[: 16 if b"+" in data[2:4] else 8]
    if len(data) > len(header):
        tags, file = Tiff.ImageFileDirectory_v2(header), io.BytesIO(data)
        file.seek(tags.next or 0)
        tags.load(file)
        bits, kind = _tiff_samples(tags)
        if bits > 8 and (Tag.StripOffsets in tags or Tag.TileOffsets in tags):
            return ValueError(
                f"TIFF with {tags.get(Tag.SamplesPerPixel, 1)} channel(s) of {storage}{bits}-bit "
                f"{_TIFF_FORMATS.get(kind, 'complex')} samples is not read; save it as .npy"
            )
    return ValueError("its header is truncated, damaged or of a rare kind")


# ---- Settings of the whole process ----


class _Shared:
    """A change that the first thread to need it makes, and the last undoes."""

    def __init__(self, change: Any) -> None:
        self._change, self._undo = contextmanager(change), ExitStack()
        self._lock, self._users = threading.Lock(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._change())
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()


@_Shared
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # about size or metadata; damage raises
        yield


@_Shared
def _at_any_size() -> Iterator[None]:
    """Pillow refuses 179 Mpixel, and MAX_PIXELS takes the place of that."""
    limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = limit
