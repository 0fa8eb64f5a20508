"""Seeded random programs for the PE array, and an interpreter that runs them on whole images.

The interpreter shares nothing with the translator. It walks the syntax tree, computes with NumPy's
own types, and keeps a mask of the pixels that are on.
"""

import ast
import operator
from types import SimpleNamespace

import numpy as np

DTYPES = {"u8": np.uint8, "i8": np.int8, "u16": np.uint16, "i16": np.int16}
TABLE = tuple(n * n * 37 % 251 for n in range(16))
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitXor: operator.xor,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.Invert: operator.invert,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Not: np.logical_not,
}


def shifted(image, down, right):
    """The pixel that far away, with the edges repeated."""
    height, width = image.shape
    padded = np.pad(image, 1, "edge")
    return padded[1 + down : 1 + down + height, 1 + right : 1 + right + width]


def _saturating(function):
    def saturated(a, b):
        limits = np.iinfo(np.result_type(a, b))
        return function(a.astype(int), b).clip(limits.min, limits.max).astype(limits.dtype)

    return saturated


class Interpreter:
    """After `run`, `names["pixel"]` is the image, and `emitted` has a (tag, mask, values) each."""

    def __init__(self, source, image, origin, **names):
        self.functions = {
            node.name: node for node in ast.parse(source).body if hasattr(node, "name")
        }
        self.on = np.ones(image.shape, bool)
        self.y, self.x = np.indices(image.shape, np.int16) + np.int16(origin)[::-1, None, None]
        self.names = {"pixel": image.copy(), **names}
        self.emitted = []
        self.primitives = {
            **{name: lambda a, to=to: self.spread(a).astype(to) for name, to in DTYPES.items()},
            "left": lambda a: shifted(a, 0, -1),
            "right": lambda a: shifted(a, 0, 1),
            "above": lambda a: shifted(a, -1, 0),
            "below": lambda a: shifted(a, 1, 0),
            "add_sat": _saturating(operator.add),
            "sub_sat": _saturating(operator.sub),
            "absdiff": lambda a, b: abs(a.astype(int) - b).astype(f"u{a.itemsize}"),
            "any": lambda a: self.spread((self.on & (a != 0)).any(axis=1, keepdims=True)),
            "emit": lambda a, tag: self.emitted.append((tag, self.on, a)),
            "min": np.minimum,
            "max": np.maximum,
            "abs": abs,
        }

    def spread(self, value):
        return np.broadcast_to(value, self.on.shape)

    def run(self, name):
        with np.errstate(over="ignore"):
            self.block(self.functions[name].body, None)
        return self

    def block(self, statements, loop):
        for node in statements:
            getattr(self, f"on_{type(node).__name__}")(node, loop)

    def on_Global(self, node, loop):
        pass

    def on_Expr(self, node, loop):
        self.value(node.value)

    def on_Assign(self, node, loop):
        name = ast.unparse(node.targets[0]).removeprefix("pe.")
        value = self.spread(self.value(node.value))
        old = self.names.get(name, value)
        self.names[name] = np.where(self.on, value.astype(old.dtype), old)

    def on_AugAssign(self, node, loop):
        """Only a pe.var is assigned so, and only at the top level."""
        value = self.value(node.value)
        self.names[node.target.id] = np.cumsum(value, 0, value.dtype) + value.dtype.type(5)

    def on_If(self, node, loop):
        holds = self.spread(self.value(node.test)) != 0
        other, self.on = self.on & ~holds, self.on & holds
        self.block(node.body, loop)
        done, self.on = self.on, other
        self.block(node.orelse, loop)
        self.on = self.on | done

    def on_For(self, node, _):
        count = self.value(node.iter.args[0])
        loop = SimpleNamespace(left=np.zeros_like(self.on), skipped=None)
        for turn in range(int(np.max(count)) + 1):
            loop.left, self.on = loop.left | self.on & (turn >= count), self.on & (turn < count)
            self.names[node.target.id], loop.skipped = turn, np.zeros_like(self.on)
            self.block(node.body, loop)
            self.on = self.on | loop.skipped
        self.on = self.on | loop.left

    def on_Break(self, node, loop):
        loop.left, self.on = loop.left | self.on, np.zeros_like(self.on)

    def on_Continue(self, node, loop):
        loop.skipped, self.on = loop.skipped | self.on, np.zeros_like(self.on)

    def value(self, node):
        match node:
            case ast.Constant(number):
                return number
            case ast.Attribute(_, "x" | "y" as name):
                return getattr(self, name)
            case ast.Name(name) | ast.Attribute(_, name):
                return self.names[name]
            case ast.BinOp(a, op, b) | ast.Compare(a, [op], [b]):
                return _OPERATORS[type(op)](self.value(a), self.value(b))
            case ast.UnaryOp(op, a):
                return _OPERATORS[type(op)](self.value(a))
            case ast.BoolOp(op, [a, b]):
                both = isinstance(op, ast.And)
                return (np.logical_and if both else np.logical_or)(self.value(a), self.value(b))
            case ast.IfExp(test, a, b):
                return np.where(self.value(test), self.value(a), self.value(b))
            case ast.Subscript(_, index):
                return np.take(TABLE, self.value(index))
        name = ast.unparse(node.func).removeprefix("pe.")
        arguments = [self.value(each) for each in (*node.args, *(k.value for k in node.keywords))]
        if name in self.primitives:
            return self.primitives[name](*arguments)
        helper, outer = self.functions[name], self.names
        parameters = (each.arg for each in helper.args.args)
        self.names = outer | dict(zip(parameters, arguments, strict=True))
        for assignment in helper.body[:-1]:  # a helper is a formula, and holds in all columns
            self.names[assignment.targets[0].id] = self.value(assignment.value)
        result, self.names = self.value(helper.body[-1].value), outer
        return result


HELPERS = """\
def blur(v):
    half = v >> 1
    return half + (pe.left(half) ^ pe.right(v))
def slope(v, k):
    return pe.below(v) - pe.above(v) * k
"""


class Generator:
    """Every expression has one PE type, and each variable keeps its own."""

    def __init__(self, rng):
        self.rng, self.counters, self.tags = rng, [], 0
        self.kinds = {
            "pe.pixel": "u8",
            "a": rng.choice(list(DTYPES)),
            "b": rng.choice(["u8", "i8"]),
        }
        self.steady = {"c": "u8", "total": rng.choice(["u8", "u16"])}
        self.verticals = rng.randint(1, 3)  # each takes registers
        self.emits = rng.random() < 0.3

    def leaf(self, kind, steady=False):
        names = self.steady if steady else self.kinds | self.steady
        if self.rng.random() < 0.2:
            plain = ["pe.x", "pe.y", "level", *self.counters * (not steady)]
            return f"pe.{kind}({self.rng.choice(plain)})"
        name = self.rng.choice(list(names))
        return name if names[name] == kind else f"pe.{kind}({name})"

    def formula(self, kind, steady):
        a, b = self.leaf(kind, steady), self.leaf(kind, steady)
        return self.rng.choice([a, a, f"({a} + {b})", f"max({a}, {b})", f"({a} >> 1)"])

    def neighbour(self, kind, is_nested):
        rng, choice = self.rng, self.rng.random()
        if choice < 0.5 and self.verticals:
            self.verticals -= 1
            value = self.formula(kind, steady=is_nested)
            forms = ["pe.above({})", "pe.below({})", "slope({}, 3)", "pe.below(pe.left({}))"]
            return rng.choice([*forms, "pe.above(pe.below({}))"]).format(value)
        if choice < 0.6:
            return f"pe.left(blur({self.formula(kind, steady=is_nested)}))"
        return rng.choice(["pe.left({})", "pe.right({})", "blur({})"]).format(
            self.formula(kind, False)
        )

    def expression(self, kind, depth, is_nested):
        rng, choice = self.rng, self.rng.random()
        if not depth or choice < 0.1:
            return self.leaf(kind)
        if choice < 0.3:
            return self.neighbour(kind, is_nested)
        if choice < 0.4:
            a, b = (self.expression(kind, depth - 1, True) for _ in range(2))
            return f"({a} if {self.condition(True)} else {b})"
        a = self.expression(kind, depth - 1, is_nested)
        if choice < 0.55:
            n, bit = rng.choice([1, 2, 3, 7, 9, 100]), f"({self.comparison(is_nested)})"
            forms = [f"{a} {symbol} {n}" for symbol in ("*", "//", "%", "-", "&")]
            forms += [f"{a} {symbol} {n % 8}" for symbol in ("<<", ">>")] + [f"~{a}", f"-{a}"]
            forms += [f"{a} + {bit}", f"{a} - {bit}", f"{a} << 1 | {bit}", f"{a} << 3 | {bit}"]
            return f"pe.{kind}({rng.choice([*forms, f'TABLE[{a} & 15]'])})"
        b = self.expression(kind, depth - 1, is_nested)
        forms = [f"({a} {symbol} {b})" for symbol in "+-&|^+-*"]
        forms += [f"{name}({a}, {b})" for name in ("min", "max", "pe.add_sat", "pe.sub_sat")]
        forms += [f"pe.{kind}(pe.absdiff({a}, {b}))", f"({a} {rng.choice(['//', '%'])} ({b} | 1))"]
        return rng.choice(forms)

    def comparison(self, is_nested):
        kind = self.rng.choice(list(DTYPES))
        b = self.rng.choice([self.leaf(self.rng.choice(list(DTYPES))), "100", "level"])
        symbol = self.rng.choice(["<", "<=", ">", ">=", "!="])
        return f"{self.expression(kind, 1, is_nested)} {symbol} {b}"

    def condition(self, is_nested):
        choice = self.rng.random()
        if choice < 0.2:
            first, second = self.comparison(is_nested), self.comparison(True)
            return f"{first} {self.rng.choice(['and', 'or'])} {second}"
        if choice < 0.3:
            return self.rng.choice(["pe.y & 1", "level > 50", "not pe.y % 3"])
        if choice < 0.4 and not is_nested:
            return f"pe.any({self.leaf('u8')} > 240)"
        return self.comparison(is_nested)

    def statement(self, depth, is_nested):
        rng, choice = self.rng, self.rng.random() if depth else 1
        if choice < 0.3:
            lines = [f"if {self.condition(is_nested)}:", *self.block(depth - 1)]
            return lines + (["else:", *self.block(depth - 1)] if rng.random() < 0.5 else [])
        if choice < 0.45:
            count = rng.choice(["2", "3", "level & 3", f"{self.leaf('u8')} & 3"])
            self.counters.append(f"i{len(self.counters)}")
            lines = [f"for {self.counters[-1]} in range({count}):", *self.block(depth - 1)]
            if rng.random() < 0.4:
                leave = rng.choice(["break", "continue"])
                lines += [f"    if {self.condition(True)}:", f"        {leave}", *self.block(0)]
            self.counters.pop()
            return lines
        name = rng.choice(list(self.kinds))
        if self.emits and rng.random() < 0.3:
            self.tags += 1
            return [f"pe.emit({name}, tag={self.tags})"]
        return [f"{name} = {self.expression(self.kinds[name], rng.randint(1, 2), is_nested)}"]

    def block(self, depth):
        count = self.rng.randint(1, 2)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth, True)]

    def source(self):
        total = self.steady["total"]
        lines = [
            "global total",
            f"total += pe.{total}(pe.pixel)",
            f"a = pe.{self.kinds['a']}(pe.u16(pe.pixel) * 771)",
            f"b = pe.{self.kinds['b']}(pe.pixel ^ 85)",
            "c = pe.pixel * 5",
            *(line for _ in range(self.rng.randint(2, 4)) for line in self.statement(2, False)),
            "pe.pixel = pe.pixel ^ pe.u8(a) ^ pe.u8(a >> 7) + pe.u8(b)",
            *["pe.emit(pe.pixel, tag=0)"] * self.emits,
        ]
        body = "".join(f"    {line}\n" for line in lines)
        return f"{HELPERS}total = pe.var(pe.{total}, 5)\ndef proc():\n{body}"
