"""Hisui for Pygments, which finds this lexer by an entry point.

The words are listed here, so that colouring does not load the compiler. A test compares them, and
those of editors/vscode, with the language's own.
"""

from __future__ import annotations

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

KEYWORDS = "break const continue else if import return while"
TYPES = """
    array bool box double float float16 float32 float64 image int int16 int32 int64 int8 list
    long pixel stream uint16 uint32 uint64 uint8 volume
"""
CONSTANTS = "backward clamp down false forward left mirror pi right true up wrap"
BUILTINS = """
    abs acos around asin assert atan atan2 blank ceil clamp cos emit exp floor fma hypot isnan
    list log log10 log2 max min popcount pow range region round sample scan sign sin sort sqrt
    tan tanh tiles zeros
"""
_NAME = r"[^\W\d]\w*"


class HisuiLexer(RegexLexer):  # type: ignore[misc]
    """The Hisui image and video language."""

    name = "Hisui"
    aliases = ("hisui", "hsi")
    filenames = ("*.hsi",)
    tokens: ClassVar[dict[str, list[tuple[Any, ...]]]] = {
        "root": [
            (r"\s+", Whitespace),
            (r"//.*", Comment.Single),
            (r"/\*[\s\S]*?(\*/|\Z)", Comment.Multiline),
            (r'"[^"\n]*"', String),
            (r"0[xX][0-9a-fA-F]+", Number.Hex),
            (r"([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?", Number.Float),
            (r"[0-9]+", Number.Integer),
            (rf"(?<=\.){_NAME}", Name.Attribute),
            (words(KEYWORDS.split(), suffix=r"\b"), Keyword),
            (words(BUILTINS.split(), suffix=r"(?=\s*\()"), Name.Builtin),
            (words(TYPES.split(), suffix=r"\b"), Keyword.Type),
            (words(CONSTANTS.split(), suffix=r"\b"), Keyword.Constant),
            (rf"{_NAME}(?=\s*\()|(?<=> ){_NAME}(?=\s+>\s)|(?<=>){_NAME}(?=>[^>=])", Name.Function),
            (_NAME, Name),
            (r"[-+*/%&|^~!<>=?:@]", Operator),
            (r"[(){}\[\],;.]", Punctuation),
        ]
    }
