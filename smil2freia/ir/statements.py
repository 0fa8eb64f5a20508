"""Statements, functions and programs.

An image variable names an image, as in Python: two may name the same one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from smil2freia.ir.graph import Format, Node, vars_of
from smil2freia.ir.kernels import Kernel
from smil2freia.ir.scalars import Const, Expr, Op, Var, vars_in
from smil2freia.ops.primitives import PRIMITIVES, Primitive
from vsoc.support.properties import cached_property


@dataclass(eq=False)
class Statement:
    """A statement. Fields named in _ASSIGNED are written, and those in _BODIES are bodies.

    All other fields are operands.
    """

    def writes(self) -> tuple[Var, ...]:
        """Return the variables that it assigns."""
        return tuple(
            var
            for name in _fields_among(self, _ASSIGNED)
            for var in _flattened(getattr(self, name))
        )

    def bodies(self) -> list[Body]:
        return [getattr(self, name) for name in _fields_among(self, _BODIES)]

    def operands(self) -> Iterator[Any]:
        """Yield the expressions and nodes that it evaluates itself."""
        for name in _operand_fields(self):
            yield from _flattened(getattr(self, name))

    def reads(self) -> frozenset[Var]:
        """Return the variables in its operands."""
        return self._reads

    @cached_property
    def _reads(self) -> frozenset[Var]:
        operands = list(self.operands())
        nodes = [each for each in operands if isinstance(each, Node)]
        exprs = (each for each in operands if not isinstance(each, Node))
        return frozenset(vars_in(exprs) | vars_of(nodes))

    def mapped(self: S, rule: Callable[[Any], Any]) -> S:
        """Return a copy in which the rule has replaced each operand."""
        changed = {name: _mapped(getattr(self, name), rule) for name in _operand_fields(self)}
        return replace(self, **changed)


S = TypeVar("S", bound=Statement)
Body = list[Statement]
_ASSIGNED, _BODIES = ("target", "results", "status"), ("body", "otherwise")


def _fields_among(statement: Statement, among: tuple[str, ...]) -> list[str]:
    return [name for name in statement.__dataclass_fields__ if name in among]


def _operand_fields(statement: Statement) -> list[str]:
    return [name for name in statement.__dataclass_fields__ if name not in _ASSIGNED + _BODIES]


def _flattened(value: Any) -> Iterator[Any]:
    if isinstance(value, Var | Const | Op | Node):
        yield value
    elif isinstance(value, tuple):
        for each in value:
            yield from _flattened(each)


def _mapped(value: Any, rule: Callable[[Any], Any]) -> Any:
    if isinstance(value, Var | Const | Op | Node):
        return rule(value)
    if not isinstance(value, tuple):
        return value
    items = [_mapped(each, rule) for each in value]
    return tuple(items) if type(value) is tuple else type(value)(*items)


# ---- Scalars and text ----


@dataclass(eq=False)
class Comment(Statement):
    text: str


@dataclass(eq=False)
class Assign(Statement):
    target: Var
    value: Expr


class Field(NamedTuple):
    """A piece of text that is Python's `format(value, spec)`."""

    value: Expr
    spec: str = ""


Pieces = tuple[str | Field, ...]


@dataclass(eq=False)
class Compose(Statement):
    """Assigns a string that is made of pieces."""

    target: Var
    pieces: Pieces


@dataclass(eq=False)
class Print(Statement):
    pieces: Pieces
    stream: int = 1
    flushes: bool = False


@dataclass(eq=False)
class Require(Statement):
    """Unless the condition holds, it stops the program as the named exception would."""

    condition: Expr
    kind: str
    pieces: Pieces
    line: int


@dataclass(eq=False)
class Exit(Statement):
    code: Expr


# ---- Control ----


class Label:
    """The end of a block or of a loop."""


@dataclass(eq=False)
class If(Statement):
    condition: Expr
    body: Body
    otherwise: Body = field(default_factory=list)


@dataclass(eq=False)
class Block(Statement):
    label: Label
    body: Body


@dataclass(eq=False)
class Loop(Statement):
    """Repeats its body until a Leave ends it."""

    label: Label
    body: Body


@dataclass(eq=False)
class For(Statement):
    """A loop over a range. The body changes neither the counter nor what the range depends on."""

    label: Label
    target: Var
    start: Expr
    stop: Expr
    step: Expr
    body: Body


@dataclass(eq=False)
class Leave(Statement):
    """Jumps to the end of the block or loop around it that has this label."""

    label: Label


@dataclass(eq=False)
class Call(Statement):
    function: Function
    arguments: tuple[Expr, ...]
    results: tuple[Var, ...]


# ---- Images ----


@dataclass(eq=False)
class Bind(Statement):
    """Gives an image one more name."""

    target: Var
    source: Var


@dataclass(eq=False)
class Define(Statement):
    """Assigns a new image."""

    target: Var
    value: Node


@dataclass(eq=False)
class Write(Statement):
    """Puts new pixels in the image that a variable names, which has their depth."""

    image: Var
    value: Node
    resizes: bool
    aliases: frozenset[Var]
    """The variables in the value that may name the same image."""


@dataclass(eq=False)
class Measure(Statement):
    """Assigns a number that a function takes of an image."""

    target: Var
    function: str
    image: Node
    parameters: tuple[Expr, ...] = ()

    @property
    def primitive(self) -> Primitive:
        return PRIMITIVES[self.function]


@dataclass(eq=False)
class Load(Statement):
    """Reads a file, as a new image or into one. Without a status, failure stops the program."""

    target: Var | None
    into: Var | None
    path: Expr
    bpp: Expr
    """The image's depth, or 0 for that of the file."""
    status: Var | None


@dataclass(eq=False)
class Save(Statement):
    """Writes a file. Without a status, failure stops the program."""

    image: Node
    path: Expr
    status: Var | None


# ---- What Define and Write become. After that, the nodes in other statements are leaves. ----


@dataclass(eq=False)
class Create(Statement):
    """Assigns a new image of zeros."""

    target: Var
    format: Format


@dataclass(eq=False)
class Reserve(Statement):
    """Assigns an image that nothing else names, and whose pixels are undefined."""

    target: Var
    format: Format


@dataclass(eq=False)
class Resize(Statement):
    image: Var
    width: Expr
    height: Expr


@dataclass(eq=False)
class Swap(Statement):
    first: Var
    second: Var

    def writes(self) -> tuple[Var, ...]:
        return self.first, self.second


@dataclass(eq=False)
class Apply(Statement):
    """Calls `function(output, inputs..., parameters...)`."""

    function: str
    output: Var
    inputs: tuple[Var, ...]
    parameters: tuple[Expr, ...]
    image_name: str | None = None
    """The script's name for the result: "" if it has none, and None if it is that of `output`."""

    @property
    def primitive(self) -> Primitive:
        return PRIMITIVES[self.function]


@dataclass(frozen=True)
class LaunchNames:
    """The images of one launch in the script's words. Only `explain` needs them."""

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    inside: frozenset[tuple[Node, str]] = frozenset()
    """Those of the kernel's own nodes that have a name."""


@dataclass(eq=False)
class Launch(Statement):
    """Runs a kernel. Its outputs have their formats already, and none of them is an input."""

    kernel: Kernel
    depth: Expr
    inputs: tuple[Node, ...]
    parameters: tuple[Expr, ...]
    outputs: tuple[Node, ...]
    results: tuple[Var, ...]
    """The variables that get the values of its measures."""
    names: LaunchNames = LaunchNames()


@dataclass(eq=False)
class Function:
    """A function. Its image and string parameters are lent to it."""

    name: str
    parameters: tuple[Var, ...]
    results: tuple[Expr, ...]
    body: Body
    comments: tuple[str, ...] = ()


@dataclass(eq=False)
class Program:
    file: str
    functions: list[Function]
    """Each comes before those that call it, so the entry is last."""
    is_script: bool = True

    @property
    def entry(self) -> Function:
        return self.functions[-1]

    def kernel_names(self) -> dict[Kernel, str]:
        """Name each kernel that it launches, in the order of their first launches."""
        launches = (each for each in walk(self.entry.body) if isinstance(each, Launch))
        kernels = dict.fromkeys(each.kernel for each in launches)
        return {kernel: f"smil_kernel_{number}" for number, kernel in enumerate(kernels, 1)}

    def globals(self) -> set[Var]:
        """Return the variables that more than one function uses."""
        seen: set[Var] = set()
        shared: set[Var] = set()
        for function in self.functions:
            used = mentioned_in(function.body) | {*function.parameters, *vars_in(function.results)}
            shared |= seen & used
            seen |= used
        return shared


def walk(body: Iterable[Statement]) -> Iterator[Statement]:
    """Yield each statement, and after it those in its bodies."""
    for statement in body:
        yield statement
        for inner in statement.bodies():
            yield from walk(inner)


def mentioned_in(body: Iterable[Statement]) -> set[Var]:
    return {var for each in walk(body) for var in (*each.reads(), *each.writes())}


def with_bodies(statement: Statement, change: Callable[[Body], Body]) -> Statement:
    """Return the statement with the change applied to each of its bodies."""
    names = _fields_among(statement, _BODIES)
    changed: dict[str, Any] = {name: change(getattr(statement, name)) for name in names}
    return replace(statement, **changed) if changed else statement


def transform(body: Body, rule: Callable[[Statement], Iterable[Statement]]) -> Body:
    """Replace each statement, innermost first, with what the rule gives for it."""
    return [new for each in body for new in rule(with_bodies(each, lambda b: transform(b, rule)))]


def closing_label(body: Body) -> Label | None:
    """Return the label of the block that ends a body. In a loop, a jump there is `continue`."""
    return last.label if body and isinstance(last := body[-1], Block) else None


def count_jumps(body: Iterable[Statement], label: Label) -> int:
    """Count the jumps to a label."""
    return sum(isinstance(each, Leave) and each.label is label for each in walk(body))
