"""The inputs and outputs of an IR function are made here, and tied to the program's values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hisui.errors import SourceError
from hisui.front import constants, lists, syntax, variables
from hisui.front.context import Context
from hisui.front.values import (
    BORDERS,
    Grid,
    ImageList,
    Numbers,
    StreamValue,
    Unset,
    Value,
    converted,
    operand_type,
    promoted,
    shortened,
)
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Name, cast, const, read
from hisui.ir.ops import Border
from hisui.ir.types import BOOL, BY_NAME, I32, I64, INT
from hisui.signature import LISTS, Parameter, Port
from vsoc.support.diagnostics import Span


class Interface:
    """Collects those of the function that is called from outside."""

    def __init__(self, context: Context, function: syntax.Function) -> None:
        self._context, self._function = context, function
        self.inputs: list[Name] = []
        self.outputs: list[Name] = []

    def arguments(self, ports: Sequence[Port], lengths: Sequence[int]) -> list[Value]:
        """Add an input for each port, and return the value of each parameter."""
        remaining, counts = iter(ports), iter(lengths)

        def argument(parameter: Parameter) -> Value:
            name, span = parameter.name, parameter.span
            if parameter.type in LISTS:
                items = (self._add_input(name, next(remaining), span) for _ in range(next(counts)))
                return ImageList(tuple(lists.as_item(each, span) for each in items))
            if parameter.type == "stream":
                return StreamValue(None)
            return self._add_input(name, next(remaining), span)

        return list(map(argument, self._function.inputs))

    def add_outputs(
        self, results: Sequence[Value], given: Mapping[str, Value]
    ) -> tuple[Port | None, ...]:
        """Return the results' types. A fragment has none for what is still as it was `given`."""
        function = self._function
        writes = Counter(name for each in s.walk(self._context.out) for name in each.writes())
        return tuple(
            None
            if function.is_fragment and _is_unchanged(result, given.get(output.name), writes)
            else self._add_output(result, keeps_value=output.is_const)
            for output, whole in zip(function.outputs, results, strict=True)
            if output.type != "stream"
            for result in _parts_of(whole, output, function)
        )

    def _add_input(self, name: str, port: Port, span: Span) -> Value:
        """Add an input to the IR function, and return its value."""
        context, kind = self._context, BY_NAME[port.dtype]
        exact = INT if port.is_untyped and kind is I64 else None
        if port.value:
            is_number = port.kind == "number"
            self.inputs.append(
                context.variable(name, kind)
                if is_number
                else context.buffer(name, kind, 1, port.axes)
            )
            known = constants.from_port(context, port)
            if exact and isinstance(known, Numbers):
                return shortened(converted(known, INT))
            return known
        if port.kind == "number":
            self.inputs.append(variable := context.variable(name, kind))
            slot = variables.slot_for(context, name, None if port.is_untyped else kind, span)
            return Numbers((cast(exact or kind, variable),), slot=slot)
        buffer = context.buffer(name, kind, 1 if port.kind == "pixel" else port.channels, port.axes)
        self.inputs.append(buffer)
        if port.kind == "pixel":
            items = (read(buffer, (const(x), ZERO), 0, Border.CLAMP) for x in range(port.channels))
            kind = exact or (kind if port.is_untyped else promoted(kind))
            return Numbers(tuple(cast(kind, item) for item in items), is_pixel=True)
        grid = context.with_current_size(Grid(buffer, ZERO, ZERO, port.rank))
        grid = replace(grid, is_border_set=port.is_border_set)
        if port.border == "constant":
            problem = f"the border of '{name}' is a variable, so it must be set in the frame block"
            raise SourceError(problem, span)
        if port.border in BORDERS:
            return replace(grid, border=Border(port.border))
        outside = const(float(port.border) if kind.is_real else int(port.border), kind)
        return replace(grid, border=Border.CONSTANT, outside=outside)

    def _add_output(self, value: Value, *, keeps_value: bool) -> Port | None:
        """Add an output to the IR function, and return its type, which may hold its value."""
        is_untyped = False
        if isinstance(value, Numbers):
            is_untyped = self._function.is_fragment and not (value.slot and value.slot.declared)
            is_untyped &= value.type is not I64
            if is_untyped and operand_type(value.type) in (I32, INT) and value.type is not BOOL:
                value = converted(value, I64)
            value = variables.as_result(self._context, value)
        port = self._add_result(value)
        port = port._replace(is_untyped=True) if port and is_untyped else port
        return constants.with_value(port, value) if port and keeps_value else port

    def _add_result(self, value: Value) -> Port | None:
        context = self._context
        if isinstance(value, Grid):
            self.outputs.append(
                context.share(context.buffer_like("result", value.buffer), value).buffer
            )
            return value.port()._replace(is_border_set=value.is_border_set)
        if not isinstance(value, Numbers):
            return None
        if not value.is_pixel:
            self.outputs.append(result := context.variable("result", value.type))
            context.out.append(s.Assign(result, value.items[0]))
            return Port("number", value.type.name)
        self.outputs.append(context.new_array("result", [value.items]))
        return Port("pixel", value.type.name, len(value.items))


def _is_unchanged(result: Value, given: Value | None, writes: Counter[Name]) -> bool:
    """Tell whether a fragment's output is still the input that it was given."""
    if isinstance(result, Grid) and isinstance(given, Grid):
        return (
            result.buffer == given.buffer
            and writes[given.buffer] == 1
            and result.is_like(given)
            and result.is_border_set == given.is_border_set
        )
    return result is given and isinstance(result, Numbers) and not result.is_variable


def _parts_of(result: Value, output: Parameter, function: syntax.Function) -> Sequence[Value]:
    """Return what a result leaves the program as: itself, or the items of a list."""
    if not isinstance(result, ImageList):
        return [result]
    if function.is_fragment:
        problem = f"the list '{output.name}' cannot cross into or out of a frame block"
        hint = "make it in the block, or keep its items in variables of their own"
        raise SourceError(problem, _last_mention(output.name, function), hint=hint)
    for index, item in enumerate(result.items):
        if isinstance(item, Unset):
            problem = f"the output '{output.name}[{index}]' is not given a value on every path"
            raise SourceError(problem, output.span)
    return result.items


def _last_mention(name: str, function: syntax.Function) -> Span:
    names = (each for each in syntax.walk([function.body]) if isinstance(each, syntax.Name))
    return [function.span, *(each.span for each in names if each.name == name)][-1]
