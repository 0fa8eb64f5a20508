"""PGM and PPM. Pillow and FFmpeg both rescale these unless the maximum is 255 or 65535."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import numpy.typing as npt

_FIELD = rb"(?:\s|#[^\r\n]*+)++(\d{1,9})"
_MAGIC = rb"(?:\xef\xbb\xbf)?P([2356])"  # a text editor may have added a byte-order mark
_HEADER = re.compile(_MAGIC + _FIELD * 3 + rb"(?:#[^\r\n]*+)?\s")


def is_netpbm(data: bytes) -> bool:
    return re.match(_MAGIC + rb"[\s#]", data) is not None


def decode(data: bytes) -> tuple[npt.NDArray[Any], int]:
    """The samples as they are stored, and their stated maximum. Raises ValueError."""
    header = _HEADER.match(data)
    if header is None:
        raise ValueError("its header is damaged")
    kind, width, height, maximum = map(int, header.groups())
    if not 0 < maximum < 65536:
        raise ValueError(f"its maximum value {maximum} is not between 1 and 65535")
    shape = (height, width, 3) if kind in (3, 6) else (height, width)
    count = height * width * (3 if kind in (3, 6) else 1)
    dtype = np.dtype(np.uint8 if maximum < 256 else np.uint16)
    if kind < 4:
        samples = _text_samples(data[header.end() :], count)
    else:
        samples = _binary_samples(data, header.end(), count, dtype)
    if samples.size < count:
        raise ValueError(f"it is truncated: {samples.size} of {count} samples")
    if count and samples.max() > maximum:
        raise ValueError(f"it holds the value {samples.max()}, above its maximum of {maximum}")
    return samples.astype(dtype).reshape(shape), maximum


def _text_samples(body: bytes, count: int) -> npt.NDArray[Any]:
    words = re.sub(rb"#[^\r\n]*", b"", body).split()[:count]
    for word in words:
        if not word.isdigit() or len(word) > 9:
            raise ValueError(f"{word[:20].decode(errors='replace')!r} is not a sample value")
    return np.array(list(map(int, words)), np.int64)


def _binary_samples(data: bytes, start: int, count: int, dtype: np.dtype[Any]) -> npt.NDArray[Any]:
    spare = len(data) - start - count * dtype.itemsize
    # The format has one byte after the header, but programs on Windows write two.
    if spare > 0 and data[start - 1 : start + 1] == b"\r\n":
        if spare > 1:
            raise ValueError("it is damaged: it was written or copied as text, with CRLF")
        start += 1
    elif spare > 0 and is_netpbm(data[-spare:][:3]):
        raise ValueError("it holds several images, not one; save each in a file of its own")
    count = min(count, (len(data) - start) // dtype.itemsize)
    return np.frombuffer(data, dtype.newbyteorder(">"), count, start)
