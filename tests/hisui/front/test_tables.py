"""The stored tables are the grammar's, and parse as Lark does."""

import json
import random
import sys

import lark
from generators.random_hisui import RandomPipeline, RandomProgram
from helpers import run

from hisui.front import lalr, tables
from hisui.front.grammar import GRAMMAR
from hisui.front.tokens import in_context, tokenise


def test_the_stored_tables_are_current():
    stored = json.loads(tables.PATH.read_text())
    assert stored["grammar"] == tables.digest(), "run python -m hisui.front.tables"


def plain(node):
    if isinstance(node, str):
        return node.type, str(node), node.line, node.column
    return node.data if isinstance(node, lark.Tree) else node.name, list(map(plain, node.children))


def test_the_trees_are_those_of_lark():
    twin = lark.Lark(GRAMMAR, parser="lalr", lexer="basic")
    texts = [kind(random.Random(1)).source for kind in (RandomProgram, RandomPipeline)]
    texts.append('import "a"; /* x\n */ iffy = .5e3;\n if (a) if (b) c--; else return {1, {2,},};')
    for text in texts:
        tokens, ours, theirs = tokenise(text), lalr.Parser(), twin.parse_interactive("")
        assert list(map(plain, tokens[:-1])) == list(map(plain, twin.lex(text)))
        for at in range(len(tokens)):
            assert set(ours.expected) == set(theirs.choices())
            for it in in_context(tokens, at, ours.expected):
                ours.feed(it)
                tree = theirs.feed_token(lark.Token(it.type, it, it.start_pos, it.line, it.column))
        assert plain(ours.tree) == plain(tree)


def test_parsing_does_not_import_lark():
    code = "import hisui, sys; hisui.compile('(int)a > F > a {}'); print('lark' in sys.modules)"
    assert run(sys.executable, "-c", code) == "False\n"
