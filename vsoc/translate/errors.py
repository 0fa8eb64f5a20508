from vsoc.support.diagnostics import Error


class TranslationError(Error):
    """Python that the chip cannot run."""


class TranslationWarning(UserWarning):
    """Python that the chip can run, but that is unlikely to be what was meant."""
