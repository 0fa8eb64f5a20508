"""This module shares the bytes of a file or a pipe between FFmpeg and the check for wholeness."""

from __future__ import annotations

import os
import sys
from types import SimpleNamespace
from typing import Any, BinaryIO

_PIPE_BLOCK = 1 << 16
_PIPE_HISTORY = 1 << 24  # enough for the index at the end of a NUT file


class Truncated(ValueError):
    def __init__(self) -> None:
        super().__init__("it is truncated")


class Interrupted(Exception):
    """This carries a Ctrl-C through PyAV."""


class Content:
    """This wraps an unbuffered file. Of a pipe, it keeps the bytes that a reader has yet to see."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._position = file, 0
        self._kept, self._kept_from = bytearray(), 0
        self._promised = 0
        self.size = file.seek(0, os.SEEK_END) if file.seekable() else None
        """The length in bytes. That of a pipe is known once it has ended."""

    def seekable(self) -> bool:
        return self._file.seekable()

    def for_ffmpeg(self) -> Any:
        """Return a file without a name, so that only the content decides the format.

        PyAV drops a KeyboardInterrupt that is raised while it reads. So it gets a file's own
        methods, which run no Python, or for a pipe one that raises Interrupted in its place.
        """
        if not self.seekable():
            return SimpleNamespace(read=self._read_pipe)
        self._file.seek(0)
        return SimpleNamespace(read=self._file.read, seek=self._file.seek, tell=self._file.tell)

    def _read_pipe(self, count: int) -> bytes:
        try:
            self._receive(self._position + 1)  # a live source need not fill the whole buffer
        except KeyboardInterrupt:
            raise Interrupted from None
        start = self._position - self._kept_from
        data = bytes(self._kept[start : start + count])
        self._position += len(data)
        return data

    def at(self, offset: int, count: int) -> bytes:
        """Return that many bytes, or as many as there are."""
        if self.seekable():
            count = min(count, (self.size or 0) - offset)
            return os.pread(self._file.fileno(), count, offset) if count > 0 else b""
        self._receive(offset + count)
        start = offset - self._kept_from
        return bytes(self._kept[start : start + count]) if start >= 0 else b""

    def exactly(self, offset: int, count: int) -> bytes:
        data = self.at(offset, count)
        if len(data) < count:
            raise Truncated
        return data

    def has_byte(self, offset: int) -> bool:
        return offset < self.size if self.size is not None else bool(self.at(offset, 1))

    def expect(self, end: int) -> None:
        """Note that the container states at least this length. A pipe is checked at its end."""
        self._promised = max(self._promised, end)
        if self.size is not None and self._promised > self.size:
            raise Truncated

    def finish(self) -> int:
        """Return the length, for which the rest of a pipe is read."""
        if self.size is None:
            self._receive(sys.maxsize)
        self.expect(0)
        return self.size or 0

    def release(self, offset: int = sys.maxsize) -> None:
        """Note that the check needs nothing before this offset any more, or nothing at all."""
        surplus = min(offset, self._position) - _PIPE_HISTORY - self._kept_from
        if surplus > 0 and self._kept:
            del self._kept[:surplus]
            self._kept_from += surplus

    def _receive(self, end: int) -> None:
        while self.size is None and self._kept_from + len(self._kept) < end:
            block = self._file.read(_PIPE_BLOCK)
            self._kept += block
            if not block:
                self.size = self._kept_from + len(self._kept)
