"""SMIL's functions of single pixels, its measures, and those that move or draw pixels."""

from __future__ import annotations

from typing import Any

from smil2freia.front import images, numbers, pictures
from smil2freia.front.library import Call, meaning
from smil2freia.front.pictures import OK, comparison, flat, height, maximum, width
from smil2freia.front.state import as_real
from smil2freia.front.values import TRUE, Items, Picture, Scalar, Traits, Value, scalar
from smil2freia.ir.graph import Format, Node, apply, constant
from smil2freia.ir.scalars import Op, Type
from smil2freia.smil._pixels import NO_OTSU_LEVEL

_ARITHMETIC = {
    "add": "addsat",
    "sub": "subsat",
    "mul": "mulsat",
    "mulNoSat": "mulsat",
    "div": "div",
    "addNoSat": "add",
    "subNoSat": "sub",
    "inf": "inf",
    "sup": "sup",
    "absDiff": "absdiff",
    "bitAnd": "and",
    "bitOr": "or",
    "bitXOr": "xor",
    "mask": "mask",
}
_COMPARISONS = {
    "equ": "==",
    "diff": "!=",
    "low": "<",
    "lowOrEqu": "<=",
    "grt": ">",
    "grtOrEqu": ">=",
}
_LOGIC = {"logicAnd": "and", "logicOr": "or", "logicXOr": "xor"}
_ZERO = scalar(0)


def _scalar(value: numbers.Number) -> Scalar:
    assert isinstance(value, Scalar)
    return value


def _sum(call: Call, op: str, a: Scalar, b: Scalar | int) -> Scalar:
    return _scalar(numbers.arithmetic(call.context, op, a, scalar(b) if isinstance(b, int) else b))


def _extreme(call: Call, op: str, a: Scalar, b: Scalar) -> Scalar:
    return _scalar(numbers.extreme(call.context, op, a, b))


def engine(name: str, *operands: Node | Scalar, bpp: Any = None) -> Node:
    parts = (each.expr if isinstance(each, Scalar) else each for each in operands)
    return apply(f"smil_engine_{name}", *parts, bpp=bpp)


@meaning(*_ARITHMETIC)
def _arithmetic(call: Call, a: Node, b: Node, out: Picture | None = None) -> Any:
    node = apply(_ARITHMETIC[call.name], a, b)
    return node if out else pictures.pending(call.context, node, call.images["a"])


@meaning("sub", "subNoSat")
def _from_constant(call: Call, value: Scalar, a: Node, out: Picture) -> Node:
    return apply(_ARITHMETIC[call.name], flat(value, a), a)


@meaning("mul")
def _scaled(call: Call, a: Node, factor: Scalar, out: Picture) -> Node:
    if isinstance(factor.expr, Op) and factor.expr.name == "float":
        whole = Scalar(factor.expr.arguments[0])
    elif factor.known and factor.known.value.is_integer() and abs(factor.known.value) < 2**63:
        whole = scalar(int(factor.known.value))
    else:
        return engine("scale", a, factor)
    clamped = _extreme(call, ">", _extreme(call, "<", numbers.as_int(whole), maximum(a)), _ZERO)
    return apply("mulsat", a, flat(call.context.simple(clamped, "factor"), a))


@meaning(*_COMPARISONS)
def _compared(call: Call, a: Node, b: Node, out: Picture | None = None) -> Any:
    return (
        comparison(_COMPARISONS[call.name], a, b) if out else pictures.are_equal(call.context, a, b)
    )


@meaning(*_LOGIC)
def _logic(call: Call, a: Node, b: Node, out: Picture) -> Node:
    return apply(_LOGIC[call.name], apply("inf", a, flat(1, a)), apply("inf", b, flat(1, b)))


@meaning("inv", "clone")
def _unary(call: Call, a: Node, out: Picture) -> Node:
    return apply("not", a) if call.name == "inv" else a


@meaning("fill")
def _fill(call: Call, out: Picture, value: Scalar) -> Node:
    return flat(value, out.node)


@meaning("cast")
def _cast(call: Call, a: Node, out: Picture) -> Node:
    def ratio(one: Node, other: Node) -> Scalar:
        is_deeper = numbers.compare(">", pictures.depth(one), pictures.depth(other))
        return numbers.choice(is_deeper, scalar(257), scalar(1))

    if call.converted(a) is a:
        return a
    down, up = ratio(a, out.node), ratio(out.node, a)
    node = call.converted(a if down == scalar(1) else apply("div", a, flat(down, a)))
    return node if up == scalar(1) else apply("mul", node, flat(up, node))


def _binary_in_output(call: Call, binary: Node, source: str = "a") -> Node:
    """A node of zeros and maxima, with the output's depth and maximum."""
    node = call.converted(binary, source)
    is_narrowed = pictures.depth(node).known == scalar(8).known
    return (
        node if node is binary or is_narrowed else apply("threshold", node, 1, maximum(node).expr)
    )


@meaning("test")
def _test(call: Call, condition: Node, yes: Node, no: Node, out: Picture) -> Node:
    if call.converted(condition, "condition") is not condition:
        condition = call.converted(apply("inf", condition, flat(1, condition)), "condition")
    return apply("select", condition, yes, no)


@meaning("compare")
def _compare(call: Call, a: Node, op: Scalar, b: Node, yes: Node, no: Node, out: Picture) -> Value:
    def by(names: list[str]) -> Value:
        def write() -> Value:
            call.write(out, apply("select", call.converted(comparison(names[0], a, b)), yes, no))
            return OK

        is_it = numbers.compare("==", op, scalar(names[0]))
        if len(names) == 1:
            return call.checked(
                is_it, f"the comparison is not one of {' '.join(numbers.COMPARISONS)}", write
            )
        return call.context.branch(is_it, write, lambda: by(names[1:]))

    return by(list(numbers.COMPARISONS))


@meaning("threshold")
def _threshold(
    call: Call,
    a: Node,
    low: Scalar,
    out: Picture,
    high: Scalar | None = None,
    inside: Scalar | None = None,
    outside: Scalar | None = None,
) -> None:
    def write(binary: Node) -> None:
        if inside and outside:
            chosen = call.converted(binary)
            call.write(out, apply("select", chosen, flat(inside, chosen), flat(outside, chosen)))
        else:
            call.write(out, _binary_in_output(call, binary))

    most = high or maximum(a)
    call.context.branch(
        numbers.compare("<=", low, most) if high else TRUE,
        lambda: write(apply("threshold", a, low.expr, most.expr)),
        lambda: write(apply("not", apply("threshold", a, most.expr, low.expr))),
    )


@meaning("threshold", "otsuThreshold")
def _otsu(call: Call, a: Node, out: Picture) -> Value:
    level = pictures.measure(call.context, "smil_engine_otsu", a, name="level", bounds=(0, 65535))

    def write() -> Value:
        _threshold(call, a, level, out)
        return OK if call.name == "threshold" else level

    if call.name == "otsuThreshold":
        return write()
    return call.checked(numbers.compare("!=", level, _ZERO), NO_OTSU_LEVEL, write)


@meaning("stretchHistogram")
def _stretch(
    call: Call,
    a: Node,
    out: Picture,
    out_low: Scalar,
    out_high: Scalar,
    low: Scalar | None = None,
    high: Scalar | None = None,
) -> Node:
    low, high = low or pictures.least(call.context, a), high or pictures.greatest(call.context, a)
    return engine("stretch", a, low, high, out_low, out_high, bpp=call.depth_of())


@meaning("log")
def _log(call: Call, a: Node, out: Picture, base: Scalar) -> Any:
    if base.known and base.known.value == 2:
        return call.converted(apply("log2", a))

    def write() -> Value:
        call.write(out, engine("log", a, base, bpp=call.depth_of()))
        return OK

    is_base = numbers.both(
        numbers.compare(">=", base, _ZERO), numbers.compare("!=", base, scalar(1))
    )
    return call.checked(is_base, "a logarithm's base must be 2 or more", write)


@meaning("sqrt", "exp", "pow")
def _curve(call: Call, a: Node, out: Picture, exponent: Scalar | None = None) -> Node:
    return engine(call.name, a, *([exponent] if exponent else []), bpp=call.depth_of())


# ---- Measures ----


@meaning("vol", "area")
def _total(call: Call, a: Node) -> Scalar:
    if call.name == "vol":
        return as_real(pictures.volume(call.context, a))
    count = pictures.volume(call.context, apply("inf", a, flat(1, a)))
    return Scalar(count.expr, bounds=(0, pictures.MOST_PIXELS))


@meaning("minVal", "maxVal", "rangeVal")
def _range(call: Call, a: Node, only_non_zero: Scalar) -> Value:
    def least_non_zero() -> Scalar:  # 0 wraps round to the top
        found = pictures.least(call.context, apply("sub", a, flat(1, a)))
        return _extreme(call, "<", _sum(call, "+", found, 1), maximum(a))

    found: list[Value] = []
    if call.name != "maxVal":
        found.append(
            call.context.branch(
                only_non_zero, least_non_zero, lambda: pictures.least(call.context, a)
            )
        )
    if call.name != "minVal":
        found.append(pictures.greatest(call.context, a))
    return Items(tuple(found)) if len(found) == 2 else found[0]


@meaning("meanVal")
def _spread(call: Call, a: Node, only_non_zero: Scalar) -> Items:
    return Items(
        tuple(
            pictures.measure(
                call.context,
                f"smil_engine_{name}",
                a,
                only_non_zero,
                name=name,
                bounds=(0.0, 65535.0),
            )
            for name in ("mean_value", "deviation")
        )
    )


# ---- Files, windows and drawing ----


@meaning("read", "write")
def _file(call: Call, name: Scalar, image: Picture) -> Scalar:
    action = images.load_into if call.name == "read" else images.save
    return action(call.context, image, name, is_tested=call.is_tested)


def _pasted(base: Node, a: Node, *window: Scalar) -> Node:
    return apply("smil_paste", base, a, *(each.expr for each in window))


@meaning("copy")
def _copy(call: Call, a: Picture, out: Picture) -> None:
    context, size = call.context, call.context.traits(a).size
    if size == context.traits(out).size:
        return pictures.write(context, out, call.converted(a.node))
    corner = _pasted(out.node, a.node, _ZERO, _ZERO, width(a.node), height(a.node), _ZERO, _ZERO)
    context.branch(
        pictures.have_one_depth(context, a, out),
        lambda: pictures.write(context, out, a.node, size),
        lambda: pictures.write(context, out, corner),
    )


@meaning("copy")
def _copy_window(
    call: Call,
    a: Node,
    out: Picture,
    out_x: Scalar,
    out_y: Scalar,
    x: Scalar = _ZERO,
    y: Scalar = _ZERO,
    width: Scalar | None = None,
    height: Scalar | None = None,
) -> None:
    size = width or pictures.width(a), height or pictures.height(a)
    pictures.write(call.context, out, _pasted(out.node, a, x, y, *size, out_x, out_y))


@meaning("crop")
def _crop(
    call: Call,
    a: Picture,
    x: Scalar,
    y: Scalar,
    width: Scalar,
    height: Scalar,
    out: Picture | None = None,
) -> Value:
    context, target = call.context, out or a
    pictures.require_one_depth(context, (a, target))
    limits = pictures.width(a.node), pictures.height(a.node)

    def write() -> Value:
        w, h = (
            context.held(_extreme(call, "<", wanted, _sum(call, "-", limit, start)), "extent")
            for wanted, limit, start in zip((width, height), limits, (x, y), strict=True)
        )
        assert isinstance(w, Scalar) and isinstance(h, Scalar)
        base = constant(0, Format(a.node.format.bpp, w.expr, h.expr))
        pictures.write(context, target, _pasted(base, a.node, x, y, w, h, _ZERO, _ZERO), object())
        return OK

    is_inside = numbers.both(numbers.compare("<", x, limits[0]), numbers.compare("<", y, limits[1]))
    return call.checked(is_inside, "the corner is outside the image", write)


@meaning("translate")
def _translate(
    call: Call, a: Node, dx: Scalar, dy: Scalar, out: Picture | None = None, border: Scalar = _ZERO
) -> Any:
    start = [_extreme(call, ">", _sum(call, "-", _ZERO, each), _ZERO) for each in (dx, dy)]
    end = [_extreme(call, ">", each, _ZERO) for each in (dx, dy)]
    node = _pasted(flat(border, a), a, *start, width(a), height(a), *end)
    return (
        node
        if out
        else Picture(node, Traits(call.context.traits(call.images["a"]).depth, call.size))
    )


@meaning("vertFlip", "horizFlip")
def _flip(call: Call, a: Node, out: Picture) -> Node:
    return engine("flip", a, scalar(call.name == "vertFlip"))


@meaning("drawLine")
def _line(
    call: Call, out: Picture, x0: Scalar, y0: Scalar, x1: Scalar, y1: Scalar, value: Scalar
) -> Node:
    return apply(
        "freia_common_draw_line", out.node, *(each.expr for each in (x0, y0, x1, y1, value))
    )


@meaning("drawRectangle")
def _rectangle(
    call: Call,
    out: Picture,
    x: Scalar,
    y: Scalar,
    width: Scalar,
    height: Scalar,
    value: Scalar,
    fill: Scalar,
) -> None:
    context = call.context
    limits = pictures.width(out.node), pictures.height(out.node)
    near = [context.simple(_extreme(call, ">", each, _ZERO), "corner") for each in (x, y)]
    far = [
        context.simple(
            _sum(call, "-", _extreme(call, "<", _sum(call, "+", start, extent), limit), 1), "corner"
        )
        for start, extent, limit in zip((x, y), (width, height), limits, strict=True)
    ]
    is_seen = numbers.both(*(numbers.compare("<=", *pair) for pair in zip(near, far, strict=True)))
    # Without a branch, which would end the optimiser's run: an empty one is drawn off the image.
    is_seen = context.simple(is_seen, "is_seen")
    corners = [numbers.choice(is_seen, each, scalar(-1)).expr for each in (*near, *far)]

    def draw(name: str) -> None:
        call.write(out, apply(f"freia_common_draw_{name}", out.node, *corners, value.expr))

    context.branch(fill, lambda: draw("filled_rect"), lambda: draw("rect"))


@meaning("gaussianFilter")
def _gaussian(call: Call, a: Node, radius: Scalar, out: Picture) -> Value:
    def write() -> Value:
        call.write(out, engine("gaussian", a, radius))
        return OK

    return call.checked(numbers.compare(">=", radius, _ZERO), "the radius is negative", write)


@meaning("horizConvolve", "vertConvolve", "convolve")
def _convolve(call: Call, a: Node, kernel: list[Scalar], out: Picture) -> Node:
    if len(kernel) % 2 == 0:
        call.context.refuse("a kernel needs an odd number of weights")
    weights = numbers.call("reals", Type.FLOAT, *kernel)
    for is_vertical in {"horizConvolve": [False], "vertConvolve": [True]}.get(
        call.name, [True, False]
    ):
        a = engine("convolve", a, scalar(is_vertical), weights, scalar(len(kernel)))
    return a
