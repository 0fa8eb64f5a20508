"""The IR of a stream function: a dataflow graph whose edges are streams and variables.

Each edge is defined once, by an input or by a node, and each node comes after those that it reads.
Frames may differ in type, so the graph has no pixel types. A step's statements are a `Fragment`,
which is lowered to an ordinary function for each set of types that it meets.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from hisui.errors import SourceError
from hisui.ir.lowered import Lowered
from hisui.signature import Parameter, Port
from vsoc.support.diagnostics import Span
from vsoc.support.properties import cached_property
from vsoc.support.records import record

# ---- Edges ----


@record
class Stream:
    name: str
    is_rereadable: bool = False
    """Whether each reader can open it anew, as a file or a list, so that no frame is kept."""


@record
class Variable:
    """An image, array, pixel or number between two steps. It may turn out to have no value."""

    name: str


Edge = Stream | Variable


# ---- Taps: what a step reads from streams. Each is an input of its fragment, under `name`. ----


@dataclass(frozen=True)
class FrameIndex:
    """`f.index`."""

    name: str


@dataclass(frozen=True)
class EarlierFrame:
    """`f[-k]`. The first frame repeats."""

    name: str
    distance: Variable


@dataclass(frozen=True)
class FirstFrame:
    """`st[0]`."""

    name: str
    stream: Stream


@dataclass(frozen=True)
class PairedFrame:
    """`other[f]`: the frame of a stream that is read in step."""

    name: str
    stream: Stream
    stream_name: str
    """What the step calls that stream."""


INDEX_PORT = Port("number", "int32")
Tap = FrameIndex | EarlierFrame | FirstFrame | PairedFrame


# ---- Nodes ----


class Fragment(Protocol):
    """The statements of a step, for inputs of any type."""

    @property
    def key(self) -> Hashable:
        """Tells it apart from the program's other fragments, in any process."""

    def lower(self, inputs: Mapping[str, Port]) -> Lowered:
        """Return it as a function of those inputs. Raises SourceError.

        Its outputs are the step's results, and then the unit if frames are forwarded. Its streams
        are the step's sinks.
        """


@dataclass(frozen=True)
class FrameLoop:
    """What makes a step a frame block: it runs for each frame of `source`, named `unit`."""

    source: Stream
    unit: str
    forwarded: Stream | None
    """The frames as the block leaves them, if they are needed."""
    kind: str = "image"
    """What the block declares its frames to be: image or volume."""


@record
class Step:
    """Runs a fragment once, or once for each frame. Variables carry state from frame to frame."""

    fragment: Fragment
    span: Span
    loop: FrameLoop | None
    taps: tuple[Tap, ...]
    initial: Mapping[str, Variable]
    """The state at the start, by the fragment's names."""
    results: Mapping[str, Variable]
    """Those parts of the state at the end that it may have changed."""
    sinks: tuple[Stream, ...]
    """What it emits."""

    @property
    def paired_streams(self) -> list[Stream]:
        """The other streams that it reads in step with its source."""
        source = self.loop.source if self.loop else None
        streams = (tap.stream for tap in self.taps if isinstance(tap, PairedFrame))
        return [each for each in dict.fromkeys(streams) if each is not source]


@record
class Concatenate:
    result: Stream
    first: Stream
    second: Stream


@record
class Zero:
    """The value with which an output that is a number starts."""

    result: Variable
    output: Parameter


Node = Step | Concatenate | Zero


@record
class StreamFunction:
    name: str
    inputs: tuple[Edge, ...]
    nodes: tuple[Node, ...]
    outputs: tuple[Edge | None, ...]
    """None for one that nothing gives a value."""

    @cached_property
    def reader_counts(self) -> Counter[Stream]:
        """How many times each stream is read from start to end."""
        counts = Counter(each for each in self.outputs if isinstance(each, Stream))
        for node in self.nodes:
            if isinstance(node, Concatenate):
                counts.update((node.first, node.second))
            elif isinstance(node, Step) and node.loop:
                counts.update((node.loop.source, *node.paired_streams))
        return counts

    @cached_property
    def declared_kinds(self) -> dict[Stream, str]:
        """What the frame blocks declare the frames to be that they take or forward."""
        loops = [each.loop for each in self.nodes if isinstance(each, Step) and each.loop]
        return {e: loop.kind for loop in loops for e in (loop.source, loop.forwarded) if e}

    @cached_property
    def streams_of_volumes(self) -> set[Stream]:
        """Those that a block over volumes goes over, or reads unless they are declared images."""
        found = {stream for stream, kind in self.declared_kinds.items() if kind == "volume"}
        for node in reversed(self.nodes):
            if isinstance(node, Concatenate) and node.result in found:
                found |= {node.first, node.second}
            elif isinstance(node, Step) and node.loop and node.loop.kind == "volume":
                taps = (each for each in node.taps if isinstance(each, FirstFrame | PairedFrame))
                found |= {each.stream for each in taps} - self.declared_kinds.keys()
        return found

    def frame_parameter(
        self, name: str, stream: Stream, step: Step, made: str | None, dimensions: int
    ) -> Parameter:
        """Return the parameter, an image or a volume, as which a step takes a frame of a stream.

        `made` is its kind, if the program made it. If no block declares one either, its dimensions
        tell. Three may mean both, so then the step's own frames decide. Raises SourceError.
        """
        loop = step.loop
        if loop and stream is loop.source:
            if made not in (None, loop.kind):
                problem = f"'{loop.unit}' is declared as ({loop.kind}), but its stream has {made}s"
                raise SourceError(problem, step.span, hint=f"write ({made}){loop.unit}")
            return Parameter(name, loop.kind, step.span)
        guess = {2: "image", 4: "volume"}.get(dimensions, loop.kind if loop else "image")
        return Parameter(name, made or self.declared_kinds.get(stream, guess), step.span)


def show_graph(function: StreamFunction) -> str:
    """Return the graph as text. Edges are numbered in the order in which they appear."""
    numbers: defaultdict[Edge, int] = defaultdict(itertools.count().__next__)

    def name(edge: Edge | None) -> str:
        return f"{edge.name}#{numbers[edge]}" if edge else "nothing"

    def step_lines(step: Step) -> Iterator[str]:
        how = f"for {step.loop.unit} in {name(step.loop.source)}" if step.loop else "once"
        yield f"step at line {step.span.line}, {how}"
        for tap in step.taps:
            match tap:
                case FrameIndex():
                    yield f"  {tap.name} = the frame's index"
                case EarlierFrame():
                    yield f"  {tap.name} = the frame {name(tap.distance)} earlier"
                case FirstFrame():
                    yield f"  {tap.name} = the first frame of {name(tap.stream)}"
                case PairedFrame():
                    yield f"  {tap.name} = the paired frame of {name(tap.stream)}"
        yield from (f"  starts with {key} = {name(edge)}" for key, edge in step.initial.items())
        yield from (f"  ends with {name(edge)}" for edge in step.results.values())
        yield from (f"  emits {name(edge)}" for edge in step.sinks)
        if step.loop and step.loop.forwarded:
            yield f"  forwards {name(step.loop.forwarded)}"

    head, lines = f"{function.name}({', '.join(map(name, function.inputs))})", list[str]()
    for node in function.nodes:
        match node:
            case Step():
                lines += step_lines(node)
            case Concatenate():
                lines.append(f"{name(node.result)} = {name(node.first)} then {name(node.second)}")
            case Zero():
                lines.append(f"{name(node.result)} = ({node.output.type})0")
    lines.append(f"return {', '.join(map(name, function.outputs))}")
    return "\n  ".join([head, *lines]) + "\n"
