"""Gives the values of a run buffers, in the script's order, and reuses each once it is free."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from smil2freia.ir.graph import Format, Node, known, leaf, ordered, vars_of
from smil2freia.ir.kernels import RESULT
from smil2freia.ir.names import script_names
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
    """A run of straight code, as statements over one graph.

    A Define among its steps only says where the script computes a node. `live` are the variables
    that are read after the run, and `alike` are pairs of formats that are known to be equal.
    """

    steps: list[Statement]
    roots: dict[Var, Node]
    """What the variables that it changes must hold in the end."""
    live: frozenset[Var]
    alike: list[tuple[Format, Format]]

    def needs(self) -> list[Node]:
        """List the nodes whose pixels a step reads or a variable must hold."""
        others = (each for each in self.steps if not isinstance(each, Define))
        return [
            *(n for each in others for n in each.operands() if isinstance(n, Node)),
            *self.roots.values(),
        ]

    def mapped(self, rule: Callable[[Node], Node]) -> RunGraph:
        """Return the run with the rule's result for each node that it refers to."""
        steps = [
            e.mapped(lambda part: rule(part) if isinstance(part, Node) else part)
            for e in self.steps
        ]
        return RunGraph(
            steps, {var: rule(node) for var, node in self.roots.items()}, self.live, self.alike
        )


Partitioner = Callable[[RunGraph], RunGraph]
"""A target's partitioner moves operators of a run into kernels."""


class _FormatClasses:
    """Classes of depths and of sizes that are known to be equal, as a union-find structure."""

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
    """Turns runs into calls on buffers.

    The `free` variables may get other buffers. The rest are the caller's, or are not changed. A
    buffer keeps its format for the whole run, as expressions may ask for it at any time.
    """

    def __init__(self, report: Report, free: set[Var]) -> None:
        self._report, self._free = report, free
        self._temporaries: list[Var] = []

    def lower(self, graph: RunGraph) -> Body:
        """Return the run's statements, with calls on buffers in place of its graph."""
        self._code: Body = []
        self._classes = _FormatClasses()
        for pair in graph.alike:
            self._classes.join(*pair)
        roots = graph.roots = self._distinct(graph)
        nodes = ordered(graph.needs())
        self._targets = {node: var for var, node in roots.items()}
        self._roots = roots
        self._uses = Counter(each for node in nodes for each in node.inputs) + Counter(
            graph.needs()
        )
        self._buffers = {node: node.var for node in nodes if node.var}
        self._formats = {var: node.format for node, var in self._buffers.items()}
        self._held = {var: node for node, var in self._buffers.items()}
        self._lasting = graph.live - set(roots)
        others = [each for each in graph.steps if not isinstance(each, Define)]
        self._read = vars_of(nodes).union(*(each.reads() for each in others))
        self._idle: list[Var] = []
        self._names = script_names(graph.steps)

        needed = set(nodes)
        for step in graph.steps:
            if isinstance(step, Define):
                for node in ordered([step.value], self._buffers):
                    if node in needed:
                        self._compute(node, step.target)
            else:
                self._run(step)
        for node in ordered(roots.values(), self._buffers):
            self._compute(node, None)
        self._deliver()
        return self._code

    def _distinct(self, graph: RunGraph) -> dict[Var, Node]:
        """Return the roots, with a copy for each that cannot take over its node's buffer."""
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
        for node in ordered(images, self._buffers):
            self._compute(node, None)
        self._code.append(
            step.mapped(lambda e: leaf(self._buffers[e]) if isinstance(e, Node) else e)
        )
        if isinstance(step, Launch):
            for each in images:
                self._classes.join(each.format, images[0].format, in_depth=False)
        self._release(images)

    def _release(self, nodes: list[Node] | tuple[Node, ...]) -> None:
        """Count one use of each node as done, and free the buffers of those that have none left."""
        self._uses.subtract(nodes)
        for node in dict.fromkeys(nodes):
            var = self._buffers[node]
            if not self._uses[node] and self._held.get(var) is node and var not in self._lasting:
                del self._held[var]
                self._idle.append(var)

    def _compute(self, node: Node, name: Var | None) -> None:
        inputs = [self._buffers[each] for each in node.inputs]
        if node.primitive.library is Library.FREIA:
            for each in node.inputs:
                self._classes.join(each.format, node.format, in_depth=not node.primitive.converts)
        self._release(node.inputs)
        if node.primitive.works_in_place:
            best, barred = inputs[:1], inputs[1:]
        else:  # a stencil in place costs a copy
            best, barred = (inputs, []) if node.primitive.is_pointwise else ([], inputs)
        output = self._choose_buffer(node, name, best, barred)
        self._buffers[node], self._held[output] = output, node
        last = self._code[-1] if self._code else None
        is_zero = node.primitive is FILL and known(node.parameters[0]) == 0
        if is_zero and isinstance(last, Reserve) and last.target is output:
            self._code[-1] = Create(output, node.format)
        elif node.op != RESULT:  # which only needs its buffer
            known_as = self._names.get(node, "")
            self._code += (replace(e, image_name=known_as) for e in call(node, output, inputs))

    def _choose_buffer(
        self, node: Node, name: Var | None, best: list[Var], barred: list[Var]
    ) -> Var:
        """Choose a node's buffer: one of `best` if possible, and none of `barred`."""
        target = self._targets.get(node)
        suitable = [
            var
            for var in reversed(self._idle)
            if var not in barred
            and (var is target or var in self._free or var in self._temporaries)
            and self._classes.are_equal(self._formats[var], node.format)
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
                if var is not target and var is not name:
                    self._report.count("reuse an image")
                self._idle.remove(var)
                return var
            if var is None or var in self._read or var in self._formats:
                continue
            is_spare = var in self._free and var not in self._lasting and var not in self._roots
            if var is target or is_spare:
                return self._prepare(var, node.format)
        spare = [each for each in self._temporaries if each not in self._formats]
        if not spare:
            spare = [Var(f"tmp{len(self._temporaries)}", Type.IMAGE)]
            self._temporaries += spare
        return self._prepare(spare[0], node.format)

    def _prepare(self, var: Var, format: Format) -> Var:
        """Give the variable's buffer this format, and return the variable."""
        self._formats[var] = format
        is_ours = var in self._free or var in self._temporaries
        self._code.append(Reserve(var, format) if is_ours else Resize(var, *format[1:]))
        return var

    def _deliver(self) -> None:
        """Move each root into the variable that must hold it after the run."""
        buffers = {var: self._buffers[node] for var, node in self._roots.items()}
        for var, buffer in buffers.items():
            if buffer is not var and var not in self._free:
                self._code += [
                    Resize(var, *Format.of(buffer)[1:]),
                    Apply(COPY.name, var, (buffer,), ()),
                ]
        for var in (each for each in buffers if each in self._free):
            if (buffer := buffers[var]) is not var:
                self._code.append(Swap(var, buffer))
                buffers |= {other: buffer for other, at in buffers.items() if at is var}
