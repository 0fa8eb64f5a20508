"""Lark makes the parser's tables from the grammar. Run this module to store them after a change."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from hisui.front.grammar import GRAMMAR
from vsoc.support.cache import key_of

PATH = Path(__file__).with_suffix(".json")


def digest() -> str:
    return key_of(GRAMMAR)


def make() -> dict[str, Any]:
    """Return the tables, the same in every run.

    For each state, an action by symbol is the state to go to, or the complement of the rule to
    reduce by. A rule has its symbol, its tree's name, what becomes of each of its parts, and
    whether a single child takes the tree's place.
    """
    import lark
    from lark.parsers.lalr_analysis import Shift

    made: Any = lark.Lark(GRAMMAR, parser="lalr", lexer="basic")
    table, scanned = made.parser.parser._parse_table, made.parser.lexer.scanner.terminals
    order, actions = [table.start_states["start"]], []
    for state in order:
        row = {}
        for symbol, (action, target) in sorted(table.states[state].items()):
            if action is Shift and target not in order:
                order.append(target)
            row[str(symbol)] = order.index(target) if action is Shift else ~made.rules.index(target)
        actions.append(row)
    return {
        "grammar": digest(),
        "terminals": [[each.name, each.pattern.to_regexp()] for each in scanned],
        "keywords": {it.pattern.value: it.name for it in made.terminals if it not in scanned},
        "ignored": list(made.ignore_tokens),
        "rules": [
            [
                str(rule.origin.name),
                str(rule.alias or rule.origin.name),
                list(map(_use, rule.expansion)),
                rule.options.expand1 and not rule.alias,
            ]
            for rule in made.rules
        ],
        "last": order.index(table.end_states["start"]),
        "actions": actions,
    }


def _use(symbol: Any) -> str:
    if symbol.is_term:
        return "drop" if symbol.filter_out else "keep"
    return "splice" if symbol.name.startswith("_") else "keep"


if __name__ == "__main__":
    PATH.write_text(json.dumps(make(), separators=(",", ":")).replace("},", "},\n") + "\n")
