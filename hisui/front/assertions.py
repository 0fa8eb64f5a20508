"""`assert(condition, "message", numbers...);` lets a program refuse its arguments."""

from __future__ import annotations

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.evaluator import Evaluator

_USAGE = 'write assert(r >= 0, "the radius is {}", r);'


def lower_assert(evaluator: Evaluator, node: syntax.Assert) -> None:
    """Check the condition, while compiling if it is known then. Each `{}` shows an integer."""
    match node.arguments:
        case [condition, syntax.Text(text=text) as message, *shown]:
            first, *pieces = text.split("{}")
        case _:
            raise SourceError("assert() takes a condition and a message", node.span, hint=_USAGE)
    if len(pieces) != len(shown):
        problem = f"the message has {len(pieces)} {{}}, but {len(shown)} number(s) follow"
        raise SourceError(problem, message.span, hint=_USAGE)
    if len(shown) > 2 or {"{", "}"} & set("".join([first, *pieces])):
        raise SourceError("a message has at most two {}, and no other braces", message.span)
    holds, numbers = evaluator.condition(condition), list(map(evaluator.integer, shown))
    template = first + "".join(f"{{{n}}}{piece}" for n, piece in enumerate(pieces))
    # A plain `false` marks an arm that must not be reached, so it fails only when it is.
    is_literal = isinstance(condition, syntax.Integer) or (
        isinstance(condition, syntax.Name) and condition.name == "false"
    )
    if holds.equals(0) and not is_literal:
        values = (each.value if each.is_const else "..." for each in numbers)
        raise SourceError(template.format(*values), node.span)
    evaluator.context.check(holds, template, node.span, *numbers)
