"""A `.vlib` file holds a source and all that it needs, with its code already assembled.

The file is a line with the format's version and a checksum, and then JSON. It holds the text of
each source, and for each section either nothing more, or its graph. Sections of the first kind
fill the T- and F-pools, and are run again on import. The others are not even parsed, and a graph is
decoded only if the program uses it. Where a graph does not hold for the importer (another word
size, `-D` or overload), its text is assembled, so an import always gives what the source would.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from vsoc.asm.expand.expressions import Evaluator
from vsoc.asm.ir.graph import Graph, Node
from vsoc.asm.ir.pools import Namespace
from vsoc.asm.ir.values import Deferred
from vsoc.asm.libraries.codec import (
    MALFORMED,
    Decoder,
    Encoder,
    Unstorable,
    damaged,
    require,
    span_in,
)
from vsoc.asm.libraries.python_state import python_state
from vsoc.asm.options import Options
from vsoc.asm.parse import syntax
from vsoc.asm.parse.sources import Source
from vsoc.asm.parse.syntax import AssemblyError, Section, Statement
from vsoc.support.diagnostics import Span

VERSION = 1
Document = dict[str, Any]
_HEADER = re.compile(r"vsoc-library (\d{1,9})\b *(\S*)")


def to_bytes(document: Document) -> bytes:
    body = json.dumps(document, separators=(",", ":"))
    return f"vsoc-library {VERSION} {_checksum(body)}\n{body}\n".encode()


def read(file: Source) -> Document:
    """Check a library's header and checksum, and return its JSON document."""
    first, _, body = file.text.strip().partition("\n")
    header = _HEADER.match(first)
    if header is None:
        raise AssemblyError(f"'{file.name}' is not a library", hint="make one with `vsoc export`")
    if int(header[1]) > VERSION:
        raise AssemblyError(
            f"the library '{file.name}' has format {header[1]}, but this vsoc knows only {VERSION}",
            hint="upgrade vsoc, or export the library again with this one",
        )
    try:
        require(header[2] == _checksum(body.strip()))
        return dict(json.loads(body))
    except MALFORMED:
        raise damaged(file.name) from None


def unpack(document: Document, file: Source, find_shipped: Callable[[str], Source]) -> Source:
    """Return the library's first source, from which links lead to the others."""
    try:
        require(all(isinstance(each, int | str) for each in document["defines"].values()))
        sources = []
        verdicts: dict[Evaluator, bool] = {}
        digests: set[str] = set()
        for entry in document["sources"]:
            name = file.name if file.is_shipped else f"{file.name}({entry['name']})"
            require(isinstance(entry["text"], str) and syntax.is_valid_span(name))
            source = Source(name, entry["text"], base64.b64decode(entry["bytes"]))
            source.is_shipped = file.is_shipped
            records = entry["sections"]
            source.library = Contents(file.name, source, document, records, verdicts, digests)
            digests.add(source.digest)
            sources.append(source)
        for source, entry in zip(sources, document["sources"], strict=True):
            for link, to in entry["links"].items():
                source.links[link] = find_shipped(to) if isinstance(to, str) else sources[to]
        return sources[0]
    except MALFORMED:
        raise damaged(file.name) from None


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()


def _encoding(namespace: Namespace) -> list[Any]:
    """Return the settings that decide what a statement's bits are."""
    return [namespace.word_bits, namespace.endian, namespace.ignores_case, {**namespace.radixes}]


# ---- Importing ----


@dataclass(frozen=True)
class Contents:
    """This is what an exported library knows about one of its sources."""

    file: str
    source: Source
    document: Document
    records: list[Any] | None
    verdicts: dict[Evaluator, bool]
    """Whether the graphs hold in a namespace, as found before the library defined anything."""
    digests: set[str]
    """The digests of all the library's sources."""

    def sections(self, evaluator: Evaluator, options: Options) -> list[Stored] | None:
        """Return the stored sections, or None if the source must be read afresh."""
        document = self.document
        try:
            if evaluator not in self.verdicts:
                evaluator.defines = document["defines"] | evaluator.defines
                evaluator.asked.update(document["asked"])
                self.verdicts[evaluator] = document["target"] in (None, options.target) and all(
                    not isinstance(now := evaluator.setting(name), Deferred) and now == value
                    for name, value in document["asked"].items()
                )
            if self.records is None or not self.verdicts[evaluator]:
                return None
            return [Stored.of(self, *record) for record in self.records]
        except MALFORMED:
            raise damaged(self.file) from None


class Stored(NamedTuple):
    """This is a library's section that has not been parsed yet."""

    label: str
    namespace: str
    span: Span
    end: tuple[int, int]
    contents: Contents
    encoding: list[Any]
    graph: str | None

    @staticmethod
    def of(
        contents: Contents, label: str, namespace: str, coordinates: list[int], *rest: Any
    ) -> Stored:
        span, end = (
            span_in(contents.source, at) for at in (coordinates[:3], [*coordinates[3:], 0])
        )
        require(span.line <= end.line and span.column <= len(span.text or ""))
        require(syntax.is_name(namespace) and (label == "" or syntax.is_name(label)))
        return Stored(label, namespace, span, (end.line, end.column), contents, *rest)

    def parse(self) -> syntax.Item:
        lines = self.contents.source.lines[self.span.line - 1 : self.end[0]]
        lines[-1] = lines[-1][: self.end[1] - 1]
        lines[0] = lines[0][self.span.column - 1 :].rjust(len(lines[0]))
        parts = syntax.parse("\n".join(lines), self.span.file, self.span.line)
        if len(parts) != 1 or not isinstance(parts[0], Section):
            raise damaged(self.contents.file)
        return parts[0].item

    def attach(self, graph: Graph, evaluator: Evaluator) -> bool:
        """Give a graph the stored nodes, unless they do not hold here."""
        text = self.graph
        if text is None or self.encoding != _encoding(evaluator.namespace):
            return False
        if evaluator.namespace.is_amended(self.contents.digests):
            return False
        decoder = Decoder(graph, evaluator, self.contents.source)

        def load() -> list[Node]:
            try:
                return decoder.nodes(json.loads(text))
            except MALFORMED:
                raise damaged(self.contents.file, self.span) from None

        graph.load = load
        return True


# ---- Exporting ----


class Recorder:
    """A recorder watches a library being read, and keeps the graphs of sections without side
    effects."""

    def __init__(self, evaluator: Evaluator, options: Options) -> None:
        self._evaluator = evaluator
        self._options = options
        self._sections: dict[Source, dict[Span, list[Any]]] = {}
        self._is_hidden = False
        """Once Python has state that cannot be compared, all further sections are kept as text."""

    def begin(self, source: Source, parts: Sequence[Section | Statement | Stored]) -> None:
        """Start a record for each section of a source, unless `.include`s stand between them."""
        sections = [part for part in parts if not isinstance(part, Statement)]
        if len(sections) == len(parts):
            self._sections[source] = {
                each.span: [
                    each.label,
                    each.namespace,
                    [each.span.line, each.span.column, each.span.width, *each.end],
                    [],
                    None,
                ]
                for each in sections
            }

    def state(self) -> object:
        """Return a value that changes whenever the pools or the state of the Python segments do."""
        namespace = self._evaluator.namespace
        python = None if self._is_hidden else python_state(namespace)
        self._is_hidden = python is None
        return namespace.revision, python

    def record(self, source: Source, span: Span, graph: Graph, before: object) -> None:
        """Store a section's graph, if assembling it has left the state as it was `before`."""
        if source not in self._sections or (source.is_shipped and source.library):
            return
        if self.state() == before and not self._is_hidden:
            namespace = self._evaluator.namespace
            try:
                text = json.dumps(Encoder(graph, namespace, source).graph(), separators=(",", ":"))
                # What an import would call damaged is kept as text.
                Decoder(Graph(""), self._evaluator, source).nodes(json.loads(text))
            except (Unstorable, *MALFORMED):
                return
            self._sections[source][span][-2:] = _encoding(namespace), text

    def document(self, root: Source) -> Document:
        """Return the library's JSON document, with every source that the root leads to."""
        sources, uses_ours = [root], root.is_shipped
        for source in sources:
            for linked in source.links.values():
                uses_ours |= linked.is_shipped
                if linked not in sources and not _is_standard(linked):
                    sources.append(linked)
        defines = dict(self._evaluator.defines)
        return {
            "target": self._options.target if uses_ours else None,
            "defines": defines,
            "asked": {name: defines.get(name) for name in sorted(self._evaluator.asked)},
            "sources": [self._entry(source, sources) for source in sources],
        }

    def _entry(self, source: Source, sources: list[Source]) -> dict[str, Any]:
        sections = self._sections.get(source)
        name = Path(source.name).name
        namesakes = [each for each in sources if Path(each.name).name == name]
        return {
            "name": name if source is namesakes[0] else f"{namesakes.index(source)}/{name}",
            "text": source.text,
            "bytes": base64.b64encode(source.data).decode(),
            "links": {
                link: Path(to.name).name if _is_standard(to) else sources.index(to)
                for link, to in source.links.items()
            },
            "sections": None if sections is None else list(sections.values()),
        }


def _is_standard(source: Source) -> bool:
    """Return whether a source is one of our libraries, which an exported one refers to by name."""
    return source.is_shipped and source.library is not None
