"""What is known at one place of the program, and at a place where paths join."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from smil2freia.front.values import (
    FALSE,
    NONE,
    TRUE,
    Conflict,
    Element,
    Items,
    Maybe,
    Mixed,
    Picture,
    Range,
    Ref,
    Scalar,
    Static,
    Traits,
    Value,
    atoms,
    describe,
    is_a,
    is_number,
    is_whole,
    named_parts,
    part_name,
    with_parts,
)
from smil2freia.ir.graph import leaf
from smil2freia.ir.scalars import Const, Expr, Op, Type, Var, const, vars_in
from smil2freia.ir.statements import Assign, Bind, Body, Statement

DEFAULT_ELEMENT = Ref()
_MAX_OPTIONS = 64


class Name(NamedTuple):
    scope: Any
    """It has own(name, type), the variable that holds the name's value."""
    name: str


@dataclass
class State:
    values: dict[Name | Ref, Value] = field(default_factory=dict)
    traits: dict[Var, Traits] = field(default_factory=dict)
    uncertain: frozenset[Ref] = frozenset()
    """Which other names these have depends on the path, so they must not change."""

    def copy(self) -> State:
        return State(dict(self.values), dict(self.traits), self.uncertain)

    def picture(self, image: Var) -> Picture:
        depth = self.traits[image].depth
        return Picture(leaf(image, depth if isinstance(depth, int) else None))

    def fingerprint(self) -> object:
        """Return a value that is equal for states that differ only in the choice of tokens."""
        numbers: dict[object, int] = {8: -8, 16: -16}
        traits = [
            (
                var,
                each.origins,
                *(numbers.setdefault(t, len(numbers)) for t in (each.depth, each.size)),
            )
            for var, each in sorted(self.traits.items(), key=lambda item: item[0].serial)
        ]
        return self.values, traits, self.uncertain


class Edge(NamedTuple):
    """A path that arrives at a join, with what is known at its end."""

    state: State
    code: Body
    """It runs on this path alone, just before the join."""


def copy_statement(target: Var, source: Expr) -> Statement:
    is_image = isinstance(source, Var) and source.type is Type.IMAGE
    return Bind(target, source) if is_image and isinstance(source, Var) else Assign(target, source)


class Join:
    """Merges states. Where their values differ, each path copies its own into one variable.

    A loop's head uses one Join again and again, and so keeps its variables.
    """

    def __init__(self, *, widens: bool = False) -> None:
        self._widens = widens
        self._made: dict[Hashable, Any] = {}

    def __call__(self, edges: Sequence[Edge]) -> State | None:
        if len(edges) <= 1:
            return edges[0].state if edges else None
        self._states = [edge.state for edge in edges]
        self._copies: list[dict[Var, Expr]] = [{} for _ in edges]
        self._tokens: dict[tuple[object, ...], object] = {}
        self._merged: dict[tuple[Ref | None, ...], Ref] = {}
        self._result = State(uncertain=frozenset().union(*(e.state.uncertain for e in edges)))
        first, *others = self._states
        for var in first.traits:
            if all(var in each.traits for each in others):
                self._result.traits[var] = self._traits([each.traits[var] for each in self._states])
        for key in dict.fromkeys(key for state in self._states for key in state.values):
            values = [state.values.get(key) for state in self._states]
            if isinstance(key, Name):
                self._result.values[key] = self._optional(values, (key,), key.name)
            elif None not in values:
                self._references([key] * len(values), (), "item")
        for edge, copies in zip(edges, self._copies, strict=True):
            edge.code.extend(_at_once(copies))
        self._result.uncertain = self._result.uncertain.intersection(self._result.values)
        return self._result

    def _once(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def _optional(self, values: Sequence[Value | None], path: tuple[Any, ...], name: str) -> Value:
        """Merge values of which some may be absent or None.

        For a name, Python's None in the list means that it has no value. For a part, it is not
        used.
        """
        is_top = len(path) == 1 and isinstance(path[0], Name)
        given = [each for each in values if each is not None]
        is_one = bool(given) and all(each is given[0] for each in values)
        if is_one and not isinstance(given[0], Ref) and self._is_settled(given[0]):
            return given[0]
        if all(each == NONE for each in given) and not (is_top and None in values):
            return NONE
        or_none = any(each == NONE or (isinstance(each, Maybe) and each.or_none) for each in given)
        or_unset = is_top and None in values
        or_unset |= any(isinstance(each, Maybe) and not each.or_none for each in given)
        if or_none and or_unset:
            return Conflict("it may be None, or have no value yet")
        if not (or_none or or_unset):
            return self._merge(values, path, name)
        inner: list[Value | None] = []
        flags: list[Value | None] = []
        for each in values:
            is_absent = each == NONE or (each is None and is_top)
            inner.append(each.value if isinstance(each, Maybe) else None if is_absent else each)
            flag = each.is_present if isinstance(each, Maybe) else each and TRUE
            flags.append(FALSE if is_absent else flag)
        merged = self._merge(inner, path, name)
        present = self._scalars(flags, (*path, "is_present"), f"{name}_is_set")
        return merged if isinstance(merged, Conflict) else Maybe(merged, present, or_none)

    def _is_settled(self, value: Value) -> bool:
        """Return whether the result has all that this value refers to."""
        return all(
            each.node.var in self._result.traits
            if isinstance(each, Picture)
            else not isinstance(each, Ref) or all(each in state.values for state in self._states)
            for each in atoms(value)
        )

    def _merge(self, values: Sequence[Any], path: tuple[Any, ...], name: str) -> Value:
        given = [each for each in values if each is not None]
        first = given[0]
        if conflicts := [each for each in given if isinstance(each, Conflict)]:
            return min(conflicts, key=lambda each: len(each.reason))
        if isinstance(first, Scalar) and all(is_a(each, first.type) for each in given):
            return self._scalars(values, path, name)
        if all(is_number(each) and not is_a(each, Type.BOOL) for each in given):
            values = [each and as_mixed(each) for each in values]
            given = [each for each in values if each is not None]
            first = given[0]
        for other in sorted(given, key=lambda each: describe(each) == describe(first)):
            if reason := _difference(first, other):
                return Conflict(reason)
        if isinstance(first, Picture):
            return self._pictures(values, path, name)
        if isinstance(first, Ref):
            return self._references(values, path, name)
        by_path = [each and dict(named_parts(each)) for each in values]
        parts = [
            self._optional(
                [e[part] if e else None for e in by_path], (*path, part), part_name(name, part)
            )
            for part, _ in named_parts(first)
        ]
        if not isinstance(first, Items) and (bad := [p for p in parts if isinstance(p, Conflict)]):
            return bad[0]
        return with_parts(first, parts)

    def _variable(self, exprs: Sequence[Expr | None], path: tuple[Any, ...], name: str) -> Expr:
        """Return the expression that all paths agree on, or else a variable that each assigns."""
        given = [each for each in exprs if each is not None]
        if all(each == given[0] for each in given):
            return given[0]
        kind = given[0].type
        if isinstance(path[0], Name) and path[1:] in ((), ("real",)):
            target: Var = path[0].scope.own(path[0].name, kind)
        else:
            target = self._once((path, kind), lambda: Var(name, kind, is_fixed=not self._widens))
        for copies, expr in zip(self._copies, exprs, strict=True):
            if expr is not None and expr != target:
                copies[target] = expr
        return target

    def _scalars(self, values: Sequence[Any], path: tuple[Any, ...], name: str) -> Scalar:
        given: list[Scalar] = [each for each in values if each is not None]
        first, bounds, options = given[0], None, None
        known = first.known if all(each.known == first.known for each in given) else None
        if all(ranges := [each.bounds for each in given]):
            bounds = min(e[0] for e in ranges if e), max(e[1] for e in ranges if e)
            bounds = None if self._widens and bounds != first.bounds else bounds
        if all(each.options for each in given):
            options = frozenset().union(*(each.options or () for each in given))
            options = options if len(options) <= _MAX_OPTIONS else None
        exprs = [each and each.expr for each in values]
        if known and len({each.expr for each in given}) > 1:
            return Scalar(known, known, bounds, options)
        return Scalar(self._variable(exprs, path, name), known, bounds, options)

    def _pictures(self, values: Sequence[Any], path: tuple[Any, ...], name: str) -> Picture:
        images = [each and each.node.var for each in values]
        target = self._variable(images, path, name)
        assert isinstance(target, Var)
        pairs = zip(self._states, images, strict=True)
        self._result.traits[target] = self._traits([var and e.traits[var] for e, var in pairs])
        return self._result.picture(target)

    def _traits(self, traits: Sequence[Traits | None]) -> Traits:
        given = [each for each in traits if each]
        if len(given) == len(traits) and all(each is given[0] for each in given):
            return given[0]

        def token(name: str) -> object:
            tokens = tuple(each and getattr(each, name) for each in traits)
            distinct = set(tokens) - {None}
            if len(set(tokens)) == 1 or distinct in ({8}, {16}):
                return distinct.pop()
            return self._tokens.setdefault(tokens, object())

        return Traits(token("depth"), token("size"), frozenset().union(*(e.origins for e in given)))

    def _references(self, refs: Sequence[Ref | None], path: tuple[Any, ...], name: str) -> Value:
        if tuple(refs) in self._merged:
            return self._merged[tuple(refs)]
        given = [each for each in refs if each]
        is_one = len(given) == len(refs) and len(set(given)) == 1
        result: Ref = given[0] if is_one else self._once(path, Ref)
        self._merged[tuple(refs)] = result
        pairs = list(zip(self._states, refs, strict=True))
        contents = [ref and state.values[ref] for state, ref in pairs]
        self._result.values[result] = self._optional(contents, (result, "contents"), name)
        if not is_one and (
            self._result.uncertain.intersection(given)
            or any(ref and _name_count(state, ref) > 1 for state, ref in pairs)
        ):
            self._result.uncertain |= {
                result,
                *(each for each in given if each in self._states[0].values),
            }
        return result


def _name_count(state: State, ref: Ref) -> int:
    found = sum(atom is ref for value in state.values.values() for atom in atoms(value))
    return found + 1 if ref is DEFAULT_ELEMENT else found  # SMIL itself refers to that one


def _difference(a: Value, b: Value) -> str | None:
    """Return why two values cannot share variables, or None if they can."""
    if type(a) is not type(b) or isinstance(a, Scalar) or describe(a) != describe(b):
        return f"it is {describe(a)} on one path and {describe(b)} on another"
    if isinstance(a, Items) and isinstance(b, Items) and len(a.items) != len(b.items):
        return "its length depends on the path taken"
    if isinstance(a, Static) and a != b:
        return "which one it is depends on the path taken"
    assert isinstance(a, Mixed | Picture | Items | Element | Ref | Static | Range)
    return None


def as_real(value: Scalar | Mixed) -> Scalar:
    if isinstance(value, Mixed):
        return value.real
    if value.type is Type.FLOAT:
        return value
    known = value.known and const(float(value.known.value))
    expr = (
        known if known and isinstance(value.expr, Const) else Op("float", (value.expr,), Type.FLOAT)
    )
    return Scalar(expr, known, (float(value.range[0]), float(value.range[1])))


def as_mixed(value: Scalar | Mixed) -> Mixed:
    if isinstance(value, Mixed):
        return value
    real = as_real(value)
    if is_whole(value) and max(map(abs, value.range)) >= 2**53:
        real = Scalar(Op("py_either", (real.expr, TRUE.expr), Type.FLOAT, -1), bounds=real.bounds)
    return Mixed(real, TRUE if is_whole(value) else FALSE)


def _at_once(copies: dict[Var, Expr]) -> Body:
    """Return statements for copies that must all read before any writes."""
    before: Body = []
    after: Body = []
    written: set[Var] = set()
    for target, source in copies.items():
        if vars_in([source]) & written:
            kept = Var(f"next_{target.name}", target.type)
            before.append(copy_statement(kept, source))
            source = kept
        after.append(copy_statement(target, source))
        written.add(target)
    return before + after
