"""Rewrites of a flattened stage that save work in its lanes. All are exact."""

from __future__ import annotations

from dataclasses import replace

from hisui.analysis.affine import AffineIndex, AffineIndices
from hisui.analysis.linear import Linear, linear
from hisui.ir.arithmetic import COMPARISONS
from hisui.ir.exprs import (
    FALSE,
    TRUE,
    Expr,
    cast,
    const,
    make,
    opaque,
    postorder,
    rewrite,
    select,
)
from hisui.ir.types import I32, I64
from hisui.passes.flatten import Flat, FlatLoop, NotVectorisable

_ADVANCES = (1, 2, 4, 8, 12, 16)  # from a quarter of a pixel for each lane, to four
_OPERATIONS_WORTH_A_GATHER = 6


class Lanes:
    """What differs from lane to lane, and where the reads of a lane lie."""

    def __init__(self, flat: Flat) -> None:
        self.x, self.y = flat.x, flat.y
        self._walks, self._places = (
            AffineIndices(flat.x),
            dict[Expr, tuple[AffineIndex, Expr] | None](),
        )
        self.counters: dict[Expr, tuple[Expr, Expr]] = {}
        self._varies, self._in_loop = {flat.x: True}, dict[Expr, bool]()
        todo: list[FlatLoop] = list(flat.loops)
        for loop in todo:
            self._varies |= {variable: True for variable, _, _ in loop.carried}
            if loop.counter:
                self.counters[loop.counter[0]] = loop.counter[1:]
                self._in_loop[loop.counter[0]] = True
            todo += loop.loops

    def varies(self, root: Expr) -> bool:
        for node in postorder([root], self._varies):
            self._varies[node] = node.op == "column" or any(self._varies[arg] for arg in node.args)
        return self._varies[root]

    def is_fixed(self, root: Expr) -> bool:
        """Whether it is the same along the whole row."""
        for node in postorder([root], self._in_loop):
            self._in_loop[node] = any(self._in_loop[arg] for arg in node.args)
        return not self._in_loop[root] and not self.varies(root)

    def place(self, x: Expr) -> tuple[AffineIndex, Expr] | None:
        """How an index walks with the lanes, and what all of them add to it."""
        if x not in self._places:
            walk, rest = self._walks.split(x)
            counted = {term: rest.terms[term] for term in rest.terms if term in self.counters}
            bounds = (bound for term in counted for bound in self.counters[term])
            is_regular = (
                walk.advance in _ADVANCES
                and max(map(abs, walk.firsts)) < 1 << 20
                and all(self.is_fixed(term) or term in counted for term in rest.terms)
                and all(abs(factor) <= 1 << 16 for factor in counted.values())
                and all(map(self.is_fixed, bounds))
            )
            self._places[x] = (walk, rest.build(I32)) if is_regular else None
        return self._places[x]

    def is_beside(self, x: Expr) -> bool:
        """Whether each lane's index is at one distance from its own x, all along the row."""
        place = self.place(x)
        return place is not None and place[0].is_unit and self.is_fixed(place[1])

    def phases(self, node: Expr) -> AffineIndex | None:
        """For a value that only repeats with x, such as x & 1. Each vector has one phase of it."""
        walk = self._walks.of(node) if self.varies(node) else None
        return walk if walk and not walk.advance else None

    def reach(self, offset: Expr) -> tuple[Expr, Expr]:
        """The lowest and the highest value of an offset during the loops, as longs."""
        form = linear(offset)
        fixed = {term: factor for term, factor in form.terms.items() if term not in self.counters}
        lowest = highest = cast(I64, Linear(fixed, form.constant).build(I32))
        for term in form.terms.keys() - fixed.keys():
            start, stop = (cast(I64, bound) for bound in self.counters[term])
            ends = start * form.terms[term], (stop - 1) * form.terms[term]
            lowest, highest = lowest + make("min", *ends), highest + make("max", *ends)
        return lowest, highest

    def is_contiguous(self, node: Expr) -> bool:
        """Whether a read's lanes lie evenly spaced in one row."""
        y, place = node.args[1], self.place(node.args[0])
        row_is_safe = self.is_fixed(y) or (not self.varies(y) and node.data.border != "constant")
        # Vectors are split by twos and by three, but not by nine.
        return bool(row_is_safe and place and place[0].advance * node.data.buffer.channels % 9)

    def is_look_up(self, node: Expr) -> bool:
        """Whether a read picks a byte by a byte, from a table that is likely to have all 256."""
        buffer, index = node.data.buffer, node.args[0]
        return (
            buffer.pixel_bytes == 1
            and 0 <= index.low < 128 <= index.high < 256
            and self.is_fixed(node.args[1])
            and not any(map(self.varies, node.args[2:]))
            and not self.is_contiguous(node)
        )

    def is_gather(self, node: Expr) -> bool:
        return not (self.is_contiguous(node) or self.is_look_up(node))

    def operands(self, node: Expr) -> list[Expr]:
        """Those that are needed as vectors."""
        if self.is_contiguous(node) if node.op == "read" else self.phases(node):
            return []
        return [arg for arg in node.args if self.varies(arg)]


def check_worthwhile(flat: Flat) -> list[Expr]:
    """Returns the values that are needed as vectors, or raises NotVectorisable."""
    lanes = Lanes(flat)
    if any(lanes.varies(bound) for bounds in lanes.counters.values() for bound in bounds):
        raise NotVectorisable("an inner loop's length differs from unit to unit")
    if not all(lanes.is_beside(each.x) and lanes.is_fixed(each.y) for each in flat.stores):
        raise NotVectorisable("its stores are scattered")
    nodes = list(dict.fromkeys(root for root in flat.roots() if lanes.varies(root)))
    found = set(nodes)
    for node in nodes:
        for each in [node.data.value] if node.op == "column" else lanes.operands(node):
            if each not in found:
                found.add(each)
                nodes.append(each)
    gathers = sum(node.op == "read" and lanes.is_gather(node) for node in nodes)
    work = sum(node.op not in ("read", "cast", "var") for node in nodes)
    if gathers * _OPERATIONS_WORTH_A_GATHER > work + len(flat.loops) * 100:
        raise NotVectorisable("it mostly looks values up")
    return nodes


def merge_channels(flat: Flat, ops: dict[Expr, str]) -> Flat:
    """Where every channel does the same with its own samples, a row is one long run of samples."""
    lanes = Lanes(flat)
    reads = [node for node in postorder(flat.roots()) if node.op == "read" and lanes.varies(node)]
    counts = {node.data.buffer.channels for node in reads} | {
        each.buffer.channels for each in flat.stores
    }
    if (
        flat.loops
        or flat.failed is not FALSE
        or len(counts) != 1
        or (channels := counts.pop()) == 1
    ):
        return flat
    if not all(lanes.is_contiguous(node) and lanes.is_beside(node.args[0]) for node in reads):
        return flat

    def as_first_channel(root: Expr) -> tuple[Expr, set[int]]:
        """With the channels that it reads, and -1 among them if it needs the column."""
        own = [node for node in postorder([root]) if node in moved]
        uses_x = flat.x in postorder([root], moved)
        found = {node.data.channel for node in own} | ({-1} if uses_x else set())
        return rewrite([root], lambda node: node, dict(moved))[0], found

    moved = {
        node: opaque("read", node.type, node.args, replace(node.data, channel=0), node)
        for node in reads
    }
    for store in flat.stores:
        for channel, value in enumerate(store.values):
            first, used = as_first_channel(value)
            if first is not store.values[0] or not used <= {channel}:
                return flat
    terms = {}
    for variable, term in flat.terms.items():
        form = (
            linear(term)
            if ops[variable] == "add"
            else Linear(dict.fromkeys(chained(term, ops[variable]), 1), 0)
        )
        shares: list[dict[Expr, int]] = [{} for _ in range(channels)]
        for part, factor in form.terms.items():
            first, used = as_first_channel(part)
            if len(used) != 1 or -1 in used:
                return flat
            shares[used.pop()][first] = factor
        if (
            form.constant
            or any(share != shares[0] for share in shares)
            or (ops[variable] != "add" and len(shares[0]) != 1)
        ):
            return flat
        terms[variable] = Linear(shares[0], 0).build(term.type)
    stores = [replace(store, values=store.values[:1]) for store in flat.stores]
    return replace(flat, stores=stores, terms=terms, channels=channels)


def chained(root: Expr, op: str) -> list[Expr]:
    """The values that a chain of one operation joins. With xor, a repeated one would count."""
    todo, seen = [root], {root}
    for node in todo:
        if node.op == op != "xor":
            todo += [arg for arg in node.args if arg not in seen]
            seen.update(node.args)
    return [node for node in todo if node.op != op or op == "xor"]


def narrow(flat: Flat) -> Flat:
    """Rewrites that keep narrow values in narrow lanes."""
    lanes = Lanes(flat)

    def rule(node: Expr) -> Expr:
        if (
            not node.args
            or node.args[0].type.is_real
            or not lanes.varies(node)
            or lanes.phases(node)
        ):
            return node
        a, b = node.args[0], node.args[-1]
        if node.op == "inside" and lanes.is_beside(a) and lanes.is_fixed(b):
            flat.inside.append(node)
            return TRUE
        if node.op == "abs" and a.op == "sub" and a.high < a.type.high:  # |p - q| = max - min
            ordered = (make("max", *a.args), make("min", *a.args))
            return opaque("sub", node.type, ordered, "never negative", node)
        if node.op in ("div", "mod") and a.low >= 0 and (power := _exponent(b)):
            return a >> power if node.op == "div" else a & (1 << power) - 1
        if node.op in COMPARISONS and lanes.varies(a) != lanes.varies(b):
            return _compare_within_range(node, *((a, b) if lanes.varies(a) else (b, a)))
        return node

    done: dict[Expr, Expr] = {}
    rewrite(flat.roots(), rule, done)

    def in_loop(loop: FlatLoop) -> FlatLoop:
        carried = [
            (variable, done[first], done[following]) for variable, first, following in loop.carried
        ]
        return FlatLoop(loop.counter, carried, list(map(in_loop, loop.loops)), done[loop.goes_on])

    return with_values(replace(flat, loops=list(map(in_loop, flat.loops))), done)


def _exponent(node: Expr) -> int:
    """Of a power of two, or else 0."""
    is_power = node.is_const and node.data > 0 and node.data.bit_count() == 1
    return int(node.data).bit_length() - 1 if is_power else 0


def _compare_within_range(node: Expr, value: Expr, limit: Expr) -> Expr:
    """A limit outside the value's range decides the comparison for all lanes at once."""

    def compare(ours: Expr, theirs: Expr) -> Expr:
        return make(node.op, *((ours, theirs) if node.args[0] is value else (theirs, ours)))

    low, high = const(value.low, value.type), const(value.high, value.type)
    within = compare(value, make("min", make("max", limit, low), high))
    return select((limit < low) | (limit > high), compare(low, limit), within)


def with_values(flat: Flat, new: dict[Expr, Expr]) -> Flat:
    stores = [
        replace(each, values=tuple(new[value] for value in each.values)) for each in flat.stores
    ]
    terms = {variable: new[term] for variable, term in flat.terms.items()}
    return replace(flat, stores=stores, terms=terms, failed=new[flat.failed])
