"""Turns each run of straight code into one graph, simplifies it, and gives its values buffers.

Within a run a variable is only a name for a node. So copies cost nothing, equal operations are one
node, and what neither a statement nor a live variable needs is never computed.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from smil2freia.ir.graph import Format, Node, Rebuilder, leaf, make, ordered
from smil2freia.ir.scalars import Expr, Op, Type, Var, may_fail, substituted, vars_in
from smil2freia.ir.statements import (
    Assign,
    Bind,
    Body,
    Comment,
    Compose,
    Define,
    Measure,
    Print,
    Program,
    Require,
    Save,
    Statement,
    Write,
    mentioned_in,
    with_bodies,
)
from smil2freia.passes.aliases import shared_images
from smil2freia.passes.atomise import Atomiser
from smil2freia.passes.buffers import Allocator, Partitioner, RunGraph
from smil2freia.passes.liveness import Live, Liveness
from smil2freia.passes.recipes import to_calls
from smil2freia.passes.report import Report
from smil2freia.passes.rewrites import Simplifier, merged_steps, with_known_depth

_WITHIN_A_RUN = (Assign, Comment, Compose, Measure, Print, Require, Save)


def optimise_runs(program: Program, report: Report, partition: Partitioner | None = None) -> None:
    """Lower the entry function, into which the front end has inlined all others."""
    function = program.entry
    shared = shared_images(function)
    lent = {var for var in function.parameters if var.type is Type.IMAGE}
    values = {var for var in mentioned_in(function.body) if var.type is Type.IMAGE} - shared
    liveness = Liveness(function, lent, values=values)
    allocator, atomiser = Allocator(report, free=values - lent), Atomiser()

    def lowered(graph: RunGraph) -> Body:
        return allocator.lower((partition(graph) if partition else graph).mapped(to_calls()))

    def optimised(body: Body) -> Body:
        code: Body = []
        current, live = _Run(report), Live()
        for statement in body:
            if liveness.is_dead(statement):
                if isinstance(statement, Write | Measure):
                    report.count("drop an unused operation")
                continue
            target = _image_changed(statement)
            is_within = target in values if target else isinstance(statement, _WITHIN_A_RUN)
            if not is_within or current.depends_on(statement.writes()):
                code += lowered(current.graph(live))
                current = _Run(report)
            if is_within:
                current.add(statement, target)
            else:
                code += atomiser.lower(with_bodies(statement, optimised))
            live = liveness.after[statement]
        return code + lowered(current.graph(live))

    function.body = optimised(function.body)


def _image_changed(statement: Statement) -> Var | None:
    if isinstance(statement, Write):
        return statement.image
    return statement.target if isinstance(statement, Bind | Define) else None


class _Run:
    """Collects the statements of one run, in terms of what the variables held at its start."""

    def __init__(self, report: Report) -> None:
        self._report, self._simplified = report, Simplifier(report)
        self._steps: list[Statement] = []  # a Define says where the script computes a node
        self._named: dict[Var, Node] = {}
        self._first: dict[Var, Node] = {}
        self._made: set[Node] = set()
        self._scalars: set[Var] = set()
        self._measures: dict[object, Var] = {}
        self._alike: list[tuple[Format, Format]] = []

    def depends_on(self, written: tuple[Var, ...]) -> bool:
        """Return whether a node that may still have to be computed reads one of these numbers."""
        return not self._scalars.isdisjoint(written)

    def add(self, statement: Statement, target: Var | None) -> None:
        """Take a statement. `target` is the image variable that it changes, if there is one."""
        if target is not None:
            source = leaf(statement.source) if isinstance(statement, Bind) else statement.value  # type: ignore[attr-defined]
            node = self._current(source)
            if source.var:
                self._report.count("drop a copy")
            if isinstance(statement, Write) and not statement.resizes:
                self._alike.append((self._format_of(target), node.format))
            self._named[target] = node
            self._steps.append(Define(target, node))
            return
        statement = statement.mapped(self._current)
        if isinstance(statement, Require) and _always_holds(statement.condition):
            return
        self._measures = {
            key: var for key, var in self._measures.items() if var not in statement.writes()
        }
        if isinstance(statement, Measure) and not statement.parameters:
            earlier = self._measures.setdefault(
                (statement.function, statement.image), statement.target
            )
            if earlier is not statement.target:
                self._report.count("reuse a measure")
                statement = Assign(statement.target, earlier)
        self._steps.append(statement)

    # ---- In terms of what the variables held when the run began ----

    def _format_of(self, image: Var) -> Format:
        return (
            self._named[image].format
            if image in self._named
            else self._first.get(image, leaf(image)).format
        )

    def _expr(self, expr: Expr) -> Expr:
        def rule(part: Expr) -> Expr | None:
            if (
                isinstance(part, Op)
                and part.name in Format._fields
                and isinstance(part.arguments[0], Var)
            ):
                return getattr(self._format_of(part.arguments[0]), part.name)  # type: ignore[no-any-return]
            return None

        return substituted(expr, rule)

    def _current(self, operand: Any) -> Any:
        """Return an operand in terms of what the variables held when the run began."""
        return (
            Rebuilder(self._rebuilt)(operand) if isinstance(operand, Node) else self._expr(operand)
        )

    def _rebuilt(self, node: Node, inputs: tuple[Node, ...]) -> Node:
        if node.var:
            return self._named.get(node.var) or self._first.setdefault(node.var, node)
        format = Format(*map(self._expr, node.format))
        if inputs and node.format == node.inputs[0].format:
            format = with_known_depth(inputs[0].format, node)
        parameters = tuple(map(self._expr, node.parameters))
        self._scalars |= {
            var for var in vars_in((*parameters, *format)) if var.type is not Type.IMAGE
        }
        result = self._simplified(make(node.op, inputs, parameters, format))
        fresh = [each for each in ordered([result], self._made) if each.inputs]
        if fresh:
            operands = {operand for each in fresh for operand in each.inputs}
            self._report.count("reuse an operation", len((operands & self._made) - set(inputs)))
        elif result.inputs and result not in inputs:
            self._report.count("reuse an operation")
        for old, new in zip(node.inputs, inputs, strict=True):
            if result.inputs and old.op != "constant" and new.op == "constant":
                self._report.count("make an image a scalar operand")
        self._made.update(fresh)
        return result

    # ---- The result ----

    def graph(self, live: Live) -> RunGraph:
        """End the run, and return what the live variables and its statements need of it."""
        roots = {var: node for var, node in self._named.items() if var in live}
        graph = RunGraph(self._steps, roots, live, self._alike)
        needed = set(ordered(graph.needs()))
        self._report.count("drop an unused operation", len(self._made - needed))
        uses = Counter(each for node in needed for each in node.inputs) + Counter(graph.needs())

        def merging(node: Node, inputs: tuple[Node, ...]) -> Node:
            if (
                len(inputs) == 1
                and uses[node.inputs[0]] == 1
                and (merged := merged_steps(node, inputs[0]))
            ):
                self._report.count("merge repeated steps")
                return merged
            return node.with_inputs(inputs)

        graph.steps = [e for e in graph.steps if not isinstance(e, Define) or e.value in needed]
        return graph.mapped(Rebuilder(merging))


def _always_holds(condition: Expr) -> bool:
    match condition:
        case Op("and", parts):
            return all(map(_always_holds, parts))
        case Op("==", (a, b)):
            return a == b and a.type is Type.INT and not may_fail(a)
    return False
