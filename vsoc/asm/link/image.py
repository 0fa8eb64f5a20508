"""The linker makes an image for each processor: its words and their origins, as plain data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from vsoc.asm.parse.syntax import AssemblyError
from vsoc.support.arithmetic import ceil_div
from vsoc.support.diagnostics import Span
from vsoc.support.properties import cached_property

ENTRY = "main"
MAX_WORDS = 1 << 24
"""The most words in one table, or in a format that fills the gaps."""
MAX_PROGRAM_WORDS = 2 * MAX_WORDS


def split_words(number: int, bits: int, word_bits: int, endian: str | None) -> list[int]:
    """Cut a number into words, in the order of their addresses."""
    shifts = range(0, bits, word_bits)
    mask = (1 << word_bits) - 1
    return [number >> shift & mask for shift in (shifts if endian == "little" else shifts[::-1])]


class Flow(NamedTuple):
    falls_through: bool = True
    targets: tuple[int, ...] = ()
    calls: tuple[int, ...] = ()
    mentions: tuple[tuple[str, int], ...] = ()
    """The namespaces and addresses of the labels that its bits depend on."""


class Attribute(NamedTuple):
    name: str
    value: Any
    span: Span


class Placed(NamedTuple):
    """This is a node at its address."""

    address: int
    words: tuple[int, ...]
    text: str
    span: Span
    """Its line, or the one that `.loc` names."""
    source: Span
    section: str
    is_data: bool
    from_library: bool
    flow: Flow
    attributes: tuple[Attribute, ...]

    @property
    def end(self) -> int:
        return self.address + len(self.words)


@dataclass(frozen=True)
class Image:
    """An image is one processor's program."""

    spelling: str
    word_bits: int
    placed: tuple[Placed, ...]
    """The nodes in the order of their addresses; none is empty."""
    symbols: dict[str, int]
    """The addresses of its sections, and its constants."""
    labels: tuple[tuple[str, int], ...] = ()
    """Its sections, and the labels in them as `section.label`."""
    starts: tuple[int, ...] = ()
    """Where the processor may begin by itself: `main`, and each `.org`."""
    endian: str | None = None
    origin: int = 0
    """The address of `words[0]`."""

    @property
    def end(self) -> int:
        return self.placed[-1].end if self.placed else self.origin

    @property
    def word_bytes(self) -> int:
        return ceil_div(self.word_bits, 8)

    @cached_property
    def words(self) -> tuple[int, ...]:
        """All words from the origin on, with zeros in the gaps."""
        words = [0] * self._size()
        for each in self.placed:
            words[each.address - self.origin : each.end - self.origin] = each.words
        return tuple(words)

    @cached_property
    def spans(self) -> tuple[Span | None, ...]:
        """The source of each word; None for a library's, and in a gap."""
        spans: list[Span | None] = [None] * self._size()
        for each in self.placed:
            if not each.from_library:
                start = each.address - self.origin
                spans[start : start + len(each.words)] = [each.span] * len(each.words)
        return tuple(spans)

    def segments(self) -> list[tuple[int, list[int]]]:
        """Return the address and the words of each stretch without a gap."""
        segments: list[tuple[int, list[int]]] = []
        end = None
        for each in self.placed:
            if each.address != end:
                segments.append((each.address, []))
            segments[-1][1].extend(each.words)
            end = each.end
        return segments

    def to_bytes(self) -> bytes:
        return self.bytes_of(self.words)

    def bytes_of(self, words: tuple[int, ...] | list[int]) -> bytes:
        """Return each word in whole bytes, little-endian unless the image is big-endian."""
        size, data = self.word_bytes, bytearray()
        if size == 1:
            return bytes(words)
        for word in words:
            data += word.to_bytes(size, "big" if self.endian == "big" else "little")
        return bytes(data)

    def _size(self) -> int:
        if self.end - self.origin > MAX_WORDS:
            raise AssemblyError(
                f"the addresses of '{self.spelling}' run from {self.origin:#x} to {self.end:#x}, "
                "which is too far for one block of memory",
                self.placed[-1].span,
                hint="the formats hex and memh leave the gaps out",
            )
        return self.end - self.origin
