"""A program's text and that of its imports. They are read once, so no later edit changes it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hisui.driver.cache import build_identity
from hisui.front.imports import Imported, Imports
from hisui.signature import Parameter, Signature, span_fields
from vsoc.support import cache
from vsoc.support.diagnostics import Span
from vsoc.support.properties import cached_property

if TYPE_CHECKING:
    from hisui.front.syntax import Module

Files = tuple[tuple[str, Imported], ...]
"""Imported files, by the names under which the program looks for them."""


class Sources:
    """The texts of a program, and the signatures of its functions.

    Making one raises SourceError for the mistakes that show without argument types. The signatures
    are cached on disk, so that a cached call never loads the parser.
    """

    def __init__(self, text: str, file: str, files: Files = ()) -> None:
        """`files` are imports that another process has read."""
        self.text, self.file, self._imports = text, file, Imports(files)
        name = cache.key_of(text, file, str(Path(file).absolute()), build_identity()) + ".json"
        entry = cache.find(name)
        outline = json.loads(entry[1]) if entry else None
        if outline is None or not self._imports.match(outline["imports"]):
            outline = self._outline(None if files else Path(file).resolve())
            cache.store(name, json.dumps(outline).encode())
        self.key = cache.key_of(name, outline["imports"])
        """Changes with any of the texts, and with Hisui itself."""
        self.signatures = [
            Signature(function, _parameters(inputs), _parameters(outputs), comment)
            for function, (inputs, outputs, comment) in outline["functions"].items()
        ]

    @property
    def files(self) -> Files:
        """The imported files, in the form in which another process can take them."""
        return tuple(self._imports.files.items())

    @property
    def paths(self) -> list[str]:
        """The program's file, and those that it imports."""
        return [self.file, *self.import_digests]

    @property
    def import_digests(self) -> dict[str, str]:
        """By path. A batch journal is named after these, so they are part of its format."""
        return {each.path: cache.key_of(each.text) for each in self._imports.files.values()}

    @cached_property
    def module(self) -> Module:
        from hisui.front.parser import parse

        return parse(self.text, self.file, self._imports)

    def _outline(self, real_path: Path | None) -> dict[str, Any]:
        """Parse and check the program, and return what is cached about it."""
        from hisui.front.calls import check_call_graph
        from hisui.front.comments import comments_of
        from hisui.front.guards.operators import check_spelling
        from hisui.front.lower import defaults_of
        from hisui.front.names import check_names
        from hisui.front.parser import parse

        self.module = parse(self.text, self.file, self._imports, real_path)
        check_names(self.module)
        check_spelling(self.module)
        check_call_graph(self.module)
        texts = {each.path: each.text for each in self._imports.files.values()}
        comments = comments_of(self.module.own_functions.values(), texts | {self.file: self.text})
        functions = {
            name: [
                _for_cache(function.inputs, defaults_of(self.module, function)),
                _for_cache(function.outputs),
                comments[name],
            ]
            for name, function in self.module.own_functions.items()
        }
        return {"functions": functions, "imports": self._imports.digests()}


def _for_cache(parameters: Sequence[Parameter], last_defaults: Sequence[Any] = ()) -> list[Any]:
    """Return parameters as they are cached."""
    defaults = [*(None for _ in parameters[len(last_defaults) :]), *last_defaults]
    return [
        (each.name, each.type, span_fields(each.span), each.is_const, default)
        for each, default in zip(parameters, defaults, strict=True)
    ]


def _parameters(cached: list[Any]) -> tuple[Parameter, ...]:
    return tuple(
        Parameter(name, declared, Span(*span), is_const, _as_tuples(default))
        for name, declared, span, is_const, default in cached
    )


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
