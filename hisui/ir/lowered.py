"""What a front end hands to a target: a function's IR, with the types of its results."""

from __future__ import annotations

from dataclasses import replace

from hisui.ir.statements import Function
from hisui.signature import Port
from vsoc.support.records import value_record


@value_record
class Lowered:
    function: Function
    outputs: tuple[Port | None, ...]
    """None where a fragment leaves one as it was, and then the IR function lacks it."""
    streams: tuple[tuple[int, Port], ...]
    """For each `Yield`: which of the output streams it adds to, and the type of the item."""
    lists: tuple[tuple[str, ...], ...] = ()
    """For each output that is a list, the kinds of its items. Each of those is among `outputs`."""

    def next_attempt(self) -> Lowered:
        """Return the version that is compiled if one of this one's guards fails."""
        return replace(self, function=replace(self.function, attempt=self.function.attempt + 1))
