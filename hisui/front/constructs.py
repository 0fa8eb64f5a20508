"""What other languages have and Hisui's parser refuses, each with what to write instead.

The patterns search the statement at fault, spelled as its tokens with a space between each two and
with ¦ before the one that the parser refused. The first that is found decides.
"""

from __future__ import annotations

from typing import NamedTuple

_TYPE = "int|long|float|double|bool|pixel|image|volume|array|box|stream|list"
_C_TYPE = rf"(?:{_TYPE}|char|short|signed|unsigned|size_t|uchar|u?int\d+(?:_t)?|float\d+)"
NAME = r"[^\W\d]\w*"
HEADER = "write inputs > Name > outputs { ... }, as in (image)a, (int)n > F > (image)b { ... }"
_FOR = (
    "write (int)i@range(lo, hi, step) { ... }, (pixel)p@img { ... } for each pixel, "
    "or (int)v@array { ... }"
)


class Construct(NamedTuple):
    """Something that other languages have. The error stands where the pattern starts to match."""

    pattern: str
    problem: str
    hint: str
    """It may hold groups of the pattern, such as \\1."""


CONSTRUCTS = (
    # Characters
    Construct(r"¦ #include", "there is no #include", 'write import "other.hsi"; or import "std";'),
    Construct(r"¦ #define", "there is no #define", "write a constant, (int)N = 3; or a function"),
    Construct(
        r"¦ #(?:pragma|ifn?def|if|endif)\b",
        "there is no preprocessor",
        "leave this line out; an if on a constant is decided while compiling",
    ),
    Construct(r"¦ #", "# does not start a comment", "write // or /* ... */"),
    Construct(
        r"""¦ (?:'''|\"\"\")|\"\" ¦ \"""",
        "there are no docstrings",
        "write a // comment above the function",
    ),
    Construct(
        r"¦ '",
        "there are no single quotes",
        'write a number, a bare word such as mirror, or for an import "name"',
    ),
    Construct(r"¦ \"", "this text is never closed", 'end it with " on the same line'),
    Construct(r"¦ \\", "a line needs no \\ to go on", "leave it out: a statement ends at its ';'"),
    # Statements
    Construct(rf"\bfor (?:¦ )?(?:\(|{NAME} (?:in|,) )(?=.*¦|[^;]*$)", "there is no for loop", _FOR),
    Construct(
        r"\bdo ¦", "there is no do loop", "write while (true) { ...; if (!(condition)) break; }"
    ),
    Construct(
        r"\b(?:switch|match) (?:\(.*)?¦|\bcase ¦",
        "there is no switch",
        "write if (x == 1) { ... } else if (x == 2) { ... } else { ... }, or look x up in an array",
    ),
    Construct(
        r"\b(?:elif|elseif|elsif) .*¦", "there is no elif", "write else if (condition) { ... }"
    ),
    Construct(r"\bgoto ¦", "there is no goto", "write break; continue; or return;"),
    Construct(
        r"\b(?:try|except|catch|raise|throw) ¦",
        "there are no exceptions",
        'assert(condition, "message"); stops with an error',
    ),
    Construct(r"\bassert ¦", "assert needs brackets", 'write assert(condition, "message");'),
    Construct(
        r"\b(def|void|function|fn|func|lambda) ¦", r"a function does not start with \1", HEADER
    ),
    Construct(rf"\b{_C_TYPE} ¦ {NAME} \(", "a function is not declared as in C", HEADER),
    Construct(
        rf"- ¦ > {NAME} (?:- > |> )|- > {NAME} - ¦ >",
        "a call or a header has no ->",
        "write inputs > Name > outputs",
    ),
    Construct(
        r"\b(class|struct|typedef|enum|union|namespace|template|using) ¦",
        r"there is no \1",
        "a file holds functions, and constants such as (int)N = 3;",
    ),
    Construct(
        r"\bimport ¦|\bfrom ¦ \w+ (?:import|\.)",
        "import takes a file's name in quotes",
        'write import "other.hsi"; or import "std";',
    ),
    Construct(r"¦ import", "import stands only outside functions", "put it at the top of the file"),
    Construct(
        r"\breturn .*¦ ,", "return takes one value", "assign to each output, and then write return;"
    ),
    # Declarations
    Construct(
        rf"\b{_C_TYPE} ¦ ({NAME}) \[|\( {_C_TYPE} \[ ¦ \]",
        "an array is not declared as in C",
        "write a = zeros(n, int); or a = {1, 2, 1}; a parameter is (array)name",
    ),
    Construct(
        r"\( (?:(?:un)?signed|u?char|short|size_t|long|u?int\d+_t)\b[\w ]*(?:\) )?¦ [\w(]",
        "there is no such type",
        "the types are int, long, float, double, bool, and those of pixels, such as uint8",
    ),
    Construct(
        rf"\bconst ¦ (int|long|float|double|bool|array) ({NAME})",
        "a declaration has its type in brackets",
        r"write (const \1)\2",
    ),
    Construct(
        rf"\b({_TYPE}) ¦ ({NAME})",
        "a declaration has its type in brackets",
        r"write (\1)\2, as in (int)s = 0;",
    ),
    Construct(
        rf"\b({_C_TYPE}|const|static|auto|var|let|inline) ¦ {NAME}",
        r"a declaration does not start with \1",
        "write x = 0; or with a type, (int)x = 0;",
    ),
    Construct(
        rf"^{NAME} ¦ : {NAME} =",
        "a declaration has its type in brackets, before the name",
        "write (int)x = 0;",
    ),
    # Operators
    Construct(r"\* ¦ \*", "there is no **", "write pow(x, y), or x * x for a square"),
    Construct(
        r"¦ (?:\+\+|--)|(?:\+\+|--) ¦ [^}]|(?:\+\+|--) \w+ ¦ [,=]",
        "++ and -- are statements of their own, and give no value",
        "write i++; before or after this statement",
    ),
    Construct(r"¦ and\b", "there is no 'and'", "write &&"),
    Construct(r"¦ or\b", "there is no 'or'", "write ||"),
    Construct(r"¦ xor\b", "there is no 'xor'", "write ^"),
    Construct(r"\bnot ¦", "there is no 'not'", "write !, as in !(x > 0)"),
    Construct(
        rf"\(\w+\) {NAME} ¦ (?:in|:) ",
        "a block has @ before what it goes over",
        "write (pixel)p@img { ... }",
    ),
    Construct(
        r"¦ (in|is|not)\b", r"there is no '\1'", "compare with == or !=, as in x == 1 || x == 2"
    ),
    Construct(r"¦ if [^;{]*\belse\b", "there is no 'a if c else b'", "write c ? a : b"),
    Construct(r"- ¦ > (\w+)", "there is no ->", r"write a dot, as in p.\1"),
    Construct(
        r"¦ : : |\. \w+ ¦ \(",
        "there are no modules or methods",
        "call a function by its bare name, as in sqrt(x); a copy is b = a;",
    ),
    Construct(r"¦ : =", "there is no :=", "write ="),
    Construct(r"= ¦ ([<>])(?! [<>])", r"there is no =\1", r"write \1="),
    Construct(r"< ¦ >", "there is no <>", "write !="),
    Construct(r"([=!]=) ¦ =", r"there is no \1=", r"write \1"),
    Construct(r"(&&|\|\|) ¦ =", r"there is no \1=", r"write a = a \1 b;"),
    Construct(
        r"(?:^|[=(,] )¦ [*&]|\* ¦ \)",
        "there are no pointers",
        "pass the image or array itself; results come back as outputs",
    ),
    Construct(
        r"= [^;]*¦ @",
        "@ starts a block, and is no matrix product",
        "write the sums out, in (int)i@range(n) { ... }; or is a ';' missing before the block?",
    ),
    # Literals and indices
    Construct(
        r"[\d.]+(?:[eE][-+]?\d+)? ¦ [fF]\b",
        "a number has no suffix f",
        "0.5 is a float without a suffix",
    ),
    Construct(
        r"\w*\d\w* ¦ [uUlL]{1,3}\b",
        "a number has no suffix",
        "leave it out, or cast, as in (long)1",
    ),
    Construct(
        r"\b0 ¦ [bBoO]\d+",
        "there are no binary or octal numbers",
        "write it in decimal, or as in 0xff",
    ),
    Construct(r"\d ¦ _\d", "a number has no _", "write its digits together"),
    Construct(
        r"\[ (?:[^\[\]?]* )?¦ [:.] ",
        "there are no slices",
        "a part of an image is region(img, x, y, w, h); a channel is p.R, in a pixel block",
    ),
    Construct(
        r"¦ \[",
        "an array is not written in square brackets",
        "write {1, 2, 1}, or for images {a, b}",
    ),
    Construct(
        r"(?:=|\(|,) \{ ¦ \}",
        "braces cannot be empty here",
        "write zeros(n, int) for an array, or list(n) for images",
    ),
    Construct(
        r"(?:[-+*=,?:] |return )\( [^()]*¦ ,",
        "there are no tuples",
        "a colour is written {255, 0, 0}",
    ),
    # Conditions, arguments and blocks
    Construct(
        r"\b(if|while) ¦", r"the condition of \1 needs brackets", r"write \1 (condition) { ... }"
    ),
    Construct(
        r"(?:\belse|\b(?:if|while) \(.*\)|@[^?]*) ¦ :",
        "a body is not started by ':'",
        "put it in braces, { ... }; indentation means nothing",
    ),
    Construct(
        r"\b(?:if|while) \( (?:[^()]|\([^()]*\))*¦ =(?: |$)",
        "= assigns, and cannot stand in a condition",
        "write == to compare",
    ),
    Construct(
        rf"[(,] {NAME} ¦ = (?=.*\))",
        "arguments have no names here",
        "give them in order; only those at the end may be left to their defaults",
    ),
    Construct(r"= [^()]*¦ =(?: |$)", "an assignment gives no value", "write a = 0; b = 0;"),
    Construct(
        r"¦ else",
        "this else follows no if",
        "put the statements of the if in braces, with no ';' after them",
    ),
    Construct(
        r"\b(if|while) \(.*\) ¦ ;",
        r"this ';' would be the whole body of the \1",
        "leave it out, so that the condition governs what follows",
    ),
    Construct(
        r"^¦ ;",
        "this ';' ends no statement",
        "leave it out; a '}' needs none after it",
    ),
    Construct(r"\?[^:]*¦ [;)]", "this ? has no ':'", "write c ? a : b"),
)
