"""`explain` and the planner of chunks do work in proportion to the program, however it nests."""

import dask.array as da
import numpy as np
import pytest

import hisui
import vsoc
from hisui.analysis import traces

GREY = np.zeros((100, 200), np.uint8)
CHUNKS = da.zeros((400_000, 400_000), dtype=np.uint8, chunks=200_000)
STEP = "(pixel)p@a { p = p[1, 0] + p[0, -2]; }"


@pytest.fixture
def explained(monkeypatch):
    """Gives a program's explanation, and the number of statements that were traced for it."""
    calls, evaluate = [], traces.intervals_of
    monkeypatch.setattr(traces, "intervals_of", lambda *args: calls.append(1) or evaluate(*args))

    def run(body, image):
        calls.clear()
        main = hisui.compile(f"(image)a, (int)n > main > a {{ {body} }}").main
        return main.explain(image, 300), len(calls)

    return run


def test_nested_loops_that_resize_an_image(explained):
    def nest(depth):
        level = (
            "a = blank(50, 9, 1, uint8); while (a[0, 0].V) { a = blank(a.width / 2, 9, 1, uint8);"
        )
        return explained(level * depth + STEP + "}" * depth, GREY)[1]

    assert nest(20) < 2.5 * nest(10)


def test_nested_loops_whose_innermost_reads_a_variable_of_each(explained):
    def nest(depth):
        loops = "".join(f"v{k} = 0; while (a[v{k}, 0].V) {{ v{k} += 1;" for k in range(depth))
        total = " + ".join(f"v{k}" for k in range(depth))
        return explained(f"{loops} (pixel)p@a {{ p += {total}; }} {'}' * depth}", GREY)[1]

    assert nest(16) < 5 * nest(8)


@pytest.mark.parametrize(
    ("body", "most_steps"),
    [
        (f"(int)i@range(n) {{ (int)j@range(n) {{ {STEP} }} }}", 200),
        (f"i = 0; while (i < n) {{ j = 0; while (j < n) {{ {STEP} j += 1; }} i += 1; }}", 5000),
    ],
)
def test_the_turns_of_nested_loops_do_not_multiply(explained, body, most_steps):
    text, steps = explained(body, CHUNKS)
    assert "with a halo of 90000x180000" in text and steps < most_steps


def test_turns_that_all_differ_are_summed_up_once_the_budget_is_spent(explained, monkeypatch):
    monkeypatch.setattr(traces, "MAX_UNROLLED_STEPS", 500)
    step = "(pixel)p@a { p = p[1, 0] + p[0, -2] + i * j; }"
    text, steps = explained(f"(int)i@range(n) {{ (int)j@range(i) {{ {step} }} }}", CHUNKS)
    across, down = map(int, text.split("with a halo of ")[1].split()[0].split("x"))
    assert 300 * 299 // 2 <= across <= 300 * 299 and down == 2 * across and steps < 1000


def test_a_loop_of_unknown_length_is_refused_only_if_its_footprint_grows(explained):
    loop = "t = 0; (pixel)p@a { t += p.V; } b = a; c = a; (int)i@range(t) { BODY }"
    passed_on = "a = b; b = blank(a); (pixel)p@c { b[p] = p[3, 1]; }"
    assert "with a halo of 3x1" in explained(loop.replace("BODY", passed_on), CHUNKS)[0]
    with pytest.raises(vsoc.Error, match="unknown number of times"):
        explained(loop.replace("BODY", f"{passed_on} c = a;"), CHUNKS)
