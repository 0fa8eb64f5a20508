"""A plain sum of reals is added in a fixed tree. That is the one exception to row-major order."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from hisui.front.context import Context
from hisui.front.values import Numbers, Value
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Expr, cast, const, make, names_in, postorder, substitute
from hisui.ir.ops import Op
from hisui.ir.rename import plain_name
from hisui.ir.types import F64


def extract_real_sums(
    stage: s.Stage, outer: Iterable[Value], context: Context
) -> list[s.Statement]:
    """Return the stage, with statements around it that add up its plain real sums.

    Each unit adds its terms up from zero and stores that. The tree then sums what was stored.
    A float with double terms is summed in doubles, and rounded once.
    """
    variables = [
        item
        for each in outer
        if isinstance(each, Numbers) and each.is_variable
        for item in each.items
    ]
    position = tuple(map(operator.sub, stage.coordinates, stage.starts))
    sizes = tuple(make(Op.MAX, each, ZERO) for each in map(operator.sub, stage.stops, stage.starts))
    before: list[s.Statement] = []
    after: list[s.Statement] = []
    rounded: list[s.Statement] = []
    for total in variables:
        if not total.type.is_real:
            continue
        if not _is_plain_sum(total, stage.body):
            if total.type is F64 or not any(_is_narrowed(total, e) for e in stage.descendants):
                continue
            narrow, total = total, context.variable(plain_name(total), F64)
            widened = s.transform(stage.body, partial(_widened, narrow, total))
            if narrow in s.read_in(widened) or not _is_plain_sum(total, widened):
                continue
            stage = replace(stage, body=widened)
            before.append(s.Assign(total, cast(F64, narrow)))
            rounded.append(s.Assign(narrow, cast(narrow.type, total)))
        own, tree = (context.variable(name, total.type) for name in (plain_name(total), "tree"))
        terms = context.buffer("terms", total.type, rank=len(sizes))
        redirect = partial(_with_names, {total: own})
        store = s.Store(terms, position, (own,), is_inside=True)
        body = (s.Assign(own, const(0, total.type)), *s.transform(stage.body, redirect), store)
        stage = replace(stage, body=body)
        before.append(s.Allocate(terms, sizes, zero=False))
        after += [s.TreeSum(tree, terms), s.Assign(total, total + tree)]
    return [*before, stage, *after, *rounded]


def _is_narrowed(total: Expr, statement: s.Statement) -> bool:
    """Tell whether a statement stores a double in that float."""
    if not (isinstance(statement, s.Assign) and statement.target is total):
        return False
    return statement.value.op is Op.CAST and statement.value.args[0].type is F64


def _widened(narrow: Expr, wide: Expr, statement: s.Statement) -> s.Body:
    """Make an assignment to a float one to a double, with its sums in doubles."""
    if not (isinstance(statement, s.Assign) and statement.target is narrow):
        return (statement,)
    if _is_narrowed(narrow, statement):
        return (s.Assign(wide, substitute(statement.value.args[0], {cast(F64, narrow): wide})),)
    sums = {narrow: wide}
    for node in postorder([statement.value]):
        if node.op in (Op.ADD, Op.SUB) and not sums.keys().isdisjoint(node.args):
            sums[node] = make(node.op, *(sums.get(it) or cast(F64, it) for it in node.args))
    return (s.Assign(wide, sums.get(statement.value) or cast(F64, statement.value)),)


def _with_names(names: dict[Expr, Expr], statement: s.Statement) -> s.Body:
    """Replace those variables, if the statement is an assignment."""
    if not isinstance(statement, s.Assign):
        return (statement,)
    target = names.get(statement.target, statement.target)
    return (s.Assign(target, substitute(statement.value, names)),)


def _is_plain_sum(total: Expr, body: s.Body) -> bool:
    """Tell whether each statement that mentions `total` adds to it or assigns it such a sum."""
    mentions = [each for each in s.walk(body) if total in each.reads() or total in each.writes()]
    carriers = {
        each.target
        for each in mentions
        if isinstance(each, s.Assign) and _adds_to(total, each.value)
    }
    passed = {
        each.value for each in mentions if isinstance(each, s.Assign) and each.target is total
    }
    others = carriers - {total}
    return (
        bool(mentions)
        and others <= passed
        and all(sum(name in each.reads() for each in s.walk(body)) == 1 for name in others)
        and all(
            isinstance(each, s.Assign) and (_adds_to(total, each.value) or each.value in others)
            for each in mentions
        )
    )


def _adds_to(total: Expr, value: Expr) -> bool:
    """Tell whether the value is `total` plus or minus terms that do not read it."""
    if value.op == Op.ADD and value.args[1] is total:
        return total not in names_in(value.args[:1])
    while value.op in (Op.ADD, Op.SUB) and total not in names_in(value.args[1:]):
        value = value.args[0]
        if value is total:
            return True
    return False
