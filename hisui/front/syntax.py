"""The syntax tree, which a front end makes and the checker takes.

Nodes are immutable, and equal only to themselves. Each has the span at which errors about it are
reported. Nothing here depends on the parser.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from hisui.signature import Parameter
from vsoc.support.diagnostics import Span
from vsoc.support.properties import cached_property
from vsoc.support.records import record


@record
class Node:
    span: Span

    def children(self) -> tuple[Node, ...]:
        """Return the nodes directly below this one, in the order of the source."""
        return ()


# ---- Expressions ----


@record
class Expression(Node):
    pass


@record
class Integer(Expression):
    value: int


@record
class Real(Expression):
    value: float


@record
class Text(Expression):
    """`"text"`, which only an assertion takes."""

    text: str


@record
class Name(Expression):
    name: str


@record
class ListLiteral(Expression):
    """`{a, b}`: an array, a row of one, the channels of a pixel, or a list of images."""

    items: tuple[Expression, ...]

    def children(self) -> tuple[Node, ...]:
        return self.items


@record
class Parenthesised(Expression):
    inner: Expression

    def children(self) -> tuple[Node, ...]:
        return (self.inner,)


@record
class Cast(Expression):
    """`(type)operand`. As the target of an assignment, it declares a variable."""

    type: str
    operand: Expression
    is_const: bool = False

    def children(self) -> tuple[Node, ...]:
        return (self.operand,)


@record
class Unary(Expression):
    operator: str
    operand: Expression

    def children(self) -> tuple[Node, ...]:
        return (self.operand,)


@record
class Binary(Expression):
    operator: str
    left: Expression
    right: Expression

    def children(self) -> tuple[Node, ...]:
        return self.left, self.right


@record
class Conditional(Expression):
    """`condition ? then : otherwise`."""

    condition: Expression
    then: Expression
    otherwise: Expression

    def children(self) -> tuple[Node, ...]:
        return self.condition, self.then, self.otherwise


@record
class Member(Expression):
    """`owner.name`."""

    owner: Expression
    name: str

    def children(self) -> tuple[Node, ...]:
        return (self.owner,)


@record
class Swizzle(Expression):
    """`owner.{R, G}`: some channels of a pixel, in that order."""

    owner: Expression
    channels: tuple[str, ...]

    def children(self) -> tuple[Node, ...]:
        return (self.owner,)


@record
class Index(Expression):
    """`owner[indices]`."""

    owner: Expression
    indices: tuple[Expression, ...]

    def children(self) -> tuple[Node, ...]:
        return self.owner, *self.indices


@record
class Call(Expression):
    """`function(arguments)`, of a built-in or of a function with one output."""

    function: str
    arguments: tuple[Expression, ...]

    def children(self) -> tuple[Node, ...]:
        return self.arguments


# ---- Statements ----


@record
class Statement(Node):
    pass


@record
class Block(Statement):
    """Statements with a scope of their own."""

    statements: tuple[Statement, ...]

    def children(self) -> tuple[Node, ...]:
        return self.statements

    @cached_property
    def uses(self) -> Uses:
        return uses(self.statements)


@record
class Assign(Statement):
    """`target = value;`, or with an operator such as "+", `target += value;`."""

    target: Expression
    value: Expression
    operator: str | None = None

    def children(self) -> tuple[Node, ...]:
        return self.target, self.value


@record
class Chain(Statement):
    """`inputs > function > outputs;`.

    In `a > F > G > b;` the input of G is the chain `a > F`, which has no outputs of its own.
    """

    function: str
    inputs: tuple[Expression | Chain, ...]
    outputs: tuple[Expression, ...]

    def children(self) -> tuple[Node, ...]:
        return *self.inputs, *self.outputs


@record
class Emit(Statement):
    """`emit(sink, values);` appends to an array or a stream."""

    sink: Expression | None
    values: tuple[Expression, ...]

    def children(self) -> tuple[Node, ...]:
        return (self.sink, *self.values) if self.sink else ()


@record
class Assert(Statement):
    """`assert(condition, "message", numbers);`."""

    arguments: tuple[Expression, ...]

    def children(self) -> tuple[Node, ...]:
        return self.arguments


@record
class Discard(Statement):
    """A call whose result is not used. The checker refuses it, and says what it would give."""

    call: Call

    def children(self) -> tuple[Node, ...]:
        return (self.call,)


@record
class If(Statement):
    condition: Expression
    then: Block
    otherwise: Block

    def children(self) -> tuple[Node, ...]:
        return self.condition, self.then, self.otherwise


@record
class While(Statement):
    condition: Expression
    body: Block

    def children(self) -> tuple[Node, ...]:
        return self.condition, self.body


@record
class Break(Statement):
    pass


@record
class Continue(Statement):
    """Ends the present turn of a loop, or the present unit of a block."""


@record
class Return(Statement):
    """Ends the function. A value goes to its only output."""

    value: Expression | None = None

    def children(self) -> tuple[Node, ...]:
        return (self.value,) if self.value else ()


@record
class ForEach(Statement):
    """`(unit_type)unit@domain { body }`."""

    unit_type: str
    unit: Name
    domain: Expression
    body: Block

    def children(self) -> tuple[Node, ...]:
        return self.unit, self.domain, self.body


@record
class FrameBody(Statement):
    """The body of a frame block, as a fragment runs it for one frame."""

    body: Block

    def children(self) -> tuple[Node, ...]:
        return (self.body,)


# ---- The top level ----


@record
class Function:
    name: str
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    body: Block
    span: Span
    is_fragment: bool = False
    """Whether it is a piece of a stream function, whose outputs may stay without a value."""
    is_repeated: bool = False
    """Whether it is the body of a frame block, whose outputs are the next frame's inputs."""
    read_only: frozenset[str] = frozenset()
    """The inputs that it may not change."""
    library: Module | None = None
    """For a function of the standard library, the module in which its own calls are found."""
    defaults: tuple[Expression, ...] = ()
    """The values of its last inputs, where a call leaves those out."""

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Its defaults and its statements."""
        return *self.defaults, *self.body.statements


@dataclass
class Module:
    """A file's functions and constants, with those of the files that it imports."""

    functions: dict[str, Function] = field(default_factory=dict)
    constants: list[Assign] = field(default_factory=list)
    library_text: str | None = None
    """The standard library, if one of the files imports it."""

    @property
    def own_functions(self) -> dict[str, Function]:
        """The functions without those that it has taken from the standard library."""
        return {name: each for name, each in self.functions.items() if each.library is None}


# ---- Queries ----


def walk(nodes: Iterable[Node]) -> Iterator[Node]:
    """Yield the nodes and all below them, each before its children."""
    todo = list(nodes)[::-1]
    while todo:
        yield (node := todo.pop())
        todo += node.children()[::-1]


def unbracketed(node: Expression) -> Expression:
    while isinstance(node, Parenthesised):
        node = node.inner
    return node


def without_cast(node: Expression) -> Expression:
    return node.operand if isinstance(node, Cast) else node


def root_name(target: Expression) -> str | None:
    """Return the variable in `(int)a`, `a.R` or `a[i][j]`."""
    while isinstance(target, Cast | Member | Swizzle | Index):
        target = target.operand if isinstance(target, Cast) else target.owner
    return target.name if isinstance(target, Name) else None


@dataclass
class Uses:
    """What some code does with variables, as far as its text shows."""

    mentioned: set[str] = field(default_factory=set)
    changed: Counter[str] = field(default_factory=Counter)
    """How many statements may change each, in whole or in part."""
    replaced: set[str] = field(default_factory=set)
    """Those that may be assigned as a whole."""
    appended: set[str] = field(default_factory=set)
    units: set[str] = field(default_factory=set)
    """Those that blocks declare as their units."""
    size: int = 0
    """The number of nodes."""

    def add_target(self, target: Expression) -> None:
        if name := root_name(target):
            self.changed[name] += 1
            if isinstance(target, Name | Cast):
                self.replaced.add(name)


def uses(nodes: Iterable[Node]) -> Uses:
    found = Uses()
    for node in walk(nodes):
        found.size += 1
        if isinstance(node, Name):
            found.mentioned.add(node.name)
        elif isinstance(node, Assign):
            found.add_target(node.target)
        elif isinstance(node, Chain):
            for output in node.outputs:
                found.add_target(output)
        elif isinstance(node, ForEach):
            found.units.add(node.unit.name)
        elif isinstance(node, Emit) and node.sink and (name := root_name(node.sink)):
            found.changed[name] += 1
            found.appended.add(name)
    return found
