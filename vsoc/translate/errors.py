"""The translator raises and warns with these classes."""

from vsoc.support.diagnostics import Error, Span

MAX_STATEMENTS = 100_000  # of a function; no program memory holds so many


class TranslationError(Error):
    """The chip cannot run this Python."""


class TranslationWarning(UserWarning):
    """The chip can run this Python, but it is unlikely to be what was meant."""


def too_long(cause: str, span: Span) -> TranslationError:
    problem = f"with {cause}, this function exceeds {MAX_STATEMENTS:,} statements"
    return TranslationError(problem, span)
