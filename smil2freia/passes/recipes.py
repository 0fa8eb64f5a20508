"""Each operator of the graph as FREIA calls. Afterwards a node's name is that of a C function."""

from __future__ import annotations

from smil2freia.ir.graph import COMMUTATIVE, Node, Rebuilder, apply, known, make
from smil2freia.ir.scalars import Const, Expr, Op, Type, const, top
from smil2freia.ops.shapes import HEXAGON, plain_shape

_ATOMIC = frozenset(
    ["add", "sub", "mul", "addsat", "subsat", "div", "inf", "sup", "absdiff", "and", "or", "xor"]
)
_CONSTANT_FIRST = {"sub": "const_sub", "subsat": "const_subsat", "div": "const_div"}
_REGIONAL = {"lower_peaks": "regional_hminima", "fill_pits": "regional_hmaxima"}
_HEXAGON = plain_shape(HEXAGON)
COPY, FILL = "freia_aipo_copy", "freia_aipo_set_constant"


def works_in_place(function: str) -> bool:
    """Whether its output is also its first input, which is then not an argument."""
    return (
        "reconstruct" in function
        or "draw" in function
        or function in ("smil_paste", "smil_set_pixel")
    )


def is_pointwise(function: str) -> bool:
    return function.startswith("freia_aipo_") and not function.endswith(("_8c", "convolution"))


def value_of(node: Node) -> Expr | None:
    """Of a constant image."""
    return node.parameters[0] if node.op in ("constant", FILL) else None


def _sum(a: Expr, b: int) -> Expr:
    number = known(a)
    return (
        Op("+" if b > 0 else "-", (a, const(abs(b))), Type.INT)
        if number is None
        else const(number + b)
    )


def _aipo(name: str, *operands: Node | Expr | int) -> Node:
    return apply(f"freia_aipo_{name}", *operands)


def _between(a: Node, low: Expr | int, high: Expr | int | None = None) -> Node:
    return _aipo("threshold", a, low, top(a.format.bpp) if high is None else high, const(True))


def _atomic(name: str, a: Node, b: Node) -> Node:
    if (value := value_of(b)) is not None:
        return _aipo(f"{name}_const", a, value)
    if (value := value_of(a)) is not None:
        return _aipo(f"{name}_const" if name in COMMUTATIVE else _CONSTANT_FIRST[name], b, value)
    return _aipo(name, a, b)


def _clamped_product(a: Node, b: Node) -> Node:
    a, b = (b, a) if value_of(a) is not None else (a, b)
    factor, most = value_of(b), top(a.format.bpp)
    if factor is None:
        overflows = _between(_aipo("subsat", a, _aipo("const_div", b, most)), 1)
    elif known(factor) in (0, 1):
        return _atomic("mul", a, b)
    elif isinstance(factor, Const) and isinstance(most, Const):
        overflows = _between(a, most.value // factor.value + 1)
    else:
        is_zero = Op("==", (factor, const(0)), Type.BOOL)
        divisor = factor if known(factor) else Op("choose", (is_zero, const(1), factor), Type.INT)
        overflows = _between(a, _sum(Op("//", (most, divisor), Type.INT), 1))
    return _aipo("or", _atomic("mul", a, b), overflows)


def _less(a: Node, b: Node) -> Node:
    if (limit := value_of(b)) is not None:
        return _between(a, 0, _sum(limit, -1))
    if (limit := value_of(a)) is not None:
        return _between(b, _sum(limit, 1))
    return _between(_aipo("subsat", b, a), 1)


def _equal(a: Node, b: Node) -> Node:
    a, b = (b, a) if value_of(a) is not None else (a, b)
    value = value_of(b)
    return _between(_aipo("absdiff", a, b), 0, 0) if value is None else _between(a, value, value)


def _binarised_range(node: Node) -> tuple[Expr, Expr] | None:
    return (node.parameters[0], node.parameters[1]) if node.op == "freia_aipo_threshold" else None


def _not(a: Node) -> Node:
    match _binarised_range(a):
        case (low, high) if known(low) == 0:
            return _between(a.inputs[0], _sum(high, 1))
        case (low, high) if high == top(a.format.bpp):
            return _between(a.inputs[0], 0, _sum(low, -1))
    return _aipo("not", a)


def _mask(a: Node, mask: Node) -> Node:
    bounds = _binarised_range(mask)
    if bounds and bounds[0] == bounds[1]:
        return _aipo("replace_const", mask.inputs[0], a, bounds[0])
    if bounds and value_of(a) is not None:
        return _atomic("and", a, mask)
    if bounds and bounds == (const(1), top(mask.inputs[0].format.bpp)):
        return _aipo("mask", a, mask.inputs[0])
    is_inverse = mask.op == "freia_aipo_not" and _binarised_range(mask.inputs[0])
    return _aipo("replace_const", mask.inputs[0], a, 0) if is_inverse else _aipo("mask", a, mask)


def _select(condition: Node, yes: Node, no: Node) -> Node:
    kept = _mask(yes, condition)
    if (value := value_of(no)) is None:
        return _aipo("or", kept, _aipo("replace_const", condition, no, 0))
    return kept if known(value) == 0 else _aipo("or", kept, _mask(no, _between(condition, 0, 0)))


def _kernel(shape: Expr) -> Op:
    return Op("kernel", (shape,), Type.SHAPE)


def _connexity(shape: Expr) -> Expr:
    return (
        const(6 if shape.value.odd else 8)
        if isinstance(shape, Const)
        else Op("connexity", (shape,), Type.INT)
    )


def _is_square(shape: Expr) -> bool:
    return isinstance(shape, Const) and not shape.value.odd


def _steps(name: str, a: Node, shape: Expr, size: Expr) -> Node:
    if _is_square(shape):
        return apply(f"freia_cipo_{name}_generic_8c", a, _kernel(shape), size)
    return apply(f"freia_ecipo_{name}", a, _kernel(shape), _connexity(shape), size)


def _reconstruction(name: str, marker: Node, mask: Node, shape: Expr) -> Node:
    function = f"freia_cipo_geodesic_reconstruct_{name}"
    if _is_square(shape):
        return apply(f"{function}_generic_8c", marker, mask, _kernel(shape))
    if isinstance(shape, Const) and shape.value == _HEXAGON:
        return apply(function, marker, mask, 6)
    return apply(
        "smil_reconstruct", marker, mask, _kernel(shape), _connexity(shape), const(name == "erode")
    )


def _calls(node: Node, inputs: tuple[Node, ...]) -> Node:
    name, parameters = node.op, node.parameters
    match name, inputs:
        case "image", []:
            return node
        case "constant", []:
            return make(FILL, (), parameters, node.format)
        case _, [a, b] if name in _ATOMIC:
            return _atomic(name, a, b)
        case "mulsat", [a, b]:
            return _clamped_product(a, b)
        case "less", [a, b]:
            return _less(a, b)
        case "equal", [a, b]:
            return _equal(a, b)
        case "mask", [a, b]:
            return _mask(a, b)
        case "select", [a, b, c]:
            return _select(a, b, c)
        case "not", [a]:
            return _not(a)
        case "threshold", [a]:
            return _between(a, *parameters)
        case (("copy" | "cast" | "log2"), [_]):
            return make(f"freia_aipo_{name}", inputs, (), node.format)
        case (
            ("erode" | "dilate" | "open" | "close" | "gradient" | "open_tophat" | "close_tophat"),
            [a],
        ):
            return _steps(name, a, *parameters)
        case _, [a] if name in _REGIONAL:
            return apply(
                f"freia_cipo_{_REGIONAL[name]}_generic_8c", a, parameters[0], _kernel(parameters[1])
            )
        case (("grow" | "shrink"), [a, b]):
            return _reconstruction("dilate" if name == "grow" else "erode", a, b, parameters[0])
        case "mean", [a]:
            return _aipo("convolution", a, _kernel(parameters[0]), 3, 3)
        case "median", [a]:
            return _aipo("median_8c", a, _kernel(parameters[0]))
    return node.with_inputs(inputs)


def to_calls() -> Rebuilder:
    return Rebuilder(_calls)
