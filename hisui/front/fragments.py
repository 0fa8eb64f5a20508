"""A fragment is a piece of a stream function that is compiled as an ordinary function."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from hisui.front import syntax
from hisui.front.lower import lower
from hisui.ir.lowered import Lowered
from hisui.signature import Parameter, Port
from vsoc.support.records import record


@record
class SyntaxFragment:
    """A step's `Fragment`, made of statements of the function `origin`."""

    module: syntax.Module
    origin: syntax.Function
    label: Hashable
    """Tells its statements apart from the others of the origin."""
    body: syntax.Block
    outputs: tuple[str, ...]
    streams: tuple[str, ...]
    """The streams in scope that it does not emit to."""
    sinks: tuple[str, ...]
    taps: frozenset[str]
    """The inputs that are read from streams, such as `f[-1]`."""
    is_repeated: bool
    """Whether it is the body of a frame block."""
    constants: frozenset[str]
    """The outputs that later steps take as constants, if they are known while compiling."""

    @property
    def key(self) -> Hashable:
        return self.origin.name, self.label, self.outputs, tuple(sorted(self.constants))

    def lower(self, inputs: Mapping[str, Port]) -> Lowered:
        origin, span = self.origin, self.origin.span
        # An output of the origin that has no value yet keeps its declared type.
        declared = {each.name: each.type for each in origin.outputs if each.name not in inputs}
        fixed = {each.name for each in origin.inputs if each.is_const}
        taken = [
            Parameter(name, "any", span, is_const=bool(inputs[name].value) and name in fixed)
            for name in inputs
        ]
        taken += [Parameter(name, "stream", span) for name in self.streams]
        given = [
            Parameter(name, declared.get(name, "any"), span, name in self.constants)
            for name in self.outputs
        ]
        given += [Parameter(name, "stream", span) for name in self.sinks]
        function = syntax.Function(
            origin.name,
            tuple(taken),
            tuple(given),
            self.body,
            span,
            is_fragment=True,
            is_repeated=self.is_repeated,
            read_only=self.taps,
        )
        return lower(self.module, function, tuple(inputs.values()))
