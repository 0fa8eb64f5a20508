"""Guards are chosen by a pass, from the operands' ranges, and the printers only spell them."""

import pytest

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, make, var, with_bounds
from hisui.ir.ops import Guard, Op
from hisui.ir.types import F32, F64, I32, U8
from hisui.loops.gpu.guards import guard_for_device
from hisui.loops.guards import guard_operations
from hisui.loops.nodes import Let
from hisui.loops.vectors import Address, Pointer, Prefetch
from hisui.schedule.gpu.profile import Contraction, Profile
from hisui.targets.cpu.expressions import node_text
from hisui.targets.gpu.expressions import Expressions

A, ANY, SMALL, REAL = var("a", I32), var("n", I32), var("k", I32, (1, 9)), var("r", F32)


def after(guard, value, *settings):
    function = s.Function("f", (), (), (Let(var("t", value.type), value),))
    return guard(function, *settings).body[0].value


@pytest.mark.parametrize(
    ("value", "guards", "text"),
    [
        (A / ANY, Guard.DIVISOR, "divide(a, b)"),
        (A / SMALL, Guard.NONE, "(a / b)"),
        (make(Op.MOD, A, -SMALL), Guard.DIVISOR, "modulo(a, b)"),
        (REAL / REAL, Guard.NONE, "(a / b)"),
        (A << ANY, Guard.SHIFT_COUNT, "(a << (b & 31))"),
        (A >> SMALL, Guard.NONE, "(a >> b)"),
        (A + ANY, Guard.NONE, "(a + b)"),
    ],
)
def test_on_the_cpu(value, guards, text):
    node = after(guard_operations, value)
    assert (node.guards, node_text(node, ["a", "b"])) == (guards, text)


@pytest.mark.parametrize(
    ("value", "guards", "text"),
    [
        (A + ANY, Guard.OVERFLOW, "(int)((uint)a + b)"),
        (SMALL + SMALL, Guard.NONE, "(a + b)"),
        (A << ANY, Guard.SHIFT_COUNT | Guard.OVERFLOW, "(int)((uint)a << (b & 31))"),
        (A / ANY, Guard.DIVISOR, "divide_int(a, b)"),
    ],
)
def test_on_a_device(value, guards, text):
    node = after(guard_for_device, value, Profile())
    assert (node.guards, Expressions({}).node_text(node, ["a", "b"])) == (guards, text)


def test_a_printer_does_not_look_at_ranges():
    assert node_text(A / ANY, ["a", "b"]) == Expressions({}).node_text(A / ANY, ["a", "b"])
    assert node_text(A / ANY, ["a", "b"]) == "(a / b)"


def test_a_promised_range_outlasts_the_guards_below_it():
    node = after(guard_for_device, with_bounds(A / ANY + A, 0, 99), Profile())
    assert (node.guards, node.args[0].guards) == (Guard.NONE, Guard.DIVISOR)


def test_the_operands_of_vector_nodes_are_guarded_too():
    fetch = Prefetch(Address(Pointer("row", U8), A / ANY, 0), level=1)
    (found,) = guard_operations(s.Function("f", (Buffer("b", U8),), (), (fetch,))).body
    assert found.address.offset.guards == Guard.DIVISOR


def test_a_loose_device_divides_in_doubles_and_stores_its_products():
    loose = Profile(divides_exactly=False, contraction=Contraction.UNLESS_STORED)
    quotient = after(guard_for_device, REAL / REAL, loose)
    assert (quotient.op, quotient.guards, quotient.args[0].type) == (Op.CAST, Guard.ROUNDING, F64)
    assert after(guard_for_device, REAL * REAL, Profile()).guards == Guard.NONE
