"""Image(), and an image's operators and methods."""

from __future__ import annotations

from pathlib import PurePosixPath

from smil2freia import _core, smil
from smil2freia.front import numbers, pictures
from smil2freia.front.context import Context
from smil2freia.front.pictures import OK, flat, height, maximum, pending, width, write
from smil2freia.front.values import (
    FALSE,
    NONE,
    Items,
    Maybe,
    Mixed,
    Picture,
    Scalar,
    Traits,
    Value,
    describe,
    is_a,
    is_number,
    is_whole,
    scalar,
)
from smil2freia.ir.graph import Format, Node, apply, constant, make
from smil2freia.ir.scalars import Op, Type, Var
from smil2freia.ir.statements import Load, Save
from smil2freia.ops.arithmetic import INFIX
from smil2freia.ops.drawing import SET_PIXEL
from smil2freia.ops.measures import GET_PIXEL, LEAST
from smil2freia.ops.status import RES_ERR
from vsoc.support.diagnostics import did_you_mean

_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}
_DEPTHS = {"UINT8": 8, "UINT16": 16}
_OTHER_FORMATS = frozenset(
    [".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".gif", ".npy", ".webp", ".vtk"]
)


def operator(context: Context, op: str, a: Value, b: Value, *, in_place: bool = False) -> Value:
    if op in _MIRRORED and not isinstance(a, Picture):
        op, a, b = _MIRRORED[op], b, a
    if not isinstance(a, Picture):
        context.refuse(f"{describe(a)} cannot be on the left of an image", "put the image first")
    if op in ("<<", ">>"):
        return _transfer(context, op, a, b)
    if op in ("==", "!=") and not isinstance(b, Picture) and not is_number(b):
        return scalar(op == "!=")
    if op not in INFIX:
        context.refuse(f"SMIL's images have no `{op}`", "use smil.bitXOr" if op == "^" else None)
    if isinstance(b, Picture):
        pictures.require_one_depth(context, (a, b))
        pictures.with_one_size(context, (a, b), lambda: NONE, is_tested=False)
    right = (
        b.node if isinstance(b, Picture) else flat(pictures.pixel_value(context, b, a.node), a.node)
    )
    node = pictures.infix(a.node, op, right)
    if not in_place:
        return pending(context, node, a)
    write(context, a, node)
    return a


def _transfer(context: Context, op: str, a: Picture, b: Value) -> Picture:
    a = context.state.picture(context.variable(a))
    if isinstance(b, Scalar) and is_a(b, Type.STR):
        (load_into if op == "<<" else save)(context, a, b, is_tested=False)
    elif op == ">>":
        context.refuse("`image >> name` saves the image; it is not a shift")
    elif isinstance(b, Picture):
        pictures.require_one_depth(context, (a, b))
        write(context, a, b.node, context.traits(b).size)
    else:
        write(context, a, flat(pictures.pixel_value(context, b, a.node), a.node))
    return a


def truth(context: Context, a: Picture) -> Scalar:
    return numbers.compare("==", pictures.measure(context, LEAST, a.node), maximum(a.node))


# ---- Files ----


def _check_name(context: Context, path: Scalar, *, is_written: bool) -> None:
    if not path.known or path.known.value.startswith("/dev/"):  # such as /dev/stdout
        return
    suffix = PurePosixPath(path.known.value).suffix.lower()
    if suffix in _OTHER_FORMATS or (is_written and suffix not in (".png", ".pgm")):
        context.refuse(f"a compiled program has only PNG and PGM files, not '{suffix}'")


def _status(context: Context, is_tested: bool) -> tuple[Var | None, Scalar]:
    context.has_statuses |= is_tested
    var = Var("status", Type.INT) if is_tested else None
    return var, Scalar(var, bounds=(RES_ERR, 1)) if var else OK


def load_into(context: Context, image: Picture, path: Scalar, *, is_tested: bool) -> Scalar:
    _check_name(context, path, is_written=False)
    var, (status, result) = context.variable(image), _status(context, is_tested)
    bpp = context.state.picture(var).node.format.bpp
    context.emit(Load(None, var, path.expr, bpp, status))
    pictures.set_size(context, var, object())
    return result


def save(context: Context, image: Picture, path: Scalar, *, is_tested: bool) -> Scalar:
    _check_name(context, path, is_written=True)
    status, result = _status(context, is_tested)
    context.emit(Save(image.node, path.expr, status))
    return result


# ---- Making images ----


def _named_depth(context: Context, name: Value) -> tuple[Scalar, object]:
    """Return the depth that a type's name stands for, and its token."""
    if not (isinstance(name, Scalar) and name.type is Type.STR):
        context.refuse(f"an image's type is a string, not {describe(name)}")
    if name.known:
        if name.known.value not in _DEPTHS:
            context.refuse(f"the type '{name.known.value}' is not UINT8 or UINT16")
        return scalar(_DEPTHS[name.known.value]), _DEPTHS[name.known.value]
    if isinstance(name.expr, Op) and name.expr.name == "type_name":
        bpp = name.expr.arguments[0]
        alike = (t.depth for var, t in context.state.traits.items() if Format.of(var).bpp == bpp)
        return Scalar(bpp, bounds=(8, 16)), next(alike, object())
    is_narrow, is_wide = (numbers.compare("==", context.simple(name), scalar(e)) for e in _DEPTHS)
    context.require(
        numbers.either(is_narrow, is_wide), "ValueError", "the type is not UINT8 or UINT16"
    )
    return context.simple(numbers.choice(is_narrow, scalar(8), scalar(16)), "depth"), object()


def _size(context: Context, values: list[Value]) -> tuple[Scalar, Scalar, object]:
    """Return a width, a height and the token of that size."""
    if len(values) not in (2, 3):
        context.refuse("an image's size is a width and a height")
    if len(values) == 3:
        numbers.within(context, values[2], 1, 1, "the depth of a 2D image")
    w, h = (numbers.within(context, each, 0, _core.MAX_EXTENT, "a size") for each in values[:2])
    if w.known and h.known:
        return w, h, (w.known.value, h.known.value)
    alike = (
        t.size for var, t in context.state.traits.items() if Format.of(var)[1:] == (w.expr, h.expr)
    )
    return w, h, next(alike, object())


def _is_type_name(value: Value) -> bool:
    if not isinstance(value, Scalar):
        return False
    named = value.known and value.known.value in (*_DEPTHS, "UINT32", "RGB")
    return bool(named) or (isinstance(value.expr, Op) and value.expr.name == "type_name")


def construct(
    context: Context,
    fixed: str | None,
    arguments: list[Value],
    keywords: dict[str, Value],
    *,
    is_tested: bool,
) -> Value:
    """Translate a call of `Image`, or of a subclass whose type is `fixed`."""
    if unknown := set(keywords) - {"imtype", "clone"}:
        context.refuse(f"Image has no argument '{min(unknown)}'", "it has imtype= and clone=")
    given = [context.usable(each) for each in arguments]
    name = context.usable(keywords.get("imtype", NONE))
    clone = bool(context.constant(keywords.get("clone", FALSE), "`clone`"))
    if len(given) == 2 and isinstance(given[0], Picture) and is_a(given[1], Type.BOOL):
        flag = given.pop()
        clone |= bool(fixed and context.constant(flag, "whether to copy"))
    if given and is_a(given[-1], Type.STR) and (len(given) > 1 or _is_type_name(given[0])):
        name = given.pop()
    name = scalar(fixed) if fixed else name
    bpp, token = (None, None) if name == NONE else _named_depth(context, name)

    match given:
        case [Picture() as model]:
            traits, format = context.traits(model), model.node.format
            format = format._replace(bpp=bpp.expr) if bpp else format
            is_alike = token in (None, traits.depth)
            node = (
                make("copy" if is_alike else "cast", (model.node,), (), format)
                if clone
                else constant(0, format)
            )
            return Picture(node, Traits(token or traits.depth, traits.size))
        case [Scalar() as path] if path.type is Type.STR:
            return _loaded(context, path, bpp or scalar(0), token or object(), is_tested=is_tested)
        case [other]:
            context.refuse(f"Image cannot be made from {describe(other)}")
    w, h, size = _size(context, given or [scalar(256), scalar(256)])
    return Picture(
        constant(0, Format((bpp or scalar(8)).expr, w.expr, h.expr)), Traits(token or 8, size)
    )


def _loaded(
    context: Context, path: Scalar, bpp: Scalar, token: object, *, is_tested: bool
) -> Value:
    _check_name(context, path, is_written=False)
    var, (status, result) = Var("loaded", Type.IMAGE), _status(context, is_tested)
    context.emit(Load(var, None, path.expr, bpp.expr, status))
    context.state.traits[var] = Traits(token, object(), context.new_origin())
    picture = context.state.picture(var)
    return Maybe(picture, numbers.compare("==", result, OK), or_none=True) if is_tested else picture


# ---- Methods ----


def _place(context: Context, node: Node, coordinates: list[Value]) -> tuple[Scalar, Scalar]:
    if len(coordinates) not in (1, 2):
        context.refuse("a pixel is named by x and y, or by one index")
    given = [numbers.within(context, each, 0, 2**63 - 1, "a coordinate") for each in coordinates]
    if len(given) == 2:
        return given[0], given[1]
    columns = numbers.extreme(context, ">", width(node), scalar(1))
    x, y = (numbers.arithmetic(context, op, given[0], columns) for op in ("%", "//"))
    assert isinstance(x, Scalar) and isinstance(y, Scalar)
    return context.simple(x, "x"), context.simple(y, "y")


def get_pixel(context: Context, image: Picture, coordinates: list[Value]) -> Scalar:
    x, y = _place(context, image.node, coordinates)
    return pictures.measure(context, GET_PIXEL, image.node, x.expr, y.expr)


def set_pixel(
    context: Context, image: Picture, arguments: list[Value], *, is_tested: bool
) -> Value:
    node = context.state.picture(context.variable(image)).node
    x, y = _place(context, node, arguments[:-1])
    value = pictures.pixel_value(context, arguments[-1], node)

    def inside() -> Value:
        write(context, Picture(node), apply(SET_PIXEL.name, node, x.expr, y.expr, value.expr))
        return OK

    fits = numbers.both(numbers.compare("<", x, width(node)), numbers.compare("<", y, height(node)))
    message = ("setPixel: the pixel is outside the image",)
    return pictures.checked(context, fits, RES_ERR, message, inside, is_tested=is_tested)


def _set_size(context: Context, image: Picture, given: list[Value]) -> Value:
    if len(given) == 1 and isinstance(model := given[0], Picture):
        w, h, size = width(model.node), height(model.node), context.traits(model).size
    else:
        w, h, size = _size(context, given)
    node = image.node
    if size != context.traits(image).size:
        same = numbers.both(
            numbers.compare("==", w, width(node)), numbers.compare("==", h, height(node))
        )
        zeros = constant(0, Format(node.format.bpp, w.expr, h.expr))
        context.branch(
            numbers.negation(same), lambda: write(context, image, zeros, size), lambda: None
        )
        pictures.set_size(context, context.variable(image), size)
    return OK


def _getter(context: Context, image: Picture, name: str) -> Value | None:
    node = image.node
    bpp = pictures.depth(node)
    if name == "getPixelCount":
        return numbers.arithmetic(context, "*", width(node), height(node))
    if name == "getTypeAsString":
        return (
            scalar(f"UINT{bpp.known.value}")
            if bpp.known
            else numbers.call("type_name", Type.STR, bpp)
        )
    found: dict[str, Value] = {
        "getWidth": width(node),
        "getHeight": height(node),
        "getDepth": scalar(1),
        "getDimension": scalar(2),
        "getSize": Items((width(node), height(node), scalar(1)), is_list=True),
        "getDataTypeMin": scalar(0),
        "getDataTypeMax": maximum(node),
        "clone": pending(context, apply("copy", node), image),
    }
    return found.get(name)


def method(
    context: Context, image: Picture, name: str, arguments: list[Value], *, is_tested: bool
) -> Value:
    given = [context.usable(each) for each in arguments]
    if not given and (result := _getter(context, image, name)):
        return result
    if name == "setName" and context.is_hosted:
        context.refuse("a jitted function cannot name an image")
    match name, given:
        case (("show" | "showLabel" | "setName"), _):
            return NONE
        case (("load" | "save"), [Scalar() as path]) if path.type is Type.STR:
            return (load_into if name == "load" else save)(
                context, image, path, is_tested=is_tested
            )
        case "clone", [Picture() as other]:
            return _transfer(context, "<<", image, other)
        case "getPixel", _:
            return get_pixel(context, image, given)
        case "setPixel", [_, _, *_]:
            return set_pixel(context, image, given, is_tested=is_tested)
        case "setSize", [first, *_] if isinstance(first, Picture | Mixed) or is_whole(first):
            return _set_size(context, context.state.picture(context.variable(image)), given)
    names = [each for each in dir(smil.Image) if not each.startswith("_")]
    if name not in names:
        context.refuse(f"an image has no method `{name}`", did_you_mean(name, names))
    kinds = ", ".join(map(describe, given))
    context.refuse(f"`{name}({kinds})` of an image cannot be compiled")
