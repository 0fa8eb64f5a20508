"""The statements that stay on the host, as a function for the CPU's compiler."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from hisui.analysis.effects import lasting_writes
from hisui.driver.passes import schedule_for_cpu
from hisui.ir import statements as s
from hisui.ir.exprs import MAX_EXTENT, Buffer, Name, extents, name_text, var
from hisui.ir.ops import Op
from hisui.ir.rename import Namer, rename
from hisui.ir.types import I32
from hisui.opencl.units import names_used
from hisui.options import ISAS, Options
from hisui.signature import Port
from hisui.targets.cpu.compiler import compile_emitted, emit
from hisui.targets.cpu.native import NativeKernel
from vsoc.support.properties import cached_property


@dataclass(frozen=True, eq=False)
class OnHost(s.Statement):
    function: s.Function
    """It changes none of its arguments."""
    arguments: tuple[Name, ...]
    results: tuple[Name, ...]
    reasons: tuple[str, ...]
    options: Options

    @cached_property
    def kernel(self) -> NativeKernel:
        sent = {e.stream: e.item for e in s.walk(self.function.body) if isinstance(e, s.Yield)}
        unused = Port("number", "int32")
        streams = [
            (k, _port(sent[k]) if k in sent else unused) for k in range(max(sent, default=-1) + 1)
        ]
        inputs, outputs = (
            list(map(_port, e)) for e in (self.function.inputs, self.function.outputs)
        )
        emitted = emit(schedule_for_cpu(self.function, ISAS[self.options.isa][0]))
        library, facts = compile_emitted(emitted, self.options.isa, outputs, streams)
        return NativeKernel(facts, library, inputs, self.options)


def _port(name: Name) -> Port:
    if isinstance(name, Buffer):
        return Port("image", name.type.name, name.channels)
    return Port("number", name.type.name)


def is_outline(name: Name) -> bool:
    """Whether it is an image of which only the size matters."""
    return isinstance(name, Buffer) and not name.channels


def cut_out(
    name: str, body: s.Body, wanted: set[Name], reasons: Iterable[str], options: Options
) -> OnHost:
    """`wanted` is what may be read after it."""

    def plain(each: s.Statement) -> s.Body:
        if isinstance(each, s.Allocate):
            return (replace(each, output=None),)
        return () if isinstance(each, s.Release) else (each,)

    body = s.transform(body, plain)
    lasting = lasting_writes(body)
    results = [each for each in lasting if each in wanted and not is_outline(each)]
    tables = (node.buffer for node in s.nodes_in(body) if node.op == Op.READ)
    sent = (each for statement in s.walk(body) for each in sorted(statement.reads(), key=name_text))
    names = list(dict.fromkeys([*names_used(body), *tables, *sent, *s.written_in(body)]))
    own = {*s.counters_in(body), *s.written_in(body)}.difference(lasting)

    arguments: list[Name] = []
    inputs: list[Name] = []
    start: list[s.Statement] = []
    for each in (each for each in names if each not in own):
        if isinstance(each, Buffer) and is_outline(each):
            sides = [var(f"{each}_{axis}_", I32, (0, MAX_EXTENT)) for axis in ("width", "height")]
            arguments += extents(each)
            inputs += sides
            start.append(s.Allocate(each, (sides[0], sides[1]), zero=False))
        else:
            arguments.append(each)
            inputs.append(each)
            start += [s.Unshare(each)] if isinstance(each, Buffer) and each in lasting else []
    # The passes run on it again, and would give the same names again.
    fresh = Namer("h")
    new = {each: fresh(each) for each in dict.fromkeys([*names, *inputs, *s.counters_in(body)])}
    taken, given = (tuple(new[each] for each in side) for side in (inputs, results))
    function = s.Function(name, taken, given, rename((*start, *body), new))
    return OnHost(function, tuple(arguments), tuple(results), tuple(reasons), options)
