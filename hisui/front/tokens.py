"""Some tokens depend on where they stand. They are told apart here, on their way to the parser.

`return` and `continue` are also names, `a--b` is a subtraction, `F(list)` has no cast, and a brace
opens either a block or a literal.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator, Sequence

from hisui.front.lalr import Token, lex

_OPERAND_STARTS = ("NAME", "NUMBER", "PARENTHESIS", "CAST", "NOT")
_OPERAND_ENDS = ("NAME", "NUMBER", "RPAR", "RSQB")
_AFTER_A_VARIABLE = ("ASSIGN", "BRACKET", "DOT", "COMMA", "ORDER", "STEP")
_MAX_RANK = 16
_ONLY_DECLARED = ("list", "volume")
"""Types that are common names too. In brackets, they are types only before a name."""


def tokenise(text: str) -> list[Token]:
    """Return the tokens up to $END. A character that starts none is the last, of type UNKNOWN."""
    tokens = list(lex(text))
    last = tokens[-1] if tokens else Token("$END", "", 0, 1, 1)
    return [*tokens, last.retyped("$END")]


def in_context(tokens: Sequence[Token], at: int, expected: Container[str]) -> Iterator[Token]:
    """Yield what the token at that position stands for, given the types that may come next."""
    token = tokens[at]
    starts_statement = "RETURN" in expected
    if token.type == "NAME" and token in ("return", "continue"):
        is_keyword = starts_statement and tokens[at + 1].type not in _AFTER_A_VARIABLE
        yield token.retyped(token.upper()) if is_keyword else token
    elif token.type == "OPEN" and "LITERAL" in expected:
        is_literal = "OPEN" not in expected or _starts_chain(tokens, at)
        yield token.retyped("LITERAL") if is_literal else token
    elif token.type == "STEP" and not starts_statement and _is_two_signs(tokens, at):
        yield from _pieces(token, "SIGN", "SIGN")
    elif token.type == "CAST" and _is_bracketed_name(tokens, at, expected):
        yield from _pieces(token, "PARENTHESIS", "NAME", "RPAR")
    else:
        yield token


def _starts_chain(tokens: Sequence[Token], at: int) -> bool:
    """Tell whether the braces that open here are a call's first input, as in `{a, b} > F > c;`."""
    depth = 0
    for position in range(at, len(tokens)):
        kind = tokens[position].type
        depth += {"OPEN": 1, "RBRACE": -1}.get(kind, 0)
        if depth == 0:
            return tokens[position + 1] in (">", ",")
        if kind == "SEMICOLON" or depth > _MAX_RANK:
            break
    return False


def _is_two_signs(tokens: Sequence[Token], at: int) -> bool:
    """Tell whether `--` or `++` can be no step: it stands between operands, or has no variable."""
    before, after = tokens[at - 1].type, tokens[at + 1].type
    if before in _OPERAND_ENDS:
        ends_line = tokens[at + 1].line != tokens[at].line
        return (after in _OPERAND_STARTS and not ends_line) or before == "NUMBER"
    return after != "NAME"


def _is_bracketed_name(tokens: Sequence[Token], at: int, expected: Container[str]) -> bool:
    words = tokens[at][1:-1].split()
    if len(words) > 1:
        return False
    if tokens[at + 1].type == "NAME":
        return tokens[at - 1].type in ("IF", "WHILE")
    return "CAST" not in expected or words[0] in _ONLY_DECLARED


def _pieces(token: Token, *types: str) -> Iterator[Token]:
    """Cut a token into its words and signs, and give them those types."""
    for kind, piece in zip(types, re.finditer(r"\w+|\S", token), strict=True):
        shift = 0 if "\n" in token else piece.start()
        start, column = token.start_pos + shift, token.column + shift
        yield Token(kind, piece[0], start, token.line, column)
