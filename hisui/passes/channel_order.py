"""For order="bgr", red and blue change places wherever pixels lie in memory.

Only the addresses of loads and stores change, so it costs nothing when the program runs. It assumes
the front end's IR, in which a pixel argument or result is an array with constant indices.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import Expr, Name, const, with_args, with_channel
from hisui.ir.lowered import Lowered
from hisui.ir.ops import Op
from hisui.ir.rename import rename
from hisui.signature import BGR_CHANNELS, Port


def exchange_red_and_blue(lowered: Lowered, ports: Sequence[Port]) -> Lowered:
    """Return the function for colours in the order BGR or BGRA. `ports` are those of its inputs."""
    function = lowered.function
    pixels = {
        name: BGR_CHANNELS[port.channels]
        for name, port in _interface(lowered, ports)
        if port.kind == "pixel" and port.channels in BGR_CHANNELS
    }

    def element(name: Name, indices: tuple[Expr, ...]) -> tuple[Expr, ...]:
        return const(pixels[name][indices[0].value]), *indices[1:]

    def on_read(node: Expr) -> Expr:
        if node.op is not Op.READ:
            return node
        if node.buffer in pixels:
            return with_args(node, element(node.buffer, node.args))
        order = BGR_CHANNELS.get(node.buffer.channels)
        return with_channel(node, order[node.channel]) if order else node

    def on_store(statement: s.Statement) -> s.Body:
        if not isinstance(statement, s.Store):
            return (statement,)
        if statement.buffer in pixels:
            return (replace(statement, indices=element(statement.buffer, statement.indices)),)
        order = BGR_CHANNELS.get(statement.buffer.channels)
        values = tuple(statement.values[each] for each in order) if order else statement.values
        return (replace(statement, values=values),)

    body = s.transform(rename(function.body, {}, on_read), on_store)
    return replace(lowered, function=replace(function, body=body))


def _interface(lowered: Lowered, ports: Sequence[Port]) -> Iterator[tuple[Name, Port]]:
    """Yield each input, output and item of a stream, with its type."""
    function = lowered.function
    yield from zip(function.inputs, ports, strict=True)
    yield from zip(function.outputs, filter(None, lowered.outputs), strict=True)
    for each in s.walk(function.body):
        if isinstance(each, s.Yield):
            yield each.item, lowered.streams[each.stream][1]
