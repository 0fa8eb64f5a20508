"""The expander turns statements into nodes, by calling the operation that fits each."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from types import CodeType
from typing import Any, NoReturn

from vsoc.asm.errors import Errors, GiveUp
from vsoc.asm.expand.expressions import Evaluator
from vsoc.asm.expand.overloads import Call, resolve
from vsoc.asm.ir.graph import Graph, Misfit, Node, Region
from vsoc.asm.ir.pools import Namespace, Scope, Undefined
from vsoc.asm.ir.values import Address, Deferred, Position
from vsoc.asm.link.image import MAX_PROGRAM_WORDS
from vsoc.asm.parse import syntax
from vsoc.asm.parse.sources import Sources
from vsoc.asm.parse.syntax import AssemblyError, Block, Label, Operand, PythonSegment, Statement
from vsoc.support.diagnostics import Diagnostic, Span

MAX_EXPANSION = 2_500_000
MAX_MACRO_USES = 200_000  # macros that multiply would take minutes to reach MAX_EXPANSION
_FREE_MACRO_DEPTH = 4  # so few levels make a large table, rather than run away
_MAX_NESTING = 64


class Cursor:
    """A cursor says where the next node goes, and what it inherits."""

    __slots__ = ("depth", "evaluator", "graph", "origin", "regions", "scope", "span", "text")

    def __init__(self, evaluator: Evaluator, graph: Graph, scope: Scope, span: Span) -> None:
        self.evaluator = evaluator
        self.graph = graph
        self.scope = scope
        self.span = span
        """The user's statement: within a macro, the one that uses it."""
        self.text = ""
        self.depth = 0
        self.origin: Span | None = None
        self.regions: tuple[Region, ...] = ()

    def inner(self, scope: Scope) -> Cursor:
        cursor = Cursor(self.evaluator, self.graph, scope, self.span)
        cursor.text, cursor.depth = self.text, self.depth + 1
        cursor.origin, cursor.regions = self.origin, self.regions
        return cursor


class Expander:
    """The expander holds what operations share: the cursor, the errors, and the limits."""

    cursor: Cursor

    def __init__(self, sources: Sources, *, python: bool) -> None:
        self.sources = sources
        self.errors = Errors(sources.by_name)
        self.evaluators: dict[Namespace, Evaluator] = {}
        self.is_complete = True
        """It is false once a file could not be read, which may explain a missing name."""
        self._allows_python = python
        self._trying = 0  # open choices, to which a value out of range is no error
        self._expansion = self._table_words = 0
        self._open_macros = self._macro_uses = 0

    # ---- For operations ----

    def insert_node(self, name: str) -> Node:
        """Append a node to the current graph."""
        at = self.cursor
        node = Node(name, at.origin or at.span, at.span, at.text or name, at.regions)
        at.graph.nodes.append(node)
        return node

    def here(self) -> Deferred:
        """Return the address of the next node."""
        graph = self.cursor.graph
        return Address(Position("", self.cursor.span, graph, len(graph.nodes)))

    def embed(self, block: Block, /, **attributes: Any) -> None:
        """Assemble a block here, with labels of its own, and these attributes on its nodes."""
        outer = self.cursor
        if outer.depth >= _MAX_NESTING:
            problem = f"blocks and macros nest more than {_MAX_NESTING} deep"
            self._give_up(problem, "does a macro use itself?")
        # A section's own statements are no expansion.
        self.count_statements(1 + len(block.items) if outer.depth else 1)
        scope = Scope({}, block.scope or outer.scope)
        self.cursor = outer.inner(scope)
        for name, value in attributes.items():
            self.cursor.regions += (Region(name, value, outer.span),)
        try:
            self._run_items(block, scope)
        finally:
            self.cursor = outer

    def choose(self, *forms: Callable[[], object]) -> None:
        """Call each function, and keep the nodes of the first whose values prove to be in range."""
        graph = self.cursor.graph
        bounds = [len(graph.nodes)]
        for form in forms:
            may_fail = form is not forms[-1] or len(bounds) > 1
            choices, labels = len(graph.choices), len(graph.labels)
            self._trying += may_fail
            try:
                form()
            except Misfit:
                if not may_fail:
                    raise
                del graph.nodes[bounds[-1] :], graph.choices[choices:], graph.labels[labels:]
                continue
            finally:
                self._trying -= may_fail
            bounds.append(len(graph.nodes))
            if not any(node.sem.late for node in graph.nodes[bounds[-2] :]):
                break
        if len(bounds) > 2:
            graph.choices.append(tuple(bounds))

    def evaluate(self, expression: str) -> Any:
        """Return what an operand with this text would mean here."""
        at = self.cursor
        return at.evaluator.evaluate(Operand(expression.strip(), at.span, 0), at.scope)

    # ---- For the loader ----

    def fill(self, namespace: Namespace, graph: Graph, item: syntax.Item) -> None:
        """Assemble a section."""
        outer: Any = getattr(self, "cursor", None)
        evaluator = self.evaluators[namespace]
        self.cursor = Cursor(evaluator, graph, Scope(namespace.labels), item.span)
        trying, self._trying = self._trying, 0
        open_names, evaluator.open_names = evaluator.open_names, []
        open_globals, evaluator.open_globals = evaluator.open_globals, set()
        try:
            self.run(item)
            evaluator.close_section(graph.labels)
        except AssemblyError as error:
            self.errors.add_exception(error, item.span)
        finally:
            self.cursor, self._trying, evaluator.open_names = outer, trying, open_names
            evaluator.open_globals = open_globals

    def run(self, item: syntax.Item) -> None:
        """Assemble one item.

        An error in it is recorded, so that the next item can still be read.
        """
        at = self.cursor
        site = at.span if at.scope.in_macro else None
        if site is None:
            at.span, at.text = item.span, item.text if isinstance(item, Statement) else ""
        try:
            if isinstance(item, Statement):
                calls = resolve(item, at.scope, at.evaluator)
                if len(calls) == 1:
                    self._call(calls[0])
                else:
                    self.choose(*(partial(self._call, call) for call in calls))
            elif isinstance(item, Block):
                self.embed(item)
            else:
                self._run_python(item)
        except (Exception, SystemExit) as error:
            if self._trying and isinstance(error, Misfit):
                raise
            if isinstance(error, Undefined) and not self.is_complete:
                return  # most likely it is in the file that could not be read
            in_python = isinstance(item, PythonSegment)
            self.errors.add_exception(error, item.span, site=site, in_python=in_python)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Reset the count of statements, and end the block quietly if reading is given up."""
        self._expansion, self.is_complete = 0, True
        with suppress(GiveUp):
            yield

    # ---- Limits ----

    def count_statements(self, count: int) -> None:
        """Add statements to the count, and give up if that passes the limit."""
        self.expect_statements(count)
        self._expansion += count

    def expect_statements(self, count: int) -> None:
        """Give up now if this many more statements would pass the limit."""
        if self._expansion + count > MAX_EXPANSION:
            self._give_up(f"blocks and macros expand to more than {MAX_EXPANSION:,} statements")

    @contextmanager
    def using_macro(self) -> Iterator[None]:
        """Count one use of a macro. A use in the outer few levels starts the count again."""
        evaluator = self.cursor.evaluator
        if self._open_macros < _FREE_MACRO_DEPTH:
            self._macro_uses = evaluator.parameter_uses = 0
        self._macro_uses += 1
        if self._macro_uses + evaluator.parameter_uses > MAX_MACRO_USES:
            self._give_up(
                f"this macro leads to more than {MAX_MACRO_USES:,} uses of macros and parameters",
                "does each macro use the next one several times?",
            )
        self._open_macros += 1
        try:
            yield
        finally:
            self._open_macros -= 1

    def count_table(self, words: int) -> None:
        self._table_words += words
        if self._table_words > MAX_PROGRAM_WORDS:
            self._give_up(f"the tables have more than {MAX_PROGRAM_WORDS:,} words in all")

    def _give_up(self, problem: str, hint: str | None = None) -> NoReturn:
        self.errors.add(Diagnostic(problem, self.cursor.span, hint))
        raise GiveUp

    # ---- Items ----

    def _run_items(self, block: Block, scope: Scope) -> None:
        """Declare a block's labels, and then assemble its items in order."""
        at = self.cursor
        for item in block.items:  # first, so that a name means the same before and after its label
            if isinstance(item, Label):
                try:
                    scope.declare(item.name, item.span)
                except AssemblyError as error:
                    self.errors.add_exception(
                        error, item.span, site=at.span if scope.in_macro else None
                    )
        for item in block.items:
            if isinstance(item, Label):
                position = scope.names[item.name]
                assert isinstance(position, Position)
                position.graph, position.index = at.graph, len(at.graph.nodes)
                if not scope.in_macro:
                    at.graph.labels.append(position)
            else:
                condition = scope.condition
                self.run(item)
                if scope.condition is condition:
                    scope.condition = None

    def _call(self, call: Call) -> None:
        """Call an operation, and attach to its nodes the range checks that wait for addresses."""
        graph = self.cursor.graph
        first, choices = len(graph.nodes), len(graph.choices)
        call.operation.function(*call.arguments)
        if call.guards:
            if len(graph.nodes) > first and len(graph.choices) == choices:
                node = graph.nodes[first]
            else:
                node = self.insert_node(call.operation.mnemonic)
            node.sem.late = (*call.guards, *node.sem.late)

    def _run_python(self, segment: PythonSegment) -> None:
        file, line = segment.span.file, segment.span.line
        source = self.sources.by_name.get(file)
        if not self._allows_python and not (source and source.is_shipped):
            self.is_complete = False
            raise AssemblyError("this is a Python segment, and Python is turned off", segment.span)
        try:
            compiled = _compile_segment(segment.code, file, line)
        except SyntaxError as error:
            span = self.errors.python_span(file, error.lineno or line)
            raise AssemblyError(f"SyntaxError: {error.msg}", span) from None
        namespace = self.cursor.evaluator.namespace
        namespace.revision += 1
        exec(compiled, namespace.python)


def _compile_segment(code: str, file: str, line: int) -> CodeType:
    """Compile a Python segment.

    Its lines may be indented as a whole, or under a first line that opens a suite.
    """
    first, newline, rest = code.partition("\n")
    first, failures = first.strip(), []
    for head, body in (first, textwrap.dedent(rest)), (first or "if True:", rest):
        # Blank lines in front make Python count lines as the assembler file does.
        text = "\n" * (line - 1) + head + newline + body
        try:
            return compile(text, file, "exec", dont_inherit=True, optimize=0)  # asserts stay
        except SyntaxError as error:
            failures.append(error)
    raise max(failures, key=lambda each: (each.lineno or 0, type(each) is SyntaxError))
