"""Expressions as vector code. csrc/simd/lanes.h explains how wide values are held."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from hisui.cpp.lanes import LaneChooser, mask_of, reciprocal, vector_type
from hisui.cpp.scalar import FUNCTIONS, guarded_division, literal, node_text
from hisui.cpp.writer import Writer, bare, c_type
from hisui.ir.arithmetic import COMPARISONS
from hisui.ir.exprs import Expr, postorder
from hisui.ir.printer import SYMBOLS
from hisui.ir.types import BOOL, F32, F64, I16, I32, I64, U32, Type, integer_type
from hisui.passes.vector.uniformity import Uniformity

Parts = list[str]
_SHIFTER_BITS = 0x4338000000000000  # 1.5 * 2^52, in whose low bits an integer can be placed


def _takes_several_shifts(factor: int) -> bool:
    return abs(factor).bit_count() > 1


class VectorValues:
    def __init__(
        self,
        out: Writer,
        lanes: Uniformity,
        chooser: LaneChooser,
        narrowest: int,
        period: int,
        fetch: Callable[[Expr], Parts],
    ) -> None:
        """`fetch` gives the parts of a contiguous read, a column, or the x coordinate."""
        self.out, self.lanes, self.chooser = out, lanes, chooser
        self.narrowest, self.period = narrowest, period
        self.fetch = fetch
        self.scalars: dict[Expr, str] = {}
        self.known: dict[Expr, Parts] = {}
        self.cache: dict[object, Parts] = {}
        self.operations = 0

    def count(self, lane: Type) -> int:
        return lane.bytes // self.narrowest * self.period

    def define(self, lane: Type, texts: Iterable[str]) -> Parts:
        """The phases of a resampled value often come to the same text."""
        parts, kind = [], vector_type(lane)
        for text in texts:
            if (kind, text) not in self.cache:
                self.cache[kind, text] = [self.out.define(kind, text, "v")]
                self.operations += 1
            parts += self.cache[kind, text]
        return parts

    @contextmanager
    def scope(self) -> Iterator[None]:
        """What is computed within it is forgotten afterwards."""
        saved = dict(self.scalars), dict(self.known), dict(self.cache)
        yield
        self.scalars, self.known, self.cache = saved

    def scalar(self, root: Expr) -> str:
        for node in postorder([root], self.scalars):
            text = node_text(node, [self.scalars[arg] for arg in node.args])
            is_leaf = node.op in ("const", "var")
            self.scalars[node] = text if is_leaf else self.out.define(c_type(node.type), bare(text))
        return self.scalars[root]

    def get(self, root: Expr, lane: Type) -> Parts:
        """The value in those lanes. If they are too narrow for it, its low bits."""
        if not self.lanes.varies(root):
            number = (
                literal(lane.wrap(root.data), lane)
                if root.is_const and root.type is not BOOL
                else None
            )
            number = number or f"{c_type(lane)}({'-' * (root.type is BOOL)}{self.scalar(root)})"
            return [f"all<{vector_type(lane)}>({bare(number)})"] * self.count(lane)
        todo = [root]
        while todo:
            node = todo[-1]
            missing = (
                []
                if node in self.known
                else [a for a in self.lanes.operands(node) if a not in self.known]
            )
            todo += reversed(missing)
            if not missing and todo.pop() not in self.known:
                self.known[node] = self._compute(node, self.chooser.of(node))
        return self._convert(root, self.known[root], self.chooser.of(root), lane)

    def _convert(self, node: Expr, parts: Parts, have: Type, wanted: Type) -> Parts:
        while have.bytes != wanted.bytes:
            widens = have.bytes < wanted.bytes
            to = integer_type(
                have.bytes * 2 if widens else have.bytes // 2,
                have.is_signed if widens else wanted.is_signed,
            )
            name, half, key = vector_type(to), len(parts) // 2, (tuple(parts), have, to)
            if key not in self.cache and widens:
                texts = (f"{which}<{name}>({part})" for which in ("even", "odd") for part in parts)
                self.cache[key] = self.define(to, texts)
            elif key not in self.cache:
                is_clean = node.type is not BOOL and 0 <= node.low <= node.high < 1 << to.bits
                mask = "" if is_clean else f" & {(1 << to.bits) - 1:#x}"
                pairs = zip(parts[:half], parts[half:], strict=True)
                self.cache[key] = self.define(
                    to, (f"join<{name}>({a}{mask}, {b})" for a, b in pairs)
                )
            parts, have = self.cache[key], to
        return parts if have is wanted else [f"{vector_type(wanted)}({part})" for part in parts]

    def _each(self, lane: Type, template: str, *operands: Parts) -> Parts:
        return self.define(lane, (template.format(*each) for each in zip(*operands, strict=True)))

    def _compute(self, node: Expr, lane: Type) -> Parts:
        op, name = node.op, vector_type(lane)
        if walk := self.lanes.periodic(node):
            sign = -1 if node.type is BOOL else 1
            numbers = (literal(lane.wrap(sign * walk.at(k)), lane) for k in range(self.count(lane)))
            return [f"all<{name}>({bare(each)})" for each in numbers]
        if op in ("var", "column") or (op == "read" and not self.lanes.is_gather(node)):
            return self.fetch(node)
        if op in ("read", "inside"):
            return self._lane_by_lane(node, lane, mask_of(lane))
        if op in ("cast", "truncate", "bits", "assume"):
            return self._conversion(node, lane)
        a, b = node.args[0], node.args[-1]
        if op == "select":
            arms = (self.get(each, lane) for each in node.args[1:])
            return self._each(lane, "{} < 0 ? {} : {}", self.get(a, mask_of(lane)), *arms)
        if op in COMPARISONS:
            common = self.chooser.compared_in(node)
            operands = (self._as_number(each, common) for each in node.args)
            return self._each(lane, f"{name}({{}} {SYMBOLS[op]} {{}})", *operands)
        if op in ("shl", "shr") and b.is_const:
            count = min(b.data & node.type.bits - 1, lane.bits - 1)
            return self._each(lane, f"{{}} {SYMBOLS[op]} {count}", self.get(a, lane))
        if op == "mul" and lane.bytes == 2 and b.is_const and _takes_several_shifts(b.data):
            return self._each(lane, "{} * held({})", self.get(a, lane), self.get(b, lane))
        if op == "mul" and lane in (I32, U32) and all(map(self._is_short, node.args)):
            pairs = list(zip(self.get(a, I16), self.get(b, I16), strict=True))
            texts = (f"multiply_{k}({p}, {q})" for k in ("evens", "odds") for p, q in pairs)
            return self.define(lane, (f"{name}({text})" for text in texts))
        if op in ("div", "mod") and not lane.is_real:
            return self._divide(node, lane)
        if op in FUNCTIONS:
            template = f"{FUNCTIONS[op]}({', '.join(['{}'] * len(node.args))})"
        elif op in ("shl", "shr"):
            template = f"{{}} {SYMBOLS[op]} ({{}} & {lane.bits - 1})"
        else:
            template = {"neg": "-{}", "not": "~{}"}.get(op) or f"{{}} {SYMBOLS[op]} {{}}"
        return self._each(lane, template, *(self.get(each, lane) for each in node.args))

    def _is_short(self, node: Expr) -> bool:
        is_held_so = self.lanes.varies(node) and self.chooser.of(node).bytes <= 2
        return is_held_so and I16.holds(node.low, node.high)

    def _as_number(self, node: Expr, lane: Type) -> Parts:
        """A truth value as 0 or 1."""
        if node.type is not BOOL:
            return self.get(node, lane)
        return [f"{vector_type(lane)}(-{part})" for part in self.get(node, mask_of(lane))]

    def _conversion(self, node: Expr, lane: Type) -> Parts:
        (source,), name = node.args, vector_type(lane)
        if node.op == "bits":
            return [f"{name}({part})" for part in self.get(source, source.type)]
        if source.type is F32 and lane is F64:
            parts = self.get(source, F32)
            return self.define(
                lane, (f"{which}_doubles({part})" for which in ("even", "odd") for part in parts)
            )
        if source.type is F64 and lane is F32:
            parts = self.get(source, F64)
            return self._each(
                lane, "join_floats({}, {})", parts[: len(parts) // 2], parts[len(parts) // 2 :]
            )
        if source.type.is_real:
            return self._each(
                lane, f"__builtin_convertvector({{}}, {name})", self.get(source, source.type)
            )
        if not lane.is_real:
            return self._as_number(source, lane)
        integers = self._as_number(source, I32 if lane is F32 else I64)
        if lane is F64 and max(-source.low, source.high) < 1 << 51:
            return self._each(lane, f"F64({{}} + {_SHIFTER_BITS:#x}) - 0x1.8p52", integers)
        return self._each(lane, f"__builtin_convertvector({{}}, {name})", integers)

    def _divide(self, node: Expr, lane: Type) -> Parts:
        a, b = node.args
        if magic := reciprocal(node):
            shift = f" >> {magic[1]}" if magic[1] else ""
            return self._each(
                lane,
                f"multiply_high({{}}, all<U16>(uint16_t({magic[0]}))){shift}",
                self.get(a, lane),
            )
        if b.is_const and b.data not in (0, -1):  # the C++ compiler makes this a multiplication
            return self._each(
                lane, f"{{}} {SYMBOLS[node.op]} {literal(b.data, lane)}", self.get(a, lane)
            )
        return self._lane_by_lane(node, lane, lane)

    def _lane_by_lane(self, node: Expr, lane: Type, operand_lane: Type) -> Parts:
        operands = [
            [
                f"{c_type(arg.type)}({part}[lane])"
                for part in self.get(arg, arg.type if arg.type.is_real else operand_lane)
            ]
            if self.lanes.varies(arg)
            else [self.scalar(arg)] * self.count(lane)
            for arg in node.args
        ]
        sign = "-" * (node.type is BOOL)
        # Uniformity past a row's end hold anything, whatever the divisor's range promises.
        spelled = guarded_division if node.op in ("div", "mod") else node_text
        texts = (sign + spelled(node, list(args)) for args in zip(*operands, strict=True))
        self.operations += 24 * self.count(lane)
        return self.define(
            lane,
            (
                f"each_lane<{vector_type(lane)}>([&](int lane) {{ return {text}; }})"
                for text in texts
            ),
        )
