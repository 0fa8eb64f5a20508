"""Reads sections into the pools, by calling an operation for each statement."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vsoc.asm import syntax
from vsoc.asm.directives import register_directives
from vsoc.asm.graph import Deferred, Graph, Node, Position
from vsoc.asm.operands import Context, resolve
from vsoc.asm.pools import Namespace, Scope
from vsoc.asm.syntax import AssemblyError
from vsoc.support.diagnostics import Diagnostic, Error, Span, traceback_spans
from vsoc.support.files import read_text

_MAX_NESTING = 64
_MAX_ERRORS = 20


class _GiveUp(BaseException):
    """Ends the reading. Not an Exception, so that it passes through users' operations."""


class _Cursor(NamedTuple):
    namespace: Namespace
    graph: Graph
    scope: Scope
    span: Span
    depth: int = 0
    origin: Span | None = None
    in_macro: bool = False
    """Whether the text was made by an operation, so that `span` is that of its statement."""


class Assembler:
    """One run of the assembler. Python segments know it as `cdfg`."""

    def __init__(
        self, *, libraries: Sequence[Path] = (), names: Mapping[str, str] | None = None
    ) -> None:
        """`names` maps every allowed spelling of a namespace to its name; None allows any."""
        self.namespaces: dict[str, Namespace] = {}
        self._libraries = libraries
        self._names = names
        self._importing: list[Path] = []
        self._python_files: dict[str, list[str]] = {}
        self._errors: list[Diagnostic] = []
        self._cursors: list[_Cursor] = []

    # ---- For the host ----

    def read(self, text: str, file: str) -> None:
        """Add a source text. Raises AssemblyError with everything that is wrong in it."""
        with self._reporting():
            self._read_sections(syntax.parse(text, file), into=None)

    def fragment(self, namespace_name: str, text: str, file: str) -> Graph:
        """Assemble the content of a block into a graph that belongs to no program."""
        graph = Graph("")
        with self._reporting():
            block = syntax.parse_block(text, file)
            namespace = self._namespace(namespace_name, block.span)
            with self._at(_Cursor(namespace, graph, Scope(namespace.labels), block.span)):
                self.embed(block)
        return graph

    # ---- For operations ----

    def insert_node(self, name: str) -> Node:
        """Append a node to the current graph."""
        node = Node(name, self._cursor.origin or self._cursor.span)
        self._cursor.graph.nodes.append(node)
        return node

    def new_label(self) -> Deferred:
        """A label without a name, to be used as an operand and given to `place`."""
        return Deferred.of(Position("", self._cursor.span))

    def place(self, label: Deferred) -> None:
        """Make a label from `new_label` stand before the next node."""
        position = label.label()
        if position is None or position.graph is not None:
            raise AssemblyError("place() takes a label from new_label(), once")
        self._place(position)

    def embed(self, block: syntax.Block) -> None:
        """Assemble a block here, with labels of its own."""
        outer = self._cursor
        if outer.depth == _MAX_NESTING:
            problem = f"blocks and macros nest more than {_MAX_NESTING} deep"
            self._errors.append(Diagnostic(problem, outer.span, "does a macro use itself?"))
            raise _GiveUp
        scope = Scope({}, outer.scope)
        with self._at(outer._replace(scope=scope, depth=outer.depth + 1)):
            for item in block.items:
                if isinstance(item, syntax.Label):
                    with self._collecting(item.span):
                        scope.declare(item.name, item.span)
            for item in block.items:
                if isinstance(item, syntax.Label):
                    self._place(scope.labels[item.name])
                else:
                    self._run(item)

    def asm(self, text: str) -> None:
        """Assemble text here, as a block. This is how an operation becomes a macro."""
        with self._at(self._cursor._replace(in_macro=True)):
            self.embed(syntax.parse_block(text, "<macro>"))

    def set_origin(self, origin: Span) -> None:
        """Attribute the nodes in the rest of this block to a line of another source."""
        self._cursors[-1] = self._cursor._replace(origin=origin)

    def import_library(self, name: str) -> None:
        """Read NAME.asm into the current namespace, whichever namespaces it names itself."""
        namespace = self._cursor.namespace
        beside = Path(self._cursor.span.file)
        folders = [*([beside.parent] if beside.is_file() else []), *self._libraries]
        candidates = (folder / f"{name.removesuffix('.asm')}.asm" for folder in folders)
        path = next((path.resolve() for path in candidates if path.is_file()), None)
        if path is None:
            known = sorted(path.stem for folder in self._libraries for path in folder.glob("*.asm"))
            hint = f"the standard ones are {', '.join(known)}" if known else None
            raise AssemblyError(f"there is no library '{name}'", hint=hint)
        if path in self._importing:
            cycle = [*self._importing[self._importing.index(path) :], path]
            raise AssemblyError(f"import cycle: {' -> '.join(step.stem for step in cycle)}")
        if str(path) not in namespace.imported:
            namespace.imported.add(str(path))
            self._importing.append(path)
            try:
                self._read_sections(syntax.parse_library(read_text(path), str(path)), namespace)
            finally:
                self._importing.pop()

    # ---- Reading ----

    @property
    def _cursor(self) -> _Cursor:
        return self._cursors[-1]

    @contextmanager
    def _at(self, cursor: _Cursor) -> Iterator[None]:
        self._cursors.append(cursor)
        try:
            yield
        finally:
            self._cursors.pop()

    def _find_namespace(self, spelling: str) -> Namespace | None:
        return self.namespaces.get((self._names or {}).get(spelling, spelling))

    def _namespace(self, spelling: str, span: Span) -> Namespace:
        if self._names is not None and spelling not in self._names:
            hint = f"the namespaces are {', '.join(self._names)}"
            raise AssemblyError(f"unknown namespace '{spelling}'", span, hint=hint)
        if namespace := self._find_namespace(spelling):
            return namespace
        namespace = Namespace((self._names or {}).get(spelling, spelling), spelling)
        namespace.python.update(cdfg=self, regmn=namespace.regmn, regtype=namespace.regtype)
        register_directives(self, namespace)
        self.namespaces[namespace.name] = namespace
        return namespace

    def _read_sections(self, sections: Sequence[syntax.Section], into: Namespace | None) -> None:
        # Labels first, so that a name means the same before and after its section.
        declared = []
        for section in sections:
            with self._collecting(section.span):
                namespace = into or self._namespace(section.namespace, section.span)
                scope = Scope(namespace.labels)
                graph = Graph(section.label, from_library=into is not None)
                if section.label:
                    scope.declare(section.label, section.span).graph = graph
                declared.append((section, _Cursor(namespace, graph, scope, section.span)))
        for section, cursor in declared:
            cursor.namespace.graphs.append(cursor.graph)
            with self._at(cursor):
                self._run(section.item)

    def _place(self, position: Position) -> None:
        position.graph = self._cursor.graph
        position.index = len(position.graph.nodes)

    def _run(self, item: syntax.Item) -> None:
        if not self._cursor.in_macro:
            self._cursors[-1] = self._cursor._replace(span=item.span)
        cursor = self._cursor
        with self._collecting(cursor.span, in_python=isinstance(item, syntax.PythonSegment)):
            if isinstance(item, syntax.Block):
                self.embed(item)
            elif isinstance(item, syntax.PythonSegment):
                self._run_python(item)
            else:
                context = Context(cursor.namespace, cursor.scope, self._find_namespace)
                operation, arguments = resolve(item, context)
                operation.function(*arguments)

    def _run_python(self, segment: syntax.PythonSegment) -> None:
        file, line = segment.span.file, segment.span.line
        first, newline, rest = segment.code.partition("\n")
        # Blank lines in front make Python count lines as the assembler file does.
        code = "\n" * (line - 1) + first.strip() + newline + textwrap.dedent(rest)
        lines = self._python_files.setdefault(file, [])
        lines += code.split("\n")[len(lines) :]
        try:
            compiled = compile(code, file, "exec")
        except SyntaxError as error:
            span = self._python_span(Span(file, error.lineno or line))
            raise AssemblyError(f"SyntaxError: {error.msg}", span) from None
        exec(compiled, self._cursor.namespace.python)

    # ---- Errors ----

    def _python_span(self, span: Span) -> Span:
        lines = self._python_files[span.file]
        return replace(span, text="".join(lines[span.line - 1 : span.line]) or None)

    @contextmanager
    def _collecting(self, span: Span, *, in_python: bool = False) -> Iterator[None]:
        """Note what goes wrong with one item, and carry on with the next."""
        try:
            yield
        except Exception as error:
            plain = [Diagnostic(f"{type(error).__name__}: {error}")]
            lines = traceback_spans(error.__traceback__)
            inner = [self._python_span(line) for line in lines if line.file in self._python_files]
            notes = tuple(Diagnostic("raised here", line) for line in inner[-1:])
            if inner and in_python:
                span, notes = inner[-1], ()
            for found in error.diagnostics if isinstance(error, Error) else plain:
                self._errors.append(self._located(replace(found, notes=found.notes + notes), span))
        if len(self._errors) >= _MAX_ERRORS:
            raise _GiveUp

    @staticmethod
    def _located(found: Diagnostic, span: Span) -> Diagnostic:
        if found.span is not None and found.span.file == "<macro>":
            expansion = Diagnostic("in the text that it expands to", found.span)
            return replace(found, span=span, notes=(*found.notes, expansion))
        return replace(found, span=found.span or span)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except _GiveUp:
            pass
        except RecursionError:
            self._errors.append(Diagnostic(f"blocks nest more than {_MAX_NESTING} deep"))
        errors, self._errors = self._errors, []
        if errors:
            raise AssemblyError(dict.fromkeys(errors))
