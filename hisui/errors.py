from vsoc.support.diagnostics import Error


class SourceError(Error):
    """The program is wrong, or wrong for these arguments."""


class ArgumentError(Error):
    """An argument or an option is wrong."""


class RunError(Error):
    """The program went wrong while it ran."""
