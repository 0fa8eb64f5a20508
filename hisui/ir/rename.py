"""Rewriting whole statements: their variables, their buffers and their expressions."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from hisui.ir import statements as s
from hisui.ir.exprs import (
    ABOUT_A_BUFFER,
    Buffer,
    Expr,
    Name,
    rewrite,
    var,
    with_buffer,
)
from hisui.ir.ops import Op

_MAX_STEM = 64  # letters
_ENCODED = re.compile(r".*_utf8x((?:[0-9a-f]{2})+)")


def stem_for(text: str) -> str:
    """Return a user's name in letters that every target takes, for `plain_name` to undo.

    A name that has to change, such as `_t`, keeps its own spelling in hexadecimal: `t_utf8x5f74`.
    """
    text = text[:_MAX_STEM]
    stem = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    stem = stem if stem[:1].isalpha() else f"v{stem}"
    is_plain = stem == text and not _ENCODED.fullmatch(stem)
    return stem if is_plain else f"{stem}_utf8x{text.encode().hex()}"


def stem_of(name: Name) -> str:
    """Return a name without the ending that makes it unique."""
    return name.name.rpartition("_")[0] or name.name


def plain_name(name: Name) -> str:
    """Return a name as the user wrote it."""
    stem = stem_of(name)
    encoded = _ENCODED.fullmatch(stem)
    return bytes.fromhex(encoded[1]).decode() if encoded else stem


class Namer:
    """Makes new names that keep the old stem. Each pass has a letter of its own."""

    def __init__(self, letter: str) -> None:
        self._endings = (f"_{letter}{number}" for number in itertools.count(1))

    def buffer(self, like: Buffer) -> Buffer:
        return replace(like, name=stem_of(like) + next(self._endings))

    def variable(self, like: Name, bounds: tuple[int, int] | None = None) -> Expr:
        if bounds is None and isinstance(like, Expr):
            bounds = like.low, like.high
        return var(stem_of(like) + next(self._endings), like.type, bounds)

    def __call__(self, like: Name) -> Name:
        return self.buffer(like) if isinstance(like, Buffer) else self.variable(like)


def rename(
    body: Iterable[s.Statement],
    names: Mapping[Any, Name],
    rule: Callable[[Expr], Expr] = lambda node: node,
    replaced: Mapping[Expr, Expr] | None = None,
) -> s.Body:
    """Replace variables and buffers in a body, and then apply the rule to each node.

    A variable that is only read may become any expression. The nodes in `replaced` become what it
    has for them, and are not entered.
    """
    done = dict(replaced or {})

    def on_node(node: Expr) -> Expr:
        if node.op == Op.VAR:
            found = names.get(node, node)
            assert isinstance(found, Expr)
            return rule(found)
        if node.op in ABOUT_A_BUFFER and node.buffer in names:
            node = with_buffer(node, on_field(node.buffer))
        return rule(node)

    def on_field(value: Any) -> Any:
        if isinstance(value, Expr):
            return done[value] if value in done else rewrite([value], on_node, done)[0]
        if isinstance(value, Buffer):
            return names.get(value, value)
        if isinstance(value, s.Statement):
            own = {name: on_field(getattr(value, name)) for name in value.__dataclass_fields__}
            return type(value)(**own)
        return type(value)(map(on_field, value)) if type(value) in (tuple, frozenset) else value

    return tuple(map(on_field, body))
