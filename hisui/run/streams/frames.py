"""Files and iterables become streams of frames here, which several steps can read."""

from __future__ import annotations

import itertools
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from hisui.arguments import plain_array
from hisui.driver.definition import Definition
from hisui.errors import ArgumentError, RunError
from hisui.run.file_order import reordered_frames
from hisui.signature import Parameter
from vsoc.support.arrays import as_array
from vsoc.support.files import PathLike
from vsoc.support.video import Frame, anchored, is_read_once, read_frames, read_volume_frames

_FRAMES_AHEAD = 3
_SECONDS_TO_STOP = 2


class PixelIterator:
    """An iterator over the pixels of frames. `frames_of` gives them with their time stamps."""

    def __init__(self, frames: Iterator[Frame], is_live: bool) -> None:
        self._frames, self._is_live = frames, is_live

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._frames).pixels


def frames_of(pixels: PixelIterator) -> Iterator[Frame]:
    """Return the remaining frames with their time stamps."""
    return pixels._frames


def _is_live(pixels: PixelIterator) -> bool:
    return pixels._is_live


class Source:
    """Frames that several steps may read.

    Unless it can be opened again, what one reader has seen is kept until the others have too.
    """

    def __init__(
        self,
        name: str,
        open_frames: Callable[[], Iterator[Frame]],
        reopens: bool = False,
        path: Path | None = None,
        is_live: bool = False,
    ) -> None:
        self.is_live = is_live
        """Whether its next frame may not exist yet, so that no result may wait for that."""
        self.path = path
        """Where its frames come from, one for one."""
        self._name, self._open, self.reopens = name, open_frames, reopens
        self._source: Iterator[Frame] | None = None
        self._head: list[Frame] = []
        self._unread: Iterator[Frame] | None = None

    def first(self) -> Frame:
        """Return the first frame, which later readers still get. Raises RunError."""
        self._start()
        if not self._head:
            raise RunError(f"the stream '{self._name}' is empty, so it has no first frame")
        return self._head[0]

    def reader(self, is_last: bool) -> Iterator[Frame]:
        """Return all the frames. Unless `is_last`, they are also kept for a further reader."""
        if self.reopens and self._unread is not None:
            return self._open()
        mine = self._all() if self._unread is None else self._unread
        self._unread, mine = (iter(()), mine) if is_last or self.reopens else itertools.tee(mine)
        return mine

    def _start(self) -> Iterator[Frame]:
        if self._source is None:
            self._source = self._open()
            self._head += itertools.islice(self._source, 1)
        return self._source

    def _all(self) -> Iterator[Frame]:
        source = self._start()
        yield from self._head
        yield from source


def file_frames(definition: Definition, parameter: Parameter, path: PathLike) -> Iterator[Frame]:
    """Return the frames at a path, of the kind and the order of colours that the function takes."""
    read = read_volume_frames if definition.takes_volumes(parameter) else read_frames
    return reordered_frames(read(path), path, definition.settings.order)


def to_source(definition: Definition, parameter: Parameter, value: Any) -> Source:
    """Take a path or an iterable of images or volumes as the argument of a stream parameter."""
    name = parameter.name
    if isinstance(value, str | os.PathLike):
        path = anchored(value)
        return Source(
            name,
            lambda: prefetched(file_frames(definition, parameter, path)),
            reopens=not is_read_once(path),
            path=path,
            is_live=is_read_once(path),
        )
    if isinstance(value, PixelIterator):  # another function's result, whose times are kept
        return Source(name, lambda: frames_of(value), is_live=_is_live(value))
    if not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0:
        problem = (
            f"'{name}' must be an iterable of images or a video's path, not {type(value).__name__}"
        )
        raise ArgumentError(problem, parameter.span)
    if isinstance(value, Sequence | np.ndarray):
        items = tuple(value) if isinstance(value, list | deque) else value  # as they are now
        return Source(name, lambda: _as_frames(name, items), reopens=True)
    # A camera may hand out one buffer again and again.
    images = (plain_array(parameter, each) for each in value)
    return Source(name, lambda: (Frame(np.array(each)) for each in images), is_live=True)


def _as_frames(name: str, images: Iterable[Any]) -> Iterator[Frame]:
    for index, image in enumerate(images):
        yield Frame(as_array(image, f"frame {index} of '{name}'"))


def prefetched(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Yield the same frames, made on another thread while the earlier ones are in use."""
    ready: queue.Queue[Frame | BaseException | None] = queue.Queue(_FRAMES_AHEAD)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            for frame in frames:
                ready.put(frame)
                if abandoned.is_set():
                    return
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    producer = threading.Thread(target=produce, name="hisui-frames", daemon=True)
    producer.start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        abandoned.set()
        while not ready.empty():  # lets a waiting put go on
            ready.get()
        if threading.current_thread() is not producer:
            producer.join(_SECONDS_TO_STOP)  # native code must not meet the interpreter's exit
