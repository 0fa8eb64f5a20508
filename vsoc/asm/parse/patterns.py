"""A pattern is the shape of an operand, such as `expr(reg)` or `(u8),'y'`: types between marks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from vsoc.asm.parse.syntax import AssemblyError, Operand, outside_brackets, split_at_commas

_MAX_WAYS = 1000
_PIECES = re.compile(r"""'([^']+)'|"([^"]+)"|(?P<type>\w+)|(\S)""")
_BRACKETLESS = r"""(\s*[^\s()\[\]"'][^()\[\]"']*)"""


class Pattern(NamedTuple):
    """A pattern describes one operand. `marks` has the literal text around the `types`."""

    types: tuple[str, ...]
    marks: tuple[re.Pattern[str] | None, ...]
    weight: int
    """The number of literal pieces. Without any, it is a single type."""
    text: str
    sign: str
    """Punctuation that every operand of this shape has, to rule most others out at a glance."""
    simple: re.Pattern[str] | None
    """A quick expression for operands without brackets, if there is then only one way to cut."""

    def splits(self, operand: Operand) -> list[list[Operand]]:
        """Return each way to cut an operand at the marks, as the text left for each type."""
        first = self.marks[0]
        if self.sign not in operand.text or (first and not first.match(operand.text)):
            return []
        if found := self.simple and self.simple.fullmatch(operand.text):
            return [[operand.part(*found.span(n + 1)) for n in range(len(self.types))]]
        return [[operand.part(*cut) for cut in cuts] for cuts in _cuts(self.marks, operand.text)]


@lru_cache(maxsize=1024)
def parse_patterns(text: str, ignore_case: bool) -> tuple[Pattern, ...]:
    """Parse the patterns of an operation's operands.

    Operands are divided by commas, and also where two types have nothing between them.
    """
    operands: list[list[re.Match[str]]] = []
    for part in split_at_commas(text):
        operands.append([])
        for piece in _PIECES.finditer(part):
            if piece["type"] and operands[-1] and operands[-1][-1]["type"]:
                operands.append([])
            operands[-1].append(piece)
    return tuple(_pattern(pieces, ignore_case) for pieces in operands if pieces)


def _pattern(pieces: list[re.Match[str]], ignore_case: bool) -> Pattern:
    text = pieces[0].string[pieces[0].start() : pieces[-1].end()]
    types: list[str] = []
    literals: list[list[str]] = [[]]
    depth = 0
    for piece in pieces:
        if piece["type"]:
            types.append(piece["type"])
            literals.append([])
        else:
            literals[-1].append(piece[piece.lastindex or 0])
            depth += (piece[0] in "([") - (piece[0] in ")]")
    if depth:
        raise AssemblyError(f"the brackets of the pattern {text!r} do not pair up")
    marks = tuple(_mark(each, ignore_case) if each else None for each in literals)
    sign = next((piece[0] for piece in pieces if piece.lastindex == 4), "")
    weight, simple = sum(map(len, literals)), None
    if weight and all(each[0] in "()[]" for each in literals[1:-1]):
        whole = _BRACKETLESS.join(mark.pattern if mark else "" for mark in marks)
        simple = re.compile(whole, re.IGNORECASE if ignore_case else 0)
    return Pattern(tuple(types), marks, weight, text, sign, simple)


def _mark(literals: list[str], ignore_case: bool) -> re.Pattern[str]:
    """Return the regular expression for a run of literals.

    Blanks may stand between the literals, and a word does not match a part of another.
    """
    escaped = []
    for literal in literals:
        word_start = r"\b" if literal[0].isalpha() else ""
        word_end = r"(?![^\W\d])" if literal[-1].isalpha() else ""
        escaped.append(word_start + re.escape(literal) + word_end)
    return re.compile(r"\s*".join(escaped), re.IGNORECASE if ignore_case else 0)


_Cuts = tuple[tuple[int, int], ...]


@lru_cache(maxsize=4096)
def _cuts(marks: tuple[re.Pattern[str] | None, ...], text: str) -> tuple[_Cuts, ...]:
    """Return the ways to cut a text at the marks, as the start and the end of each type's part."""
    dead_ends = set()  # or the search would take exponential time where there is no way

    def from_mark(index: int, at: int) -> Iterator[_Cuts]:
        mark = marks[index]
        if mark is not None:
            found = mark.match(text, at)
            if found is None:
                return
            at = found.end()
        if index == len(marks) - 1:
            if at == len(text):
                yield ()
            return
        following = marks[index + 1]
        for end in _ends(text, at, following) if following else [len(text)]:
            if text[at:end].strip() and (index, end) not in dead_ends:
                rest = None
                for rest in from_mark(index + 1, end):
                    yield (at, end), *rest
                if rest is None:
                    dead_ends.add((index, end))

    return tuple(islice(from_mark(0, 0), _MAX_WAYS))


def _ends(text: str, start: int, mark: re.Pattern[str]) -> Iterator[int]:
    """Yield the offsets of a mark, other than in brackets or strings that open after `start`."""
    for first, last in outside_brackets(text[start:]):
        at = start + first
        while (found := mark.search(text, at)) and found.start() < start + last:
            yield found.start()
            at = found.start() + 1
