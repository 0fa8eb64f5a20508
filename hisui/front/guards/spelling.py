"""Expressions are written back as text here, for hints and for comparing them."""

from __future__ import annotations

from hisui.front import syntax
from hisui.front.syntax import Expression

_MAX_DEPTH = 12


def spelled(node: Expression, depth: int = 0) -> str:
    """Return the expression as a user would write it, with `...` for what lies very deep."""

    def text(*parts: Expression) -> str:
        return ", ".join(spelled(each, depth + 1) for each in parts)

    match node:
        case syntax.Name(name=name):
            return name
        case syntax.Integer(value=value) | syntax.Real(value=value):
            return _as_written(node) or str(value)
        case _ if depth > _MAX_DEPTH:
            return "..."
        case syntax.Parenthesised():
            return f"({text(node.inner)})"
        case syntax.Cast():
            return f"({node.type}){text(node.operand)}"
        case syntax.Unary():
            return f"{node.operator}{text(node.operand)}"
        case syntax.Binary():
            return f"{text(node.left)} {node.operator} {text(node.right)}"
        case syntax.Conditional():
            return f"{text(node.condition)} ? {text(node.then)} : {text(node.otherwise)}"
        case syntax.Member():
            return f"{text(node.owner)}.{node.name}"
        case syntax.Swizzle():
            return f"{text(node.owner)}.{{{', '.join(node.channels)}}}"
        case syntax.Index():
            return f"{text(node.owner)}[{text(*node.indices)}]"
        case syntax.Call():
            return f"{node.function}({text(*node.arguments)})"
        case syntax.ListLiteral():
            return f"{{{text(*node.items)}}}"
    return "..."


def _as_written(number: Expression) -> str | None:
    """Return a number's own digits, which the 1 of `i++` does not have."""
    start = number.span.column - 1
    digits = (number.span.text or "")[start : start + number.span.width]
    return digits if digits[:1].isdigit() else None


def bare(node: Expression) -> Expression:
    """Return what stands within any brackets and casts."""
    while isinstance(node, syntax.Parenthesised | syntax.Cast):
        node = node.inner if isinstance(node, syntax.Parenthesised) else node.operand
    return node


def terms(node: Expression, *operators: str) -> list[Expression]:
    """Return the operands that those operators join, looking through brackets and casts."""
    found, todo = [], [node]
    while todo:
        part = bare(todo.pop())
        if isinstance(part, syntax.Binary) and part.operator in operators:
            todo += (part.right, part.left)
        else:
            found.append(part)
    return found
