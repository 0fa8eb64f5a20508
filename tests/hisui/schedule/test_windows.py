"""What the schedule chooses for a window, and that shared columns give the same pixels."""

import random

import numpy as np
import pytest
from generators.random_windows import RandomWindow
from oracles.hisui_twin import assert_same_bits, interpreted, lowered_parts
from scipy import ndimage

import hisui
from hisui.driver.passes import schedule_for_cpu
from hisui.ir.rename import plain_name
from hisui.passes.vector import flatten
from hisui.schedule.cpu.body import vector_body
from hisui.schedule.cpu.notes import notes
from hisui.schedule.windows import Unshared

GREY = np.random.default_rng(0).integers(0, 256, (6, 75), np.uint8)
TENT = "(2 - abs(q.dx)) * (3 - abs(q.dy))"
DISC = "if (q.dx * q.dx + q.dy * q.dy <= 9) t = max(t, q.V);"
TWO = "t = 0; u = 0; (pixel)q@around(p, 1) { t += q.V; u += q.V * q.V; } t = 9 * u - t * t;"


def over(radii, term, start="0"):
    return f"t = {start}; (pixel)q@around(p, {radii}) {{ {term} }}"


def program(body):
    source = f"""(image)a, (int)n > main > (image)b {{
      b = blank(a, 1, int32); (pixel)p@a {{ {body} b[p] = t; }} }}"""
    return hisui.compile(source).main


def launch_of(body):
    (lowered,) = lowered_parts(program(body), (GREY, 1))
    (launch,) = schedule_for_cpu(lowered.function, 32).launches.values()
    return launch.members[-1] if launch.members else launch


def choices(body):
    return launch_of(body).vector.body.windows


def factors(choice):
    return [(list(each.down.values()), dict(each.across)) for each in choice.columns]


def test_a_window_is_factorised_from_its_loops_and_never_unrolled(monkeypatch):
    launch = launch_of(over("1, 2", f"t += {TENT} * q.V;"))
    (choice,) = launch.vector.body.windows
    assert (choice.window.shape, plain_name(choice.accumulator)) == ((3, 5), "t")
    assert factors(choice) == [([1, 2, 3, 2, 1], {-1: 1, 0: 2, 1: 1})]
    monkeypatch.delattr(flatten._Flattener, "unroll")
    assert vector_body(launch.stage, launch.pattern, 32).shifts


def test_a_stencil_written_by_hand_gets_the_same_choice():
    taps = [f"{(2 - abs(x)) * (y + 2)} * p[{x}, {y}].V" for x in (-1, 0, 1) for y in (-1, 0, 1)]
    (by_hand,) = choices(f"t = {' + '.join(taps)};")
    (looped,) = choices(over("1", "t += (2 - abs(q.dx)) * (q.dy + 2) * q.V;"))
    assert by_hand.window is None
    assert factors(by_hand) == factors(looped) == [([1, 2, 3], {-1: 1, 0: 2, 1: 1})]


def test_loops_over_ranges_are_one_window_unless_an_index_outlasts_them():
    loops = "t = 0; k = 0; (int)j@range(3) { %s (int)i@range(4) { t += (j + 1) * p[i, j].V; } }"
    (choice,) = choices(loops % "")
    assert (choice.window.shape, factors(choice)[0][0]) == ((4, 3), [1, 2, 3])
    lasting = loops % "k = j;" + "t += k;"
    assert choices(lasting)[0].window.shape == (4,)
    assert_same_bits(program(lasting)(GREY, 1), interpreted(program(lasting), GREY, 1), lasting)


def test_the_columns_of_a_disc_that_are_alike_are_shared():
    (choice,) = choices(over("3", DISC, "p.V"))
    assert factors(choice) == [([1] * 5, {-2: 1, -1: 1, 1: 1, 2: 1})]


def test_a_first_value_that_the_window_covers_is_not_read_again():
    assert len(launch_of(over("1", "t = min(t, q.V);", "p.V")).vector.reads) == 3
    assert len(launch_of(over("1", "t = min(t, q.V);", "p[2, 0].V")).vector.reads) == 4


def test_each_accumulator_has_its_own_choice():
    found = {plain_name(each.accumulator): each.refusal for each in choices(TWO)}
    assert found == {"t": None, "u": Unshared.NOT_TAPS}


@pytest.mark.parametrize(
    ("body", "refusal"),
    [
        (over("n", "t += q.V;"), Unshared.RUN_TIME_SIZE),
        (over("40", "t += q.V;"), Unshared.TOO_LARGE),
        (over("1", "t += n * q.V;"), Unshared.NOT_TAPS),
        (over("1", "if (q.V > p.V) t += q.V;"), Unshared.NOT_TAPS),
        (over("1", "t += (3 - abs(q.dx) - abs(q.dy)) * q.V;"), Unshared.NO_PRODUCT),
        (over("3, 0", "t += q.V;"), Unshared.NO_PRODUCT),
        (over("1", "t += q.V;") + "(int)k@range(n) { t = t * 3 / 4; }", Unshared.BESIDE_LOOP),
    ],
)
def test_a_refusal_has_its_reason(body, refusal):
    launch = launch_of(body)
    (choice,) = launch.vector.body.windows
    assert (choice.refusal, choice.columns) == (refusal, ())
    assert f"the window of 't' is not split into columns, because {refusal.value}" in notes(launch)


@pytest.mark.parametrize(
    "body",
    [
        over("3", DISC, "p.V"),
        over("1", "t = min(t, q.V);", "p[2, 0].V"),
        over("2, 1", "t -= 3 * q.V + 1;", "10 * p.V"),
        TWO,
        "t = 5; if (p.V > 99) { (pixel)q@around(p, 1) { t += q.V; } }",
        "t = 0; (int)k@range(3) { if (t > 999) break; (pixel)q@around(p, 1) { t += q.V; } }",
    ],
)
def test_shared_columns_give_what_the_interpreter_does(body):
    assert any(each.columns for each in choices(body))
    assert_same_bits(program(body)(GREY, 1), interpreted(program(body), GREY, 1), body)


def test_a_weighted_window_against_scipy():
    weights = np.outer([1, 2, 3, 2, 1], [1, 2, 1])
    wanted = ndimage.correlate(GREY.astype(np.int32), weights, mode="nearest")
    assert np.array_equal(program(over("1, 2", f"t += {TENT} * q.V;"))(GREY, 1), wanted)


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(each, marks=pytest.mark.slow) for each in range(4, 24))]
)
def test_random_windows(seed):
    made = RandomWindow(random.Random(seed))
    main = hisui.compile(made.source).main
    for image in (made.image(1, 1), made.image(4, 70)):
        assert_same_bits(main(image), interpreted(main, image), made.source)
