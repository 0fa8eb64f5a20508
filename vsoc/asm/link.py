"""Graphs to machine code: choose what to keep, settle the addresses, and fill in the fields."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from vsoc.asm.graph import Deferred, Graph, Node, Position
from vsoc.asm.pools import Namespace
from vsoc.asm.syntax import AssemblyError
from vsoc.support.diagnostics import Diagnostic, Span

ENTRY = "main"


@dataclass(frozen=True)
class Image:
    """One processor's program, from address 0."""

    spelling: str
    word_bits: int
    words: tuple[int, ...]
    spans: tuple[Span | None, ...]
    """The source of each word; None for a library's."""
    symbols: dict[str, int]
    """The addresses of its sections, and its constants."""

    def to_bytes(self) -> bytes:
        """Each word in whole bytes, the least significant first."""
        size = -(-self.word_bits // 8)
        return b"".join(word.to_bytes(size, "little") for word in self.words)


def link(namespaces: Iterable[Namespace]) -> dict[str, Image]:
    """Each namespace's `main` comes first, then its other sections in order, then libraries'."""
    namespaces = list(namespaces)
    kept = _needed_graphs(namespaces)
    linker = _Linker()
    layouts = {}
    for namespace in namespaces:
        graphs = [graph for graph in namespace.graphs if graph in kept]
        layouts[namespace] = sorted(graphs, key=_rank)
        linker.lay_out(layouts[namespace], namespace.word_bits)
    images = {space.name: linker.encode(space, graphs) for space, graphs in layouts.items()}
    if linker.errors:
        raise AssemblyError(dict.fromkeys(linker.errors))
    return images


def _rank(graph: Graph) -> tuple[bool, bool]:
    return graph.name != ENTRY, graph.from_library


def _needed_graphs(namespaces: list[Namespace]) -> set[Graph]:
    """The user's sections, and those of libraries that they lead to."""
    todo = [graph for space in namespaces for graph in space.graphs if not graph.from_library]
    kept = set(todo)
    errors: list[Diagnostic] = []
    for graph in todo:
        for reference in graph.references():
            try:
                labels = reference.find_labels().values()
            except AssemblyError as error:
                errors += error.diagnostics
                continue
            for label in labels:
                if label.graph is None:
                    errors.append(Diagnostic("this label is never placed", label.span))
                elif label.graph not in kept:
                    kept.add(label.graph)
                    todo.append(label.graph)
    if errors:
        raise AssemblyError(dict.fromkeys(errors))
    return kept


class _Linker:
    def __init__(self) -> None:
        self.addresses: dict[Graph | None, list[int]] = {}  # of each node, and of the end
        self.errors: list[Diagnostic] = []

    def lay_out(self, graphs: list[Graph], word_bits: int) -> None:
        address = 0
        for graph in graphs:
            self.addresses[graph] = [address]
            for node in graph.nodes:
                words, spare = divmod(node.sem.bits, word_bits)
                if spare:
                    problem = f"'{node.name}' has {node.sem.bits} bits, but words have {word_bits}"
                    self.errors.append(Diagnostic(problem, node.span))
                address += words
                self.addresses[graph].append(address)

    def address_of(self, position: Position) -> int:
        return self.addresses[position.graph][position.index]

    def encode(self, namespace: Namespace, graphs: list[Graph]) -> Image:
        bits = namespace.word_bits
        words: list[int] = []
        spans: list[Span | None] = []
        for graph in graphs:
            for node in graph.nodes:
                code = self.code_of(node)
                for index in reversed(range(node.sem.bits // bits)):
                    words.append(code >> index * bits & (1 << bits) - 1)
                    spans.append(None if graph.from_library else node.span)
        symbols = {graph.name: self.addresses[graph][0] for graph in graphs if graph.name}
        return Image(
            namespace.spelling, bits, tuple(words), tuple(spans), namespace.constants | symbols
        )

    def code_of(self, node: Node) -> int:
        code = 0
        try:
            for part in node.sem.fields:
                value = part.value
                if isinstance(value, Deferred):
                    encoded = part.encode(value.value(self.address_of), value.span)
                else:
                    encoded = part.encode(value, node.span)
                code = code << part.bits | encoded
        except AssemblyError as error:
            self.errors += error.diagnostics
        return code
