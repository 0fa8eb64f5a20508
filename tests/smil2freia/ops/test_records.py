"""The records agree with themselves, and a new one works everywhere with no other change."""

import itertools
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, run

from smil2freia.driver.native import prefix
from smil2freia.ops import terms
from smil2freia.ops.primitives import PRIMITIVES

POINTWISE = [each for each in PRIMITIVES.values() if each.pixel]
each_pointwise = pytest.mark.parametrize("primitive", POINTWISE, ids=lambda each: each.name)


def operand_count(primitive):
    return primitive.pixel.__code__.co_argcount


@each_pointwise
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_the_engine_computes_the_pixel_expression(primitive, dtype):
    top = int(np.iinfo(dtype).max)
    samples = [0, 1, 2, 3, 16, 127, 128, top // 2, top // 2 + 1, top - 1, top]
    cases = list(itertools.product(samples, repeat=primitive.inputs))
    inputs = [np.array([column], dtype) for column in zip(*cases, strict=True)]
    out = np.empty_like(inputs[0])
    for numbers in itertools.product(samples, repeat=operand_count(primitive) - primitive.inputs):
        primitive.engine(out, *inputs, *numbers)
        wanted = [terms.evaluate(primitive.expression, top, (*case, *numbers)) for case in cases]
        assert out[0].tolist() == wanted


@each_pointwise
def test_the_laws_hold_for_the_pixel_expression(primitive):
    """Four bits have all the corners that wider types have, and every case can be tried."""
    top, laws = 15, primitive.laws

    def f(*operands):
        return terms.evaluate(primitive.expression, top, operands)

    def number(term):
        return terms.evaluate(term, top, ())

    for a, b, c in itertools.product(range(top + 1), repeat=3):
        assert 0 <= f(*(a, b, c)[: operand_count(primitive)]) <= top
        assert not laws.commutative or f(a, b) == f(b, a)
        assert not laws.associative or f(a, f(b, c)) == f(f(a, b), c)
        assert not laws.idempotent or f(a, a) == a
        assert not laws.involution or f(f(a)) == a
        assert not laws.keeps_zero or f(0, b) == 0
        assert not laws.neutral or f(a, number(laws.neutral)) == a
        assert not laws.with_itself or f(a, a) == number(laws.with_itself)
        assert not laws.absorbing or f(a, number(laws.absorbing[0])) == number(laws.absorbing[1])


def test_each_c_function_is_in_a_header():
    headers = "".join(each.read_text() for each in prefix().glob("include/*.h"))
    functions = [each.name for each in PRIMITIVES.values() if each.library]
    assert len(functions) > 80
    assert [name for name in functions if f" {name}(" not in headers] == []


def test_a_new_record_runs_in_python_as_c_and_in_kernels(tmp_path):
    """It has a process of its own, since a record stays in the tables."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    script = Path(__file__).with_name("new_operator.py")
    assert run(sys.executable, script, cwd=tmp_path, env=environment) == "all agree\n"
