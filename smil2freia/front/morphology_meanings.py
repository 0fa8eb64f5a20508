"""SMIL's morphology. What fits a 3x3 kernel goes to FREIA, and the rest to the engine."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from smil2freia.front import elements, flow, numbers, pictures
from smil2freia.front.elements import always, has_centre, is_near, is_symmetric, transposed
from smil2freia.front.library import Call, meaning
from smil2freia.front.pictures import OK, flat, height, maximum, width
from smil2freia.front.pixel_meanings import engine
from smil2freia.front.values import Counting, Element, Picture, Scalar, Value, scalar
from smil2freia.ir.graph import Node, apply
from smil2freia.ir.scalars import Expr, Type, Var, const
from smil2freia.ir.statements import Field
from smil2freia.ops.shapes import CROSS, HEXAGON, SQUARE, Shape, kernel_of, plain_shape

Pair = tuple[Element, Element]
_ZERO, _ONE = scalar(0), scalar(1)
_MOST_UNROLLED = 16
_CONNEXITIES = {
    plain_shape(kind): number for kind, number in ((SQUARE, 8), (HEXAGON, 6), (CROSS, 4))
}


def _read(shape: Scalar) -> Expr:
    return const(plain_shape(shape.known.value)) if shape.known else shape.expr


def _reflected(shape: Scalar) -> Scalar:
    return shape if is_symmetric(shape) else transposed(shape)


def _steps(
    is_dilation: bool, a: Node, shape: Scalar, size: Scalar, border: Scalar | None = None
) -> Node:
    """The shape is not reflected."""
    name, neutral = ("dilate", _ZERO) if is_dilation else ("erode", maximum(a))
    if is_near(shape) and (border is None or (border.known or border.expr) == neutral.expr):
        return apply(name, a, _read(shape), size.expr)
    return engine(name, a, shape, size, border or neutral)


def _erode(a: Node, se: Element, border: Scalar | None = None) -> Node:
    return _steps(False, a, se.shape, se.size, border)


def _dilate(a: Node, se: Element, border: Scalar | None = None) -> Node:
    return _steps(True, a, _reflected(se.shape), se.size, border)


def _is_for_cipo(shape: Scalar) -> bool:
    """Whether FREIA's composed operators take it, and their differences cannot be negative."""
    return (
        bool(shape.known)
        and is_near(shape)
        and has_centre(shape)
        and not always(shape, lambda e: e.odd)
    )


def _open(a: Node, se: Element) -> Node:
    if is_near(se.shape):
        return apply("open", a, _read(se.shape), se.size.expr)
    return _dilate(_erode(a, se), se)


def _close(a: Node, se: Element) -> Node:
    if is_near(se.shape):
        return apply("close", a, _read(_reflected(se.shape)), se.size.expr)
    return _erode(_dilate(a, se), se)


@meaning("erode", "dilate")
def _elementary(call: Call, a: Node, out: Picture, se: Element, border: Scalar) -> Node:
    return (_erode if call.name == "erode" else _dilate)(a, se, border)


@meaning("open", "close")
def _filter(call: Call, a: Node, out: Picture, se: Element) -> Node:
    return (_open if call.name == "open" else _close)(a, se)


@meaning("gradient")
def _gradient(call: Call, a: Node, out: Picture, se: Element) -> Node:
    if _is_for_cipo(se.shape) and is_symmetric(se.shape):
        return apply("gradient", a, _read(se.shape), se.size.expr)
    return apply("subsat", _dilate(a, se), _erode(a, se))


@meaning("gradient")
def _gradient_of_two(
    call: Call, a: Node, out: Picture, dilation: Element, erosion: Element
) -> Node:
    return apply("subsat", _dilate(a, dilation), _erode(a, erosion))


@meaning("topHat", "dualTopHat")
def _top_hat(call: Call, a: Node, out: Picture, se: Element) -> Node:
    if call.name == "topHat":
        if _is_for_cipo(se.shape):
            return apply("open_tophat", a, _read(se.shape), se.size.expr)
        return apply("subsat", a, _open(a, se))
    if _is_for_cipo(se.shape):
        return apply("close_tophat", a, _read(_reflected(se.shape)), se.size.expr)
    return apply("subsat", _close(a, se), a)


# ---- Repetition ----


def _working_copy(call: Call, node: Node, name: str = "work") -> Picture:
    return call.context.put(
        Var(name, Type.IMAGE), pictures.pending(call.context, node, call.images["a"])
    )


def _repeated(call: Call, start: Node, count: Scalar, step: Callable[[Node, Scalar], Node]) -> Node:
    """step(so far, turn) for the turns from 1 to count."""
    if count.known and count.known.value <= (_MOST_UNROLLED if call.context.optimising else 1):
        for turn in range(1, count.known.value + 1):
            start = step(start, scalar(turn))
        return start
    work = _working_copy(call, start)
    stop = numbers.arithmetic(call.context, "+", count, _ONE)
    assert isinstance(stop, Scalar)
    flow.count(
        call.context,
        Counting(_ONE, stop, _ONE),
        lambda turn: pictures.write(call.context, work, step(work.node, turn)),
    )
    return work.node


def _until_stable(
    call: Call, start: Node, step: Callable[[Node], Node], *, may_cycle: bool = False
) -> Node:
    context, work = call.context, _working_copy(call, start)

    def turn() -> None:
        after = _working_copy(call, step(work.node), "next")
        is_stable = pictures.are_equal(context, after.node, work.node)
        pictures.write(context, work, after.node)
        context.branch(is_stable, lambda: context.jump(context.loops[-1][0]), lambda: None)

    if not may_cycle:
        flow.repeat(context, turn)
        return work.node
    kept = _working_copy(call, work.node, "kept")

    def watched_turn(count: Scalar) -> None:
        """Brent's method: a cycle comes back to the image that was kept at a power of two."""
        turn()
        context.require(
            numbers.negation(pictures.are_equal(context, work.node, kept.node)),
            "ValueError",
            f"{call.name}: the image never becomes stable: with this element it runs in a cycle",
        )
        low_bits = numbers.arithmetic(
            context, "&", count, numbers.arithmetic(context, "-", count, _ONE)
        )
        is_power = numbers.compare("==", low_bits, _ZERO)
        context.branch(is_power, lambda: pictures.write(context, kept, work.node), lambda: None)

    flow.count(context, Counting(_ONE, scalar(2**62), _ONE), watched_turn)
    return work.node


# ---- Geodesy ----


def _reconstructed(
    grows: bool, marker: Node, mask: Node, shape: Scalar, *, is_within: bool = False
) -> Node:
    """Values travel along the shape's offsets."""
    if not is_near(shape):
        return engine("build" if grows else "dual_build", marker, mask, shape)
    read = _reflected(shape)
    if read.known:
        read = scalar(read.known.value._replace(points=tuple({*read.known.value.points, (0, 0)})))
    start = marker if is_within else apply("inf" if grows else "sup", marker, mask)
    return apply("grow" if grows else "shrink", start, mask, _read(read))


@meaning("build", "binBuild", "dualBuild")
def _build(call: Call, a: Node, mask: Node, out: Picture, se: Element) -> Node:
    return _reconstructed(call.name != "dualBuild", a, mask, se.shape)


@meaning("geoDilate", "geoErode", "geoBuild", "geoDualBuild")
def _geodesic(call: Call, a: Node, mask: Node, out: Picture, se: Element) -> Node:
    grows = call.name in ("geoDilate", "geoBuild")
    clip, read = "inf" if grows else "sup", _reflected(se.shape) if grows else se.shape
    start = apply(clip, a, mask)
    if call.name in ("geoBuild", "geoDualBuild"):
        if se.size.known == _ONE.known and has_centre(read):
            return _reconstructed(grows, a, mask, _reflected(read))
        mask = _held(call, mask)
        return _until_stable(
            call,
            start,
            lambda now: apply(clip, _steps(grows, now, read, se.size), mask),
            may_cycle=not has_centre(read),
        )
    if not is_near(read) or (call.context.optimising and se.size.range[1] > 1):
        return engine("geo_dilate" if grows else "geo_erode", start, mask, read, se.size)
    mask = _held(call, mask)
    return _repeated(
        call,
        apply(clip, a, mask),
        se.size,
        lambda now, _: apply(clip, _steps(grows, now, read, _ONE), mask),
    )


def _held(call: Call, node: Node) -> Node:
    """So that a loop does not compute it in each turn."""
    return node if node.var else _working_copy(call, node, "mask").node


def _flattened(grows: bool, a: Node, by: Scalar, shape: Scalar) -> Node:
    if _is_for_cipo(shape):
        return apply("lower_peaks" if grows else "fill_pits", a, by.expr, _read(_reflected(shape)))
    marker = apply("subsat" if grows else "addsat", a, flat(by, a))
    return _reconstructed(grows, marker, a, shape, is_within=True)


def _extrema(grows: bool, a: Node, shape: Scalar, by: Scalar | None = None) -> Node:
    a = _flattened(grows, a, by, shape) if by else a
    return pictures.comparison(">" if grows else "<", a, _flattened(grows, a, _ONE, shape))


@meaning("hBuild", "hDualBuild")
def _h_build(call: Call, a: Node, height: Scalar, out: Picture, se: Element) -> Node:
    return _flattened(call.name == "hBuild", a, height, se.shape)


@meaning("maxima", "minima", "hMaxima", "hMinima")
@meaning("maximaLabeled", "minimaLabeled", "hMaximaLabeled", "hMinimaLabeled")
def _regional(call: Call, a: Node, out: Picture, se: Element, height: Scalar | None = None) -> Node:
    found = _extrema("axima" in call.name, a, se.shape, height)
    is_labelled = call.name.endswith("Labeled")
    return engine("label", found, se.shape, se.size, bpp=call.depth_of()) if is_labelled else found


def _build_open(a: Node, se: Element) -> Node:
    return _reconstructed(True, _erode(a, se), a, se.shape, is_within=has_centre(se.shape))


def _build_close(a: Node, se: Element) -> Node:
    return _reconstructed(False, _dilate(a, se), a, se.shape, is_within=has_centre(se.shape))


@meaning("buildOpen", "buildClose")
def _by_reconstruction(call: Call, a: Node, out: Picture, se: Element) -> Node:
    return (_build_open if call.name == "buildOpen" else _build_close)(a, se)


@meaning("asfOpen", "asfClose", "asBuildOpen", "asBuildClose")
def _alternating(call: Call, a: Node, out: Picture, se: Element) -> Node:
    filters = (_build_open, _build_close) if "Build" in call.name else (_open, _close)
    first, second = filters if call.name.endswith("Open") else filters[::-1]

    def step(now: Node, size: Scalar) -> Node:
        return second(first(now, Element(se.shape, size)), Element(se.shape, size))

    return _repeated(call, a, se.size, step)


@meaning("fillHoles", "levelPics")
def _from_the_edge(call: Call, a: Node, out: Picture, se: Element) -> Node:
    grows = call.name == "levelPics"
    corners = []
    for extent in (width(a), height(a)):  # the sides of a short axis are drawn off the image
        is_long = numbers.compare(">", extent, scalar(2))
        last = numbers.arithmetic(call.context, "-", extent, _ONE)
        assert isinstance(last, Scalar)
        corners.append(
            (numbers.choice(is_long, _ZERO, scalar(-1)), numbers.choice(is_long, last, extent))
        )
    (left, right), (top, bottom) = corners
    inside, edge = (_ZERO, maximum(a)) if grows else (maximum(a), _ZERO)
    outline = (each.expr for each in (left, top, right, bottom, edge))
    return _reconstructed(
        grows, apply("freia_common_draw_rect", flat(inside, a), *outline), a, se.shape
    )


# ---- Hit or miss ----


def _matches(a: Node, pair: Pair, border: Scalar = _ZERO) -> Node:
    return apply("inf", _erode(a, pair[0], border), _erode(apply("not", a), pair[1], border))


def _pairs(
    pairs: list[Pair] | None, foreground: Element | None, background: Element | None
) -> list[Pair]:
    return [(foreground, background)] if foreground and background else pairs or []


@meaning("hitOrMiss")
def _hit_or_miss(
    call: Call,
    a: Node,
    out: Picture,
    border: Scalar,
    pairs: list[Pair] | None = None,
    foreground: Element | None = None,
    background: Element | None = None,
) -> Node:
    found = [_matches(a, pair, border) for pair in _pairs(pairs, foreground, background)]
    result = found[0] if found else flat(0, a)
    for other in found[1:]:
        result = apply("sup", result, other)
    return result


@meaning("thin", "thick", "fullThin", "fullThick")
def _thinning(
    call: Call,
    a: Node,
    out: Picture,
    pairs: list[Pair] | None = None,
    foreground: Element | None = None,
    background: Element | None = None,
) -> Node:
    def once(now: Node) -> Node:
        for pair in _pairs(pairs, foreground, background):
            found = _matches(now, pair)
            now = (
                apply("sup", now, found)
                if "hick" in call.name
                else apply("inf", now, apply("not", found))
            )
        return now

    return _until_stable(call, a, once) if call.name.startswith("full") else once(a)


# ---- Ranks, distances and zones ----


@meaning("mean", "median")
def _average(call: Call, a: Node, out: Picture, se: Element) -> Node:
    if se.size.range[1] <= 1 and always(se.shape, lambda each: kernel_of(each) and not each.odd):
        return apply(call.name, a, _read(se.shape))
    if call.name == "mean":
        return engine("mean", a, se.shape, se.size)
    return engine("rank", a, se.shape, se.size, scalar(0.5))


@meaning("rank")
def _rank(call: Call, a: Node, out: Picture, fraction: Scalar, se: Element) -> Value:
    def write() -> Value:
        call.write(out, engine("rank", a, se.shape, se.size, fraction))
        return OK

    is_rank = numbers.both(
        numbers.compare(">=", fraction, _ZERO), numbers.compare("<=", fraction, _ONE)
    )
    return call.checked(is_rank, "the rank is not between 0 and 1", write)


@meaning("distance")
def _distance(call: Call, a: Node, out: Picture, se: Element) -> Node:
    if se.size.known != _ONE.known:
        return engine("sized_distance", a, se.shape, se.size, bpp=call.depth_of())
    shape: Shape | None = se.shape.known.value if se.shape.known else None
    connexity = shape and _CONNEXITIES.get(plain_shape(shape))
    if connexity and not call.context.optimising:
        return apply("smil_distance", a, connexity, bpp=call.depth_of())
    return engine("distance", a, se.shape, bpp=call.depth_of())


def _require_room(call: Call, count: Scalar, out: Picture) -> None:
    most = maximum(out.node)
    cure = '; make it with Image(a, "UINT16"), or first remove small zones'
    call.context.require(
        numbers.compare("<=", count, most),
        "ValueError",
        *("label: there are ", Field(count.expr), " zones, "),
        *("but the output cannot hold more than ", Field(most.expr), cure),
    )


@meaning("label", "labelWithArea")
def _label(call: Call, a: Node, out: Picture, se: Element) -> Any:
    count = OK
    if call.is_tested:
        count = pictures.measure(
            call.context,
            "smil_engine_count_zones",
            a,
            se.shape,
            se.size,
            name="count",
            bounds=(0, pictures.MOST_PIXELS),
        )
        if call.name == "label":  # also where the optimiser drops labels that nothing reads
            _require_room(call, count, out)
    name = "label" if call.name == "label" else "label_with_area"
    call.write(out, engine(name, a, se.shape, se.size, bpp=call.depth_of()))
    return count


@meaning("areaThreshold")
def _area_threshold(call: Call, a: Node, area: Scalar, out: Picture, keep_large: Scalar) -> Node:
    se = elements.default(call.context)
    least = numbers.choice(keep_large, area, _ZERO)
    most = numbers.choice(keep_large, scalar(pictures.MOST_PIXELS), area)
    return engine("area_threshold", a, se.shape, se.size, least, most)


@meaning("areaOpen", "areaClose")
def _area_filter(call: Call, a: Node, area: Scalar, out: Picture, se: Element) -> Node:
    return engine("area_open" if call.name == "areaOpen" else "area_close", a, se.shape, area)


@meaning("basins", "watershed")
def _flood(
    call: Call,
    a: Node,
    out: Picture,
    se: Element,
    markers: Node | None = None,
    basins: Picture | None = None,
) -> Value:
    if markers is None:
        minima = _extrema(False, a, se.shape)
        call.write(out, engine("watershed_of_zones", a, minima, se.shape, se.size))
        return OK

    def write() -> Value:
        result = engine(call.name, a, markers, se.shape, bpp=call.depth_of())
        if basins:  # both are computed before either is written, as an output may be an input
            result = _working_copy(call, result).node
            call.write(
                basins,
                engine("watershed_basins", a, markers, se.shape, bpp=call.depth_of("basins")),
            )
        call.write(out, result)
        return OK

    if call.name == "watershed":
        return write()
    is_labelled = numbers.compare("<", pictures.greatest(call.context, markers), maximum(markers))
    return call.checked(
        is_labelled, "a marker has the type's maximum; label the markers first", write
    )
