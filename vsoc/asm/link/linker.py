"""The linker chooses the graphs to keep, settles their addresses, and fills in the late fields."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any

from vsoc.asm.errors import at_statement
from vsoc.asm.ir.graph import Graph, Node
from vsoc.asm.ir.pools import Namespace
from vsoc.asm.ir.values import TOO_DEEP, Address, Deferred, Formula, Late, Position, value_of
from vsoc.asm.link.image import (
    ENTRY,
    MAX_PROGRAM_WORDS,
    Attribute,
    Flow,
    Image,
    Placed,
    split_words,
)
from vsoc.asm.link.layout import Layout
from vsoc.asm.parse.syntax import MAX_ERRORS, AssemblyError
from vsoc.support.diagnostics import Diagnostic, Span

_STRAIGHT_ON = Flow()


def link(namespaces: Iterable[Namespace]) -> dict[str, Image]:
    """Return an image for each namespace. Raises AssemblyError with all that does not fit."""
    linker = _Linker(list(namespaces))
    images = linker.images()
    if linker.errors:
        raise AssemblyError(linker.errors)
    return images


def unknown_labels(namespaces: Iterable[Namespace]) -> list[Diagnostic]:
    """Return the errors in the labels of a program that has other errors, and so no addresses."""
    try:
        return list(_Linker(list(namespaces)).errors)
    except AssemblyError as error:
        return list(error.diagnostics)


def _in_order(graphs: list[Graph]) -> list[Graph]:
    """Return the graphs in the order of their addresses.

    That is the source's order, with `main` first unless an `.org` comes before it. Libraries'
    sections follow the code that `main` is part of, and so stay clear of what a later `.org`
    places.
    """
    own = [graph for graph in graphs if not graph.from_library or graph.name == ENTRY]
    entry = next((index for index, graph in enumerate(own) if graph.name == ENTRY), None)
    if entry is None:
        entry = next((index for index, graph in enumerate(own) if _has_code(graph)), 0)
    elif not any(map(_origins, own[:entry])):
        own.insert(0, own.pop(entry))
        entry = 0
    end = next((index for index in range(entry + 1, len(own)) if _origins(own[index])), len(own))
    borrowed = [graph for graph in graphs if graph.from_library and graph.name != ENTRY]
    return [*own[:end], *borrowed, *own[end:]]


def _origins(graph: Graph) -> list[int]:
    placements = (node.placement for node in graph.nodes if node.placement)
    return [each.amount for each in placements if each.kind == "org"]


def _has_code(graph: Graph) -> bool:
    return any(not node.is_data for node in graph.nodes)


def _plain_data(value: Any) -> Any:
    """Return an attribute's value as data that any format can hold."""
    match value:
        case list() | tuple():
            return tuple(map(_plain_data, value))
        case dict():
            return str({_plain_data(key): _plain_data(each) for key, each in value.items()})
        case Address():
            return value.position.name
        case Late():
            return value.name
        case Formula():
            return value.text
        case int():
            return value if value.bit_length() <= 1024 else hex(value)
        case float() if math.isfinite(value):
            return value
    return None if value is None else str(value)


class _Linker:
    def __init__(self, namespaces: list[Namespace]) -> None:
        self.errors: dict[Diagnostic, None] = {}
        self._namespaces = namespaces
        self._homes = {graph: space.name for space in namespaces for graph in space.graphs}
        self._word_count = 0
        self._broken: set[Node] = set()
        self._kept = self._needed_graphs()
        for constant in (each for space in namespaces for each in space.own_constants):
            self._check_constant(constant)

    def images(self) -> dict[str, Image]:
        graphs = {
            space: _in_order([graph for graph in space.graphs if graph in self._kept])
            for space in self._namespaces
        }
        for node in self._broken:
            node.sem.late, node.targets, node.calls = (), [], []
        self._layout = Layout(graphs)
        self._layout.settle()
        return {space.name: self._image(space, in_order) for space, in_order in graphs.items()}

    def _fail(self, problem: Diagnostic) -> None:
        self.errors[problem] = None
        if len(self.errors) >= MAX_ERRORS:
            raise AssemblyError(self.errors)

    def _fail_at(self, node: Node, problems: Iterable[Diagnostic]) -> None:
        for problem in problems:
            self._fail(at_statement(problem, node.span))

    def _needed_graphs(self) -> set[Graph]:
        """Return the user's sections, and those of libraries that they lead to."""
        todo = [
            graph
            for graph in self._homes
            if not graph.from_library and (graph.name == ENTRY or not graph.is_embedded)
        ]
        kept = set(todo)
        for graph in todo:
            for node in graph.nodes:
                if node.sem.late or node.targets or node.calls:
                    for label in self._labels_of(node):
                        if label.graph in kept:
                            continue
                        if label.graph and label.graph in self._homes:
                            kept.add(label.graph)
                            todo.append(label.graph)
                        else:
                            self._break(
                                node, [Diagnostic("this label is never placed", label.span)]
                            )
        return kept

    def _labels_of(self, node: Node) -> list[Position]:
        """Return the labels that a node depends on, and report those that do not exist."""
        labels: list[Position] = []
        for reference in node.references():
            try:
                labels += reference.labels()
            except AssemblyError as error:
                self._break(node, error.diagnostics)
            except RecursionError:
                self._break(node, [Diagnostic(TOO_DEEP)])
        return labels

    def _check_constant(self, constant: Deferred) -> None:
        try:
            constant.labels()
        except AssemblyError as error:
            known = {each.message for each in self.errors}  # a use has said it already
            for problem in error.diagnostics:
                if problem.message not in known:
                    self._fail(problem)
        except RecursionError:
            self._fail(Diagnostic("this constant's definitions nest too deeply", constant.span))

    def _break(self, node: Node, problems: Iterable[Diagnostic]) -> None:
        self._broken.add(node)
        self._fail_at(node, problems)

    def _image(self, namespace: Namespace, graphs: list[Graph]) -> Image:
        """Encode a namespace's graphs at their settled addresses."""
        layout = self._layout
        placed: list[Placed] = []
        taken: list[tuple[int, int, Span]] = []
        sections: dict[str, int] = {}
        labels: list[tuple[str, int]] = []
        for graph in graphs:
            if graph.head:
                sections[graph.name] = layout.address_of(graph.head)
                labels.append((graph.name, sections[graph.name]))
            labels += [(f"{graph.name}.{at.name}", layout.address_of(at)) for at in graph.labels]
            for index, node in enumerate(graph.nodes, layout.first[graph]):
                if layout.hidden[index]:
                    continue
                start, end = layout.addresses[index : index + 2]
                if node.placement and node.placement.kind == "org":
                    continue
                if end > start:
                    taken.append((start, end, node.span))
                self._count_words(node, end - start)
                if words := self._words(node, namespace, end - start):
                    placed.append(self._placed(node, start, words, graph))
        placed.sort(key=lambda each: each.address)
        self._check_overlaps_and_capacity(namespace, taken)
        starts = [address for graph in graphs for address in _origins(graph)]
        starts += [sections[ENTRY]] if ENTRY in sections else [0, *sections.values()]
        return Image(
            namespace.spelling,
            namespace.word_bits,
            tuple(placed),
            self._constants(namespace) | sections,
            tuple(labels),
            tuple(starts),
            namespace.endian,
            placed[0].address if placed else 0,
        )

    def _constants(self, namespace: Namespace) -> dict[str, int]:
        """Return the constants' values, leaving out those that need a label outside the program."""
        constants = {}
        for name, value in namespace.constants.items():
            with suppress(AssemblyError, KeyError, RecursionError):
                constants[name] = value_of(value, self._layout.address_of)
        return constants

    def _count_words(self, node: Node, size: int) -> None:
        if not node.placement or node.placement.kind == "align":
            self._word_count += size
        if self._word_count > MAX_PROGRAM_WORDS:
            self._fail(
                Diagnostic(f"the program has more than {MAX_PROGRAM_WORDS:,} words", node.span)
            )
            raise AssemblyError(self.errors)

    def _words(self, node: Node, namespace: Namespace, size: int) -> tuple[int, ...]:
        """Return the words of a node, in the order of their addresses."""
        if node.placement:
            return (node.placement.fill,) * size if node.placement.kind == "align" else ()
        sem, word_bits = node.sem, namespace.word_bits
        if node.table:
            return node.table
        code = self._code(node) if sem.late else sem.code
        if sem.bits == word_bits and not sem.cuts:
            return (code,)
        if word_bits == 8 and not sem.cuts and not sem.bits % 8:
            order: Any = namespace.endian or "big"
            return tuple(code.to_bytes(sem.bits // 8, order))
        words: list[int] = []
        for start, end in pairwise((0, *sem.cuts, sem.bits)):
            if (end - start) % word_bits:
                problem = f"'{node.name}' has {end - start} bits, but words have {word_bits}"
                self._fail(Diagnostic(problem, node.span))
                return ()
            words += split_words(code >> sem.bits - end, end - start, word_bits, namespace.endian)
        return tuple(words)

    def _code(self, node: Node) -> int:
        """Return a node's bits with its late fields filled in."""
        code, bits = node.sem.code, node.sem.bits
        value, number = None, 0
        try:
            for field in node.sem.late:
                if field.value is not value:  # a number is often scattered over several fields
                    value = field.value
                    number = value.value(self._layout.address_of)
                if field.low is not None and (problem := field.problem(number)):
                    raise AssemblyError(problem, field.value.span)
                code |= (number >> field.bottom & (1 << field.bits) - 1) << bits - field.end
        except AssemblyError as error:
            self._fail_at(node, error.diagnostics)
        return code

    def _placed(self, node: Node, address: int, words: tuple[int, ...], graph: Graph) -> Placed:
        flow = _STRAIGHT_ON
        if node.sem.late or node.targets or node.calls or not node.falls_through:
            try:
                flow = self._flow(node)
            except AssemblyError as error:
                self._fail_at(node, error.diagnostics)
        attributes = [Attribute(name, _plain_data(value), at) for name, value, at in node.regions]
        return Placed(
            address,
            words,
            node.text,
            node.span,
            node.source,
            graph.name,
            node.is_data,
            graph.from_library,
            flow,
            tuple(attributes),
        )

    def _flow(self, node: Node) -> Flow:
        address_of = self._layout.address_of
        labels = {label for field in node.sem.late for label in field.value.labels()}
        mentions = {(self._homes[at.graph], address_of(at)) for at in labels if at.graph}
        return Flow(
            node.falls_through,
            tuple([value_of(target, address_of) for target in node.targets]),
            tuple([value_of(target, address_of) for target in node.calls]),
            tuple(sorted(mentions)),
        )

    def _check_overlaps_and_capacity(
        self, namespace: Namespace, taken: list[tuple[int, int, Span]]
    ) -> None:
        taken.sort(key=lambda each: each[0])
        capacity = namespace.capacity
        furthest, owner, quiet_until = 0, None, -1
        for start, end, span in taken:
            if start < furthest:
                if start > quiet_until:  # one error for each stretch
                    note = Diagnostic("by this", owner)
                    self._fail(Diagnostic(f"the address {start:#x} is taken", span, notes=(note,)))
                quiet_until = max(quiet_until, min(end, furthest))
            if capacity is not None and furthest <= capacity < end:
                problem = f"this does not fit: '{namespace.spelling}' has {capacity} words"
                self._fail(Diagnostic(problem, span))
            if end > furthest:
                furthest, owner = end, span
