"""Exact integers get 32 bits where ranges, low bits or a test of run-time values allow it."""

import ctypes
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import slow_but
from oracles.hisui_twin import lowered_parts, narrowed

import hisui
from hisui import _core
from hisui.driver.passes import schedule_for_cpu
from hisui.ir import statements as s
from hisui.ir.types import I32, I64
from hisui.program import definition_of
from hisui.targets.cpu import compiler

BYTES, WORDS = np.full((3, 70), 200, np.uint8), np.full((3, 70), 60000, np.uint16)
PIPELINES = Path(__file__).parents[3] / "bench/pipelines"
WIDEST = _core.available_isas()[-1]
GAIN = "(image)a, (int)n > main > a { (pixel)p@a { p = p[n, 0] * n >> 20; } }"


def schedule_of(source, *arguments):
    (lowered,) = lowered_parts(hisui.compile(source).main, arguments)
    return schedule_for_cpu(lowered.function, 32)


def long_nodes(schedule):
    stages = [each for each in s.walk(schedule.function.body) if isinstance(each, s.Stage)]
    return [node for each in stages for node in s.nodes_in(each.body) if node.type is I64]


def claims(schedule):
    return [each.claim for each in s.walk(schedule.function.body) if isinstance(each, s.Guard)]


def in_a_block(body):
    return f"(image)a, (int)n, (array)k > main > a {{ (pixel)p@a {{ {body} }} }}"


@pytest.mark.parametrize(
    "body",
    [
        "s = 0; (pixel)q@around(p, 80) { s += q.V; } p = s / 25921;",
        "(int)s = 0; (pixel)q@around(p, 2) { s += q.V; } p = s / 25;",
        "m = 0; i = p.V; while (i > 0) { m = max(m, i & 77); i >>= 1; } p = m;",
        "v = p.V; v = v * 3; v = v + 1; p = v / 4;",
        "v = p.V * p.V; v *= v; p = v >> 8 & 255;",
        "p = (uint16)(p.V * p.V * n);",
        "p = p.V >> n;",
    ],
)
def test_ranges_and_low_bits_need_no_test(body):
    schedule = schedule_of(in_a_block(body), WORDS, 1, np.int32([1]))
    assert not long_nodes(schedule) and not claims(schedule)


@pytest.mark.parametrize(
    ("body", "claim"),
    [
        ("p = p * n / 256;", "'n' lies between -8388608 and 8388608"),
        ("p = p[n, 0];", "'n' lies between -268435456 and 268435456"),
        ("p = (p << n) / 3;", "'n' lies between 0 and 23"),
        ("p = a[4 * p.x, p.y];", "'a_width' lies between 0 and 268435456"),
        (
            "s = 0; (pixel)q@around(p, n) { s += q.V; } p = s / 9;",
            "'n' lies between -1024 and 1024",
        ),
        (
            "s = 0; (pixel)q@around(p, 1, 0) { s += k[q.dx + 1] * q.V; } p = s / 9;",
            "what it reads of 'k' lies between -2097152 and 2097152",
        ),
    ],
)
def test_a_run_time_value_is_tested_against_the_loosest_limit(body, claim):
    schedule = schedule_of(in_a_block(body), BYTES, 1, np.int32([1]))
    assert not long_nodes(schedule) and claims(schedule) == [claim]


def test_the_result_of_an_earlier_block_is_tested():
    source = """(image)a > main > a {
      s = 0; (pixel)p@a { s += p.V; }
      mean = s / (a.width * a.height);
      (pixel)p@a { p = (p - mean) * 3 + 128; }
    }"""
    assert "line 4 computes in 32 bits if 'mean' lies" in hisui.compile(source).main.explain(BYTES)
    lanes = [each.vector.body.lane_bits for each in schedule_of(source, BYTES).launches.values()]
    assert lanes == [(8,), (8, 32)]


@pytest.mark.parametrize("isa", slow_but([WIDEST], _core.available_isas()[1:]))
def test_a_weighted_sum_widens_by_blocks(isa):
    source = "(image)a, (int)n > main > (long)r { s = 0; (pixel)p@a { s += p.V * n; } r = s; }"
    (launch,) = schedule_of(source, BYTES, 1).launches.values()
    assert launch.vector.accumulators[0].lane is I32 and launch.vector.segment_length < 16384
    main, white = hisui.compile(source, isa=isa).main, np.full((2, 40001), 255, np.uint8)
    assert [main(white, n) for n in (32768, -32768)] == [255 * 80002 << 15, -255 * 80002 << 15]


def test_what_cannot_fit_is_long_and_not_tested():
    schedule = schedule_of(in_a_block("p = p * p * p / 7;"), WORDS, 1, np.int32([1]))
    assert long_nodes(schedule) and not claims(schedule)


def test_a_loop_that_is_not_unrolled_carries_narrow_lanes():
    body = "m = 0; (int)i@range(n) { m = max(m, p[0, i].V); } p = m;"
    (launch,) = schedule_of(in_a_block(body), BYTES, 1, np.int32([1])).launches.values()
    assert launch.vector.body.flat.loops and launch.vector.body.lane_bits == (8,)


@pytest.mark.parametrize("name", ["blur", "chain", "equalise", "gaussian", "median", "sobel"])
def test_the_pipelines_have_no_long_arithmetic(name):
    assert not long_nodes(schedule_of((PIPELINES / f"{name}.hsi").read_text(), BYTES))


def test_wider_code_is_compiled_only_when_a_test_fails(monkeypatch):
    attempts, compile_function = [], compiler.compile_function

    def counted(lowered, options):
        attempts.append(lowered.function.attempt)
        return compile_function(lowered, options)

    monkeypatch.setattr(compiler, "compile_function", counted)
    main = hisui.compile(GAIN, isa="scalar").main
    for n, compiled in [(30000, [0]), (10**6, [0, 1]), (30000, [0, 1]), (2**30, [0, 1, 2])]:
        assert (main(WORDS, n, out=np.empty_like(WORDS)) == min(60000 * n >> 20, 65535)).all()
        assert attempts == compiled


@pytest.mark.slow
def test_a_built_library_has_the_wider_code_too(tmp_path):
    class Buffer(ctypes.Structure):
        _fields_ = (
            *[("data", ctypes.c_void_p), ("stride", ctypes.c_int64)],
            *[("width", ctypes.c_int32), ("height", ctypes.c_int32)],
        )

    own = definition_of(hisui.compile(GAIN).main)
    ports, _ = own.prepare((WORDS, 1))
    files = own.target.build(own.lower(ports), own.signature, ports, "gain")
    name = next(each for each in files if not each.endswith(".h"))
    (tmp_path / name).write_bytes(files[name]())
    library, result = ctypes.CDLL(str(tmp_path / name)), np.empty_like(WORDS)
    library.gain_last_error.restype = ctypes.c_char_p
    given, taken = (ctypes.byref(Buffer(each.ctypes.data, 0, 70, 3)) for each in (WORDS, result))
    for n in (30000, 10**6):
        assert library.gain_main(given, n, taken) == 0 and library.gain_last_error() == b""
        assert (result == 60000 * n >> 20).all()


def test_nested_loops_do_not_multiply_the_analysis():
    loops = "".join(
        f"(int)i{k}@range(n) {{ s += i{k}; m = max(m, s & 255) + 1; " for k in range(25)
    )
    start = time.process_time()
    schedule_of(f"(int)n > main > (long)r {{ s = 0; m = 0; {loops}{'}' * 25} r = s + m; }}", 1)
    assert time.process_time() - start < 10


def test_a_guard_says_nothing_about_a_sum_that_has_gone_on():
    source = """(image)a, (int)n, (int)step > main > a, (long)r {
      gain = 0;
      (int)i@range(n) { (pixel)p@a { p = p * gain >> 4; }  gain += step;  r = gain * 3 >> 1; }
    }"""
    assert claims(schedule_of(source, BYTES, 1, 1))
    assert narrowed(hisui.compile(source).main, BYTES, 1, 2**31 - 1)[1] == (2**31 - 1) * 3 >> 1


def test_a_guard_reads_only_within_an_image():
    source = """(image)a > main > (long)r {
      (pixel)p@region(a, 0, 0, 60, 60) { r += p.V * p.V >> 4; }
    }"""
    small = np.full((2, 3), 40, np.int32)
    assert any("reads of 'a'" in each for each in claims(schedule_of(source, small)))
    assert narrowed(hisui.compile(source).main, small) == [600]
