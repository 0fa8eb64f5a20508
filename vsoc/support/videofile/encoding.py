"""This module encodes frames as lossless FFV1 in Matroska, or as H.264 in MP4 and MOV."""

from __future__ import annotations

import itertools
import math
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from typing import Any, BinaryIO, NamedTuple

import av
import numpy as np

from vsoc.support.files import scratch_folder
from vsoc.support.images import Pixels
from vsoc.support.videofile import matroska
from vsoc.support.videofile.content import Content
from vsoc.support.videofile.decoding import decode, open_video
from vsoc.support.videofile.frame import DEFAULT_RATE, Frame, in_sequence, spread

_LAYOUTS = {
    ("uint8", ()): "gray",
    ("uint8", (3,)): "rgb24",
    ("uint16", ()): "gray16le",
    ("uint16", (3,)): "rgb48le",
}
_DEPTHS = {2**bits - 1: bits for bits in (9, 10, 12, 14)}  # those that FFV1 has, by their white
_BT_601 = 6
_LIMITED_RANGE = 1
_MPEG_CLOCK = 90_000
_MAX_TICK_SECONDS = 4  # FFmpeg holds the nanoseconds of a Matroska tick in 32 bits


class _Header(NamedTuple):
    """A header is what a Matroska file states before its frames, which must all keep to it."""

    white: int | None
    grid: Fraction | None
    """The seconds of which all times are multiples."""

    def allowing(self, frame: Frame) -> _Header:
        is_too_bright = self.white and frame.pixels.max() > self.white
        is_between = self.grid and any(each % self.grid for each in _interval(frame))
        return _Header(None if is_too_bright else self.white, None if is_between else self.grid)


def write_matroska(file: BinaryIO, frames: Iterable[Frame]) -> None:
    """Write FFV1. The first frame's white is kept, unless a value of any frame is above it.

    A file that can seek must have its path as its name.
    """
    first, timed = _prepared(frames)
    white = None if first.white == np.iinfo(first.pixels.dtype).max else first.white
    # Outside these rates, FFmpeg takes the unit of the time stamps for the time between frames.
    needs_grid = file.seekable() and not 5 < 1 / first.period < 1000
    grid = (
        (first.period if first.period <= _MAX_TICK_SECONDS else Fraction(1)) if needs_grid else None
    )
    header = _Header(white, grid).allowing(first)
    with ExitStack() as stack:
        while misfit := _write_ffv1(file, first, timed, header):
            if not file.seekable():
                raise ValueError(
                    f"a frame has values above {white}, which the pipe was told is white; "
                    "write to a file instead"
                )
            header = header.allowing(misfit)
            timed = itertools.chain(stack.enter_context(_taken_back(file)), [misfit], timed)


@contextmanager
def _taken_back(file: BinaryIO) -> Iterator[Iterator[Frame]]:
    """Empty the file to start again, and yield the frames that it held."""
    file.flush()
    with scratch_folder() as folder:
        copy = shutil.copyfile(file.name, folder / "start.mkv")
        file.seek(0)
        file.truncate()
        with copy.open("rb", buffering=0) as raw, open_video(content := Content(raw)) as written:
            yield decode(written, content)


def _write_ffv1(
    file: BinaryIO, first: Frame, frames: Iterator[Frame], header: _Header
) -> Frame | None:
    """Write the frames up to one that the header does not allow, and return that one."""
    encoder: Any = av.CodecContext.create("ffv1", "w")
    encoder.height, encoder.width = first.pixels.shape[:2]
    encoder.pix_fmt = _lossless_format(first.pixels, header.white)
    encoder.time_base, encoder.gop_size = Fraction(1, DEFAULT_RATE), 1  # the writer has the times
    encoder.open()
    layout = _layout(first.pixels) if first.pixels.itemsize == 1 else encoder.pix_fmt
    writer = matroska.Writer(file, encoder, first._replace(white=header.white), header.grid)
    misfit = None
    for frame in frames:
        if header.allowing(frame) != header:
            misfit = frame
            break
        (packet,) = encoder.encode(_picture(frame.pixels, layout))
        writer.add(bytes(packet), *_interval(frame))
    writer.finish()
    return misfit


def _lossless_format(pixels: Pixels, white: int | None) -> str:
    if pixels.itemsize == 1:
        return "gray" if pixels.ndim == 2 else "bgr0"
    return f"{'gray' if pixels.ndim == 2 else 'gbrp'}{_DEPTHS.get(white or 0, 16)}le"


def write_h264(file: BinaryIO, frames: Iterable[Frame], container: str) -> None:
    """Write H.264 to a file, which must have its path as its name."""
    first, timed = _prepared(frames)
    height, width = first.pixels.shape[:2]
    if first.pixels.itemsize > 1:
        raise ValueError("H.264 would narrow 16-bit frames; use .mkv")
    rate = (1 / first.period).limit_denominator(100_000)
    clock = _clock_rate(rate)
    options = {"movie_timescale": str(clock), "video_track_timescale": str(clock)}
    # By its name: a buffered file would raise KeyboardInterrupt where PyAV drops it.
    with av.open(f"file:{file.name}", "w", format=container, container_options=options) as output:
        stream = output.add_stream("libx264", rate)
        encoder = stream.codec_context
        encoder.height, encoder.width = height, width
        encoder.pix_fmt = "yuv444p" if (height | width) & 1 else "yuv420p"
        encoder.time_base = Fraction(1, clock)
        encoder.colorspace = _BT_601  # else players take large frames for BT.709
        encoder.max_b_frames = 0  # with frames out of order, MP4 cannot state how long each lasts
        if first.pixel_aspect:
            encoder.sample_aspect_ratio = first.pixel_aspect
        durations: dict[int, int] = {}

        def store(picture: av.VideoFrame | None) -> None:
            for packet in stream.encode(picture):
                packet.duration = durations.pop(packet.pts or 0)
                output.mux(packet)

        earliest = 0
        for frame in timed:
            time, duration = _interval(frame)
            picture = _picture(frame.pixels, _layout(frame.pixels))
            picture = picture.reformat(format=encoder.pix_fmt, dst_color_range=_LIMITED_RANGE)
            start = max(round(time * clock), earliest)
            picture.time_base, picture.pts, earliest = encoder.time_base, start, start + 1
            durations[start] = max(1, round((time + duration) * clock) - start)
            store(picture)
        store(None)


def _clock_rate(rate: Fraction) -> int:
    """Return the ticks in a second: a whole number for each frame, and enough for any between."""
    common = math.lcm(rate.numerator, _MPEG_CLOCK)
    unit = common if common <= 10**6 else rate.numerator
    return unit * math.ceil(max(_MPEG_CLOCK, min(math.ceil(100 * rate), 10**9)) / unit)


def _picture(pixels: Pixels, layout: str) -> av.VideoFrame:
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels, pixels.dtype.name), layout)


def _layout(pixels: Pixels) -> str:
    if np.ndim(pixels) < 2 or (pixels.dtype.name, pixels.shape[2:]) not in _LAYOUTS:
        raise ValueError(
            "its frames must be grey or RGB images of uint8 or uint16; a .tif holds other images"
        )
    if not pixels.size:
        raise ValueError("its frames are empty")
    return _LAYOUTS[pixels.dtype.name, pixels.shape[2:]]


def _interval(frame: Frame) -> tuple[Fraction, Fraction]:
    return frame.time or Fraction(0), frame.duration or frame.period


def _prepared(frames: Iterable[Frame]) -> tuple[Frame, Iterator[Frame]]:
    """Return the first frame, and all: alike, from time 0 or later, each up to the next."""
    timed = _adjoining(in_sequence(spread(_alike(frames))))
    first = next(timed, None)
    if first is None:
        raise ValueError("there are no frames")
    return first, itertools.chain([first], timed)


def _alike(frames: Iterable[Frame]) -> Iterator[Frame]:
    model = None
    for index, frame in enumerate(frames):
        kind = _layout(frame.pixels), frame.pixels.shape
        model = model or kind
        if kind != model:
            raise ValueError(f"frame {index} differs in size or type from the first")
        yield frame


def _adjoining(frames: Iterator[Frame]) -> Iterator[Frame]:
    lead_in = None
    for frame, following in itertools.pairwise(itertools.chain(frames, [None])):
        assert frame is not None
        time, duration = _interval(frame)
        lead_in = min(time, Fraction(0)) if lead_in is None else lead_in
        duration = _interval(following)[0] - time if following else duration
        yield frame._replace(time=time - lead_in, duration=duration)
