"""A lexer and an LALR(1) parser that run on ready-made tables.

Importing Lark and having it analyse the grammar would take a third of a first call. So its tables
are kept in tables.json, which `python -m hisui.front.tables` writes.
"""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple, Self

from hisui.front import tables


class Token(str):
    """A word or a sign, with the name of its terminal and its place in the text."""

    type: str
    start_pos: int
    line: int
    column: int

    def __new__(cls, type: str, text: str, start_pos: int, line: int, column: int) -> Self:
        token = super().__new__(cls, text)
        token.type, token.start_pos, token.line, token.column = type, start_pos, line, column
        return token

    def retyped(self, type: str) -> Token:
        return Token(type, self, self.start_pos, self.line, self.column)


class Tree(NamedTuple):
    name: str
    """That of the rule that made it."""
    children: list[Any]


class UnexpectedToken(Exception):
    """No rule goes on with the token."""


@functools.cache
def _tables() -> dict[str, Any]:
    """Return the stored tables, or new ones while the grammar is being worked on."""
    stored: dict[str, Any] = json.loads(tables.PATH.read_bytes())
    return stored if stored["grammar"] == tables.digest() else tables.make()


def lex(text: str) -> Iterator[Token]:
    """Yield the tokens. A character that starts none is the last, of type UNKNOWN."""
    keywords, ignored = _tables()["keywords"], _tables()["ignored"]
    terminals = [*_tables()["terminals"], ("UNKNOWN", "(?s:.)")]
    line, line_start = 1, 0
    for match in re.finditer("|".join(f"(?P<{name}>{form})" for name, form in terminals), text):
        kind, word, start = match.lastgroup or "", match[0], match.start()
        if kind not in ignored:
            yield Token(keywords.get(word, kind), word, start, line, start - line_start + 1)
        if kind == "UNKNOWN":
            return
        if "\n" in word:
            line, line_start = line + word.count("\n"), start + word.rindex("\n") + 1


class Parser:
    """Takes the tokens of one text in turn, up to one of type $END."""

    def __init__(self) -> None:
        self._actions, self._rules = _tables()["actions"], _tables()["rules"]
        self._states, self._values = [0], list[Any]()

    @property
    def expected(self) -> Collection[str]:
        """The types of token, and the rules, that may come next."""
        actions: dict[str, int] = self._actions[self._states[-1]]
        return actions.keys()

    @property
    def tree(self) -> Tree:
        """The result, once the text has ended."""
        return self._values[0]  # type: ignore[no-any-return]

    def feed(self, token: Token) -> None:
        """Reduce by the rules that end before the token, and shift it. Raises UnexpectedToken."""
        states = self._states
        while not (token.type == "$END" and states[-1] == _tables()["last"]):
            action = self._actions[states[-1]].get(token.type)
            if action is None:
                raise UnexpectedToken
            if action >= 0:
                states.append(action)
                self._values.append(token)
                return
            self._reduce(*self._rules[~action])

    def _reduce(self, symbol: str, name: str, uses: list[str], yields_to_one: bool) -> None:
        start, children = len(self._values) - len(uses), list[Any]()
        for use, value in zip(uses, self._values[start:], strict=True):
            if use == "keep":
                children.append(value)
            elif use == "splice" and children:
                children += value.children
            elif use == "splice":
                children = value.children  # a repetition grows in place
        del self._values[start:], self._states[start + 1 :]
        is_single = yields_to_one and len(children) == 1
        self._values.append(children[0] if is_single else Tree(name, children))
        self._states.append(self._actions[self._states[-1]][symbol])
