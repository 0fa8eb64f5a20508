import math

import numpy as np
import pytest
from oracles.smil_vectors import ARRAYS, CASES

from smil2freia import smil


def agrees(value, wanted, tolerance):
    if isinstance(wanted, dict):
        keys = [str(key) for key in value] == list(wanted)
        return keys and agrees(list(value.values()), list(wanted.values()), tolerance)
    if isinstance(wanted, list):
        pairs = zip(value, wanted, strict=False)
        return len(value) == len(wanted) and all(agrees(a, b, tolerance) for a, b in pairs)
    if type(value) is type(wanted) is float:
        return math.isclose(value, wanted, rel_tol=tolerance)
    return type(value) is type(wanted) and value == wanted


def passes(case):
    smil.setDefaultSE(smil.SquSE())
    scope = {"smil": smil} | {name: smil.Image(ARRAYS[key]) for name, key in case["inputs"].items()}
    exec(case["code"], scope)
    for name, key in (case["inputs"] | case["outputs"]).items():
        pixels = np.asarray(scope[name])
        if pixels.dtype != ARRAYS[key].dtype or not np.array_equal(pixels, ARRAYS[key]):
            return False
    # Sums of reals depend on their order.
    tolerance = 1e-9 if "meanVal" in case["code"] or "Barycenter" in case["code"] else 0
    return all(agrees(scope[name], wanted, tolerance) for name, wanted in case["scalars"].items())


@pytest.mark.parametrize("threads", [1, 2])
def test_all_that_was_recorded_from_smil(isa, threads, monkeypatch, split_everything):
    monkeypatch.setenv("VSOC_THREADS", str(threads))
    assert len(CASES) == 1168
    assert [case["id"] for case in CASES if not passes(case)] == []
