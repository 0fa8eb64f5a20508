"""Exact laws of the primitives. They apply as a node is made, from simplified inputs.

The laws of a single primitive are in its record. Only those that relate several are written here.
"""

from __future__ import annotations

from smil2freia.ir.graph import Format, Node, apply, constant, known, make
from smil2freia.ir.scalars import Const, Expr, const, top
from smil2freia.ops import terms
from smil2freia.ops.arithmetic import ADD, CAST, CONSTANT, COPY, MUL, NOT, SUB
from smil2freia.ops.selection import SELECT, THRESHOLD
from smil2freia.ops.shapes import MAX_SIZE
from smil2freia.ops.terms import Term
from smil2freia.passes.expansion import expanded
from smil2freia.passes.recipes import value_of
from smil2freia.passes.report import Report


class Simplifier:
    """Applies the laws to a node until none is left, and counts them in the report."""

    def __init__(self, report: Report) -> None:
        self._report = report

    def __call__(self, node: Node) -> Node:
        node = _in_one_format(node)
        if (parts := expanded(node, self)) is not None:
            self._report.count("expand a composed operator")
            return parts
        for name, law in (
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


def with_known_depth(format: Format, node: Node) -> Format:
    """Return the format, with the node's depth if that is a constant."""
    return format._replace(bpp=node.format.bpp) if isinstance(node.format.bpp, Const) else format


def _as_pixel(term: Term, node: Node) -> Expr:
    """Return a law's constant in the node's pixel type."""
    return top(node.format.bpp) if term is terms.TOP else const(term.value)


def _is_constant(image: Node, term: Term | None, node: Node) -> bool:
    return term is not None and value_of(image) == _as_pixel(term, node)


def _has_centre(shape: Expr) -> bool:
    return isinstance(shape, Const) and shape.value.has_centre


def _is_binary(node: Node) -> bool:
    """Tell whether each pixel is surely 0 or the maximum."""
    if node.primitive is NOT:
        return _is_binary(node.inputs[0])
    expression = node.primitive.expression
    return expression is not None and expression.op == "indicator"


def _in_one_format(node: Node) -> Node:
    """Spell the formats of a pointwise node and its constants alike, so that equal nodes meet."""
    images = [each for each in node.inputs if each.primitive is not CONSTANT]
    if len(node.inputs) < 2 or not images or not node.primitive.pixel:
        return node
    format = with_known_depth(images[0].format, node)
    inputs = (
        each if each in images else constant(each.parameters[0], format) for each in node.inputs
    )
    return make(node.op, tuple(inputs), node.parameters, format)


def _uncopied(node: Node) -> Node | None:
    """A copy is its input, and so is a cast to the same depth."""
    keeps_depth = node.primitive is CAST and node.format.bpp == node.inputs[0].format.bpp
    return node.inputs[0] if node.primitive is COPY or keeps_depth else None


def _folded(node: Node) -> Node | None:
    """A primitive of constant images is one, if it is the same at each depth that it may have."""
    values = [value_of(each) for each in node.inputs]
    if not values or None in values:
        return None
    if node.primitive.laws.keeps_constants and _has_centre(node.parameters[0]):
        return node.inputs[0]
    expression, bpp = node.primitive.expression, node.format.bpp
    if expression is None:
        return None
    results = {}
    for bits in [bpp.value] if isinstance(bpp, Const) else [8, 16]:
        most, operands = 2**bits - 1, []
        for each in filter(None, (*values, *node.parameters)):
            number = most if each == top(bpp) else known(each)
            if number is None:
                return None
            operands.append(number)
        results[most] = terms.evaluate(expression, most, operands)
    if len(set(results.values())) == 1:
        return constant(results.popitem()[1], node.format)
    if all(result == most for most, result in results.items()):
        return constant(top(bpp), node.format)
    return None


def _ordered(node: Node) -> Node | None:
    """Where operands commute, a constant comes last, and otherwise the older one comes first."""
    if not node.primitive.laws.commutative:
        return None
    inputs = tuple(sorted(node.inputs, key=lambda each: (each.primitive is CONSTANT, each.serial)))
    return make(node.op, inputs, (), node.format) if inputs != node.inputs else None


def _identity(node: Node) -> Node | None:
    """Return the earlier node that this one equals, if a law says so."""
    primitive, laws = node.primitive, node.primitive.laws
    is_semilattice = laws.idempotent and laws.commutative and laws.associative
    match node.inputs:
        case [a, b] if (laws.idempotent and a is b) or _is_constant(b, laws.neutral, node):
            return a
        case [a, b] if is_semilattice and b.primitive is primitive and a in b.inputs:
            return b
        case [a, b] if is_semilattice and a.primitive is primitive and b in a.inputs:
            return a
        case [a] if laws.involution and a.primitive is primitive:
            return a.inputs[0]
        case [a] if laws.adds_sizes:
            shape, size = node.parameters
            is_centre = isinstance(shape, Const) and shape.value.points == ((0, 0),)
            return a if is_centre or known(size) == 0 else None
        case [a] if primitive is THRESHOLD and _is_binary(a):
            return a if node.parameters == (const(1), top(a.format.bpp)) else None
        case [chooser, a, b] if primitive is SELECT:
            if a is b or isinstance(value_of(chooser), Const):
                return b if value_of(chooser) == const(0) else a
    return None


def _decided(node: Node) -> Node | None:
    """Return the constant image that this node equals, if a law says so."""
    laws = node.primitive.laws
    match node.inputs:
        case [a, b] if laws.with_itself and a is b:
            return constant(_as_pixel(laws.with_itself, node), node.format)
        case [_, b] if laws.absorbing and _is_constant(b, laws.absorbing[0], node):
            return constant(_as_pixel(laws.absorbing[1], node), node.format)
        case [a, _] if laws.keeps_zero and value_of(a) == const(0):
            return a
    return None


def _as_sum(node: Node) -> Node | None:
    """The wrapping difference a - c is the wrapping sum a + (-c)."""
    if node.primitive is not SUB:
        return None
    bpp, value = known(node.format.bpp), value_of(node.inputs[1])
    if not bpp or not isinstance(value, Const):
        return None
    opposite = constant(-value.value % 2**bpp, node.format)
    return make(ADD.name, (node.inputs[0], opposite), (), node.format)


def _as_product(node: Node) -> Node | None:
    """The wrapping sum a + a is the wrapping product a * 2."""
    if node.primitive is not ADD or node.inputs[0] is not node.inputs[1]:
        return None
    return make(MUL.name, (node.inputs[0], constant(2, node.format)), (), node.format)


def merged_steps(node: Node, inner: Node) -> Node | None:
    """Return one node for m steps and then n steps by the same shape, if both sizes are known."""
    if not node.primitive.laws.adds_sizes or inner.primitive is not node.primitive:
        return None
    (shape, size), (inner_shape, inner_size) = node.parameters, inner.parameters
    first, second = known(inner_size), known(size)
    if inner_shape != shape or first is None or second is None or first + second > MAX_SIZE:
        return None
    return apply(node.op, inner.inputs[0], shape, first + second)
