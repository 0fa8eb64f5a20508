"""A syntax error is put into the user's terms here, with what to write instead."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence

from lark import Token

from hisui.errors import SourceError
from vsoc.support.diagnostics import Span, did_you_mean

_SYNTAX_HINTS = {
    r"\bfor\s*\([^{]*$": "a counted loop is (int)i@range(n) { ... }",
    r"(\+\+|--)$": "++ and -- are statements of their own",
    r"\d\.?f$": "a number such as 0.5 is a float without a suffix",
    r"\b(and|or)$": "write && or ||",
    r"\(\s*(u?int|float)\d+\s*\)\s*\w+$": "a store converts by itself; cast to (int) or (float)",
    r"\(\s*\w+\s*\[\s*\]$": "an array is declared as (array)name",
}
"""What other languages allow, by how the text up to the unexpected token ends."""


def syntax_error(
    text: str,
    tokens: Sequence[Token],
    at: int,
    expected: Collection[str],
    span_of: Callable[[Token], Span],
    types: Sequence[str],
) -> SourceError:
    """Return the error for the token at that position, which is of none of the expected types."""
    token, start = tokens[at], tokens[at].start_pos or 0
    if token.type == "UNKNOWN":
        return SourceError(f"unexpected character {token.value!r}", span_of(token))
    if token.type == "$END":
        braces: list[Token] = []
        for each in tokens:
            braces = [*braces, each] if each.type == "OPEN" else braces
            braces = braces[:-1] if each.type == "RBRACE" else braces
        if braces:
            return SourceError("this '{' is never closed", span_of(braces[-1]))
        return SourceError("the file ends in the middle of a statement", span_of(token))
    if text.startswith("/*", start) or text.startswith("/*", start - 1):
        return SourceError("this comment is never closed", span_of(token))
    hint = "is a ';' missing before it?" if "SEMICOLON" in expected else None
    before = text[max(start - 80, 0) : start]
    if guess := re.search(r"\(\s*(\w+)\s*\)\s*$", before):
        hint = did_you_mean(guess[1], types) or hint
    if token.type == "NAME" and tokens[at - 1] in types:
        hint = "a type stands in brackets, as in (int)s = 0;"
    hint = next((it for form, it in _SYNTAX_HINTS.items() if re.search(form, before + token)), hint)
    return SourceError(f"unexpected '{token}'", span_of(token), hint=hint)
