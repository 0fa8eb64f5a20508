"""This is the error that the debugging tools raise."""

from vsoc.support.diagnostics import Error


class DebugError(Error):
    """The debugger, a profile, a trace or a snapshot is used wrongly."""
