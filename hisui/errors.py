"""Hisui's errors, and those that several modules raise."""

from collections.abc import Callable, Collection

from vsoc.support.diagnostics import Error, Span, did_you_mean

CELL = "<cell>"
"""Stands for the file of a program in a notebook."""
GUARD_FAILED = "a size or a number is larger than this version of the code assumes"
"""The message of a RunError that no user sees, since the function's next attempt takes over."""


class _HisuiError(Error):
    @property
    def _render_traceback_(self) -> Callable[[], list[str]]:
        """Give IPython the text to show for a mistake in a cell, in place of a traceback."""
        spans = (it.span for each in self.diagnostics for it in (each, *each.notes))
        if not any(span and span.file == CELL for span in spans):
            raise AttributeError("_render_traceback_")
        return self.render().splitlines


class SourceError(_HisuiError):
    """The program is wrong, or wrong for these arguments."""


class ArgumentError(_HisuiError):
    """An argument or an option is wrong."""


class RunError(_HisuiError):
    """The program went wrong while it ran."""


class UnknownFunction(Error, AttributeError):
    """A program is asked for a function that it does not have."""


def unknown_function(name: str, known: Collection[str]) -> UnknownFunction:
    hint = did_you_mean(name, known) or f"it has {', '.join(known) or 'none'}"
    return UnknownFunction(f"the program has no function '{name}'", hint=hint)


def out_of_memory() -> RunError:
    return RunError("there is not enough memory for an image or array")


def argument_too_large() -> ArgumentError:
    return ArgumentError("an argument has more than 2^30 rows or columns")


def output_without_value(name: str, span: Span) -> RunError:
    """Return the error for an output of a stream function that no step has set."""
    hint = "give it one before the frame block, such as the stream's first frame"
    return RunError(f"the output '{name}' is not given a value on every path", span, hint=hint)
