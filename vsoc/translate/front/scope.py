"""A scope says what the names in a function stand for.

A local is an integer on the chip, a tuple or a table's row made of such, or else another name for
one host object. It is the same one of these throughout its function.
"""

from __future__ import annotations

import builtins
import numbers
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from types import MethodType

from vsoc.support.diagnostics import did_you_mean
from vsoc.translate import ir
from vsoc.translate.entries import Entry
from vsoc.translate.errors import TranslationError
from vsoc.translate.front.builder import Builder
from vsoc.translate.front.operations import Op
from vsoc.translate.front.values import (
    Host,
    Item,
    Tuple,
    View,
    is_number,
    members,
    to_expr,
    to_host,
)
from vsoc.translate.storage import Scalar


class Scope:
    def __init__(self, entry: Entry, ops: Sequence[Op], builder: Builder) -> None:
        self._function = entry.function
        self._builder = builder
        self._locals: dict[str, Item] = dict(entry.host_arguments)
        self.parameters = tuple(n for n in entry.signature().parameters if n not in self._locals)
        self._locals |= {name: ir.Var(name, span=entry.span) for name in self.parameters}
        if isinstance(entry.callable, MethodType):
            owner = Host(entry.callable.__self__, entry.span)
            self._locals[entry.function.__code__.co_varnames[0]] = owner
        self._given = set(self._locals)
        self._stores = Counter(op.argument for op in ops if op.name == "store_local")

    def load(self, name: str) -> Item:
        variable = ir.Var(name, span=self._builder.span)
        item = self._locals.get(name, variable)
        if item != variable and name not in self._given:
            self._builder.temporary(variable)  # reading its stand-in shows whether it is set
        return self._copied(item) if isinstance(item, Tuple | View) else self._here(item)

    def _here(self, item: Item) -> Item:
        return replace(item, span=self._builder.span)

    def _copied(self, item: Item) -> Item:
        if isinstance(item, Tuple):
            return Tuple(tuple(map(self._copied, item.items)), self._builder.span)
        if isinstance(item, View):
            return replace(item, offset=self._builder.materialise_expr(item.offset))
        return self._builder.materialise(self._here(item))

    def store(self, name: str, item: Item) -> None:
        """Assign to a local, or to the declared variable that it names."""
        builder, known = self._builder, self._locals.get(name)
        if isinstance(known, Host) and isinstance(known.value, Scalar):
            known.value.value = to_host(item)
            return
        if isinstance(item, Host) and isinstance(item.value, numbers.Number | str | None):
            item = to_expr(item)  # refuses all but integers
        if isinstance(item, Host) and type(item.value) is tuple and self._stores[name] > 1:
            item = Tuple(members(item) or (), item.span)
        stored = self._stored(item, name)
        if not is_number(item):
            builder.assign(ir.Var(name, span=builder.span), ir.Const(0, span=builder.span))
        elif isinstance(item, ir.Const) and self._stores[name] == 1 and name not in self._given:
            stored = item  # so that macros and strings get the number
        if self._locals.setdefault(name, stored) != stored:
            raise TranslationError(
                f"'{name}' holds a host object or a tuple in one place and something else in "
                "another",
                hint="only integers can change at run time; use two names",
            )

    def _stored(self, item: Item, name: str) -> Item:
        """Assign the numbers in the item to variables, and give the same with those."""
        if isinstance(item, Tuple):
            parts = (self._stored(each, f"{name}'[{n}]") for n, each in enumerate(item.items))
            return Tuple(tuple(parts), item.span)
        if isinstance(item, View):
            return replace(item, offset=to_expr(self._stored(item.offset, f"{name}'[]")))
        if isinstance(item, Host) and not is_number(item):
            return item
        variable = ir.Var(name, span=self._builder.span)
        self._builder.assign(variable, to_expr(item))
        return variable

    def outer(self, name: str, *, may_be_missing: bool = False) -> object:
        """Return the value of a variable of the closure, a global or a built-in."""
        function, code = self._function, self._function.__code__
        if name in code.co_cellvars:
            raise TranslationError(
                f"'{name}' is shared with a nested function or comprehension",
                hint="define that function outside, and pass the value as an argument",
            )
        known = vars(builtins) | function.__globals__
        if name in code.co_freevars and function.__closure__:
            try:
                return function.__closure__[code.co_freevars.index(name)].cell_contents
            except ValueError:
                known = {}
        if name not in known and not may_be_missing:
            hint = did_you_mean(name, [*known, *code.co_varnames])
            raise TranslationError(f"the name '{name}' is not defined", hint=hint)
        return known.get(name)
