from vsoc.support.diagnostics import Error


class TranslationError(Error):
    """Python that the chip cannot run."""
