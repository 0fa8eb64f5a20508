"""A plain sum of reals is added in a fixed tree. That is the one exception to row-major order."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from hisui.front.context import Context
from hisui.front.values import Numbers, Value
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Expr, const, make, names_in, substitute
from hisui.ir.ops import Op
from hisui.ir.rename import plain_name


def extract_real_sums(
    stage: s.Stage, outer: Iterable[Value], context: Context
) -> list[s.Statement]:
    """Return the stage, with statements around it that add up its plain real sums.

    Each unit adds its terms up from zero and stores that. The tree then sums what was stored.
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
    for total in variables:
        if not (total.type.is_real and _is_plain_sum(total, stage.body)):
            continue
        own, tree = (context.variable(name, total.type) for name in (plain_name(total), "tree"))
        terms = context.buffer("terms", total.type, rank=len(sizes))
        redirect = partial(_with_names, {total: own})
        store = s.Store(terms, position, (own,), is_inside=True)
        body = (s.Assign(own, const(0, total.type)), *s.transform(stage.body, redirect), store)
        stage = replace(stage, body=body)
        before.append(s.Allocate(terms, sizes, zero=False))
        after += [s.TreeSum(tree, terms), s.Assign(total, total + tree)]
    return [*before, stage, *after]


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
