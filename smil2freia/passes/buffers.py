"""Gives the values of a run buffers, in the script's order, and reuses each once it is free."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from smil2freia.ir.graph import Format, Node, known, leaf, ordered, vars_of
from smil2freia.ir.kernels import RESULT
from smil2freia.ir.scalars import Type, Var
from smil2freia.ir.statements import (
    Apply,
    Body,
    Create,
    Define,
    Launch,
    Reserve,
    Resize,
    Statement,
    Swap,
)
from smil2freia.ops.freia import COPY, FILL
from smil2freia.ops.primitives import Library
from smil2freia.passes.atomise import call
from smil2freia.passes.report import Report


@dataclass
class RunGraph:
    steps: list[Statement]
    roots: dict[Var, Node]
    """What the variables that it changes must hold in the end."""
    live: frozenset[Var]
    alike: list[tuple[Format, Format]]

    def needs(self) -> list[Node]:
        others = (each for each in self.steps if not isinstance(each, Define))
        return [
            *(n for each in others for n in each.operands() if isinstance(n, Node)),
            *self.roots.values(),
        ]

    def mapped(self, rule: Callable[[Node], Node]) -> RunGraph:
        steps = [
            e.mapped(lambda part: rule(part) if isinstance(part, Node) else part)
            for e in self.steps
        ]
        return RunGraph(
            steps, {var: rule(node) for var, node in self.roots.items()}, self.live, self.alike
        )


Partitioner = Callable[[RunGraph], RunGraph]
"""How a target moves operators of a run into kernels."""


class _Kinds:
    """Which formats are known to be equal."""

    def __init__(self) -> None:
        self._parents: dict[object, object] = {}

    def _root(self, key: object) -> object:
        while key in self._parents:
            key = self._parents[key]
        return key

    def _join(self, a: object, b: object) -> None:
        if (a := self._root(a)) != (b := self._root(b)):
            self._parents[a] = b

    def join(self, a: Format, b: Format, *, in_depth: bool = True) -> None:
        self._join(a[1:], b[1:])
        if in_depth:
            self._join(a.bpp, b.bpp)

    def are_equal(self, a: Format, b: Format) -> bool:
        return self._root(a.bpp) == self._root(b.bpp) and self._root(a[1:]) == self._root(b[1:])


class Allocator:
    """The `free` variables may get other buffers. The rest are the caller's, or are not changed.

    A buffer keeps its format for the whole run, as expressions may ask for it at any time.
    """

    def __init__(self, report: Report, free: set[Var]) -> None:
        self._report, self._free = report, free
        self._temporaries: list[Var] = []

    def lowered(self, graph: RunGraph) -> Body:
        self._code: Body = []
        self._kinds = _Kinds()
        for pair in graph.alike:
            self._kinds.join(*pair)
        roots = graph.roots = self._distinct(graph)
        nodes = ordered(graph.needs())
        self._targets = {node: var for var, node in roots.items()}
        self._roots = roots
        self._uses = Counter(each for node in nodes for each in node.inputs) + Counter(
            graph.needs()
        )
        self._places = {node: node.var for node in nodes if node.var}
        self._formats = {var: node.format for node, var in self._places.items()}
        self._held = {var: node for node, var in self._places.items()}
        self._lasting = graph.live - set(roots)
        others = [each for each in graph.steps if not isinstance(each, Define)]
        self._read = vars_of(nodes).union(*(each.reads() for each in others))
        self._idle: list[Var] = []

        needed = set(nodes)
        for step in graph.steps:
            if isinstance(step, Define):
                for node in ordered([step.value], self._places):
                    if node in needed:
                        self._compute(node, step.target)
            else:
                self._run(step)
        for node in ordered(roots.values(), self._places):
            self._compute(node, None)
        self._deliver()
        return self._code

    def _distinct(self, graph: RunGraph) -> dict[Var, Node]:
        """Each variable needs a buffer of its own, which is not one that must stay where it is."""
        roots = {var: node for var, node in graph.roots.items() if node.var is not var}
        taken: set[Node] = set()
        for var, node in roots.items():
            is_staying = node.var and (
                node.var not in self._free or (node.var in graph.live and node.var not in roots)
            )
            if node in taken or is_staying:
                roots[var] = Node(COPY.name, (node,), (), node.format, node.serial)  # not shared
            taken.add(node)
        return roots

    def _run(self, step: Statement) -> None:
        images = [each for each in step.operands() if isinstance(each, Node)]
        for node in ordered(images, self._places):
            self._compute(node, None)
        self._code.append(
            step.mapped(lambda e: leaf(self._places[e]) if isinstance(e, Node) else e)
        )
        if isinstance(step, Launch):
            for each in images:
                self._kinds.join(each.format, images[0].format, in_depth=False)
        self._release(images)

    def _release(self, nodes: list[Node] | tuple[Node, ...]) -> None:
        self._uses.subtract(nodes)
        for node in dict.fromkeys(nodes):
            var = self._places[node]
            if not self._uses[node] and self._held.get(var) is node and var not in self._lasting:
                del self._held[var]
                self._idle.append(var)

    def _compute(self, node: Node, name: Var | None) -> None:
        inputs = [self._places[each] for each in node.inputs]
        if node.primitive.library is Library.FREIA:
            for each in node.inputs:
                self._kinds.join(each.format, node.format, in_depth=not node.primitive.converts)
        self._release(node.inputs)
        if node.primitive.works_in_place:
            best, barred = inputs[:1], inputs[1:]
        else:  # a stencil in place costs a copy
            best, barred = (inputs, []) if node.primitive.is_pointwise else ([], inputs)
        output = self._buffer(node, name, best, barred)
        self._places[node], self._held[output] = output, node
        last = self._code[-1] if self._code else None
        is_zero = node.primitive is FILL and known(node.parameters[0]) == 0
        if is_zero and isinstance(last, Reserve) and last.target is output:
            self._code[-1] = Create(output, node.format)
        elif node.op != RESULT:  # which only needs its buffer
            self._code += call(node, output, inputs)

    def _buffer(self, node: Node, name: Var | None, best: list[Var], barred: list[Var]) -> Var:
        target = self._targets.get(node)
        suitable = [
            var
            for var in reversed(self._idle)
            if var not in barred
            and (var is target or var in self._free or var in self._temporaries)
            and self._kinds.are_equal(self._formats[var], node.format)
        ]
        in_place = [var for var in best if var in suitable]
        wishes = [
            *(in_place if node.primitive.works_in_place else ()),
            target,
            *in_place,
            *suitable,
            name,
        ]
        for var in wishes:
            if var and var in suitable:
                self._report.count("reuse an image", var is not target and var is not name)
                self._idle.remove(var)
                return var
            if var is None or var in self._read or var in self._formats:
                continue
            is_spare = var in self._free and var not in self._lasting and var not in self._roots
            if var is target or is_spare:
                return self._prepared(var, node.format)
        spare = [each for each in self._temporaries if each not in self._formats]
        if not spare:
            spare = [Var(f"tmp{len(self._temporaries)}", Type.IMAGE)]
            self._temporaries += spare
        return self._prepared(spare[0], node.format)

    def _prepared(self, var: Var, format: Format) -> Var:
        self._formats[var] = format
        is_ours = var in self._free or var in self._temporaries
        self._code.append(Reserve(var, format) if is_ours else Resize(var, *format[1:]))
        return var

    def _deliver(self) -> None:
        places = {var: self._places[node] for var, node in self._roots.items()}
        for var, place in places.items():
            if place is not var and var not in self._free:
                self._code += [
                    Resize(var, *Format.of(place)[1:]),
                    Apply(COPY.name, var, (place,), ()),
                ]
        for var in (each for each in places if each in self._free):
            if (place := places[var]) is not var:
                self._code.append(Swap(var, place))
                places |= {other: place for other, at in places.items() if at is var}
