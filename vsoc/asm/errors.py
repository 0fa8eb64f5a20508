"""The errors of a run are collected, and each is given a line of the user's source."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from vsoc.asm.parse.sources import Source
from vsoc.asm.parse.syntax import MAX_ERRORS, AssemblyError
from vsoc.support.diagnostics import Diagnostic, Error, Span, traceback_spans

MACRO_TEXT = "<macro>"


class GiveUp(BaseException):
    """This ends the reading.

    It is not an Exception, so that it passes through users' operations.
    """


class Errors:
    """This collects distinct diagnostics, and gives up once there are too many."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self.found: dict[Diagnostic, None] = {}
        self._sources = sources
        self._count = 0

    def add(self, problem: Diagnostic) -> None:
        self.found[problem] = None
        self._count += 1
        # One wrong line in a repeated block is one error, but is not worth a million tries.
        if len(self.found) >= MAX_ERRORS or self._count >= 500 * MAX_ERRORS:
            raise GiveUp

    def add_exception(
        self, error: BaseException, span: Span, *, site: Span | None = None, in_python: bool = False
    ) -> None:
        """Add the diagnostics of an exception.

        `span` is the item that failed, and `site` the statement whose macro it is part of.
        """
        notes: tuple[Diagnostic, ...] = ()
        if lines := self._python_lines(error):
            if in_python and site is None:
                span = lines[-1]
            elif not isinstance(error, Error):
                notes = (Diagnostic("raised here", lines[-1]),)
        plain = [Diagnostic(f"{type(error).__name__}: {error}")]
        for found in error.diagnostics if isinstance(error, Error) else plain:
            found = replace(found, span=found.span or span, notes=found.notes + notes)
            assert found.span is not None
            if site is not None or found.span.file == MACRO_TEXT:
                found = at_statement(found, site or span)
            self.add(found)

    def report(self, more: Iterable[Diagnostic] = ()) -> None:
        """Raise AssemblyError with all that was found, and start afresh."""
        found = list(self.found | dict.fromkeys(more))
        self.found, self._count = {}, 0
        if found:
            raise AssemblyError(found[:MAX_ERRORS])

    def python_span(self, file: str, line: int) -> Span:
        lines = self._sources[file].lines if file in self._sources else []
        return Span(file, line, text="".join(lines[line - 1 : line]))

    def _python_lines(self, error: BaseException) -> list[Span]:
        spans = traceback_spans(error.__traceback__)
        return [self.python_span(at.file, at.line) for at in spans if at.file in self._sources]


def at_statement(found: Diagnostic, statement: Span) -> Diagnostic:
    """Move a problem in a macro to the line that uses it."""
    span = found.span
    if span is None:
        return replace(found, span=statement)
    if (span.file, span.line) == (statement.file, statement.line):
        return found
    note = "in the text that it expands to" if span.file == MACRO_TEXT else "it comes from here"
    return replace(found, span=statement, notes=(*found.notes, Diagnostic(note, span)))
