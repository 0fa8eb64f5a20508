"""Without optimisation: each statement's graph becomes calls, with temporaries that all share."""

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
        function.body = transform(function.body, Atomiser().lowered)


def call(node: Node, output: Var, inputs: list[Var]) -> Iterator[Apply]:
    """The output has the node's format already."""
    if node.primitive.works_in_place:
        first, *inputs = inputs
        yield from [Apply(COPY.name, output, (first,), ())] if first is not output else ()
    yield Apply(node.op, output, tuple(inputs), node.parameters)


class Atomiser:
    def __init__(self) -> None:
        self._temporaries: list[Var] = []

    def lowered(self, statement: Statement) -> Body:
        self._code: Body = []
        self._places: dict[Node, Var] = {}
        self._formats: dict[Var, Format] = {}
        self._busy: set[Var] = set()
        match statement:
            case Define(target, value):
                self._define(target, to_calls()(value))
            case Write(value=value):
                self._write(statement, to_calls()(value))
            case Measure(image=value) | Save(value):
                image = leaf(self._computed(to_calls()(value)))
                self._code.append(statement.mapped(lambda each: image if each is value else each))
            case _:
                return [statement]
        return self._code

    def _define(self, target: Var, node: Node) -> None:
        if target in vars_of([node]):
            result = self._computed(node)
            self._code.append(Swap(target, result))
        elif node.primitive is FILL and known(node.parameters[0]) == 0:
            self._code.append(Create(target, node.format))
        else:
            self._code.append(Reserve(target, node.format))
            self._computed(node, target)

    def _write(self, write: Write, node: Node) -> None:
        """FREIA's calls read before they write, but those that work in place do not."""
        target, resize = write.image, [Resize(write.image, *node.format[1:])] * write.resizes
        others = vars_of(node.inputs[1:]) if node.primitive.works_in_place else set()
        if node.var is not None or others & write.aliases or (write.resizes and write.aliases):
            result = self._computed(node)
            if result is not target:
                self._code += [Resize(target, *Format.of(result)[1:])] * write.resizes
                self._code.append(Apply(COPY.name, target, (result,), ()))
            return
        self._code += resize
        self._computed(node, target, write.aliases)

    def _computed(
        self, root: Node, target: Var | None = None, aliases: Collection[Var] = ()
    ) -> Var:
        """The last operations work in the target, from where its old pixels are not needed."""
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
                self._places[node] = node.var
                continue
            inputs = [self._places[each] for each in node.inputs]
            uses.subtract(node.inputs)
            spent = [
                self._places[e]
                for e in node.inputs
                if not uses[e] and self._places[e] in self._busy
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
            self._places[node] = output
            self._code += call(node, output, inputs)
        return self._places[root]

    def _temporary(self, format: Format) -> Var:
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
