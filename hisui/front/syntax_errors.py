"""A syntax error is put into the user's terms here: it names the construct, and what to write."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from hisui.errors import SourceError
from hisui.front.constructs import CONSTRUCTS, HEADER, NAME
from hisui.front.lalr import Token
from vsoc.support.diagnostics import Span, did_you_mean

_BEFORE, _AFTER = 200, 12
"""How many tokens around the refused one are looked at."""
_LONGEST_WORD = 40


def syntax_error(
    text: str,
    tokens: Sequence[Token],
    at: int,
    expected: Collection[str],
    span_of: Callable[[Token], Span],
    types: Sequence[str],
) -> SourceError:
    """Return the error for the token at that position, which is of none of the expected types."""
    place = _Place(text, tokens, at, span_of)
    return (
        place.comment_error()
        or place.construct_error()
        or place.bracket_error(expected)
        or place.plain_error(expected, types)
    )


class _Place:
    """Where the parser has stopped. Each method gives one kind of error, if that is the one."""

    def __init__(
        self, text: str, tokens: Sequence[Token], at: int, span_of: Callable[[Token], Span]
    ) -> None:
        self.text, self.tokens, self.at, self.span_of = text, tokens, at, span_of
        self.token, self.previous = tokens[at], tokens[max(at - 1, 0)]
        self.is_end = self.token.type == "$END"
        self.first = at
        """The position of the statement's first token."""
        while self.first > max(at - _BEFORE, 0) and tokens[self.first - 1] not in (";", "{", "}"):
            self.first -= 1
        is_literal = self.first >= 2 and tokens[self.first - 2] in ("=", "(", ",")
        if is_literal and tokens[self.first - 1] == "{":
            self.first -= 2

    def _error(self, problem: str, token: Token, hint: str | None = None) -> SourceError:
        return SourceError(problem, self.span_of(token), hint=hint)

    def comment_error(self) -> SourceError | None:
        """Find a comment that is not closed, or a `//` that was meant to divide."""
        start = self.token.start_pos or 0
        if not self.is_end and "/*" in self.text[max(start - 1, 0) : start + 2]:
            return self._error("this comment is never closed", self.token, "end it with */")
        for token in self.tokens[self.first : self.at]:
            if token.type not in ("NAME", "NUMBER", "RPAR", "RSQB"):
                continue
            line = self.span_of(token)
            rest = (line.text or "")[line.column - 1 + len(token) :]
            if found := re.fullmatch(r"(\s*)//(?:=|\s*[\w(]).*[;{]", rest.rstrip()):
                span = replace(line, column=line.column + len(token) + len(found[1]), width=2)
                hint = "write a / b, which truncates for integers; for reals, floor(a / b)"
                return SourceError("// starts a comment, and does not divide", span, hint=hint)
        return None

    def construct_error(self) -> SourceError | None:
        tokens = self.tokens[self.first : self.at + _AFTER]
        words = ["".join(each.split())[:_LONGEST_WORD] for each in tokens if each.type != "$END"]
        count = self.at - self.first
        if self.token.type == "UNKNOWN":  # the lexer has stopped, so the rest is only text
            words[count] = self.text[self.token.start_pos :].split()[0][:_LONGEST_WORD]
        elif self._starts_line():  # more likely, a ';' is missing
            words[count:] = (
                words[count : count + 1] if words[count] in ("and", "or", "else") else []
            )
        spelling = " ".join([*words[:count], "¦", *words[count:]])
        for pattern, problem, hint in CONSTRUCTS:
            found = re.search(pattern, spelling)
            if found and found.start() <= spelling.index("¦"):
                token = tokens[min(spelling.count(" ", 0, found.start()), count)]
                return self._error(_filled(problem, found), token, _filled(hint, found))
        return None

    def _may_start(self) -> bool:
        """Tell whether the token could start a statement."""
        return self.token.type in ("NAME", "CAST", "IF", "WHILE", "BREAK", "STEP")

    def _starts_line(self) -> bool:
        return self._may_start() and self.token.line != self.previous.line

    def bracket_error(self, expected: Collection[str]) -> SourceError | None:
        """Find a brace or a bracket without its partner."""
        opened: list[Token] = []
        suspect = None
        for token in self.tokens[: self.at]:
            if token in ("(", "[", "{"):
                opened.append(token)
            elif token in (")", "]", "}") and opened:
                # A '}' that is indented less than the line of its '{' belongs to an outer one.
                start = opened.pop()
                is_first = self.span_of(token).column == self._indent(token) + 1
                if token == "}" and is_first and self._indent(token) < self._indent(start):
                    suspect = suspect or start
        statement = " ".join(self.tokens[self.first : self.at])
        token, inner = self.token, opened[-1] if opened else None
        if inner and inner != "{" and (self.is_end or token in (";", "{", "}", ")", "]")):
            closing = "RPAR" if inner == "(" else "RSQB"
            return (
                self._error(f"this '{inner}' is never closed", inner)
                if closing in expected
                else None
            )
        is_header = token == "{" and re.search(rf"> {NAME} >", statement) is not None
        if inner and (self.is_end or is_header):
            hint = "add a '}' where its statements end"
            return self._error("this '{' is never closed", suspect or inner, hint)
        is_surplus = (token == "}" and not inner) or (token in (")", "]") and inner in (None, "{"))
        if is_surplus and not self.is_end:
            partner = {")": "(", "]": "[", "}": "{"}[token]
            return self._error(
                f"this '{token}' closes nothing", token, f"leave it out, or add its '{partner}'"
            )
        if "@" in statement and inner in (None, "{") and (self._may_start() or token == ";"):
            return self._error("a block's body needs braces", token, "write (pixel)p@img { ... }")
        if not inner and re.match(rf"\(\w.*> {NAME} >", statement) and token.type != "UNKNOWN":
            return self._error("a function's body needs braces", token, HEADER)
        return None

    def _indent(self, token: Token) -> int:
        line = self.span_of(token).text or ""
        return len(line) - len(line.lstrip())

    def plain_error(self, expected: Collection[str], types: Sequence[str]) -> SourceError:
        token = self.token
        if token.type == "UNKNOWN":
            return self._error(f"unexpected character {str(token)!r}", token)
        before = [*self.tokens[self.first : self.at]][-3:]
        if token.type == "NAME" and before[::2] == ["(", ")"] and not self._starts_line():
            hint = did_you_mean(before[1], types) or f"the types are {', '.join(types)}"
            return self._error(f"there is no type '{before[1]}'", before[1], hint)
        may_end = "SEMICOLON" in expected
        if may_end and (self.is_end or token == "}" or self._starts_line()):
            return self._error(
                "a ';' is missing after this", self.previous, "every statement ends with one"
            )
        if self.is_end:
            return self._error("the file ends in the middle of a statement", token)
        if "NAME" in expected and "NUMBER" in expected and self.first < self.at:
            return self._error(f"a value is missing after '{self.previous}'", self.previous)
        guess = "is a ';' missing before it, or an operator?" if may_end else None
        return self._error(f"unexpected '{token}'", token, guess)


def _filled(template: str, found: re.Match[str]) -> str:
    return re.sub(r"\\(\d)", lambda group: found[int(group[1])], template)
