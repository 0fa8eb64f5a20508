"""Exact laws of the operators. They apply as a node is made, from simplified inputs."""

from __future__ import annotations

from collections.abc import Callable

from smil2freia.ir.graph import COMMUTATIVE, Format, Node, apply, constant, known, make
from smil2freia.ir.scalars import Const, Expr, const, top
from smil2freia.ops.shapes import MAX_SIZE, plain_shape
from smil2freia.passes.recipes import value_of
from smil2freia.passes.report import Report

# Of pixels a and b, where m is the greatest.
PIXEL: dict[str, Callable[..., int]] = {
    "add": lambda m, a, b: (a + b) & m,
    "sub": lambda m, a, b: (a - b) & m,
    "mul": lambda m, a, b: (a * b) & m,
    "addsat": lambda m, a, b: min(a + b, m),
    "subsat": lambda m, a, b: max(a - b, 0),
    "mulsat": lambda m, a, b: min(a * b, m),
    "div": lambda m, a, b: a // b if b else m,
    "inf": lambda m, a, b: min(a, b),
    "sup": lambda m, a, b: max(a, b),
    "absdiff": lambda m, a, b: abs(a - b),
    "and": lambda m, a, b: a & b,
    "or": lambda m, a, b: a | b,
    "xor": lambda m, a, b: a ^ b,
    "less": lambda m, a, b: m * (a < b),
    "equal": lambda m, a, b: m * (a == b),
    "mask": lambda m, a, b: a * (b != 0),
    "not": lambda m, a: m - a,
    "log2": lambda m, a: max(a.bit_length() - 1, 0),
    "threshold": lambda m, a, low, high: m * (low <= a <= high),
    "cast": lambda m, a: a & m,
}
_TOP = "the greatest pixel"
# The right operand that changes nothing; and the one that decides the result, with that result.
_NEUTRAL: dict[str, int | str] = {
    **dict.fromkeys(["add", "sub", "addsat", "subsat", "sup", "absdiff", "or", "xor"], 0),
    **dict.fromkeys(["mul", "mulsat", "div"], 1),
    **dict.fromkeys(["inf", "and", "mask"], _TOP),
}
_ABSORBING: dict[str, tuple[int | str, int | str]] = {
    **dict.fromkeys(["mul", "mulsat", "inf", "and", "mask", "less"], (0, 0)),
    **dict.fromkeys(["addsat", "sup", "or"], (_TOP, _TOP)),
    "subsat": (_TOP, 0),
    "div": (0, _TOP),
}
# With itself. A quotient is not among them: 0 / 0 is not 1.
_IDEMPOTENT = frozenset(["inf", "sup", "and", "or", "mask"])
_WITH_ITSELF: dict[str, int | str] = {
    **dict.fromkeys(["sub", "subsat", "absdiff", "xor", "less"], 0),
    "equal": _TOP,
}
STEPS = ("erode", "dilate")


def _as_pixel(value: int | str, node: Node) -> Expr:
    return const(value) if isinstance(value, int) else top(node.format.bpp)


def _has_centre(shape: Expr) -> bool:
    return isinstance(shape, Const) and (0, 0) in shape.value.points


def _is_binary(node: Node) -> bool:
    return node.op in ("less", "equal", "threshold") or (
        node.op == "not" and _is_binary(node.inputs[0])
    )


class Simplifier:
    def __init__(self, report: Report) -> None:
        self._report = report

    def __call__(self, node: Node) -> Node:
        node = _in_one_format(node)
        for name, law in (
            ("expand a composed operator", self._expanded),
            ("drop a copy", _uncopied),
            ("fold constant images", _folded),
            ("order the operands", _ordered),
            ("drop an identity", _identity),
            ("find a constant", _decided),
            ("subtract by adding", _as_sum),
            ("double by multiplying", _as_product),
        ):
            if (result := law(node)) is not None:
                self._report.count(name)
                return result if result in node.inputs else self(result)
        return node

    def _expanded(self, node: Node) -> Node | None:
        def step(name: str, *operands: Node | Expr) -> Node:
            return self(apply(name, *operands))

        if node.op in ("lower_peaks", "fill_pits"):
            (a,), (height, shape), lowers = node.inputs, node.parameters, node.op == "lower_peaks"
            marker = step("subsat" if lowers else "addsat", a, constant(height, a.format))
            return apply("grow" if lowers else "shrink", marker, a, shape)
        if node.op not in ("open", "close", "gradient", "open_tophat", "close_tophat"):
            return None
        (a,), (shape, size) = node.inputs, node.parameters
        if not isinstance(shape, Const):
            return None
        back = const(plain_shape(shape.value.transposed()))
        return {
            "open": lambda: apply("dilate", step("erode", a, shape, size), back, size),
            "close": lambda: apply("erode", step("dilate", a, shape, size), back, size),
            "gradient": lambda: apply(
                "subsat", step("dilate", a, shape, size), step("erode", a, shape, size)
            ),
            "open_tophat": lambda: apply("subsat", a, step("open", a, shape, size)),
            "close_tophat": lambda: apply("subsat", step("close", a, shape, size), a),
        }[node.op]()


def with_known_depth(format: Format, node: Node) -> Format:
    return format._replace(bpp=node.format.bpp) if isinstance(node.format.bpp, Const) else format


def _in_one_format(node: Node) -> Node:
    """Equal formats have many spellings, which would hide equal operations."""
    images = [each for each in node.inputs if each.op != "constant"]
    if len(node.inputs) < 2 or not images or node.op not in (*PIXEL, "select"):
        return node
    format = with_known_depth(images[0].format, node)
    inputs = (
        each if each in images else constant(each.parameters[0], format) for each in node.inputs
    )
    return make(node.op, tuple(inputs), node.parameters, format)


def _uncopied(node: Node) -> Node | None:
    is_copy = node.op == "copy" or (
        node.op == "cast" and node.format.bpp == node.inputs[0].format.bpp
    )
    return node.inputs[0] if is_copy else None


def _folded(node: Node) -> Node | None:
    """An operator of constant images is one, if it is the same at each depth that it may have."""
    values = [value_of(each) for each in node.inputs]
    if not values or None in values:
        return None
    if node.op in (*STEPS, "mean", "median") and _has_centre(node.parameters[0]):
        return node.inputs[0]
    if node.op not in PIXEL:
        return None
    results = {}
    for bpp in [node.format.bpp.value] if isinstance(node.format.bpp, Const) else [8, 16]:
        most = 2**bpp - 1
        operands = [
            most if e == top(node.format.bpp) else e and known(e)
            for e in (*values, *node.parameters)
        ]
        if None in operands:
            return None
        results[most] = PIXEL[node.op](most, *operands)
    if len(set(results.values())) == 1:
        return constant(results.popitem()[1], node.format)
    return (
        constant(top(node.format.bpp), node.format)
        if all(m == r for m, r in results.items())
        else None
    )


def _ordered(node: Node) -> Node | None:
    """A constant comes last, and otherwise the older operand first."""
    if node.op not in COMMUTATIVE:
        return None
    inputs = tuple(sorted(node.inputs, key=lambda each: (each.op == "constant", each.serial)))
    return make(node.op, inputs, (), node.format) if inputs != node.inputs else None


def _identity(node: Node) -> Node | None:
    match node.op, node.inputs:
        case _, [a, b] if node.op in _IDEMPOTENT and a is b:
            return a
        case _, [a, b] if node.op in _NEUTRAL and value_of(b) == _as_pixel(_NEUTRAL[node.op], node):
            return a
        case (("inf" | "sup" | "and" | "or"), [a, b]) if b.op == node.op and a in b.inputs:
            return b
        case (("inf" | "sup" | "and" | "or"), [a, b]) if a.op == node.op and b in a.inputs:
            return a
        case "not", [a] if a.op == "not":
            return a.inputs[0]
        case "threshold", [a] if _is_binary(a) and node.parameters == (const(1), top(a.format.bpp)):
            return a
        case "select", [condition, a, b] if a is b or isinstance(value_of(condition), Const):
            return b if value_of(condition) == const(0) else a
        case _, [a] if node.op in STEPS:
            shape, size = node.parameters
            is_centre = isinstance(shape, Const) and shape.value.points == ((0, 0),)
            return a if is_centre or known(size) == 0 else None
        case (("grow" | "shrink"), [a, b]) if a is b:
            return a
    return None


def _decided(node: Node) -> Node | None:
    match node.inputs:
        case (a, b) if a is b and node.op in _WITH_ITSELF:
            return constant(_as_pixel(_WITH_ITSELF[node.op], node), node.format)
        case (_, b) if node.op in _ABSORBING and value_of(b) == _as_pixel(
            _ABSORBING[node.op][0], node
        ):
            return constant(_as_pixel(_ABSORBING[node.op][1], node), node.format)
        case (a, _) if node.op in ("subsat", "mask") and value_of(a) == const(0):
            return a
    return None


def _as_sum(node: Node) -> Node | None:
    """Only for the wrapping difference."""
    bpp = known(node.format.bpp)
    if node.op != "sub" or not bpp or not isinstance(value := value_of(node.inputs[1]), Const):
        return None
    opposite = constant(-value.value % 2**bpp, node.format)
    return make("add", (node.inputs[0], opposite), (), node.format)


def _as_product(node: Node) -> Node | None:
    if node.op != "add" or node.inputs[0] is not node.inputs[1]:
        return None
    return make("mul", (node.inputs[0], constant(2, node.format)), (), node.format)


def merged_steps(node: Node, inner: Node) -> Node | None:
    """n passes and then m are n + m passes, for any shape."""
    if node.op not in STEPS or inner.op != node.op or inner.parameters[0] != node.parameters[0]:
        return None
    first, second = known(inner.parameters[1]), known(node.parameters[1])
    if first is None or second is None or first + second > MAX_SIZE:
        return None
    return apply(node.op, inner.inputs[0], node.parameters[0], first + second)
