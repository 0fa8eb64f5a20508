"""The loader reads a program, its includes and libraries into namespaces, section by section."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from vsoc.asm.expand.expander import Expander
from vsoc.asm.ir.graph import Graph
from vsoc.asm.ir.pools import Namespace, Scope
from vsoc.asm.libraries import vlib
from vsoc.asm.options import Options
from vsoc.asm.parse import syntax
from vsoc.asm.parse.sources import Source, Use
from vsoc.asm.parse.syntax import AssemblyError, Section, Statement
from vsoc.support.diagnostics import Error, Span

_MAX_OPEN_FILES = 32


class Loader:
    """A loader keeps track of the files that are open, and of the sections that wait."""

    def __init__(
        self, expander: Expander, options: Options, namespace: Callable[[str, Span], Namespace]
    ) -> None:
        """Take `namespace`, which finds or creates the namespace that a section's header names."""
        self._expander = expander
        self._options = options
        self._namespace = namespace
        self._sources = expander.sources
        self._open: list[Source] = []
        self._into: Namespace | None = None  # while a library is read
        self._waiting: dict[Graph, Callable[[], None]] = {}
        self._unfinished: set[Graph | None] = set()
        self._recorder: vlib.Recorder | None = None

    def read(self, source: Source) -> None:
        with self._opened(source, "include"):
            self._read_sections(source)

    def record(self, source: Source, namespace: Namespace, recorder: vlib.Recorder) -> None:
        """Read a source as a library, and tell the recorder of each section."""
        self._recorder = recorder
        self._import(source, namespace)

    # ---- For directives ----

    def find(self, use: Use, name: str) -> Source:
        user = self._sources.by_name[self._expander.cursor.span.file]
        return self._sources.find(use, name, user)

    def import_library(self, name: str) -> None:
        """Read a library into the current namespace, whichever namespaces it names itself."""
        with self._needing():
            self._import(self.find("import", name), self._expander.cursor.evaluator.namespace)

    def include(self, name: str) -> None:
        """Read a file of sections; or one of statements, as a block."""
        with self._needing():
            source = self.find("include", name)
            if syntax.has_sections(source.text):
                self._expander.cursor.evaluator.namespace.revision += 1
                self.read(source)
            else:
                with self._opened(source, "include"):
                    self._expander.embed(source.block)

    def finish(self, graph: Graph) -> None:
        """Assemble a section ahead of its turn."""
        if graph in self._waiting:
            self._waiting.pop(graph)()
        elif graph in self._unfinished:
            raise AssemblyError(f"the section '{graph.name}' would contain itself")

    # ---- Reading ----

    @contextmanager
    def _needing(self) -> Iterator[None]:
        """Mark the input as incomplete if the block fails to read a file."""
        try:
            yield
        except Error:
            self._expander.is_complete = False
            raise

    @contextmanager
    def _opened(self, source: Source, use: Use) -> Iterator[None]:
        """Keep a source open for the block, and refuse cycles and too deep a nesting."""
        identities = [each.path or each for each in self._open]
        if (source.path or source) in identities:
            cycle = [*self._open[identities.index(source.path or source) :], source]
            names = (Path(each.name).stem for each in cycle)
            raise AssemblyError(f"{use} cycle: {' -> '.join(names)}")
        if len(self._open) == _MAX_OPEN_FILES:
            raise AssemblyError(f"files nest more than {_MAX_OPEN_FILES} deep")
        self._open.append(source)
        try:
            yield
        finally:
            self._open.pop()

    def _import(self, source: Source, namespace: Namespace) -> None:
        """Read a library into a namespace, unless that has imported it before."""
        namespace.revision += 1
        namespace.has_shipped |= source.is_shipped
        # A library is read once, be it from its source or from within an exported one.
        exported, plain = ("exported", source.digest), ("source", source.digest)
        seen = {exported, plain} if source.library else {exported, source.path}
        with self._opened(source, "import"):
            if not seen & namespace.imported:
                namespace.imported |= {exported} if source.library else {plain, source.path}
                outer, self._into = self._into, namespace
                try:
                    self._read_sections(source)
                finally:
                    self._into = outer

    def _read_sections(self, source: Source) -> None:
        """Declare the labels of a source's sections, and then assemble each section."""
        expander, into = self._expander, self._into
        stored = None
        if source.library and into:
            stored = source.library.sections(expander.evaluators[into], self._options)
        parts = source.sections if stored is None else stored
        if len(self._open) > 1:
            expander.count_statements(len(parts))
        if self._recorder:
            self._recorder.begin(source, parts)

        # Labels first, so that a name means the same before and after its section.
        steps: list[Statement | tuple[Namespace, Graph]] = []
        for part in parts:
            if isinstance(part, Statement):
                steps.append(part)
                continue
            try:
                namespace = into or self._namespace(part.namespace, part.span)
                graph = Graph(part.label, from_library=into is not None)
                if part.label:
                    graph.head = Scope(namespace.labels).declare(part.label, part.span)
                    graph.head.graph = graph
            except AssemblyError as error:
                expander.errors.add_exception(error, part.span)
                continue
            if into:
                expander.evaluators[into].own_names.add(part.namespace)
            self._waiting[graph] = partial(self._fill, source, part, namespace, graph)
            steps.append((namespace, graph))

        for step in steps:
            if isinstance(step, Statement):
                self._include_between_sections(step, source)
            else:
                step[0].graphs.append(step[1])
                self.finish(step[1])

    def _fill(
        self, source: Source, section: Section | vlib.Stored, namespace: Namespace, graph: Graph
    ) -> None:
        """Give a graph its nodes, from a library's record if that holds, or else from the text."""
        expander = self._expander
        self._unfinished.add(graph)
        before = self._recorder and self._recorder.state()
        author, namespace.author = namespace.author, "" if source.is_shipped else source.digest
        try:
            if isinstance(section, Section):
                expander.fill(namespace, graph, section.item)
            elif not section.attach(graph, expander.evaluators[namespace]):
                expander.fill(namespace, graph, section.parse())
        finally:
            namespace.author = author
        if self._recorder:
            self._recorder.record(source, section.span, graph, before)
        self._unfinished.remove(graph)

    def _include_between_sections(self, statement: Statement, user: Source) -> None:
        try:
            with self._needing():
                text = statement.text.removeprefix(statement.mnemonic).strip()
                if len(text) < 2 or text[0] not in "\"'" or text[0] != text[-1]:
                    raise AssemblyError("outside a section, .include takes a name in quotes")
                self.read(self._sources.find("include", text[1:-1], user))
        except Error as error:
            self._expander.errors.add_exception(error, statement.span)
