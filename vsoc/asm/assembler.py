"""Turns statements into nodes, by calling the operation that fits each."""

from __future__ import annotations

import gc
import os
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any, NoReturn

from vsoc.asm import syntax
from vsoc.asm.cdfg import Cdfg
from vsoc.asm.data import register_data_directives
from vsoc.asm.directives import register_directives
from vsoc.asm.errors import Errors, GiveUp
from vsoc.asm.expressions import Evaluator
from vsoc.asm.graph import Graph, Misfit, Node, Region
from vsoc.asm.image import MAX_PROGRAM_WORDS, Image
from vsoc.asm.link import link, unknown_labels
from vsoc.asm.loader import Loader
from vsoc.asm.macros import register_macro_directives
from vsoc.asm.operands import Call, resolve
from vsoc.asm.pools import Namespace, Scope, Undefined
from vsoc.asm.syntax import AssemblyError, Block, Label, Operand, PythonSegment, Statement
from vsoc.asm.values import Address, Deferred, Position
from vsoc.support.diagnostics import Diagnostic, Span

MAX_EXPANSION = 2_500_000
MAX_MACRO_USES = 200_000  # macros that multiply would take minutes to reach MAX_EXPANSION
_MAX_NESTING = 64


@dataclass(frozen=True, kw_only=True)
class Options:
    shipped: Sequence[Path] = ()
    """The folders of our own libraries, whose Python always runs."""
    search: Sequence[Path] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    """Spellings of namespaces, each with the name that it stands for."""
    only_these_names: bool = False
    defines: Mapping[str, int | str] = field(default_factory=dict)
    python: bool = True
    target: str = ""
    """Changes whenever the shipped libraries encode something differently."""


class Cursor:
    """Where the next node goes, and what it inherits."""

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


class Assembler:
    """One run of the assembler."""

    cursor: Cursor

    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()
        self.namespaces: dict[str, Namespace] = {}
        self.evaluators: dict[Namespace, Evaluator] = {}
        self.loader = Loader(self)
        self.errors = Errors(self.loader.sources.by_name)
        self._trying = 0  # open choices, to which a value out of range is no error
        self._expansion = self._table_words = 0
        self._open_macros = self._macro_uses = 0

    # ---- For the host ----

    def read(self, text: str, file: str) -> None:
        """Add a source text. Raises AssemblyError with everything that is wrong in it."""
        with self.reading():
            self.loader.read(self.loader.sources.add(text, file))
        self.errors.report()

    def assemble(self, text: str, file: str) -> dict[str, Image]:
        """Read a last text and link. Raises AssemblyError with the errors of both."""
        complete = False
        with _without_cycle_collection():
            with self.reading():
                self.loader.read(self.loader.sources.add(text, file))
                complete = self.loader.is_complete
            if self.errors.found:
                self.errors.report(unknown_labels(self.namespaces.values()) if complete else ())
            images = link(self.namespaces.values())
            for namespace in self.namespaces.values():
                for graph in namespace.graphs:  # its nodes and labels refer back to it
                    graph.nodes, graph.labels = [], []
            return images

    def fragment(self, namespace_name: str, text: str, file: str) -> Graph:
        """Assemble the content of a block into a graph that belongs to no program."""
        graph = Graph("")
        with self.reading():
            self.loader.sources.add(text, file)
            block = syntax.parse_block(text, file)
            self.fill(self.namespace(namespace_name, block.span), graph, block)
        self.errors.report()
        return graph

    # ---- For operations ----

    def insert_node(self, name: str) -> Node:
        """Append a node to the current graph."""
        at = self.cursor
        node = Node(name, at.origin or at.span, at.span, at.text or name, at.regions)
        at.graph.nodes.append(node)
        return node

    def here(self) -> Deferred:
        """The address of the next node."""
        graph = self.cursor.graph
        return Address(Position("", self.cursor.span, graph, len(graph.nodes)))

    def embed(self, block: Block, /, **attributes: Any) -> None:
        """Assemble a block here, with labels of its own, and these attributes on its nodes."""
        outer = self.cursor
        if outer.depth >= _MAX_NESTING:
            problem = f"blocks and macros nest more than {_MAX_NESTING} deep"
            self._give_up(problem, "does a macro use itself?")
        self.count_statements(1 + len(block.items) * (outer.depth > 0))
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
        """What an operand with this text would mean here."""
        at = self.cursor
        return at.evaluator.evaluate(Operand(expression.strip(), at.span, 0), at.scope)

    # ---- For the loader and the directives ----

    def namespace(self, spelling: str, span: Span) -> Namespace:
        options = self.options
        if options.only_these_names and spelling not in options.names:
            hint = f"the namespaces are {', '.join(options.names)}"
            raise AssemblyError(f"unknown namespace '{spelling}'", span, hint=hint)
        if namespace := self._find_namespace(spelling):
            return namespace
        namespace = Namespace(options.names.get(spelling, spelling), spelling)
        namespace.python.update(
            cdfg=Cdfg(self),
            regmn=namespace.regmn,
            regtype=namespace.regtype,
            regform=namespace.regform,
        )
        self.namespaces[namespace.name] = namespace
        self.evaluators[namespace] = Evaluator(
            namespace, self._find_namespace, self.here, options.defines, python=options.python
        )
        for register in register_directives, register_data_directives, register_macro_directives:
            register(self, namespace)
        return namespace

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
        """Note what goes wrong with one item, so that the next can still be read."""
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
            if isinstance(error, Undefined) and not self.loader.is_complete:
                return  # most likely it is in the file that could not be read
            in_python = isinstance(item, PythonSegment)
            self.errors.add_exception(error, item.span, site=site, in_python=in_python)

    @contextmanager
    def reading(self) -> Iterator[None]:
        self._expansion, self.loader.is_complete = 0, True
        with suppress(GiveUp):
            yield

    # ---- Limits ----

    def count_statements(self, count: int) -> None:
        self.expect_statements(count)
        self._expansion += count

    def expect_statements(self, count: int) -> None:
        if self._expansion + count > MAX_EXPANSION:
            self._give_up(f"blocks and macros expand to more than {MAX_EXPANSION:,} statements")

    @contextmanager
    def using_macro(self) -> Iterator[None]:
        """Count one use of a macro, towards the limit of the outermost use that is open."""
        evaluator = self.cursor.evaluator
        if not self._open_macros:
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

    # ---- Reading ----

    def _find_namespace(self, spelling: str) -> Namespace | None:
        return self.namespaces.get(self.options.names.get(spelling, spelling))

    def _run_items(self, block: Block, scope: Scope) -> None:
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
        source = self.loader.sources.by_name.get(file)
        if not self.options.python and not (source and source.is_shipped):
            self.loader.is_complete = False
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
    """Its lines may be indented as a whole, or under a first line that opens a suite."""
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


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Nearly all that is made stays alive, and searching it for garbage would double the time."""
    global _has_paused_collection
    was_on = gc.isenabled()
    _has_paused_collection |= was_on
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            _resume_collection()


def _resume_collection() -> None:
    global _has_paused_collection
    if _has_paused_collection:
        gc.enable()
        _has_paused_collection = False


_has_paused_collection = False
os.register_at_fork(after_in_child=_resume_collection)  # the pausing thread may not be there
