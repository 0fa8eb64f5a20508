"""Finds the hashes and generators among the `int` variables, since those wrap as they do in C.

A variable is one if its next value comes from its last by scaling (`*` or `<<`) and by mixing:
with `^`, or from one turn of a loop to the next with `+` or `-`. A way through `/`, `%` or `>>`
does not count, as that scales back, and neither do digits that are shifted in or Horner's rule.
A variable that only ever feeds a hash is part of it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from enum import IntFlag, auto

from hisui.front.context import Context
from hisui.front.values import Numbers
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, Name, postorder
from hisui.ir.ops import Op
from hisui.ir.types import I32, I64, INT

_LARGEST_RADIX = 16
_LEAST_GENERATOR = 10_000
_LEAST_MULTIPLIER = 100_000
"""It lies above the weights of fixed-point arithmetic with 16 bits of fraction."""


class _Way(IntFlag):
    """The operations between a variable's earlier value and another value."""

    PLAIN = 0
    TIMES_SMALL = auto()
    """By 2, or by an odd constant that may be a radix."""
    TIMES_ODD = auto()
    TIMES_EVEN = auto()
    TIMES_UNKNOWN = auto()
    PLUS_BIT = auto()
    PLUS_ELEMENT = auto()
    PLUS_MORE = auto()
    XORED = auto()
    LONG_MASK = auto()
    SCALED = TIMES_SMALL | TIMES_ODD | TIMES_EVEN | TIMES_UNKNOWN
    ADDED = PLUS_BIT | PLUS_ELEMENT | PLUS_MORE


_Origins = frozenset[tuple[Expr, object, _Way]]
"""Each variable that a value comes from, with the loop at whose head it was read, and the way."""
_NOTHING: _Origins = frozenset()


def note_hashes(context: Context, carried: Iterable[Numbers]) -> None:
    """Add a lowered function's hashes to the findings. Frames pass `carried` on to the next."""
    body = tuple(context.out)
    if not any(node.op in (Op.MUL, Op.SHL) for node in s.nodes_in(body)):
        return
    assigned = Counter(name for each in s.walk(body) for name in each.writes())
    changing = {each for each in context.slots if each.type is INT and assigned[each] > 1}
    tracker = _Tracker(changing, {each for each in changing if context.slots[each].declared})
    if changing:
        tracker.run(body)
        tracker.test_turn((item for each in carried for item in each.items), None, is_long=True)
    if hashes := tracker.hashes.union(_generator_steps(body)):
        parts = (each for each in _with_their_parts(body, hashes) if each in context.slots)
        sites = {context.slots[each].site for each in parts}
        context.findings.are_new |= not sites <= context.findings.hashes
        context.findings.hashes |= sites


def is_hash_update(old: Expr, new: Expr, is_in_block: bool) -> bool:
    """Tell whether the new value of an array's element scales and mixes its old one."""
    origins = _origins_of(new, {old: frozenset([(old, None, _Way.PLAIN)])})
    return _turn_mixes([way for _, _, way in origins], is_long=is_in_block)


def is_hash_multiplier(factor: Expr, least: int = _LEAST_MULTIPLIER) -> bool:
    """Tell whether it is a large odd constant, other than a full scale such as 65535."""
    size = abs(factor.value) if factor.is_const else 0
    return bool(size % 2 and size > least and size & size + 1)


def _turn_mixes(ways: Collection[_Way], *, is_long: bool) -> bool:
    """Tell whether a turn of a loop mixes. A long loop goes over pixels or frames."""
    has_unscaled_term = any(way & _Way.ADDED and not way & _Way.SCALED for way in ways)

    def mixes(way: _Way) -> bool:
        if way & _Way.TIMES_UNKNOWN:
            return is_long
        if way & _Way.TIMES_ODD or (way & _Way.SCALED and has_unscaled_term):  # (h << 5) + h
            return True
        no_digit = _Way.PLUS_MORE | (_Way.PLUS_ELEMENT if is_long else _Way.PLAIN)
        return bool(way & _Way.TIMES_SMALL and way & no_digit)

    return any(_is_scaled_and_xored(way) or (way & _Way.ADDED and mixes(way)) for way in ways)


def _is_scaled_and_xored(way: _Way) -> bool:
    return bool(way & _Way.SCALED and way & _Way.XORED)


def _way_of(node: Expr, elements: Collection[Expr]) -> _Way | None:
    """Return what an operation does to its operands, or None if it scales them back."""
    if node.type not in (I32, INT, I64):
        return None
    match node.op, node.args:
        case Op.MUL, (_, factor) if factor.is_const:
            if is_hash_multiplier(factor, _LEAST_GENERATOR):  # it mixes by itself, as 16807 does
                return _Way.TIMES_ODD | _Way.PLUS_MORE
            return _way_of_factor(abs(factor.value))
        case Op.MUL, _:
            return _Way.TIMES_UNKNOWN
        case Op.SHL, (_, count):
            if count.low >= I32.bits:
                return None
            return _Way.TIMES_SMALL if count.equals(1) else _Way.TIMES_EVEN
        case Op.ADD | Op.SUB, (first, second):
            if _is_digit(first, second) or _is_digit(second, first):
                return _Way.PLAIN
            if any(each.low >= 0 and each.high <= 1 for each in node.args):
                return _Way.PLUS_BIT
            return _Way.PLUS_ELEMENT if _is_element(second, elements) else _Way.PLUS_MORE
        case Op.AND, (_, mask) if mask.is_const and mask.value > I32.high:
            return _Way.LONG_MASK
        case Op.XOR, _:
            return _Way.XORED
    return _Way.PLAIN if node.op in (Op.AND, Op.OR, Op.NEG, Op.NOT, Op.CAST, Op.SELECT) else None


def _way_of_factor(size: int) -> _Way:
    if size < 2:
        return _Way.PLAIN
    if size > 2 and size % 2 == 0:
        return _Way.TIMES_EVEN
    return _Way.TIMES_SMALL if size < _LARGEST_RADIX else _Way.TIMES_ODD


def _is_element(value: Expr, elements: Collection[Expr]) -> bool:
    """Tell whether a value is read from an array or an image, or is a variable that was."""
    value = _uncast(value)
    return value.op is Op.READ or value in elements


def _is_digit(term: Expr, other: Expr) -> bool:
    """Tell whether a term fits the place that a small factor has cleared, as in `3 * n + 1`."""
    if other.op is not Op.MUL or not (radix := other.args[1]).is_const:
        return False
    return bool(term.low >= 0 and term.high < radix.value <= _LARGEST_RADIX)


def _origins_of(
    root: Expr, leaves: dict[Expr, _Origins], elements: Collection[Expr] = ()
) -> _Origins:
    known: dict[Expr, _Origins] = {}
    for node in postorder([root]):
        known[node] = leaves.get(node, _NOTHING)
        operands = node.args[:1] if node.op is Op.SHL else node.args
        if any(known[each] for each in operands) and (step := _way_of(node, elements)) is not None:
            known[node] = frozenset(
                (variable, at, way | step) for e in operands for variable, at, way in known[e]
            )
    return known[root]


def _generator_steps(body: s.Body) -> Iterator[Expr]:
    """Yield the variables that get a value like `x * 1103515245 + 12345`, without a modulus."""
    moduli = (e.args for e in s.nodes_in(body) if e.op is Op.MOD)
    reduced = {_uncast(value) for value, modulus in moduli if modulus.high > _LEAST_MULTIPLIER}
    for each in s.walk(body):
        if isinstance(each, s.Assign) and each.target.type in (I32, INT):
            value = _uncast(each.value)
            if value.op is Op.ADD and value.type is INT and each.target not in reduced:
                product, increment = value.args
                is_odd = increment.is_const and increment.value % 2
                if is_odd and product.op is Op.MUL and is_hash_multiplier(product.args[1]):
                    yield each.target


def _uncast(node: Expr) -> Expr:
    while node.op is Op.CAST:
        (node,) = node.args
    return node


class _Tracker:
    """Follows each variable's value forward through the statements."""

    def __init__(self, variables: Collection[Expr], declared: Collection[Expr]) -> None:
        self.hashes: set[Expr] = set()
        self._variables, self._declared = variables, declared
        self._origins: dict[Expr, _Origins] = {}
        self._elements: set[Expr] = set()

    def test_turn(self, variables: Iterable[Expr], loop: object, *, is_long: bool) -> None:
        """Note the variables that a turn of that loop mixes."""
        self.hashes.update(
            each for each in variables if _turn_mixes(self._ways(each, loop), is_long=is_long)
        )

    def _ways(self, variable: Expr, loop: object) -> list[_Way]:
        """Return the ways from a variable's value at a loop's head to its present one."""
        origins = self._origins.get(variable, ())
        ways = [way for origin, at, way in origins if origin is variable and at is loop]
        # A mask such as 0xffffffff says how many bits are meant.
        return [way for way in ways if variable in self._declared or not way & _Way.LONG_MASK]

    def _start_from(self, variable: Expr, loop: object) -> None:
        if variable in self._variables:
            self._origins[variable] |= {(variable, loop, _Way.PLAIN)}

    def run(self, body: s.Body) -> None:
        for each in body:
            if isinstance(each, s.Assign) and each.target.type in (I32, INT):
                self._origins[each.target] = _origins_of(each.value, self._origins, self._elements)
                if each.target not in self._variables and _is_element(each.value, self._elements):
                    self._elements.add(each.target)
                if any(map(_is_scaled_and_xored, self._ways(each.target, None))):
                    self.hashes.add(each.target)
                self._start_from(each.target, None)
            elif isinstance(each, s.If):
                self._either(each.body, each.otherwise)
            elif inner := s.inner(each):
                written = (e for e in s.written_in(inner) if isinstance(e, Expr))
                carried = [e for e in written if e in self._origins]
                for variable in carried:
                    self._start_from(variable, each)
                self._either(inner, ())
                self.test_turn(carried, each, is_long=isinstance(each, s.Stage))

    def _either(self, first: s.Body, second: s.Body) -> None:
        written = [e for e in s.written_in((*first, *second)) if isinstance(e, Expr)]
        before = {each: self._origins.get(each, _NOTHING) for each in written}
        self.run(first)
        after_first = {each: self._origins.get(each, _NOTHING) for each in written}
        self._origins |= before
        self.run(second)
        self._origins |= {each: self._origins[each] | after_first[each] for each in written}


def _with_their_parts(body: s.Body, hashes: set[Expr]) -> set[Expr]:
    """Add the integer variables that nothing but hashes and their parts read."""
    readers: dict[Name, set[Expr | None]] = defaultdict(set)
    for each in s.walk(body):
        for name in each.reads() if not isinstance(each, s.Check) else ():
            readers[name].add(each.target if isinstance(each, s.Assign) else None)
    others = {e for e in readers if isinstance(e, Expr) and e.type in (I32, INT)} - hashes
    while parts := {e for e in others if readers[e] - {e} and readers[e] - {e} <= hashes}:
        hashes, others = hashes | parts, others - parts
    return hashes
