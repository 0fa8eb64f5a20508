import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import define
from oracles.applications import NAMES, camera, expected, smil_function

import vsoc
from smil2freia import jit, smil

LEVEL = 100
SHAPES = [smil.CrossSE(2), smil.HexSE()]


def noise(seed, dtype=np.uint8, shape=(9, 40)):
    return smil.Image(np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype))


def described(value, arguments):
    if isinstance(value, smil.Image):
        return (
            [each is value for each in arguments],
            value.getTypeAsString(),
            np.array(value).tolist(),
        )
    if isinstance(value, tuple | list):
        return type(value), [described(each, arguments) for each in value]
    return repr(value.item() if isinstance(value, np.generic) else value)


def assert_alike(function, compiled, make_arguments, **keywords):
    outcomes = []
    for each in (function, compiled):
        arguments = make_arguments()
        outcomes.append(described((each(*arguments, **keywords), arguments), arguments))
    assert outcomes[0] == outcomes[1]


def helper(a, se=SHAPES[0]):
    out = smil.Image(a)
    smil.erode(a, out, se)
    return out


def everything(a, out, size=1, *, se=None, label="sum"):
    smil.dilate(helper(a), out, size if se is None else se)
    if size > 2:
        out += helper(out, SHAPES[1]) / 4
    bright = a > LEVEL
    best = max(0, smil.meanVal(a)[0] - 1000)
    return (
        out,
        bright,
        bright,
        [smil.vol(out), size > 1, f"{label}é"],
        best,
        a if size > 1 else None,
    )


def test_it_is_called_as_the_original_is():
    compiled = jit(everything)
    assert compiled.__name__ == "everything"
    for make, keywords in [
        (lambda: [noise(1), noise(2)], {}),
        (lambda: [noise(1), noise(2), np.int64(3)], {"label": "100%"}),
        (lambda: [noise(1, np.uint16), smil.Image(2, 2, "UINT16"), 2], {}),
        (lambda: [noise(1)] * 2 + [3], {"se": smil.VertSE(2)}),
        (lambda: [noise(1)] * 2 + [3], {"se": smil.VertSE(4)}),
    ]:
        assert_alike(everything, compiled, make, **keywords)
    with pytest.raises(TypeError, match="missing a required argument: 'out'"):
        compiled(noise(1))


def test_it_follows_globals_and_the_default_element(monkeypatch):
    compiled = jit(everything, "freia")
    for change in (
        lambda: None,
        lambda: monkeypatch.setattr(sys.modules[__name__], "LEVEL", 30),
        lambda: monkeypatch.setattr(SHAPES[0], "size", 1),
        lambda: monkeypatch.setattr(smil.getDefaultSE(), "_shape", smil.HorizSE()._shape),
    ):
        change()
        assert_alike(everything, compiled, lambda: [noise(1), noise(2)])


def test_outputs_keep_their_memory_and_may_change_places():
    @jit
    def exchange(a, b):
        kept = smil.Image(a, clone=True)
        a << b
        b << kept

    a, b = noise(1), noise(2)
    view = np.asarray(a)
    assert exchange(a, b) is None
    assert np.array_equal(view, noise(2)) and np.array_equal(b, noise(1))


def test_numbers_that_must_be_known_are_compiled_in():
    def layers(a, count, op):
        stack = smil.Images(count, a)
        for index, each in enumerate(stack):
            smil.compare(a, op, 60 * index, a, 0, each)
        return stack

    compiled = jit(layers, target="freia")
    for count in (1, 3):
        assert_alike(layers, compiled, lambda: [noise(1), count, "<"])


def test_printing_and_failing(capsys):
    @jit(target="freia")
    def ratio(a, divisor):
        print("volume", smil.vol(a))
        if divisor < 0:
            sys.exit(4)
        return smil.vol(a + 1) / divisor  # here

    assert ratio(smil.Image(2, 2), 8) == 0.5 and capsys.readouterr().out == "volume 0.0\n"
    with pytest.raises(ZeroDivisionError, match=r"/ divisor  # here") as caught:
        ratio(smil.Image(2, 2), 0)
    assert isinstance(caught.value, vsoc.Error)
    with pytest.raises(SystemExit, match="4"):
        ratio(smil.Image(2, 2), -1)
    assert ratio(smil.Image(2, 2), 2) == 2.0


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return np.sum(a)", "the module 'numpy' cannot be compiled"),
        ("return a + other", "pass it as an argument"),
        ("se.addPoint(2, 2)", "cannot change its caller's lists or elements"),
        ("global n; n = 1", "cannot assign globals"),
    ],
)
def test_refusals(body, message):
    scope = define(f"def f(a, se):\n    {body}\n", np=np, other=noise(1), smil=smil)
    with pytest.raises(vsoc.Error, match=message):
        jit(scope["f"])(noise(1), smil.SquSE())


@pytest.mark.parametrize(
    ("name", "target"),
    [
        *((name, "freia") for name in NAMES),
        *(
            pytest.param(name, "fused", marks=() if name == "toggle" else pytest.mark.slow)
            for name in NAMES
        ),
    ],
)
def test_applications_from_several_threads(name, target):
    picture = camera(512)[40:240, 150:351]
    wanted, compiled = expected(name, picture), jit(smil_function(name), target)

    def once(_):
        outputs = smil.Images(len(wanted), 201, 200)
        compiled(smil.Image(picture), *outputs)
        return np.array_equal(outputs, wanted)

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(once, range(6)))


def test_ctrl_c_stops_a_loop():
    @jit
    def endless(n):
        while n >= 0:
            n = (n + 1) % 7

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        endless(-1)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            endless(0)
    finally:
        signal.signal(signal.SIGINT, before)
