"""A maximum that starts from an output's 0 is right, unless all its terms are negative.

Only the data shows that, so the highest sign among the terms is found too, and tested at the end.
"""

from __future__ import annotations

from hisui.front.context import Context
from hisui.front.guards.starts import Accumulator
from hisui.front.values import Numbers
from hisui.ir import statements as s
from hisui.ir.exprs import const, make, select
from hisui.ir.ops import Op
from hisui.ir.types import I32

_NO_TERM, _NEGATIVE, _OTHER = map(const, range(3))


class SignWatch:
    """Lasts while the top-level statement that holds such a maximum is lowered."""

    def __init__(self, context: Context, maximum: Accumulator) -> None:
        self._context, self._maximum = context, maximum
        self._start, self._sign = len(context.out), context.variable("sign_of_terms", I32)
        self._has_terms = False

    def add(self, term: Numbers) -> None:
        self._has_terms = True
        for each in term.items:
            sign = select(each < const(0, each.type), _NEGATIVE, _OTHER)
            self._context.out.append(s.Assign(self._sign, make(Op.MAX, self._sign, sign)))

    def finish(self) -> None:
        context, symbol = self._context, self._context.find(self._maximum.variable.name)
        if self._has_terms and symbol and isinstance(symbol.value, Numbers):
            (top,), (error,) = symbol.value.items, self._maximum.error().diagnostics
            context.out.insert(self._start, s.Assign(self._sign, _NO_TERM))
            is_right = ~(self._sign.eq(_NEGATIVE) & top.eq(const(0, top.type)))
            span = self._maximum.write.target.span
            context.check(is_right, f"{error.message}: {error.hint}", span)
