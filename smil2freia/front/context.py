"""The translation in progress: where we are, what is known, and the code so far."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, NoReturn

from smil2freia.front.limits import Counters
from smil2freia.front.source import Source, SymbolTable
from smil2freia.front.state import DEFAULT_ELEMENT, Edge, Join, Name, State, copy_statement
from smil2freia.front.values import (
    NONE,
    Conflict,
    Element,
    Items,
    Maybe,
    Picture,
    Ref,
    Scalar,
    Traits,
    Value,
    atoms,
    describe,
    map_atoms,
)
from smil2freia.ir.graph import vars_of
from smil2freia.ir.scalars import Const, Expr, Op, Type, Var, vars_in
from smil2freia.ir.statements import (
    Assign,
    Block,
    Body,
    Define,
    Field,
    Function,
    If,
    Label,
    Leave,
    Require,
    Statement,
)
from vsoc.support.diagnostics import Diagnostic, Span


class Refusal(Exception):
    """The statement cannot be compiled. Without a diagnostic, the cause is reported already."""

    def __init__(self, diagnostic: Diagnostic | None = None) -> None:
        self.diagnostic = diagnostic


class NeedsConstant(Refusal):
    """It might be compiled if a loop around it were unrolled, or its function specialised."""


class Unreachable(Exception):
    """The code so far always ends the program, or leaves."""


@dataclass(eq=False)
class Scope:
    """The names of a module, of one call of a function, or of a comprehension."""

    source: Source
    symbols: SymbolTable | None = None
    parent: Scope | None = None
    host: Callable[[str], Value | None] | None = None
    """Gives the values that a Python function has around it."""
    has_ended: bool = False
    has_star: bool = False
    """Whether it has all of SMIL's names."""
    names: set[str] = field(default_factory=set)
    """The names of a comprehension, which has no symbol table."""
    declared: dict[str, Value] = field(default_factory=dict)
    _vars: dict[tuple[str, Type], Var] = field(default_factory=dict)

    @property
    def module(self) -> Scope:
        return self.parent.module if self.parent else self

    def is_fixed(self, name: str) -> bool:
        """Return whether the name is assigned only once, so that its variable never changes."""
        is_changed_elsewhere = self.parent is None and name in self.source.changed_globals
        return not self.symbols or (name in self.symbols.assigned_once and not is_changed_elsewhere)

    def variables(self) -> set[Var]:
        return set(self._vars.values())

    def own(self, name: str, kind: Type) -> Var:
        """Return the IR variable that holds the name's values of this type."""
        if (name, kind) not in self._vars or self.names:  # a comprehension has one for each item
            is_users = self.symbols is not None
            self._vars[name, kind] = Var(name, kind, is_users, self.is_fixed(name))
        return self._vars[name, kind]


class Use(NamedTuple):
    """What the script does with a value. A failure that it does not look at stops the program."""

    is_read: bool = False
    may_be_none: bool = False


class JumpTarget:
    """A point that paths jump to, with the edges that have arrived so far."""

    def __init__(self) -> None:
        self.label = Label()
        self.edges: list[Edge] = []


class LoopTargets(NamedTuple):
    """Where `break` and `continue` jump to."""

    end: JumpTarget
    again: JumpTarget


class Context:
    """All that the front end has while it translates one script or jitted function."""

    run_body: Callable[[Context, Sequence[ast.stmt]], None]
    """Translates statements. Calls need it, but the module that has it imports theirs."""

    def __init__(self, scope: Scope, default: Element, *, optimising: bool) -> None:
        self.scope, self.optimising = scope, optimising
        self.state = State({DEFAULT_ELEMENT: default})
        self.code: Body = []
        self.functions: list[Function] = []
        self.diagnostics: list[Diagnostic] = []
        self.rewrites: Counter[str] = Counter()
        self.node: ast.stmt | ast.expr | None = None
        self.loops: list[LoopTargets] = []
        self.returns: tuple[JumpTarget, Name] | None = None
        self.calls: list[tuple[ast.AST, Span | None]] = []
        self.retries: list[str] = []  # who would try again with more constants
        self.has_statuses = False  # whether some failure is a code, and does not stop the program
        self.dropped: set[ast.expr] = set()  # parts of an expression whose value nothing reads
        self.use = self.result_use = Use()  # of this statement's value, and this function's
        self.is_hosted = False
        self.unrolled = 1  # how many copies of this code unrolling has made
        self.has_comments = True
        self.counters = Counters()

    # ---- Errors ----

    @property
    def span(self) -> Span:
        assert self.node is not None
        return self.scope.source.span(self.node)

    @property
    def line(self) -> int:
        return self.node.lineno if self.node else 1

    def diagnostic(self, message: str, hint: str | None = None) -> Diagnostic:
        notes = tuple(Diagnostic("called from here", span) for _, span in self.calls[-1:] if span)
        return Diagnostic(message, self.span, hint, notes)

    def refuse(self, message: str, hint: str | None = None) -> NoReturn:
        raise Refusal(self.diagnostic(message, hint))

    def report(self, refusal: Refusal) -> None:
        """Record a refusal's diagnostic, so that translation can go on."""
        if refusal.diagnostic:
            self.diagnostics.append(refusal.diagnostic)
        elif isinstance(refusal, NeedsConstant):
            self.diagnostics.append(self.diagnostic("this must be known when it is compiled"))

    def constant(self, value: Value, what: str) -> Any:
        """Return the Python value of a known scalar. Raises NeedsConstant for any other value."""
        if isinstance(value, Scalar) and value.known:
            return value.known.value
        raise NeedsConstant(self.diagnostic(f"{what} must be known when the script is compiled"))

    def prefer_unrolling(self) -> None:
        """Give up this attempt if a loop around it could be unrolled instead."""
        if "loop" in self.retries:
            raise NeedsConstant()

    def require(self, condition: Scalar, kind: str, *pieces: str | Field) -> None:
        """Stop the program unless the condition holds."""
        if condition.known and condition.known.value:
            return
        self.emit(Require(condition.expr, kind, pieces, self.line))
        if condition.known:
            raise Unreachable

    # ---- Code ----

    def emit(self, statement: Statement) -> None:
        self.counters.count_statement()
        self.code.append(statement)

    @contextmanager
    def writing(self, code: Body) -> Iterator[Body]:
        """Make `emit` append to this code within the block."""
        outer, self.code = self.code, code
        try:
            yield code
        finally:
            self.code = outer

    def path(self, run: Callable[[], object], code: Body) -> list[Edge]:
        """Translate into the code, and give the edge at its end, if that is reached."""
        with self.writing(code):
            try:
                run()
            except Unreachable:
                return []
        return [Edge(self.state, code)]

    def join(self, edges: Sequence[Edge]) -> None:
        """Go on from where these paths meet. Raises Unreachable if there are none."""
        state = Join()(edges)
        if state is None:
            raise Unreachable
        self.state = state

    def edge(self) -> Edge:
        """Return an edge from the current point. A join can add copies to its code later."""
        copies = Block(Label(), [])
        self.emit(copies)
        return Edge(self.state.copy(), copies.body)

    def jump(self, to: JumpTarget) -> NoReturn:
        to.edges.append(self.edge())
        self.emit(Leave(to.label))
        raise Unreachable

    def block(self, end: JumpTarget, run: Callable[[], object]) -> None:
        """Translate into a block that jumps can leave, and go on from its end."""
        block = Block(end.label, [])
        self.emit(block)
        fallen = self.path(run, block.body)
        self.join(end.edges + fallen)

    def branch(
        self,
        condition: Scalar,
        yes: Callable[[], Value | None],
        no: Callable[[], Value | None],
        merge: Callable[[Value, Value], Value | None] | None = None,
    ) -> Value:
        """Translate both sides of a condition, and return the value that either gives.

        If neither side needs a statement, `merge` may join their values into one expression.
        """
        if condition.known:
            return (yes if condition.known.value else no)() or NONE
        statement, before = If(condition.expr, [], []), self.state
        self.emit(statement)
        values: list[Value] = []
        edges: list[Edge] = []
        for side, code in ((yes, statement.body), (no, statement.otherwise)):
            self.state = before.copy()
            edges += self.path(lambda: values.append(side() or NONE), code)  # noqa: B023
        if merge and len(edges) == 2 and not (statement.body or statement.otherwise):
            refs = [(key, value) for key, value in before.values.items() if isinstance(key, Ref)]
            is_pure = all(edge.state.values[key] is value for edge in edges for key, value in refs)
            if is_pure and (merged := merge(*values)):
                self.state = before
                self.code.pop()
                return merged
        result = Name(Scope(self.scope.source), "choice")
        for (self.state, code), value in zip(edges, values, strict=True):
            with self.writing(code):
                self.state.values[result] = self.held(value, result.name)
        self.join(edges)
        return self.state.values.pop(result)

    # ---- Values ----

    def simple(self, value: Scalar, name: str = "value") -> Scalar:
        """Return the scalar in a form that can be used twice without being computed again."""
        if not isinstance(value.expr, Op):
            return value
        if value.expr.name in ("top", "bpp", "width", "height"):
            return value
        return self.kept(value, name)

    def kept(self, value: Scalar, name: str) -> Scalar:
        """Return the scalar as a constant, or else in a new variable."""
        if value.known:
            return value.held_in(value.known)
        var = Var(name, value.type)
        self.emit(Assign(var, value.expr))
        return value.held_in(var)

    def held(self, value: Value, name: str) -> Value:
        """Return the value in a form that later statements cannot change.

        A list or an element gets an identity.
        """
        contents = self.frozen(value, name)
        if isinstance(value, Element) or (isinstance(value, Items) and value.is_list):
            self.state.values[ref := Ref()] = contents
            return ref
        return contents  # type: ignore[no-any-return]

    def frozen(self, value: Value, name: str) -> Any:
        """Do as `held`, but return the contents of a list or an element, without an identity."""
        if isinstance(value, Items):
            items = (self.held(each, f"{name}_{index}") for index, each in enumerate(value.items))
            return Items(tuple(items), value.is_list)
        return map_atoms(value, name, self._held_atom)

    def _held_atom(self, value: Value, name: str) -> Value:
        if isinstance(value, Scalar):
            return value if is_immutable(value.expr) else self.kept(value, name)
        if isinstance(value, Picture) and not (value.node.var and value.node.var.is_fixed):
            return self.put(Var(name, Type.IMAGE), value)
        return value

    def put(self, var: Var, picture: Picture) -> Picture:
        """Make the variable name the image."""
        if picture.pending:
            self.emit(Define(var, picture.node))
            self.state.traits[var] = replace(picture.pending, origins=self.new_origin())
        elif (source := picture.node.var) and source is not var:
            self.emit(copy_statement(var, source))
            self.state.traits[var] = self.state.traits[source]
        return self.state.picture(var)

    def vars_of(self, value: Value) -> set[Var]:
        parts = list(atoms(value))
        exprs = (each.expr for each in parts if isinstance(each, Scalar))
        return vars_in(exprs) | vars_of(each.node for each in parts if isinstance(each, Picture))

    def new_origin(self) -> frozenset[object]:
        """Return the origin of an image that is made here, by this chain of calls."""
        return frozenset([(self.node, *(span for _, span in self.calls))])

    def traits(self, picture: Picture) -> Traits:
        return picture.pending or self.state.traits[self.variable(picture)]

    def variable(self, picture: Picture) -> Var:
        """Return the variable that names the image, after computing it if it is pending."""
        return picture.node.var or self.variable(self.put(Var("tmp", Type.IMAGE), picture))

    def usable(self, value: Value, name: str = "the value") -> Value:
        """Return what an operation works on: a value that is present, or a reference's contents."""
        if isinstance(value, Maybe):
            self.require(value.is_present, "TypeError", f"{name} is None")
            value = value.value
        if isinstance(value, Ref):
            value = self.state.values[value]
            if isinstance(value, Items):
                self.counters.count_statement()  # lists that share parts can be vast written out
        if isinstance(value, Conflict):
            if not value.reason:
                raise Refusal
            raise NeedsConstant(self.diagnostic(f"{name} has no one type: {value.reason}"))
        return value

    def changeable(self, value: Value) -> Ref:
        """Return the reference through which a list or an element can be changed in place."""
        while isinstance(value, Maybe):
            self.usable(value)
            value = value.value
        ref = self.held(value, "item")
        if not isinstance(ref, Ref):
            self.refuse(f"{describe(self.usable(value))} cannot be changed")
        if ref in self.state.uncertain:
            message = "this changes a list or an element that other names share only on some paths"
            raise NeedsConstant(self.diagnostic(message, "change a copy"))
        return ref


def is_immutable(expr: Expr) -> bool:
    """Return whether no later statement can change the expression's value."""
    return isinstance(expr, Const) or (isinstance(expr, Var) and expr.is_fixed)
