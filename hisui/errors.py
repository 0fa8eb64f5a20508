from vsoc.support.diagnostics import Error


class SourceError(Error):
    """The program is wrong, or wrong for these arguments."""


class ArgumentError(Error):
    """An argument or an option is wrong."""


class RunError(Error):
    """The program went wrong while it ran."""


def out_of_memory() -> RunError:
    return RunError("there is not enough memory for an image or array")


def argument_too_large() -> ArgumentError:
    return ArgumentError("an argument has more than 2^30 rows or columns")
