"""Cuts a group of operators out of a program's graph, as a kernel and its arguments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from smil2freia.fusion.operators import depths_of, images_of
from smil2freia.ir.graph import Format, Node, constant, make, ordered
from smil2freia.ir.kernels import DEPTH, INPUT, MEASURES, Kernel
from smil2freia.ir.scalars import Const, Expr, Op, Type, const, top
from smil2freia.ir.statements import LaunchNames


class Closed(NamedTuple):
    """A kernel, and what its parts are in the program."""

    kernel: Kernel
    depth: Expr
    inputs: tuple[Node, ...]
    parameters: tuple[Expr, ...]
    outputs: tuple[Node, ...]
    measures: tuple[Node, ...]
    inside: Mapping[Node, Node]
    """The kernel's node for each of the program's."""

    def named(self, names: Mapping[Node, str]) -> LaunchNames:
        """Return what to call its images, given the script's names for the program's nodes."""

        def name_of(node: Node) -> str | None:
            return names.get(node) or (node.var.name if node.var else None)

        def told(node: Node) -> str:
            if name := name_of(node):
                return name
            operands = (each for step in ordered([node], names) for each in step.inputs)
            sources = " and ".join(sorted(set(filter(None, map(name_of, operands)))))
            return f"an image from {sources}" if sources else "an unnamed image"

        inside = {own: name for node, own in self.inside.items() if (name := name_of(node))}
        inputs, outputs = tuple(map(told, self.inputs)), tuple(map(told, self.outputs))
        return LaunchNames(inputs, outputs, frozenset(inside.items()))


def inputs_of(nodes: list[Node]) -> list[Node]:
    """List the images that the nodes read and do not make."""
    own = set(nodes)
    return list(dict.fromkeys(e for node in nodes for e in images_of(node) if e not in own))


def close(nodes: list[Node], results: list[Node]) -> Closed:
    """Cut out the nodes, which have one size, fit one kernel, and each come after their inputs."""
    depths, inputs = depths_of(nodes), inputs_of(nodes)
    assert depths
    parameters: dict[Expr, Expr] = {}

    def format_of(node: Node) -> Format:
        return Format(depths[node.format.bpp], const(0), const(0))

    def number(expr: Expr) -> Expr:
        if isinstance(expr, Const):
            return const(expr.value)
        if isinstance(expr, Op) and expr.name == "top" and expr.arguments[0] in depths:
            return top(depths[expr.arguments[0]])
        return parameters.setdefault(expr, Op("parameter", (const(len(parameters)),), Type.INT))

    inside = {
        each: make(INPUT, (), (const(index),), format_of(each)) for index, each in enumerate(inputs)
    }
    for node in nodes:
        operands = tuple(
            inside.get(each) or constant(number(each.parameters[0]), format_of(node))
            for each in node.inputs
        )
        inside[node] = make(node.op, operands, tuple(map(number, node.parameters)), format_of(node))

    outputs = tuple(each for each in results if each.op not in MEASURES)
    measures = tuple(each for each in results if each.op in MEASURES)
    given, made, measured = (tuple(map(inside.__getitem__, e)) for e in (inputs, outputs, measures))
    spellings = (each.format.bpp for each in (*inputs, *nodes))
    depth = next((each for each in spellings if depths[each] == DEPTH), const(8))
    kernel = Kernel(given, len(parameters), made, measured)
    return Closed(kernel, depth, tuple(inputs), tuple(parameters), outputs, measures, inside)
