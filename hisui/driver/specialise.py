"""A function is lowered here for given or made-up arguments. Nothing is compiled or run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hisui.arguments import prepare
from hisui.driver.definition import Definition
from hisui.driver.guesses import first_valid
from hisui.driver.lists import without_lists
from hisui.errors import ArgumentError, SourceError, output_without_value
from hisui.ir import streams as ir
from hisui.ir.lowered import Lowered
from hisui.signature import IMAGE_TYPES, LISTS, MAX_RANK, NUMBER_TYPES, RASTERS, Parameter, Port

_USUAL_SIZE, _USUAL_VOLUME = (1080, 1920), (128, 256, 256)
_SMALL_GUESSES = ((1, (3,), 3), (1, (3, 3), 2), (2, (5,), 4), (3, (5, 5), 8))
"""A value for const numbers, a shape for const arrays, and a length for lists."""


def lower_for_arguments(definition: Definition, arguments: Sequence[Any]) -> list[Lowered]:
    """Return the function's IR, or for a stream function that of each step. Raises Error.

    A stream is given as a list of frames, and a step is lowered for each type of frame that can
    reach it.
    """
    definition, arguments = without_lists(definition, arguments)
    if not definition.has_streams:
        return [definition.lower(definition.prepare(arguments)[0])]
    graph = stream_graph(definition)
    types = _EdgeTypes(definition, graph)
    arguments = definition.signature.with_defaults(arguments)
    for parameter, edge, value in zip(definition.inputs, graph.inputs, arguments, strict=True):
        if isinstance(edge, ir.Stream):
            types.items[edge] = [_Item(None, frame) for frame in value]
        else:
            types.variables[edge] = prepare(parameter, value)[0]
    parts = [part for node in graph.nodes for part in types.infer(node)]
    for output, result in zip(definition.outputs, graph.outputs, strict=True):
        if output.type not in ("stream", "array") and result not in types.variables:
            raise output_without_value(output.name, output.span)
    return parts


def stream_graph(definition: Definition) -> ir.StreamFunction:
    """Return a stream function's graph for inputs that are files or lists."""
    return definition.graph(frozenset(it.name for it in definition.inputs if it.type == "stream"))


class _Item(NamedTuple):
    """An example of a stream's items."""

    made: str | None
    """Image or volume, if the program made it as one."""
    value: Any


def _made(port: Port) -> _Item:
    return _Item(port.kind if port.kind in RASTERS else None, _example(port))


class _EdgeTypes:
    """Types, carried through a stream function's graph from its inputs to its outputs."""

    def __init__(self, definition: Definition, graph: ir.StreamFunction) -> None:
        self.definition, self.graph = definition, graph
        self.items: dict[ir.Stream, list[_Item]] = {}
        """An example of each type that a stream's items may have, with its first in front."""
        self.variables: dict[ir.Variable, Port] = {}
        """A variable without a value is missing."""

    def infer(self, node: ir.Node) -> list[Lowered]:
        """Find the types of the node's results, and return the functions that it needs."""
        match node:
            case ir.Zero(variable, output):
                self.variables[variable] = Port("number", NUMBER_TYPES[output.type])
            case ir.Concatenate(result, first, second):
                self.items[result] = self.items[first] + self.items[second]
            case ir.Step():
                return list(self._step(node))
        return []

    def _step(self, step: ir.Step) -> Iterator[Lowered]:
        known = self.variables
        state = {name: known[each] for name, each in step.initial.items() if each in known}
        forwarded = step.loop.forwarded if step.loop else None
        self.items |= {each: [] for each in (*step.sinks, forwarded) if each}
        for inputs in self._inputs(step):
            yield (lowered := self.definition.lower_fragment(step.fragment, inputs | state))
            outputs = list(lowered.outputs)
            if step.loop and forwarded:
                self.items[forwarded].append(_made(outputs.pop() or inputs[step.loop.unit]))
            state |= {name: port for name, port in zip(step.results, outputs, strict=True) if port}
            for slot, port in lowered.streams:
                self.items[step.sinks[slot]].append(_made(port))
        known |= {each: state[name] for name, each in step.results.items() if name in state}

    def _inputs(self, step: ir.Step) -> Iterator[dict[str, Port]]:
        """Yield the types of the step's unit and taps, for each type of frame."""

        def frame_port(name: str, stream: ir.Stream, item: _Item) -> Port:
            made, value = item
            parameter = self.graph.frame_parameter(name, stream, step, made, np.ndim(value))
            return prepare(parameter, value)[0]

        tapped = [tap for tap in step.taps if isinstance(tap, ir.FirstFrame | ir.PairedFrame)]
        if not all(self.items[tap.stream] for tap in tapped):
            return  # constants rule out every emit() to that stream
        others = {
            tap.name: frame_port(tap.name, tap.stream, self.items[tap.stream][0]) for tap in tapped
        }
        if step.loop is None:
            yield others
            return
        unit, source = step.loop.unit, step.loop.source
        for frame in dict.fromkeys(frame_port(unit, source, each) for each in self.items[source]):
            inputs = {unit: frame}
            for tap in step.taps:
                is_index = isinstance(tap, ir.FrameIndex)
                inputs[tap.name] = ir.INDEX_PORT if is_index else others.get(tap.name, frame)
            yield inputs


def _example(port: Port) -> Any:
    """Return a value of that type which takes no memory."""
    shapes = {
        "image": (*_USUAL_SIZE, port.channels),
        "volume": (*_USUAL_VOLUME, port.channels),
        "array": (1,) * port.rank,
        "pixel": (port.channels,),
    }
    zero = np.zeros((), port.dtype)
    return zero.item() if port.kind == "number" else np.broadcast_to(zero, shapes[port.kind])


def example_arguments(
    definition: Definition, types: Sequence[str], values: Mapping[str, Any], length: int = 3
) -> list[Any]:
    """Make up arguments of types such as uint8x3 and int32[], or of the first guess that suits.

    Some inputs have `values`, by name. Each const input needs one, unless it has a default. A
    list has that `length`, unless its type gives another.
    """
    for each in definition.inputs:
        if each.is_const and each.name not in values:
            if each.default is None:
                problem = f"'{each.name}' is const, so the code depends on its value"
                raise ArgumentError(
                    problem, each.span, hint=f"give it with --set {each.name}=VALUE"
                )
            values = {**values, each.name: each.default_argument()}
    made_up = [each for each in definition.inputs if each.name not in values]
    typed = [each for each in made_up if each.type not in NUMBER_TYPES]
    if types and len(types) != len(typed):
        names = ", ".join(each.name for each in typed)
        raise ArgumentError(
            f"{definition.name} needs {len(typed)} type(s) ({names}), not {len(types)}"
        )

    def argument(parameter: Parameter, texts: Iterator[str]) -> Any:
        if parameter.name in values:
            return values[parameter.name]
        if parameter.type in NUMBER_TYPES:
            return parameter.default or 0
        if parameter.type in LISTS:
            return _example_list(parameter, next(texts), length)
        return _example_of(parameter, next(texts), _kind_of(definition, parameter))

    def checked(choice: Sequence[str]) -> list[Any]:
        texts = iter(choice)
        arguments = [argument(each, texts) for each in definition.inputs]
        lower_for_arguments(definition, arguments)
        return arguments

    return checked(types) if types else first_valid([each.type for each in typed], checked)


def check_function(definition: Definition, types: Sequence[str], values: Mapping[str, Any]) -> None:
    """Check a function on made-up arguments. A few const values and lengths of lists are tried."""
    unknown = [
        each
        for each in definition.inputs
        if each.is_const and each.default is None and each.name not in values
    ]
    errors = []
    for guess, shape, length in _SMALL_GUESSES[: None if unknown or definition.has_lists else 1]:
        array = np.full(shape, guess, np.int32)
        guessed = {
            each.name: {"array": array, "bool": guess == 1}.get(each.type, guess)
            for each in unknown
        }
        try:
            example_arguments(definition, types, {**guessed, **values}, length)
        except SourceError as error:
            errors.append(error)
        else:
            return
    raise min(errors, key=lambda error: "dimension" in error.diagnostics[0].message)


def _kind_of(definition: Definition, parameter: Parameter) -> str:
    """Return an input's type, or for a stream that of its frames."""
    if parameter.type != "stream":
        return parameter.type if parameter.type in ("array", "pixel", "volume") else "image"
    return "volume" if definition.takes_volumes(parameter) else "image"


def _example_list(parameter: Parameter, text: str, length: int) -> list[Any]:
    """Make up a list. The text has a type for each item, between commas, or one for all."""
    texts, kind = text.split(",") if "," in text else [text] * length, LISTS[parameter.type]
    return [_example_of(parameter, each, kind) for each in texts if each]


def _example_of(parameter: Parameter, text: str, kind: str) -> Any:
    """Make up an argument of the type that a text such as uint8x3 names."""
    dtype, _, channels = text.replace("[]", "").partition("x")
    rank = text.count("[]")
    if (
        dtype not in IMAGE_TYPES
        or channels not in ("", "1", "2", "3", "4")
        or (parameter.type == "array") != (1 <= rank <= MAX_RANK)
    ):
        hint = "images are as uint8x3 or float32, and arrays as int32[], int32[][] and so on"
        raise ArgumentError(
            f"'{text}' is no type for ({parameter.type}){parameter.name}", hint=hint
        )
    value = _example(Port(kind, dtype, int(channels or 1), rank))
    return [value] if parameter.type == "stream" else value
