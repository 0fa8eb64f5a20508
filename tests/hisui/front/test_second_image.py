"""An image that is read at `other[p]` must reach as far as the block, or have a border."""

import random
import re

import dask.array as da
import numpy as np
import pytest
from generators.random_hisui import RandomProgram, random_image
from helpers import slow_but
from oracles.hisui_twin import assert_same_bits, interpreted, lowered_parts

import hisui
from hisui.driver.passes import schedule_for_cpu
from hisui.ir import statements as s
from vsoc import Error

A = np.arange(24, dtype=np.uint8).reshape(4, 6) + 50
NARROW, LOW = A[:, :2] // 2, A[:3] // 2
SUBTRACT = "(image)a, (image)b > main > a {\n(pixel)p@a { p = p - b[p]; } }"
TOO_NARROW = r"2:22: error: 'b' is 2 pixel\(s\) wide, but this block needs 6.*b.border = clamp;"


def run(body, b, use=1):
    source = f"(image)a, (image)b, (int)use > main > a {{ {body} }}"
    return interpreted(hisui.compile(source).main, A, b, use)[0]


@pytest.mark.parametrize(
    "body",
    [
        "(pixel)p@a { p = b[p]; }",
        "(pixel)p@a { if (p.V > 60) p = b[p]; }",
        "(pixel)p@a { if (use && p.V > 60) p = b[p]; }",
        "(pixel)p@a { p = (p.x + p.y) % 2 ? p : b[p]; }",
        "(pixel)p@a { (pixel)q@around(p, 1) { p += b[q]; } }",
        "(pixel)p@a { p = b[p][-1, 0]; }",
        "(pixel)p@scan(a, down) { p = p[0, -1] + b[p]; }",
        "(box)t@tiles(a, 2, 2) { (pixel)p@t { p = b[p]; } }",
        "c = b; (pixel)p@c { p += 1; } (pixel)p@a { p = c[p]; }",
    ],
)
def test_a_smaller_image_is_refused(body):
    with pytest.raises(Error, match=r"is 2 pixel\(s\) wide, but this block needs 6"):
        run(body, NARROW)
    with pytest.raises(Error, match=r"is 3 pixel\(s\) high, but this block needs 4"):
        run(body, LOW)
    assert run(body, np.pad(A, (0, 1), "edge")).tolist() == run(body, A).tolist()


def test_width_and_height_swapped():
    with pytest.raises(Error, match=r"'b' is 4 pixel\(s\) high, but this block needs 6"):
        run("a = blank(b.height, b.width, 1, uint8); (pixel)p@a { p = b[p]; }", A)


@pytest.mark.parametrize(
    "body",
    [
        "(pixel)p@a { if (p.x < b.width) p = b[p]; }",
        "(pixel)p@a { p = p.x >= b.width ? p : b[p]; }",
        "(pixel)p@a { is_in = p.x < 2 && p.y < 9; if (is_in && b[p].V > 0) p = b[p]; }",
        "(pixel)p@a { if (p.x >= b.width) continue; p = b[p]; }",
        "(pixel)p@region(a, 0, 0, b.width, b.height) { p = b[p]; }",
        "(box)t@tiles(region(a, 0, 0, 2, 4), 2, 2) { (pixel)p@t { p = b[p]; } }",
        "b.border = 0; (pixel)p@a { if (b[p].V) p = b[p]; }",
    ],
)
def test_a_program_that_minds_the_size_itself(body):
    assert run(body, NARROW).tolist() == np.hstack([NARROW, A[:, 2:]]).tolist()


@pytest.mark.parametrize(
    "body",
    [
        "(pixel)p@a { if (use) p = b[p]; }",
        "(pixel)p@a { p = use && b[p].V > 0 ? 0 : p; }",
        "if (use) { (pixel)p@a { p = b[p]; } }",
        "(pixel)p@region(a, 5, 0, use, 9) { p = b[p]; }",
    ],
)
def test_an_image_that_is_not_read_may_be_small(body):
    assert run(body, NARROW, use=0).tolist() == A.tolist()


def test_the_border_clamp_can_be_asked_for():
    found = run("b.border = clamp; c = b; (pixel)p@a { p = c[p]; }", NARROW)
    assert found.tolist() == np.pad(NARROW, ((0, 0), (0, 4)), "edge").tolist()


def test_the_check_does_not_stop_fusion():
    source = """(image)a, (image)b > main > a {
      (pixel)p@a { p = p / 2; }
      (pixel)p@a { p = p - b[p]; }
      (pixel)p@a { p = p + 1; }
    }"""
    (lowered,) = lowered_parts(hisui.compile(source).main, [A, A])
    body = schedule_for_cpu(lowered.function, 32).function.body
    (stage,) = (each for each in s.walk(body) if isinstance(each, s.Stage))
    assert sum(isinstance(each, s.Check) for each in body) == 2
    assert not any(isinstance(each, s.Check) for each in stage.descendants)


def test_on_the_cpu_and_in_chunks():
    function = hisui.compile(SUBTRACT).main
    with pytest.raises(Error, match=TOO_NARROW):
        function(A, NARROW)
    chunked = da.from_array(A, 2)
    with pytest.raises(Error, match=TOO_NARROW):
        function(chunked, NARROW).compute(scheduler="sync")
    assert function(chunked, A // 2).compute(scheduler="sync").tolist() == (A - A // 2).tolist()


def test_on_the_device(device):
    with pytest.raises(Error, match=TOO_NARROW):
        hisui.compile(SUBTRACT, target="opencl").main(A, NARROW)


def test_in_a_stream():
    source = "(stream)s, (image)b > main > s { START (image)f@s { (pixel)p@f { p = b[p]; } } }"
    with pytest.raises(Error, match="'b' is 3 pixel"):
        list(hisui.compile(source.replace("START", "")).main([A], LOW))
    (frame,) = hisui.compile(source.replace("START", "b.border = clamp;")).main([A], LOW)
    assert frame.tolist() == LOW[[0, 1, 2, 2]].tolist()


@pytest.mark.parametrize("target", ["cpu", "opencl"])
@pytest.mark.parametrize("seed", slow_but([0, 1], range(12)))
def test_random_programs_stop_where_the_interpreter_does(seed, target, request):
    if target == "opencl":
        request.getfixturevalue("device")
    rng = random.Random(seed)
    while "b[p]" not in (made := RandomProgram(rng, blocks=2)).source:
        pass
    source = re.sub(r"b\.border = \w+;", "", made.source)
    function = hisui.compile(source, target=target).main
    a, _, n, t = made.arguments(5, 40)
    for size in (5, 40), (7, 41), (4, 40), (5, 3):
        b = random_image(rng, made.dtypes[1], (*size, made.channels))
        try:
            expected = interpreted(function, a, b, n, t)
        except Error as error:
            assert size in ((4, 40), (5, 3))
            with pytest.raises(Error, match=re.escape(str(error))):
                function(a, b, n, t)
        else:
            assert_same_bits(function(a, b, n, t), expected, source)


def test_a_window_needs_the_size_too():
    block = "(pixel)q@around(b[p], 1) { p = max(p, q); }"
    with pytest.raises(Error, match=r"is 2 pixel\(s\) wide, but this block needs 6"):
        run(f"(pixel)p@a {{ {block} }}", NARROW)
    clamped = run(f"(pixel)p@a {{ {block} }}", np.pad(NARROW, ((0, 0), (0, 4)), "edge"))
    assert_same_bits(run(f"b.border = clamp; (pixel)p@a {{ {block} }}", NARROW), clamped)
    guarded = run(f"(pixel)p@a {{ if (p.x < b.width) {{ {block} }} }}", NARROW)
    assert_same_bits(guarded, np.hstack([clamped[:, :2], A[:, 2:]]))


def test_coordinates_pad_an_image():
    padded = run("(pixel)p@a { p = b[p.x, p.y]; }", NARROW)
    assert_same_bits(padded, np.pad(NARROW, ((0, 0), (0, 4)), "edge"))
