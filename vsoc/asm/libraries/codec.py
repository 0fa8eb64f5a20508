"""A library stores each graph as JSON. Whatever is not plain data is named, never serialised."""

from __future__ import annotations

import builtins
import json
import math
from functools import partial
from typing import Any

from vsoc.asm.expand.expressions import Evaluator
from vsoc.asm.ir.graph import Field, Graph, Node, Placement, Region
from vsoc.asm.ir.pools import Namespace
from vsoc.asm.ir.values import OPERATORS, Address, Binary, Deferred, Formula, Late, Position
from vsoc.asm.link.image import MAX_WORDS
from vsoc.asm.parse.sources import Source
from vsoc.asm.parse.syntax import AssemblyError, is_name, is_valid_span
from vsoc.support.diagnostics import Span
from vsoc.support.properties import cached_property

_DEFAULTS = {
    "falls_through": True,
    "is_data": False,
    "table": (),
    "targets": [],
    "calls": [],
    "attributes": {},
}
_COLLECTIONS = {"list": list, "tuple": tuple, "dict": dict}
_MAX_NODE_BITS = 1 << 20
_LARGEST = 1 << 10_000  # Python still prints it
MALFORMED = LookupError, TypeError, ValueError, AttributeError, RecursionError


class Unstorable(Exception):
    """The graph holds something that another run could not find again."""


class Encoder:
    """An encoder turns one graph into lists that JSON can hold, or raises Unstorable."""

    def __init__(self, graph: Graph, namespace: Namespace, source: Source) -> None:
        self._graph = graph
        self._namespace = namespace
        self._source = source
        self._details: dict[str, int] = {}  # nodes that differ only in their line share these

    def graph(self) -> list[Any]:
        graph = self._graph
        nodes = [self._node(node) for node in graph.nodes]
        labels = [[label.name, label.index, self._span(label.span)] for label in graph.labels]
        return [nodes, [json.loads(each) for each in self._details], labels, graph.choices]

    def _node(self, node: Node) -> list[Any]:
        more = {
            name: self._value(getattr(node, name))
            for name, default in _DEFAULTS.items()
            if getattr(node, name) != default
        }
        sem = node.sem
        if sem.late:
            more["late"] = [[self._value(part) for part in field] for field in sem.late]
        if sem.cuts:
            more["cuts"] = sem.cuts
        if node.placement:
            more["placement"] = list(node.placement)
        if node.regions:
            more["regions"] = [
                [name, self._value(value), self._span(span)] for name, value, span in node.regions
            ]
        if node.span != node.source:
            more["origin"] = [node.span.file, node.span.line, node.span.column, node.span.width]
        details = json.dumps([node.name, node.text, sem.bits, f"{sem.code:x}", more])
        return [self._details.setdefault(details, len(self._details)), *self._span(node.source)]

    def _span(self, span: Span) -> list[int]:
        if span.file != self._source.name:
            raise Unstorable
        return [span.line, span.column, span.width]

    def _value(self, value: Any) -> Any:
        """Return a value as it is, or as a list whose first item says how to rebuild it."""
        kind = type(value)
        if value is None or kind in (bool, str) or (kind is float and math.isfinite(value)):
            return value
        if kind is int:
            return value if value.bit_length() < 64 else ["int", f"{value:x}"]
        if kind is Address:
            return self._position(value.position)
        if kind is Late and len(value.inner) == 1:
            return self._position(value.inner[0])
        if kind is Late and not value.inner:
            return ["name", value.name, value.namespace]
        if kind is Binary:
            return [value.symbol, self._value(value.left), self._value(value.right)]
        if kind is Formula:
            return ["formula", value.text, self._value(dict(value.names))]
        if id(value) in self._globals and value != ():
            return ["global", *self._globals[id(value)]]
        if kind in (list, tuple):
            return [kind.__name__, *map(self._value, value)]
        if kind is dict:
            return ["dict", *(self._value(item) for item in value.items())]
        if getattr(builtins, name := str(getattr(value, "__name__", "")), None) is value:
            return ["built-in", name]
        raise Unstorable

    def _position(self, position: Position) -> list[Any]:
        if position.graph is self._graph and position is not self._graph.head:
            return ["at", position.index]
        if self._namespace.labels.get(position.name) is position:
            return ["name", position.name, None]
        raise Unstorable

    @cached_property
    def _globals(self) -> dict[int, list[str]]:
        """The globals of the Python segments, and the members of those that are dictionaries."""
        found: dict[int, list[str]] = {}
        for name, value in self._namespace.python.items():
            if isinstance(value, dict) and name != "__builtins__":
                found |= {id(each): [name, key] for key, each in value.items() if type(key) is str}
        return found | {id(value): [name] for name, value in self._namespace.python.items()}


class Decoder:
    """A decoder rebuilds one graph, and raises one of MALFORMED if it cannot.

    Anyone can write a file with the right checksum, so all that the linker relies on is checked.
    """

    def __init__(self, graph: Graph, evaluator: Evaluator, source: Source) -> None:
        self._graph = graph
        self._evaluator = evaluator
        self._source = source
        self._globals = dict(evaluator.namespace.python)  # as they are now, not when it is linked
        self._largest_word = (1 << evaluator.namespace.word_bits) - 1
        self._size = 0

    def nodes(self, record: list[Any]) -> list[Node]:
        """Return the nodes of a record, and give the graph its labels and choices."""
        nodes, details, labels, choices = record
        graph = self._graph
        self._size = len(nodes)
        graph.choices = [_ascending(choice, self._size) for choice in choices]
        require(all(len(choice) > 2 for choice in graph.choices))
        graph.labels = [
            Position(
                name, span_in(self._source, coordinates), graph, _integer(index, 0, self._size)
            )
            for name, index, coordinates in labels
        ]
        require(all(is_name(label.name) for label in graph.labels))
        return [self._node(span_in(self._source, at), *details[index]) for index, *at in nodes]

    def _node(
        self, span: Span, name: str, text: str, bits: int, code: str, more: dict[str, Any]
    ) -> Node:
        node = Node(name, span, span, text)
        sem = node.sem
        sem.bits, sem.code = _integer(bits, 0, _MAX_NODE_BITS), int(code, 16)
        require(type(name) is type(text) is str and not sem.code >> bits)
        for key, stored in more.items():
            match key:
                case "attributes":
                    node.load_attributes = partial(self._attributes, stored, span)
                case "falls_through" | "is_data":
                    setattr(node, key, bool(stored))
                case "targets" | "calls":
                    numbers = list(self._value(stored, span))
                    require(all(isinstance(each, int | Deferred) for each in numbers))
                    setattr(node, key, numbers)
                case "table":
                    node.table = tuple(map(self._word, self._value(stored, span)))
                case "late":
                    sem.late = tuple(self._field(field, bits, span) for field in stored)
                case "cuts":
                    sem.cuts = _ascending(stored, bits)
                case "placement":
                    node.placement = self._placement(*stored)
                case "regions":
                    node.regions = tuple(self._region(span, *each) for each in stored)
                case "origin":
                    require(is_valid_span(*stored))
                    node.span = Span(*stored[:4])
        return node

    def _word(self, word: object) -> int:
        return _integer(word, 0, self._largest_word)

    def _field(self, stored: list[Any], node_bits: int, span: Span) -> Field:
        field = Field(*(self._value(part, span) for part in stored))
        _integer(field.bits, 0, _integer(field.end, 0, node_bits))
        _integer(field.bottom, 0, _LARGEST)
        _integer(field.step, 1, _LARGEST)
        if field.low is not None:
            _integer(field.low, -_LARGEST, _integer(field.high, -_LARGEST, _LARGEST))
        require(isinstance(field.value, Deferred) and type(field.name) is str)
        require(isinstance(field.message, str | None))
        return field

    def _placement(self, kind: Any, amount: int, fill: int) -> Placement:
        least, most = {"org": (0, 1 << 64), "reserve": (0, 1 << 64), "align": (1, MAX_WORDS)}[kind]
        return Placement(kind, _integer(amount, least, most), self._word(fill))

    def _region(self, span: Span, name: str, value: Any, coordinates: list[int]) -> Region:
        require(type(name) is str)
        return Region(name, self._value(value, span), span_in(self._source, coordinates))

    def _attributes(self, stored: Any, span: Span) -> dict[str, Any]:
        try:
            return dict(self._value(stored, span))
        except MALFORMED:
            raise damaged(self._source.name, span) from None

    def _value(self, stored: Any, span: Span) -> Any:
        """Rebuild a value that `Encoder` has stored."""
        if not isinstance(stored, list):
            return stored
        if collection := _COLLECTIONS.get(stored[0]):
            value = self._value
            return collection([value(x, span) if type(x) is list else x for x in stored[1:]])
        graph = self._graph
        match stored:
            case ["global", name]:
                return self._globals[name]
            case ["global", name, key]:
                return self._globals[name][key]
            case ["at", index]:
                return Address(Position("", span, graph, _integer(index, 0, self._size)), span)
            case ["name", name, None] if graph.head and name == graph.name:
                return Address(graph.head, span)  # which goes along when the graph is embedded
            case ["name", str(name), str() | None as namespace]:
                return self._evaluator.late(name, namespace, span)
            case ["formula", str(text), names]:
                return self._evaluator.formula(text, self._value(names, span), span)
            case ["int", digits]:
                return int(digits, 16)
            case ["built-in", name]:
                return getattr(builtins, name)
            case [symbol, left, right] if symbol in OPERATORS:
                return Binary(symbol, self._value(left, span), self._value(right, span))
        raise ValueError(stored)


def damaged(name: str, span: Span | None = None) -> AssemblyError:
    return AssemblyError(f"the library '{name}' is damaged", span, hint="copy or export it again")


def require(holds: object) -> None:
    if not holds:
        raise ValueError


def span_in(source: Source, coordinates: list[int]) -> Span:
    line, column, width = coordinates
    text = source.lines[_integer(line, 1, len(source.lines)) - 1]
    return Span(source.name, line, _integer(column, 0, 1 << 31), _integer(width, 0, 1 << 31), text)


def _integer(value: object, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise ValueError
    return value


def _ascending(numbers: list[Any], most: int) -> tuple[int, ...]:
    require(numbers == sorted(numbers))
    return tuple(_integer(each, 0, most) for each in numbers)
