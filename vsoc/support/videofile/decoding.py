"""This module decodes a video file into frames."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av

from vsoc.support.arrays import oriented
from vsoc.support.files import reason
from vsoc.support.videofile import matroska
from vsoc.support.videofile.containers import (
    CONTAINERS,
    Container,
    Inspection,
    UnknownFormat,
    container_of,
)
from vsoc.support.videofile.content import Content
from vsoc.support.videofile.frame import Frame, in_sequence, spread
from vsoc.support.videofile.samples import Converter, orientation

# From version 19 on, PyAV takes tags in any encoding, and no longer has the argument.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
)


def open_video(content: Content, demuxer: str | None = None, *, probes: bool = True) -> Any:
    """Open a video with PyAV. Raises UnknownFormat.

    If it `probes`, FFmpeg first reads up to five seconds of it, to learn its rate.
    """
    if not content.has_byte(0):
        raise UnknownFormat("the file is empty")
    try:
        # With no protocol, a playlist cannot make FFmpeg open the files or addresses that it names.
        options = {"protocol_whitelist": "none"} | ({} if probes else {"probesize": "32"})
        return av.open(content.for_ffmpeg(), "r", demuxer, container_options=options, **_ANY_TAGS)
    except av.FFmpegError as error:
        raise UnknownFormat(f"it is damaged, truncated or no video ({reason(error)})") from None


def video_stream(file: Any) -> Any:
    """Return the first stream of moving pictures. Cover art and a preview do not count."""
    cover = av.stream.Disposition.attached_pic
    streams = [each for each in file.streams.video if not each.disposition & cover]
    if not streams:
        raise ValueError("it has no video stream")
    return min(streams, key=lambda each: each.frames == 1)


def decode(file: Any, content: Content) -> Iterator[Frame]:
    """Yield the frames of an opened file. Raises ValueError, or FFmpeg's errors."""
    container = container_of(file.format)
    stream = video_stream(file)
    if stream.codec_context is None:
        raise ValueError("there is no decoder for its codec")
    pictures = _pictures(file, stream, Inspection(container, content, stream))
    rate = _rate(stream, container)
    frames = _frames(pictures, stream, _Clock(stream, container, rate), rate)
    is_coarse = rate and rate >= 1000 and rate * stream.time_base >= 1
    return in_sequence(spread(frames) if is_coarse else frames)


def _pictures(file: Any, stream: Any, inspection: Inspection) -> Iterator[Any]:
    """Yield a stream's decoded pictures. Raises ValueError at the first damage."""
    decoder = stream.codec_context
    decoder.thread_type = "SLICE"
    if decoder.name == "h264":
        # On one thread it marks each picture that it had to patch. To stop at any error would
        # refuse a clip that starts at an open group of pictures, or has a malformed note.
        decoder.thread_count = 1
    else:
        decoder.options = {"err_detect": "crccheck+explode"}
    count = 0
    for packet in file.demux(stream):
        inspection.see(packet)
        if not packet.size and packet.pts is not None:
            continue  # a repeated frame, which the decoder would take for the end
        try:
            pictures = packet.decode()
        except av.FFmpegError as error:
            raise ValueError(f"it is damaged near frame {count} ({reason(error)})") from None
        for picture in pictures:
            if picture.is_corrupt:
                raise ValueError(f"it is damaged near frame {count}")
            count += 1
            yield picture
    inspection.finish()
    if not count:
        raise ValueError("it has no frames")


def _frames(
    pictures: Iterator[Any], stream: Any, clock: _Clock, rate: Fraction | None
) -> Iterator[Frame]:
    aspect, converter, turn = _fraction(stream.sample_aspect_ratio), Converter(), None
    for picture in pictures:
        if turn is None:
            turn = orientation(picture)
            aspect = 1 / aspect if aspect and turn["transpose"] else aspect
        stated = matroska.stated_white(stream.metadata, picture.format.name)
        pixels, white = converter.samples(picture, keeps_values=stated is not None)
        time, duration = clock.read(picture)
        yield Frame(oriented(pixels, **turn), time, stated or white, duration, rate, aspect)


def _fraction(ratio: Any) -> Fraction | None:
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def _rate(stream: Any, container: Container) -> Fraction | None:
    """Return the nominal frames in a second, with FFmpeg's rounding of NTSC rates undone."""
    rate, average = _fraction(stream.guessed_rate), _fraction(stream.average_rate)
    # Matroska states its rate, which FFmpeg gives as the average, up to a limit.
    if average and (not rate or (container is CONTAINERS["matroska"] and average < 30_000)):
        rate = average
    if rate and rate.denominator > 1:
        # Matroska states a frame's nanoseconds, from which FFmpeg makes 19001/317 of 60000/1001.
        ntsc = Fraction(round(rate * Fraction(1001, 1000)) * 1000, 1001)
        return ntsc if abs(ntsc - rate) < rate / 10**6 else rate
    return rate


class _Clock:
    """A clock undoes the rounding of time stamps, for as long as they agree with the stated rate.

    Matroska and FLV count in milliseconds, which hold neither 30 nor 5,000 frames a second.
    """

    def __init__(self, stream: Any, container: Container, rate: Fraction | None) -> None:
        self._stamp, self._start = container.clock, stream.start_time or 0
        self._zero: int | None = self._start if container.starts_anywhere else 0
        if container.clock == "dts":
            self._zero = None
        # In units that make both whole, since fractions would cost more than a small frame.
        tick, period = _fraction(stream.time_base) or Fraction(0), 1 / rate if rate else Fraction(0)
        self._units = math.lcm(tick.denominator, period.denominator)
        self._tick, self._period = int(tick * self._units), int(period * self._units)
        self._is_regular = bool(rate)
        self._last: int | None = None

    def read(self, picture: Any) -> tuple[Fraction | None, Fraction | None]:
        """Return the picture's time and duration."""
        if not self._stamp:
            return None, None
        ticks, duration = getattr(picture, self._stamp), picture.duration * self._tick
        if duration and abs(duration - self._period) < self._tick:
            duration = self._period
        return (
            None if ticks is None else Fraction(self._time(ticks), self._units),
            Fraction(duration, self._units) if duration > 0 else None,
        )

    def _time(self, ticks: int) -> int:
        """Return a time stamp in the clock's units, moved to the frame period's grid if it fits."""
        if self._zero is None:  # a decoder that reorders frames gives each some packets later
            self._zero = ticks - self._start
        time, period, last = (ticks - self._zero) * self._tick, self._period, self._last
        if self._is_regular:
            nearest = time + period // 2 - (time + period // 2 - (last or 0)) % period
            following = nearest if last is None else last + period
            fitting = [each for each in (following, nearest) if 2 * abs(each - time) <= self._tick]
            self._is_regular = bool(fitting) or last is None
            time = self._last = fitting[0] if fitting else time
        return time
