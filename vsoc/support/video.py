"""Video files, through PyAV."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from vsoc.support.arrays import oriented
from vsoc.support.files import FileError, PathLike, reason, replacing, suffix_of
from vsoc.support.images import Pixels, read_image
from vsoc.support.sequences import sequence_files as sequence_files

DEFAULT_RATE = 25
# Container, codec, and the stored format of colour frames.
_FORMATS = {
    ".mkv": ("matroska", "ffv1", "bgr0"),
    ".mp4": ("mp4", "libx264", "yuv420p"),
    ".mov": ("mov", "libx264", "yuv420p"),
}
_BT_601 = 6
_TIME_BASE = Fraction(1, 60000)
_LEAST_STEP = 60  # a millisecond, the resolution of .mkv


class Frame(NamedTuple):
    pixels: Any
    time: Fraction | None = None
    """Seconds, where the source states them."""
    white: int | None = None
    """The value of full brightness, where the source states one."""


def is_video_name(path: PathLike) -> bool:
    return suffix_of(path) in _FORMATS


def count_frames(path: PathLike) -> int | None:
    """What the file says, which may be nothing."""
    if files := sequence_files(path):
        return len(files)
    import av

    try:
        with Path(path).open("rb", buffering=0) as file, av.open(file, "r") as container:
            return container.streams.video[0].frames or None
    except (OSError, av.FFmpegError, IndexError):
        return None


def read_frames(path: PathLike) -> Iterator[Frame]:
    """A video or a sequence of images, upright. Grey keeps its values, and colour becomes RGB."""
    if files := sequence_files(path):
        yield from (Frame(pixels, None, white) for pixels, white in map(read_image, files))
        return
    import av

    try:
        # As a file object, because FFmpeg takes a name with a colon for a URL.
        # Unbuffered, for the same reason as in write_video.
        with Path(path).open("rb", buffering=0) as file, av.open(file, "r") as container:
            if not container.streams.video:
                raise ValueError("it has no video stream")
            yield from _decode(container, container.streams.video[0], file)
    except (OSError, ValueError, av.FFmpegError) as error:
        raise FileError(f"cannot read the video '{path}': {reason(error)}") from None


def _decode(container: Any, stream: Any, file: BinaryIO) -> Iterator[Frame]:
    """FFmpeg ends a truncated file without complaint, so the stated length is checked."""
    stream.thread_type = "SLICE"
    packets, first, end = 0, None, Fraction(0)
    stored_end, turn = 0, None
    for packet in container.demux(stream):
        if packet.is_corrupt:
            raise ValueError(f"it is damaged or truncated at frame {packets}")
        packets += packet.size > 0
        stored_end = max(stored_end, (packet.pos or 0) + packet.size)
        for frame in packet.decode():
            if frame.is_corrupt:
                raise ValueError(f"it is damaged near frame {packets}")
            time = None if frame.pts is None else frame.pts * stream.time_base
            first = time if first is None else first
            end = (time or end) + max(
                (frame.duration or 0) * stream.time_base,
                1 / Fraction(stream.guessed_rate or DEFAULT_RATE),
            )
            pixels, white = _samples(frame)
            turn = turn or _turn(frame)
            yield Frame(oriented(pixels, **turn), time, white)
    stated = re.fullmatch(r"(\d+):(\d+):([\d.]+)", stream.metadata.get("DURATION", ""))
    seconds = stated and 3600 * int(stated[1]) + 60 * int(stated[2]) + Fraction(stated[3])
    is_short = (
        packets < stream.frames and end - (first or 0) < (stream.duration or 0) * stream.time_base
    )
    if (
        packets == 0
        or is_short
        or _ends_abruptly(container.format.name, file, stored_end)
        or (container.format.name == "avi" and packets < stream.frames)
        or (seconds and end < seconds - Fraction(1, 100))
    ):
        raise ValueError(f"it is truncated after {packets} frame(s)")


def _ends_abruptly(container: str, file: BinaryIO, stored_end: int) -> bool:
    """For the containers that state no length."""
    if not file.seekable():
        return False
    size = file.seek(-1, os.SEEK_END) + 1
    return {
        "gif": file.read(1) != b";",
        "mpegts": all(size % packet for packet in (188, 192, 204)),
        "yuv4mpegpipe": size > stored_end,
    }.get(container, False)


def _samples(frame: Any) -> tuple[Pixels, int | None]:
    bits, is_grey = frame.format.components[0].bits, frame.format.name.startswith("gray")
    if bits > 16 or "f16" in frame.format.name:
        raise ValueError(f"its {frame.format.name} samples would be narrowed to 16-bit integers")
    if is_grey and 8 < bits < 16:  # FFmpeg would stretch them
        words = np.frombuffer(frame.planes[0], ">u2" if frame.format.is_big_endian else "<u2")
        return words.reshape(frame.height, -1)[:, : frame.width].astype(np.uint16), 2**bits - 1
    layout = (("rgb24", "rgb48le"), ("gray", "gray16le"))[is_grey][bits > 8]
    return frame.to_ndarray(format=layout), None


def _turn(frame: Any) -> dict[str, bool]:
    """A phone stores frames as its sensor lies, with a matrix that turns them upright."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
    if a and b:
        raise ValueError("it is to be shown turned by other than a right angle")
    return {"transpose": b != 0, "flip_rows": (b or d) < 0, "flip_columns": (c or a) < 0}


def write_video(path: PathLike, frames: Iterable[Frame]) -> None:
    """.mkv is lossless; .mp4 and .mov are H.264. The file appears only when complete."""
    import av

    if not is_video_name(path):
        raise FileError(
            f"cannot write '{path}': unknown video format", hint=f"use one of {' '.join(_FORMATS)}"
        )
    name, codec, colour = _FORMATS[suffix_of(path)]
    try:
        # By its name: a buffered file would raise KeyboardInterrupt where PyAV drops it.
        with replacing(path) as file, av.open(f"file:{file.name}", "w", format=name) as container:
            _encode(container, lambda: container.add_stream(codec, DEFAULT_RATE), colour, frames)
    except (ValueError, av.FFmpegError) as error:
        raise FileError(f"cannot write the video '{path}': {reason(error)}") from None


def _encode(
    container: Any, add_stream: Callable[[], Any], colour: str, frames: Iterable[Frame]
) -> None:
    import av

    stream, model, earliest = None, None, -math.inf
    for index, (pixels, time, _) in enumerate(frames):
        layout = _layout(pixels)
        if stream is None:
            stream, model = add_stream(), (pixels.shape, layout)
            stream.height, stream.width = pixels.shape[:2]
            stream.pix_fmt = _stored_format(layout, colour, pixels)
            stream.codec_context.time_base = _TIME_BASE
            if colour == "yuv420p":  # else players take large frames for BT.709
                stream.codec_context.colorspace = _BT_601
        if (pixels.shape, layout) != model:
            raise ValueError(f"frame {index} differs in size or type from the first")
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format=layout)
        frame.time_base = stream.codec_context.time_base
        frame.pts = round(
            (Fraction(index, DEFAULT_RATE) if time is None else time) / frame.time_base
        )
        # Frames that were made from one share its time, but a container wants them apart.
        frame.pts = int(max(frame.pts, earliest))
        earliest = frame.pts + _LEAST_STEP
        container.mux(stream.encode(frame))
    if stream is None:
        raise ValueError("there are no frames")
    container.mux(stream.encode(None))


def _layout(pixels: Pixels) -> str:
    layouts = {
        ("uint8", ()): "gray",
        ("uint8", (3,)): "rgb24",
        ("uint16", ()): "gray16le",
        ("uint16", (3,)): "rgb48le",
    }
    if np.ndim(pixels) < 2 or (pixels.dtype.name, pixels.shape[2:]) not in layouts:
        raise ValueError("its frames must be grey or RGB images of uint8 or uint16")
    return layouts[pixels.dtype.name, pixels.shape[2:]]


def _stored_format(layout: str, colour: str, pixels: Pixels) -> str:
    if colour != "yuv420p":
        return {"rgb24": colour, "rgb48le": "gbrp16le"}.get(layout, layout)
    if pixels.dtype != np.uint8:
        raise ValueError("H.264 would narrow 16-bit frames; use .mkv")
    return "yuv444p" if (pixels.shape[0] | pixels.shape[1]) & 1 else colour
