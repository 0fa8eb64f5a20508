"""Compiles the parts of a GPU schedule that stay on the host, with the CPU's target."""

from __future__ import annotations

from hisui.driver.passes import schedule_for_cpu
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Name
from hisui.options import ISAS, Options
from hisui.signature import SIZES_STREAM, Port
from hisui.targets.cpu.compiler import compile_emitted, emit
from hisui.targets.cpu.native import NativeKernel

_UNUSED_STREAM = Port("number", "int32")


def compile_for_host(function: s.Function, options: Options) -> NativeKernel:
    """Return native code for a function that has been cut out of another."""
    schedule = schedule_for_cpu(function, ISAS[options.isa][0])
    function, emitted = schedule.folded, emit(schedule)
    yields = (each for each in s.walk(function.body) if isinstance(each, s.Yield))
    items = {each.stream: _port(each.item) for each in yields}
    numbers = [*range(max(items, default=-1) + 1), SIZES_STREAM]
    streams = [(k, items.get(k, _UNUSED_STREAM)) for k in numbers]
    inputs, outputs = list(map(_port, function.inputs)), list(map(_port, function.outputs))
    library, facts = compile_emitted(emitted, options.isa, outputs, streams)
    return NativeKernel(facts, library, inputs, options)


def _port(name: Name) -> Port:
    if isinstance(name, Buffer):
        return Port("image", name.type.name, name.channels)
    return Port("number", name.type.name)
