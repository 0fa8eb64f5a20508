"""A graph as JSON, for libraries. Whatever is not plain data is named, never serialised."""

from __future__ import annotations

import builtins
import json
import math
from functools import cached_property, partial
from typing import Any

from vsoc.asm.expressions import Evaluator
from vsoc.asm.graph import Field, Graph, Node, Placement, Region
from vsoc.asm.pools import Namespace
from vsoc.asm.sources import Source
from vsoc.asm.values import OPERATORS, Address, Binary, Formula, Late, Position
from vsoc.support.diagnostics import Span

_DEFAULTS = {
    "falls_through": True,
    "is_data": False,
    "table": (),
    "targets": [],
    "calls": [],
    "attributes": {},
}
_COLLECTIONS = {"list": list, "tuple": tuple, "dict": dict}


class Unstorable(Exception):
    """The graph holds something that another run could not find again."""


class Encoder:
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
    def __init__(self, graph: Graph, evaluator: Evaluator, source: Source) -> None:
        self._graph = graph
        self._evaluator = evaluator
        self._source = source
        self._globals = dict(evaluator.namespace.python)  # as they are now, not when it is linked
        self._size = 0

    def nodes(self, record: list[Any]) -> list[Node]:
        """Also gives the graph its labels and choices."""
        nodes, details, labels, choices = record
        graph = self._graph
        self._size = len(nodes)
        graph.choices = [tuple(map(self._index, choice)) for choice in choices]
        graph.labels = [
            Position(name, self._span(span), graph, self._index(index))
            for name, index, span in labels
        ]
        return [self._node(self._span(place), *details[index]) for index, *place in nodes]

    def _node(
        self, span: Span, name: str, text: str, bits: int, code: str, more: dict[str, Any]
    ) -> Node:
        node = Node(name, Span(*more["origin"]) if "origin" in more else span, span, text)
        node.sem.bits, node.sem.code = int(bits), int(code, 16)
        for key, stored in more.items():
            if key == "attributes":
                node.load_attributes = partial(self._value, stored, span)
            elif key in _DEFAULTS:
                setattr(node, key, self._value(stored, span))
            elif key == "late":
                fields = ([self._value(part, span) for part in field] for field in stored)
                node.sem.late = tuple(Field(*field) for field in fields)
            elif key == "cuts":
                node.sem.cuts = tuple(stored)
            elif key == "placement":
                node.placement = Placement(*stored)
            elif key == "regions":
                node.regions = tuple(
                    Region(name, self._value(value, span), self._span(at))
                    for name, value, at in stored
                )
        return node

    def _index(self, index: int) -> int:
        return range(self._size + 1)[index]

    def _span(self, place: list[int]) -> Span:
        line, column, width = place
        return Span(self._source.name, line, column, width, self._source.lines[line - 1])

    def _value(self, stored: Any, span: Span) -> Any:
        if not isinstance(stored, list):
            return stored
        if collection := _COLLECTIONS.get(stored[0]):
            value = self._value
            return collection([value(x, span) if type(x) is list else x for x in stored[1:]])
        match stored:
            case ["global", name]:
                return self._globals[name]
            case ["global", name, key]:
                return self._globals[name][key]
            case ["at", index]:
                return Address(Position("", span, self._graph, self._index(index)), span)
            case ["name", name, namespace]:
                return self._evaluator.late(name, namespace, span)
            case ["formula", text, names]:
                return Formula(text, self._value(names, span), span, self._evaluator.run)
            case ["int", digits]:
                return int(digits, 16)
            case ["built-in", name]:
                return getattr(builtins, name)
            case [symbol, left, right] if symbol in OPERATORS:
                return Binary(symbol, self._value(left, span), self._value(right, span))
        raise ValueError(stored)
