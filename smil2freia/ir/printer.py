"""The IR as text, which is the same from run to run.

Variables that share a name are told apart as `a`, `a.2` and so on. A node that a statement uses
twice gets a line of its own before it, and is called `%1`.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator

from smil2freia.ir import statements as s
from smil2freia.ir.graph import Format, Node, ordered
from smil2freia.ir.kernels import Kernel
from smil2freia.ir.recursion import deep_recursion
from smil2freia.ir.scalars import Const, Expr, Op, Type, Var

_INDENT = "  "


@deep_recursion()
def show(program: s.Program) -> str:
    """Return the program's kernels, and then its functions."""
    printer = _Printer(program)
    parts = [printer.kernel(kernel, name) for kernel, name in program.kernel_names().items()]
    parts += map(printer.function, program.functions)
    return "\n".join("".join(f"{line}\n" for line in part) for part in parts)


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (_INDENT + line for line in lines)


class _Printer:
    def __init__(self, program: s.Program) -> None:
        self._kernel_names = program.kernel_names()
        self._names: dict[object, str] = {}
        self._namesakes: Counter[str] = Counter()
        self._labels: dict[s.Label, int] = {}
        self._shared: dict[Node, str] = {}
        self._node_numbers = itertools.count(1)

    # ---- Names and values ----

    def _name(self, thing: Var | s.Function) -> str:
        if thing not in self._names:
            self._namesakes[thing.name] += 1
            count = self._namesakes[thing.name]
            self._names[thing] = thing.name if count == 1 else f"{thing.name}.{count}"
        return self._names[thing]

    def _label(self, label: s.Label) -> str:
        return f"L{self._labels.setdefault(label, len(self._labels) + 1)}"

    def _value(self, value: Expr | Node) -> str:
        match value:
            case Var():
                return self._name(value)
            case Const(shape, Type.SHAPE, None):
                points = " ".join(f"{dx},{dy}" for dx, dy in shape.points)
                return f"hexagonal[{points}]" if shape.odd else f"[{points}]"
            case Const():
                return repr(value)
            case Op(name, (left, right)) if not name.isidentifier():
                return f"({self._value(left)} {name} {self._value(right)})"
            case Op(name, arguments):
                return f"{name}({self._list(*arguments)})"
        if value in self._shared:
            return self._shared[value]
        if value.var:
            return self._name(value.var)
        return f"{value.op}({self._list(*value.inputs, *value.parameters)})"

    def _list(self, *values: Expr | Node) -> str:
        return ", ".join(map(self._value, values))

    def _format(self, format: Format) -> str:
        return f"({self._list(*format)})"

    def _text(self, pieces: s.Pieces) -> str:
        return " ".join(map(self._piece, pieces)) or "''"

    def _piece(self, piece: str | s.Field) -> str:
        if isinstance(piece, str):
            return repr(piece)
        value = self._value(piece.value)
        return f"{{{value}:{piece.spec}}}" if piece.spec else f"{{{value}}}"

    def _assigning(self, *targets: Expr | Node | None) -> str:
        given = [each for each in targets if each is not None]
        return f"{self._list(*given)} = " if given else ""

    def _shared_nodes(self, roots: list[Node]) -> Iterator[str]:
        """Yield a line for each operation that is used twice, which from then on goes by name."""
        nodes, self._shared = ordered(roots), {}
        uses = Counter(roots) + Counter(each for node in nodes for each in node.inputs)
        for node in nodes:
            if node.inputs and uses[node] > 1:
                text, name = self._value(node), f"%{next(self._node_numbers)}"
                self._shared[node] = name
                yield f"{name} = {text}"

    # ---- Kernels and functions ----

    def kernel(self, kernel: Kernel, name: str) -> list[str]:
        depths = self._list(*(each.format.bpp for each in kernel.inputs))
        body = list(self._shared_nodes([*kernel.outputs, *kernel.measures]))
        body += (f"output {self._value(each)}" for each in kernel.outputs)
        body += (f"measure {self._value(each)}" for each in kernel.measures)
        return [f"kernel {name}, on depths {depths}:", *_indented(body)]

    def function(self, function: s.Function) -> list[str]:
        name = self._name(function)
        parameters = (f"{self._name(var)}: {var.type.name.lower()}" for var in function.parameters)
        lines = [f"function {name}({', '.join(parameters)}):", *self._body(function.body)]
        if function.results:
            lines.append(f"{_INDENT}return {self._list(*function.results)}")
        return lines

    def _body(self, body: s.Body) -> Iterator[str]:
        return _indented(line for statement in body for line in self._statement(statement))

    def _statement(self, statement: s.Statement) -> Iterator[str]:
        nodes = [each for each in statement.operands() if isinstance(each, Node)]
        yield from self._shared_nodes(nodes)
        yield self._head(statement)
        if bodies := statement.bodies():
            yield from self._body(bodies[0])
        if isinstance(statement, s.If) and statement.otherwise:
            yield "else:"
            yield from self._body(statement.otherwise)

    def _head(self, statement: s.Statement) -> str:
        """Return a statement's own line, without its bodies."""
        value, values, assigning = self._value, self._list, self._assigning
        match statement:
            case s.Comment(text):
                return f"# {' '.join(text.split())}"
            case s.Assign(target, source):
                return f"{value(target)} = {value(source)}"
            case s.Compose(target, pieces):
                return f"{value(target)} = text {self._text(pieces)}"
            case s.Print(pieces, stream, flushes):
                line = f"print to {stream}: {self._text(pieces)}"
                return f"{line}, and flush" if flushes else line
            case s.Require(condition, kind, pieces, number):
                return f"require {value(condition)} else {kind} at {number}: {self._text(pieces)}"
            case s.Exit(code):
                return f"exit {value(code)}"
            case s.If(condition):
                return f"if {value(condition)}:"
            case s.Block(label):
                return f"block {self._label(label)}:"
            case s.Loop(label):
                return f"loop {self._label(label)}:"
            case s.For(label, target, start, stop, step):
                bounds = values(start, stop, step)
                return f"loop {self._label(label)} for {value(target)} in range({bounds}):"
            case s.Leave(label):
                return f"leave {self._label(label)}"
            case s.Call(function, arguments, results):
                return f"{assigning(*results)}call {self._name(function)}({values(*arguments)})"
            case s.Bind(target, source):
                return f"{value(target)} = alias {value(source)}"
            case s.Define(target, node):
                return f"{value(target)} = new {value(node)}"
            case s.Write(image, node, resizes):
                line = f"{value(image)} <- {value(node)}"
                return f"{line}, resizing" if resizes else line
            case s.Measure(target, name, image, parameters):
                return f"{value(target)} = measure {name}({values(image, *parameters)})"
            case s.Load(target, into, path, bpp, status):
                line = f"{assigning(target, status)}load({values(path, bpp)})"
                return f"{line} into {value(into)}" if into else line
            case s.Save(image, path, status):
                return f"{assigning(status)}save({values(image, path)})"
            case s.Create(target, format):
                return f"{value(target)} = zeros{self._format(format)}"
            case s.Reserve(target, format):
                return f"{value(target)} = reserve{self._format(format)}"
            case s.Resize(image, width, height):
                return f"resize({values(image, width, height)})"
            case s.Swap(first, second):
                return f"swap({values(first, second)})"
            case s.Apply(name, output, inputs, parameters):
                return f"{value(output)} <- call {name}({values(*inputs, *parameters)})"
            case s.Launch(kernel, depth, inputs, parameters, outputs, results):
                call = f"{self._kernel_names[kernel]}({values(*inputs, *parameters)})"
                return f"{values(*outputs, *results)} <- launch {call} at depth {value(depth)}"
        raise AssertionError(f"the printer does not know {type(statement).__name__}")
