"""This module defines errors that say where, what, and what to try, and renders them."""

from __future__ import annotations

import linecache
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import TracebackType

_MAX_SHOWN = 400  # characters of a line; generated sources have far longer ones


@dataclass(frozen=True, slots=True)
class Span:
    """A span is a part of a source line. Lines and columns count from 1; column 0 is all of it."""

    file: str
    line: int
    column: int = 0
    width: int = 1
    text: str | None = field(default=None, compare=False)
    """The source line. Without it, the line is looked up as a traceback would."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column else "")

    def source_line(self) -> str:
        text = linecache.getline(self.file, self.line) if self.text is None else self.text
        return text.rstrip()

    def _excerpt(self) -> list[str]:
        """Return the line, and under it a mark at the span."""
        line = self.source_line()
        indent = len(line) - len(line.lstrip())
        if not line:
            return []
        start = indent if len(line) <= _MAX_SHOWN else max(indent, self.column - _MAX_SHOWN // 2)
        end = min(len(line), start + _MAX_SHOWN)
        before = "    ..." if start > indent else "    "
        after = "..." if end < len(line) else ""
        lines = [before + line[start:end].replace("\t", " ") + after]
        if indent < self.column <= len(line) + 1:
            width = min(self.width, end - self.column + 1)
            lines.append(" " * (len(before) + self.column - start - 1) + "^" + "~" * (width - 1))
        return lines


@dataclass(frozen=True)
class Diagnostic:
    """A diagnostic is one problem, with its source span, a hint and notes."""

    message: str
    span: Span | None = None
    hint: str | None = None
    notes: tuple[Diagnostic, ...] = ()

    def render(self, severity: str = "error") -> str:
        message = "\n".join(map(_shortened, self.message.split("\n")))
        if self.span is None:
            lines = [f"{severity}: {message}"]
        else:
            lines = [f"{self.span}: {severity}: {message}", *self.span._excerpt()]
        lines += [note.render("note") for note in self.notes]
        if self.hint:
            lines.append(f"hint: {self.hint}")
        return "\n".join(lines)


def _shortened(line: str) -> str:
    return line if len(line) < 5 * _MAX_SHOWN else f"{line[:_MAX_SHOWN]}...{line[-_MAX_SHOWN:]}"


class Error(Exception):
    """Something is wrong with a program, a file or an argument that the user gave."""

    __module__ = "vsoc"

    def __init__(
        self,
        problem: str | Iterable[Diagnostic],
        span: Span | None = None,
        *,
        hint: str | None = None,
        notes: Iterable[Diagnostic] = (),
    ) -> None:
        if isinstance(problem, str):
            problem = [Diagnostic(problem, span, hint, tuple(notes))]
        self.diagnostics = tuple(problem)
        """Each problem, with its `message`, and a `hint` and a `span` that may be None."""
        super().__init__(self.diagnostics)

    def render(self) -> str:
        """Return the text that a command prints."""
        return "\n".join(diagnostic.render() for diagnostic in self.diagnostics)

    def __str__(self) -> str:
        # A traceback has just said "Error:" itself.
        return self.render().removeprefix("error: ")


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    """Return a hint with the known name nearest to a misspelt one, if any is near."""
    import difflib

    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f"did you mean '{by_folded[nearest[0]]}'?" if nearest else None


def traceback_spans(traceback: TracebackType | None) -> list[Span]:
    """Return the lines that an exception passed through, outermost first."""
    spans = []
    while traceback is not None:
        spans.append(Span(traceback.tb_frame.f_code.co_filename, traceback.tb_lineno))
        traceback = traceback.tb_next
    return spans
