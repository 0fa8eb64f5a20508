"""Hisui's grammar, in Lark's notation. After a change, run `python -m hisui.front.tables`."""

from hisui.signature import LISTS, NUMBER_TYPES

TYPES = (*NUMBER_TYPES, "pixel", "box", "image", "volume", "stream", "array", *LISTS)
PRECEDENCE = (
    "OR", "AND", "BAR", "CARET", "AMPERSAND", "EQUAL", "ORDER", "SHIFT", "SIGN", "TIMES"
)  # fmt: skip
"""The tokens of the binary operators, from the loosest to the tightest."""

GRAMMAR = rf"""
start: (statement | function | include)*
include: "import" STRING ";"
function: items block
block: OPEN statement* "}}"
?statement: block
    | items ";"                                          -> simple_statement
    | expr STEP ";"                                      -> step_after
    | STEP expr ";"                                      -> step_before
    | expr AT expr block                                 -> for_each
    | IF "(" expr ")" statement ("else" statement)?      -> if_
    | WHILE "(" expr ")" statement                       -> while_
    | BREAK ";"                                          -> break_
    | CONTINUE ";"                                       -> continue_
    | RETURN expr? ";"                                   -> return_
items: item ("," item)*
?item: expr | expr ASSIGN expr                           -> assign
?expr: binary | binary QUESTION expr ":" expr            -> conditional
?binary: prefix (_operator prefix)*
_operator: {" | ".join(PRECEDENCE)}
?prefix: postfix | (SIGN | NOT) prefix -> unary | CAST prefix -> cast
?postfix: NAME -> name | NUMBER -> number | STRING -> string
    | LITERAL expr ("," expr)* ","? "}}"                 -> list_literal
    | PARENTHESIS expr ")"                               -> parenthesised
    | NAME PARENTHESIS (expr ("," expr)*)? ")"           -> call
    | postfix "." NAME                                   -> member
    | postfix "." OPEN NAME ("," NAME)* "}}"             -> swizzle
    | postfix BRACKET expr ("," expr)* "]"               -> index

%declare LITERAL CONTINUE RETURN
CAST.2: /\(\s*(const\s+)?({"|".join(TYPES)})\s*\)/
NAME: /[^\W\d]\w*/
NUMBER.2: /0[xX][0-9a-fA-F]+|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
STRING: /"[^"\n]*"/
ASSIGN.3: /(<<|>>|[-+*\/%&|^])?=(?!=)/
STEP.2: /\+\+|--/
SHIFT.2: /<<|>>/
OR.2: "||"
AND.2: "&&"
EQUAL.2: /[=!]=/
ORDER: /[<>]=?/
SIGN: /[-+]/
TIMES: /[*\/%]/
NOT: /[!~]/
BAR: "|"
CARET: "^"
AMPERSAND: "&"
QUESTION: "?"
AT: "@"
OPEN: "{{"
BRACKET: "["
PARENTHESIS: "("
IF: "if"
WHILE: "while"
BREAK: "break"
COMMENT.4: /\/\/[^\n]*|\/\*(?s:.*?)\*\//
%ignore COMMENT
%ignore /\s+/
"""
