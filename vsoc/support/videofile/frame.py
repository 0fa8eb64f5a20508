"""This module defines a frame of a stream, with what its source states about it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from fractions import Fraction
from operator import attrgetter
from typing import Any, NamedTuple

DEFAULT_RATE = 25


class Frame(NamedTuple):
    """Each field but the pixels is None where the source does not state it."""

    pixels: Any
    time: Fraction | None = None
    """When it appears, in seconds."""
    white: int | None = None
    """The value of full brightness."""
    duration: Fraction | None = None
    """How long it stays if no frame follows, in seconds."""
    rate: Fraction | None = None
    """The video's nominal number of frames in a second."""
    pixel_aspect: Fraction | None = None
    """A pixel's width over its height."""
    is_volume: bool | None = None
    """Whether the pixels are [z, y, x] or [z, y, x, channel]."""

    def with_pixels(self, pixels: Any) -> Frame:
        """Return a result that was computed from this frame. Only the same type keeps its white."""
        is_alike = getattr(pixels, "dtype", None) == getattr(self.pixels, "dtype", None)
        return self._replace(pixels=pixels, white=self.white if is_alike else None)

    @property
    def period(self) -> Fraction:
        """The nominal time between two frames."""
        return 1 / Fraction(self.rate or DEFAULT_RATE)


def spread(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Make frames that have one time, such as those made from one frame, share its duration."""
    for time, group in itertools.groupby(frames, attrgetter("time")):
        if time is None:
            yield from group
            continue
        siblings = list(group)
        first, count = siblings[0], len(siblings)
        step, rate = (first.duration or first.period) / count, count / first.period
        for index, frame in enumerate(siblings):
            yield frame._replace(time=time + index * step, duration=step, rate=rate)


def in_sequence(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Give each frame a time after that of the one before.

    Where times are missing, or start again as in recordings that were joined, a frame follows the
    end of the one before, and the later ones move with it.
    """
    last, end, shift = None, Fraction(0), Fraction(0)
    for frame in frames:
        time = end if frame.time is None else frame.time + shift
        if last is not None and time <= last:
            time, shift = end, shift + end - time
        last, end = time, time + (frame.duration or frame.period)
        yield frame._replace(time=time)
