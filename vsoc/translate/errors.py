"""What the translator raises and warns of."""

from vsoc.support.diagnostics import Error, Span

MAX_STATEMENTS = 100_000  # of a function; no program memory holds so many


class TranslationError(Error):
    """Python that the chip cannot run."""


class TranslationWarning(UserWarning):
    """Python that the chip can run, but that is unlikely to be what was meant."""


def too_long(cause: str, span: Span) -> TranslationError:
    problem = f"with {cause}, this function exceeds {MAX_STATEMENTS:,} statements"
    return TranslationError(problem, span)
