"""The Pygments lexer and the TextMate grammar colour the language's own words."""

import json
import re

import pytest
from helpers import ROOT
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Name, Number, String

from hisui.editors import lexer
from hisui.front import builtins, grammar
from hisui.front.expressions import PREDEFINED
from hisui.front.values import TYPE_NAMES

FOLDER = ROOT / "editors" / "vscode"
GRAMMAR = json.loads((FOLDER / "hisui.tmLanguage.json").read_text())
SAMPLE = """import "std"; // if
(image)src, (const int)r = 0x1F > Blur > src { /* while */
  src.border = clamp; min = clamp(Box(src, r)[p].x2, 1.5e3, iffy);
}"""
EXPECTED = {
    "import": (Keyword, "keyword.control"),
    '"std"': (String, "string"),
    "// if": (Comment.Single, "comment"),
    "/* while */": (Comment.Multiline, "comment"),
    "image": (Keyword.Type, "storage.type"),
    "0x1F": (Number.Hex, "constant.numeric"),
    "1.5e3": (Number.Float, "constant.numeric"),
    "Blur": (Name.Function, "entity.name.function"),
    "Box": (Name.Function, "entity.name.function"),
    "x2": (Name.Attribute, "variable.other.member"),
    "min": (Name, None),
    "iffy": (Name, None),
}


def scopes(text):
    """Apply the grammar as an editor does: the earliest match wins, and of those the first rule."""
    rules = [
        (each.get("match") or f"{each['begin']}(?s:.*?){each['end']}", each["name"])
        for each in GRAMMAR["patterns"]
    ]
    joined = "|".join(f"(?P<rule{n}>{pattern})" for n, (pattern, _) in enumerate(rules))
    return [(it[0], rules[int(it.lastgroup[4:])][1]) for it in re.finditer(joined, text)]


def test_the_lexer_colours_a_program():
    found = [(text, kind) for kind, text in get_lexer_by_name("hisui").get_tokens(SAMPLE)]
    assert {text: dict(found)[text] for text in EXPECTED} == {
        text: kind for text, (kind, _) in EXPECTED.items()
    }
    assert [kind for text, kind in found if text == "clamp"] == [Keyword.Constant, Name.Builtin]


def test_the_grammar_colours_a_program():
    found = dict(scopes(SAMPLE))
    for text, (_, scope) in EXPECTED.items():
        assert found[text].startswith(scope) if scope else text not in found


def test_the_lexer_knows_every_character_of_our_programs():
    paths = [*ROOT.glob("examples/hisui/*.hsi"), *ROOT.glob("hisui/std/*.hsi")]
    assert paths
    for path in paths:
        tokens = get_lexer_for_filename(path.name).get_tokens(path.read_text())
        assert [text for kind, text in tokens if kind is Error] == [], path


def keywords():
    """Those that the grammar spells, and those that are keywords only in their place."""
    spelled = re.findall(r'"([a-z]+)"', grammar.GRAMMAR)
    return {*spelled, "const", "continue", "return"}


TYPES = {*" ".join(grammar.TYPES).split(), *TYPE_NAMES}


@pytest.mark.parametrize(
    ("listed", "scope", "words"),
    [
        (lexer.KEYWORDS, "keyword.control", keywords()),
        (lexer.TYPES, "storage.type", TYPES),
        (lexer.CONSTANTS, "constant.language", PREDEFINED.keys() - TYPES),
        (lexer.BUILTINS, "support.function", {*builtins.NAMES, "assert"}),
    ],
    ids=["keywords", "types", "constants", "built-ins"],
)
def test_the_words_are_the_languages_own(listed, scope, words):
    assert set(listed.split()) == words
    (rule,) = (each for each in GRAMMAR["patterns"] if each["name"].startswith(scope))
    assert set(re.match(r"\\b\((.*?)\)", rule["match"])[1].split("|")) == words


def test_the_folder_is_an_extension():
    offered = json.loads((FOLDER / "package.json").read_text())["contributes"]
    (language,), (rules,) = offered["languages"], offered["grammars"]
    assert json.loads((FOLDER / rules["path"]).read_text())["scopeName"] == rules["scopeName"]
    assert rules["language"] == language["id"] and language["extensions"] == [".hsi"]
    assert json.loads((FOLDER / language["configuration"]).read_text())["comments"]
