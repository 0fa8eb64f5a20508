"""Draws a program's operators as a graph, for `explain --graph`."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import Any, NamedTuple

from smil2freia.driver.number_names import NumberNames
from smil2freia.ir.graph import images_in
from smil2freia.ir.kernels import plain_name
from smil2freia.ir.scalars import Type, Var
from smil2freia.ir.statements import (
    Apply,
    Bind,
    Body,
    Call,
    For,
    If,
    Launch,
    Load,
    Loop,
    Measure,
    Program,
    Save,
    Swap,
)
from vsoc.support.diagnostics import Error
from vsoc.support.files import FileError, format_of, replacing


class _Producer(NamedTuple):
    """A node of the drawing, with the script's name for an image that it makes, or with ""."""

    node: str
    image: str


def _own_name(image: Var) -> str:
    return image.name if image.is_users else ""


class _Drawing:
    def __init__(self, program: Program) -> None:
        import graphviz

        self.library = graphviz
        self.graph = graphviz.Digraph(node_attr={"shape": "box", "fontname": "sans-serif"})
        self._count = 0
        self._numbers = NumberNames(program)
        self._producers: dict[Var, frozenset[_Producer]] = {}
        self._readers: list[tuple[Var, str, frozenset[_Producer]]] = []

    def _caption(self, statement: Apply | Measure) -> str:
        shown = (self._numbers(e) for e in statement.parameters if e.type is not Type.SHAPE)
        return f"{plain_name(statement.function)} {', '.join(shown)}".strip()

    def _node(self, graph: Any, label: str, sources: list[Var], **style: str) -> str:
        """Add a node, with an edge from each producer of the images that it reads."""
        name = f"n{self._count}"
        self._count += 1
        graph.node(name, self.library.escape(self.library.nohtml(label)), **style)
        for var in dict.fromkeys(sources):
            self._readers.append((var, name, self._producers.get(var, frozenset())))
            self._edges(name, self._producers.get(var, frozenset()))
        return name

    def _edges(self, reader: str, producers: frozenset[_Producer], **style: str) -> None:
        for node, image in sorted(producers):
            self.graph.edge(node, reader, self.library.escape(self.library.nohtml(image)), **style)

    def _fills(self, node: str, buffer: Var, image: str | None = None) -> None:
        """Note that a node puts an image in a buffer. By default they have the same name."""
        known_as = _own_name(buffer) if image is None else image
        self._producers[buffer] = frozenset([_Producer(node, known_as)])

    def draw(self, body: Body, graph: Any) -> None:
        producers = self._producers
        for statement in body:
            images = images_in(statement.operands())
            match statement:
                case Apply(_, output, inputs):
                    sources = [output, *inputs] if statement.primitive.works_in_place else [*inputs]
                    node = self._node(graph, self._caption(statement), sources)
                    self._fills(node, output, statement.image_name)
                case Launch(kernel, inputs=given, outputs=made):
                    caption = textwrap.fill(kernel.summary(), 40)
                    node = self._node(graph, caption, images_in(given), style="bold")
                    for buffer, name in zip(images_in(made), statement.names.outputs, strict=True):
                        self._fills(node, buffer, name)
                case Measure():
                    self._node(graph, self._caption(statement), images, shape="ellipse")
                case Save(path=path):
                    self._node(graph, f"write {self._numbers(path)}", images, shape="note")
                case Load(target, into, path) if image := target or into:
                    node = self._node(graph, f"read {self._numbers(path)}", [], shape="note")
                    self._fills(node, image)
                case Swap(first, second):
                    producers[first], producers[second] = (
                        producers.get(e, frozenset()) for e in (second, first)
                    )
                case Bind(target, source):
                    producers[target] = producers.get(source, frozenset())
                case Call():
                    self._call(statement, graph)
                case If() | Loop() | For():
                    self._paths(statement, graph)
                case _:
                    self.draw(getattr(statement, "body", []), graph)

    def _call(self, call: Call, graph: Any) -> None:
        def pass_on(targets: tuple[Any, ...], sources: tuple[Any, ...]) -> None:
            self._producers.update(
                {
                    t: self._producers[s]
                    for t, s in zip(targets, sources, strict=True)
                    if s in self._producers
                }
            )

        pass_on(call.function.parameters, call.arguments)
        self._cluster(call.function.name, call.function.body, graph)
        pass_on(call.arguments, call.function.parameters)
        pass_on(call.results, call.function.results)

    def _cluster(self, title: str, body: Body, graph: Any) -> None:
        self._count += 1
        with graph.subgraph(name=f"cluster{self._count}", graph_attr={"label": title}) as inner:
            self.draw(body, inner)

    def _paths(self, statement: If | Loop | For, graph: Any) -> None:
        """Draw a branch or a loop. Afterwards an image may come from any path through it."""
        before, start = dict(self._producers), len(self._readers)
        self._cluster("if" if isinstance(statement, If) else "loop", statement.body, graph)
        after = dict(self._producers)
        if not isinstance(statement, If):
            for var, reader, seen in self._readers[start:]:
                if seen == before.get(var):  # it also reads what the last iteration left
                    self._edges(reader, after[var] - seen, style="dashed")
        self._producers.update(before)
        self._cluster("else", getattr(statement, "otherwise", []), graph)
        for var, producers in after.items():
            self._producers[var] = producers | self._producers.get(var, frozenset())


def draw(program: Program, path: Path) -> None:
    """Write the graph as DOT, or through Graphviz as SVG, PNG or PDF."""
    kind = format_of(path, ".dot").removeprefix(".")
    if kind not in ("dot", "gv", "svg", "png", "pdf"):
        raise FileError(f"cannot draw '{path}'", hint="end the name with .dot, .svg, .png or .pdf")
    drawing = _Drawing(program)
    drawing.draw(program.entry.body, drawing.graph)
    try:
        data = (
            drawing.graph.source.encode()
            if kind in ("dot", "gv")
            else drawing.graph.pipe(format=kind)
        )
    except drawing.library.ExecutableNotFound:
        raise Error(
            "drawing needs Graphviz's `dot`", hint="install graphviz, or write a .dot file"
        ) from None
    with replacing(path) as file:
        file.write(data)
