"""The verifier names each broken rule of the stage IR, and the driver the pass that broke it."""

from dataclasses import replace

import pytest

from hisui.driver.passes import on_function, run_passes
from hisui.ir import statements as s
from hisui.ir.exprs import TRUE, ZERO, Buffer, const, read, var
from hisui.ir.ops import Border, Op
from hisui.ir.types import I32, U8
from hisui.ir.verifier import InvalidIR, verify

X, Y, N = (var(name, I32) for name in "xyn")
IMAGE, COLOUR, LINE = Buffer("image", U8), Buffer("colour", U8, 3), Buffer("line", U8)
PIXEL = read(IMAGE, (X, Y), 0, Border.CLAMP)


def stage(*body):
    return s.Stage((X, Y), (ZERO, N, ZERO, N), body)


def store(buffer, *values):
    return s.Store(buffer, (X, Y), values)


def window(rank, *body):
    return s.Window(X, ZERO, const(3), body, rank=rank, updates=((N, Op.ADD),))


def function(*body):
    return s.Function("f", (IMAGE, COLOUR, N), (IMAGE,), body)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ([s.Assign(N, const(1, U8))], "the value of n is uint8, not int32"),
        ([s.Assign(N, var("m", I32))], "m is read, but never written"),
        ([s.Assign(var("n", U8), const(1, U8))], "two variables are called n"),
        ([s.If(N, ())], "a condition is int32"),
        ([s.If(TRUE, (s.Break(),))], "a break stands outside any loop"),
        ([s.Loop((stage(s.Break()),))], "a break stands outside any loop"),
        ([stage(stage())], "a stage stands inside another"),
        ([stage(s.Assign(X, N))], "the counter x is assigned"),
        ([stage(), s.Assign(N, X)], "the counter x is read outside its loop"),
        ([stage(store(COLOUR, PIXEL))], "wrong number of channels"),
        ([stage(store(IMAGE, N))], "a pixel of image is int32"),
        ([stage(store(IMAGE, read(IMAGE, (X, Y), 1, Border.CLAMP)))], "lacks a channel"),
        (
            [stage(store(IMAGE, read(IMAGE, (X, Y), 0, Border.CONSTANT)))],
            "disagree about the constant",
        ),
        ([stage(s.Store(IMAGE, (X,), (PIXEL,)))], "image has 2 axes, not 1"),
        ([stage(s.Scatter(IMAGE, (X, Y), (PIXEL,), op=Op.SUB))], "depends on the order"),
        ([window(2, s.Assign(N, N + 1))], "lacks one of its loops"),
        ([window(1, s.Unshare(IMAGE))], "does more than compute its terms"),
        ([window(1)], "does not reduce to n"),
        ([s.Share(IMAGE, COLOUR)], "differ in type"),
        ([s.Release(IMAGE), stage(store(IMAGE, PIXEL))], "read after its release"),
        ([s.Group((s.Assign(N, N),), s.GroupAxis.ROWS)], "more than allocations and stages"),
        (
            [
                s.Group((s.Allocate(LINE, (N, N), zero=True),), s.GroupAxis.ROWS),
                s.Share(IMAGE, LINE),
            ],
            "line is used outside its group",
        ),
    ],
)
def test_a_broken_rule(body, problem):
    with pytest.raises(InvalidIR, match=problem):
        verify(function(*body))


def test_the_driver_names_the_pass_that_broke_a_rule():
    def lose_the_loop(old):
        return replace(old, body=old.body[0].body)

    with pytest.raises(InvalidIR, match="after lose_the_loop: a break"):
        run_passes(function(s.Loop((s.Break(),))), [on_function(lose_the_loop)])
