"""A playback says which picture of a scene is there at a master cycle, and for how long."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

import numpy.typing as npt

from vsoc.arguments import real
from vsoc.config import ChipConfig
from vsoc.sim.scene import Light, SceneError, Still, light_of
from vsoc.support import video
from vsoc.support.arrays import Picture
from vsoc.support.diagnostics import Error, traceback_spans

Source = Still | Callable[[float], npt.ArrayLike]

_ENDINGS = ("error", "hold", "loop")
_MIN_DEFAULT_STEP = 128
_LAST_TICK = 2**63


class SceneEnded(SceneError, EOFError):
    """A row was exposed after the end of a video."""


@dataclass(frozen=True, eq=False)
class Scene:
    """An array, an image or video file, or a function of simulated seconds, with options."""

    source: Source
    """What `VSoC` takes as a scene."""
    _: KW_ONLY
    white: float | None = None
    """The value that gives grey level 255 in the nominal exposure. Others may be far above it."""
    rate: float | None = None
    """Pictures in a simulated second: a video's frames, or the calls of a function."""
    end: Literal["error", "hold", "loop"] = "error"
    """What follows a video: "error", "hold" for its last frame, or "loop"."""

    def __post_init__(self) -> None:
        for name, low, high in ("white", 1e-30, 1e30), ("rate", 1e-6, 1e18):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, real(name, getattr(self, name), low, high))
        if not isinstance(self.end, str) or self.end not in _ENDINGS:
            raise SceneError(f"end must be 'error', 'hold' or 'loop', not {self.end!r}")


class Sample(NamedTuple):
    light: Light
    begin: int
    end: int | None
    """The first cycle after it, if there is one."""


class Playback(Protocol):
    def at(self, tick: int) -> Sample: ...


def playback(scene: Scene | Source, config: ChipConfig) -> Callable[[int], Playback]:
    """Check the scene. The result takes the cycle from which the chip sees it."""
    options = scene if isinstance(scene, Scene) else Scene(scene)
    source = options.source
    if callable(source):
        return lambda _: _Function(source, options, config)
    if isinstance(source, str | os.PathLike) and video.is_video(source):
        return _Video(source, options, config).starting
    if options.rate is not None:
        raise SceneError("a still scene has no rate", hint="rate is for a video or a function")
    light = light_of(source, config.rows, config.columns, options.white)
    return lambda _: _Still(light)


@dataclass(frozen=True)
class _Still:
    light: Light

    def at(self, tick: int) -> Sample:
        return Sample(self.light, 0, None)


class _Function:
    """Time is cut into equal steps, and each has the picture of its middle."""

    def __init__(self, function: Callable[[float], Any], scene: Scene, config: ChipConfig) -> None:
        self._function, self._white, self._config = function, scene.white, config
        # A row takes tens of cycles or more, so by default a rolling frame gets as many pictures.
        self._step = max(config.rows, _MIN_DEFAULT_STEP)
        if scene.rate is not None:
            self._step = min(max(1, round(config.clock_hz / scene.rate)), _LAST_TICK)

    def at(self, tick: int) -> Sample:
        begin, config = tick - tick % self._step, self._config
        seconds = (begin + self._step / 2) / config.clock_hz
        when = f"at t = {seconds:.9g} s"
        try:
            picture = self._function(seconds)
        except Exception as error:
            spans = traceback_spans(error.__traceback__)[1:]
            raise SceneError(
                f"the scene's function raised {type(error).__name__} {when}: {error}",
                spans[0] if spans else None,
                hint=None if spans else "it is called with the simulated time in seconds",
            ) from error
        if picture is None:
            raise SceneError(f"the scene's function returned None {when}", hint="return an array")
        light = light_of(picture, config.rows, config.columns, self._white, f"the scene {when}")
        return Sample(light, begin, begin + self._step)


class _Frame(NamedTuple):
    picture: video.Frame
    begin: int
    end: int


class _Video:
    """A video is decoded forwards, one frame at a time. Going back starts again from the first."""

    def __init__(self, path: str | os.PathLike[str], scene: Scene, config: ChipConfig) -> None:
        self._name, self._path = str(path), video.anchored(path)
        self._scene, self._config = scene, config
        self._start = 0
        self._length: int | None = None  # in cycles, once the end has been seen
        self._frames: Iterator[_Frame] = iter(())
        self._frame: _Frame | None = None
        self.at(0)  # a bad file is refused before it replaces a good scene

    def starting(self, tick: int) -> _Video:
        self._start = tick
        return self

    def at(self, tick: int) -> Sample:
        """Return the frame at a cycle, or what the scene's `end` asks for after the last."""
        start, ending = self._start, self._scene.end
        if tick < start:  # only after going back to a snapshot
            return Sample(self._light(self._seek(0)), 0, start)
        if self._length is None:
            self._seek(tick - start)
        if self._length is not None and tick - start >= self._length:
            if ending == "hold":
                return Sample(self._light(self._seek(self._length - 1)), start + self._length, None)
            if ending == "error":
                raise SceneEnded(
                    f"the video '{self._name}' has ended, after "
                    f"{self._length / self._config.clock_hz:.6g} s",
                    hint='Scene(path, end="hold") keeps its last frame, and end="loop" repeats it',
                )
            start = tick - (tick - start) % self._length
        frame = self._seek(tick - start)
        return Sample(self._light(frame), start + frame.begin, min(start + frame.end, _LAST_TICK))

    def _light(self, frame: _Frame) -> Light:
        rows, columns = self._config.rows, self._config.columns
        picture = Picture(frame.picture.pixels, frame.picture.white)
        return light_of(picture, rows, columns, self._scene.white, f"'{self._name}'")

    def _seek(self, tick: int) -> _Frame:
        """Return the frame at this cycle from the video's start, or else the last."""
        frame, self._frame = self._frame, None  # after an error, decoding starts afresh
        if frame is None or tick < frame.begin:
            self._frames = _timed_frames(self._path, self._scene.rate, self._config.clock_hz)
            frame = next(self._frames)
        while tick >= frame.end:
            following = next(self._frames, None)
            if following is None:
                self._length = frame.end
                break
            frame = following
        self._frame = frame
        return frame


def _timed_frames(path: Path, rate: float | None, clock_hz: float) -> Iterator[_Frame]:
    """Yield a video's frames with their cycles.

    Each lasts until the next, and the last as long as it states, or else as the one before.
    """
    period = 1 / Fraction(rate or video.DEFAULT_RATE)
    shown, origin, seconds, begin = None, Fraction(0), Fraction(0), 0

    def tick(time: Fraction) -> int:
        return math.ceil(time * Fraction(clock_hz))

    for frame in video.read_frames(path):
        if shown is None:
            origin = frame.time or origin
        else:
            if rate is None and frame.time is not None:
                period = max(frame.time - origin - seconds, Fraction(0))
            seconds += period
            yield _Frame(shown, begin, tick(seconds))
            begin = tick(seconds)
        shown = frame
    if shown is None:
        raise Error(f"the video '{path}' has no frames")
    if rate is None and shown.duration:
        period = shown.duration
    yield _Frame(shown, begin, max(begin + 1, tick(seconds + period)))
