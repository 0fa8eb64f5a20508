"""Lowers a program without optimising it: each statement's graph becomes calls on temporaries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator

from smil2freia.ir.graph import Format, Node, known, leaf, ordered, vars_of
from smil2freia.ir.scalars import Type, Var
from smil2freia.ir.statements import (
    Apply,
    Body,
    Create,
    Define,
    Measure,
    Program,
    Reserve,
    Resize,
    Save,
    Statement,
    Swap,
    Write,
    transform,
)
from smil2freia.ops.freia import COPY, FILL
from smil2freia.passes.recipes import to_calls
from smil2freia.passes.report import Report


def atomise(program: Program, report: Report) -> None:
    for function in program.functions:
        function.body = transform(function.body, Atomiser().lower)


def call(node: Node, output: Var, inputs: list[Var]) -> Iterator[Apply]:
    """Yield the calls that compute one node into an output that already has its format."""
    if node.primitive.works_in_place:
        first, *inputs = inputs
        yield from [Apply(COPY.name, output, (first,), ())] if first is not output else ()
    yield Apply(node.op, output, tuple(inputs), node.parameters)


class Atomiser:
    """Lowers statements one by one. They all share its temporaries."""

    def __init__(self) -> None:
        self._temporaries: list[Var] = []

    def lower(self, statement: Statement) -> Body:
        self._code: Body = []
        self._buffers: dict[Node, Var] = {}
        self._formats: dict[Var, Format] = {}
        self._busy: set[Var] = set()
        match statement:
            case Define(target, value):
                self._define(target, to_calls()(value))
            case Write(value=value):
                self._write(statement, to_calls()(value))
            case Measure(image=value) | Save(value):
                image = leaf(self._compute(to_calls()(value)))
                self._code.append(statement.mapped(lambda each: image if each is value else each))
            case _:
                return [statement]
        return self._code

    def _define(self, target: Var, node: Node) -> None:
        if target in vars_of([node]):
            result = self._compute(node)
            self._code.append(Swap(target, result))
        elif node.primitive is FILL and known(node.parameters[0]) == 0:
            self._code.append(Create(target, node.format))
        else:
            self._code.append(Reserve(target, node.format))
            self._compute(node, target)

    def _write(self, write: Write, node: Node) -> None:
        """Lower a Write. FREIA's calls read before they write, except those that work in place."""
        target = write.image
        others = vars_of(node.inputs[1:]) if node.primitive.works_in_place else set()
        if node.var is not None or others & write.aliases or (write.resizes and write.aliases):
            result = self._compute(node)
            if result is not target:
                if write.resizes:
                    self._code.append(Resize(target, *Format.of(result)[1:]))
                self._code.append(Apply(COPY.name, target, (result,), ()))
            return
        if write.resizes:
            self._code.append(Resize(target, *node.format[1:]))
        self._compute(node, target, write.aliases)

    def _compute(self, root: Node, target: Var | None = None, aliases: Collection[Var] = ()) -> Var:
        """Emit the calls for a graph, and return the variable that holds its root.

        The last operations work in the target, from where its old pixels are no longer needed.
        """
        nodes = ordered([root])
        uses = Counter(each for node in nodes for each in node.inputs)
        in_target, node = {root}, root
        while node.inputs and (node.primitive.works_in_place or node.primitive.is_pointwise):
            if not vars_of(node.inputs[1:]).isdisjoint(aliases):
                break
            node = node.inputs[0]
            if node.var or uses[node] > 1 or node.format != root.format:
                break
            in_target.add(node)
        for node in nodes:
            if node.var:
                self._buffers[node] = node.var
                continue
            inputs = [self._buffers[each] for each in node.inputs]
            uses.subtract(node.inputs)
            spent = [
                self._buffers[e]
                for e in node.inputs
                if not uses[e] and self._buffers[e] in self._busy
            ]
            reusable = [e for e in spent if self._formats[e] == node.format]
            if node.primitive.works_in_place:
                reusable = [each for each in reusable if each not in inputs[1:]]
            if target and node in in_target:
                output = target
            elif reusable and (node.primitive.is_pointwise or node.primitive.works_in_place):
                output = reusable[0]
            else:
                output = self._temporary(node.format)
            self._busy -= set(spent) - {output}
            self._buffers[node] = output
            self._code += call(node, output, inputs)
        return self._buffers[root]

    def _temporary(self, format: Format) -> Var:
        """Return an idle temporary with this format, and mark it as busy."""
        idle = [each for each in self._temporaries if each not in self._busy]
        var = next((each for each in idle if self._formats.get(each, format) == format), None)
        if var is None:
            var = Var(f"tmp{len(self._temporaries)}", Type.IMAGE)
            self._temporaries.append(var)
        if var not in self._formats:
            self._code.append(Reserve(var, format))
        self._formats[var] = format
        self._busy.add(var)
        return var
