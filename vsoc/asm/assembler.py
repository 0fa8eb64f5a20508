"""The assembler's driver creates the namespaces, has files read into them, and links them."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from vsoc.asm.directives.data import register_data_directives
from vsoc.asm.directives.macros import register_macro_directives
from vsoc.asm.directives.settings import register_directives
from vsoc.asm.expand.cdfg import Cdfg
from vsoc.asm.expand.expander import Expander
from vsoc.asm.expand.expressions import Evaluator
from vsoc.asm.ir.graph import Graph
from vsoc.asm.ir.pools import Namespace
from vsoc.asm.libraries import vlib
from vsoc.asm.link.image import Image
from vsoc.asm.link.linker import link, unknown_labels
from vsoc.asm.loader import Loader
from vsoc.asm.options import Options
from vsoc.asm.parse import syntax
from vsoc.asm.parse.sources import Source, Sources
from vsoc.asm.parse.syntax import AssemblyError
from vsoc.support.diagnostics import Span

_shipped_libraries: dict[tuple[str, str, str], vlib.Document] = {}


class Assembler:
    """An assembler reads one or more texts into its namespaces, and links them once."""

    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()
        self.namespaces: dict[str, Namespace] = {}
        self.sources = Sources(self.options.search, self.options.shipped, self._open_library)
        self._expander = Expander(self.sources, python=self.options.python)
        self._loader = Loader(self._expander, self.options, self._namespace)
        self._errors = self._expander.errors

    def read(self, text: str, file: str) -> None:
        """Add a source text. Raises AssemblyError with everything that is wrong in it."""
        with self._expander.reading():
            self._loader.read(self.sources.add(text, file))
        self._errors.report()

    def assemble(self, text: str, file: str) -> dict[str, Image]:
        """Read a last text and link. Raises AssemblyError with the errors of both."""
        complete = False
        with _without_cycle_collection():
            with self._expander.reading():
                self._loader.read(self.sources.add(text, file))
                complete = self._expander.is_complete
            if self._errors.found:
                self._errors.report(unknown_labels(self.namespaces.values()) if complete else ())
            images = link(self.namespaces.values())
            for namespace in self.namespaces.values():
                for graph in namespace.graphs:  # its nodes and labels refer back to it
                    graph.nodes, graph.labels = [], []
            return images

    def fragment(self, namespace_name: str, text: str, file: str) -> Graph:
        """Assemble the content of a block into a graph that belongs to no program."""
        graph = Graph("")
        with self._expander.reading():
            self.sources.add(text, file)
            block = syntax.parse_block(text, file)
            self._expander.fill(self._namespace(namespace_name, block.span), graph, block)
        self._errors.report()
        return graph

    def export(self, text: str, file: str, *, is_shipped: bool = False) -> vlib.Document:
        """Read a text as a library, and return all that another run needs to import it."""
        source = self.sources.add(text, file)
        source.is_shipped = is_shipped
        spelling = next(iter(self.options.names), "library")  # any that is allowed
        namespace = self._namespace(spelling, Span(file, 1))
        namespace.spelling = Path(file).stem
        recorder = vlib.Recorder(self._expander.evaluators[namespace], self.options)
        with self._expander.reading():
            self._loader.record(source, namespace, recorder)
        self._errors.report()
        return recorder.document(source)

    def _open_library(self, file: Source) -> Source:
        """Unpack a library. One of ours is first exported, once in a process."""
        if not file.is_shipped:
            return vlib.unpack(vlib.read(file), file, self.sources.shipped)
        key = file.name, file.digest, self.options.target
        if key not in _shipped_libraries:
            plain = replace(self.options, search=(), defines={}, python=True)
            _shipped_libraries[key] = Assembler(plain).export(file.text, file.name, is_shipped=True)
        return vlib.unpack(_shipped_libraries[key], file, self.sources.shipped)

    def _namespace(self, spelling: str, span: Span) -> Namespace:
        """Return the namespace with this name or alias, and create it at its first mention."""
        options = self.options
        if options.only_these_names and spelling not in options.names:
            hint = f"the namespaces are {', '.join(options.names)}"
            raise AssemblyError(f"unknown namespace '{spelling}'", span, hint=hint)
        if namespace := self._find_namespace(spelling):
            return namespace
        namespace = Namespace(options.names.get(spelling, spelling), spelling)
        namespace.python.update(
            cdfg=Cdfg(self._expander),
            regmn=namespace.regmn,
            regtype=namespace.regtype,
            regform=namespace.regform,
        )
        self.namespaces[namespace.name] = namespace
        self._expander.evaluators[namespace] = Evaluator(
            namespace,
            self._find_namespace,
            self._expander.here,
            options.defines,
            python=options.python,
        )
        for register in register_directives, register_data_directives, register_macro_directives:
            register(self._expander, self._loader, namespace)
        return namespace

    def _find_namespace(self, spelling: str) -> Namespace | None:
        return self.namespaces.get(self.options.names.get(spelling, spelling))


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Pause Python's cycle collector for the length of a block.

    Nearly all that is made stays alive, and searching it for garbage would double the time.
    """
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
