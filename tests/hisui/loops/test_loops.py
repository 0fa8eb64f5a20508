"""The loop IR: what its passes make, and what its verifier refuses."""

import numpy as np
import pytest
from oracles.hisui_twin import lowered_parts

import hisui
from hisui.driver.passes import lower_for_cpu, schedule_for_cpu
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Buffer, const, var
from hisui.ir.ops import Op
from hisui.ir.types import I8, I16, I32, I64, U8, U16
from hisui.ir.verifier import InvalidIR
from hisui.loops.cpu.parallel import RunParts
from hisui.loops.nodes import Block, Let, Local, Poll, Range, Unrolling, While
from hisui.loops.scalar import add_polls
from hisui.loops.unroll import unroll_loops
from hisui.loops.vectors import (
    Address,
    Operation,
    Pointer,
    Register,
    StackArray,
    VectorAssign,
    VectorLet,
    VectorLocal,
    VectorOp,
    VectorStore,
)
from hisui.loops.verifier import verify_loops

N, K = var("n", I32), var("k", I32)
BYTES, RESULT, ROW = Register("bytes", U8), Register("result", U8), Pointer("row", U16)


def function(*body):
    return s.Function("f", (N,), (), body)


def loops_of(body):
    """Return every statement of the loop IR of a block over an RGB image."""
    source = f"(image)a > main > (image)b {{ b = blank(a); (pixel)p@a {{ {body} }} }}"
    (lowered,) = lowered_parts(hisui.compile(source).main, (np.zeros((9, 9, 3), np.uint8),))
    return list(s.walk(lower_for_cpu(schedule_for_cpu(lowered.function, 32)).body))


def operations(value):
    if isinstance(value, Operation):
        yield value.op
        for operand in value.operands:
            yield from operations(operand)


def vector_ops(body):
    lets = (each for each in loops_of(body) if isinstance(each, VectorLet))
    return [op for each in lets for op in operations(each.value)]


def test_a_division_becomes_a_multiplication():
    ops = vector_ops("b[p] = (p.R + p.G + p.B) / 3;")
    assert VectorOp.MULTIPLY_HIGH in ops and VectorOp.DIV not in ops


def test_channels_are_taken_apart_only_if_they_differ():
    assert VectorOp.UNZIP not in vector_ops("b[p] = p + 1;")
    assert vector_ops("b[p] = max(p.R, p.G, p.B);").count(VectorOp.UNZIP) == 3


def test_no_loop_is_left_with_a_request():
    ranges = [each for each in loops_of("b[p] = p + 1;") if isinstance(each, Range)]
    assert [(each.step, each.request) for each in ranges] == [(1, None), (1, None), (32, None)]


def test_unrolled_stores_take_the_copies_in_turn():
    tally, copies = Buffer("tally", I32), [Buffer("first", I32), Buffer("second", I32)]
    store = s.Scatter(tally, (K, ZERO), (const(1),), True, op=Op.ADD)
    loop = Range(K, ZERO, N, (store,), request=Unrolling(4, {tally: copies}))
    _, *loops = unroll_loops(function(loop)).body
    assert [type(each) for each in loops] == [While, While]
    stored = [[e.buffer for e in each.body if isinstance(e, s.Store)] for each in loops]
    assert stored == [copies * 2, copies[:1]]


@pytest.mark.parametrize(("stop", "polls"), [(const(8), 0), (N, 1)])
def test_only_a_loop_that_may_be_long_polls(stop, polls):
    (loop,) = add_polls(function(s.For(K, ZERO, stop, ()))).body
    assert [type(each) for each in loop.body] == [Poll] * polls


def computing(op, lane, *operands):
    value = Operation(op, lane, operands)
    return VectorLocal(BYTES), VectorLet(Register("result", lane), value)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ((Block((Local(K, N),)), s.Assign(N, K)), "k is used outside its scope"),
        ((Range(K, ZERO, N, ()), s.Assign(N, K)), "k is used outside its scope"),
        ((Local(K, K + 1),), "k is used outside its scope"),
        ((VectorLet(RESULT, BYTES),), "bytes is used outside its scope"),
        ((Local(K, N), Local(K, N)), "k is defined twice"),
        ((Let(K, N), s.Assign(K, N)), "the constant k is assigned"),
        ((VectorLocal(BYTES), VectorAssign(RESULT, BYTES)), "result is used"),
        ((s.Loop((RunParts((), (s.Break(),)),)),), "a break is outside any loop"),
        ((s.Stage((K, N), (ZERO,) * 4, ()),), "a stage has not been lowered"),
        ((Let(K, const(1, I64)),), "the value of k is int64, not int32"),
        (computing(VectorOp.ADD, I8, BYTES, BYTES), "an operand of add is uint8, not int8"),
        (computing(VectorOp.WIDEN_ODD, I32, BYTES), "cannot make int32 of uint8"),
        (computing(VectorOp.SELECT, U8, BYTES, BYTES, BYTES), "uint8 is no mask"),
        (
            (VectorLocal(BYTES), StackArray(ROW, 16), VectorStore(Address(ROW, ZERO), BYTES)),
            "a lane stored to row is uint8, not uint16",
        ),
    ],
)
def test_the_verifier_names_the_broken_rule(body, problem):
    with pytest.raises(InvalidIR, match=problem):
        verify_loops(function(*body))


def test_an_inner_scope_may_define_a_name_again():
    inner = Block((Local(K, N), s.Assign(K, K + 1)))
    verify_loops(function(Let(K, N), inner, *computing(VectorOp.WIDEN_ODD, I16, BYTES)))
    with pytest.raises(InvalidIR, match="the constant k is assigned"):
        verify_loops(function(Let(K, N), inner, s.Assign(K, N)))
