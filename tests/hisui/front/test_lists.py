"""Lists of images and volumes, in programs and from Python."""

import pickle

import dask.array as da
import numpy as np
import pytest
from oracles.hisui_twin import InterpreterTarget, interpreted, lowered_parts

import hisui
from hisui.driver.target import TARGETS
from vsoc import Error

GREY = np.random.default_rng(5).integers(0, 100, (24, 40), np.uint8)
SOURCE = """
(image)a > Half > (image)h {
  h = blank(a.width / 2, a.height / 2, a.channels, a.type);
  (pixel)p@h { p = a[2 * p.x, 2 * p.y]; }
}
(image)a, (const int)depth = 3 > Pyramid > (list)levels {
  levels = list(depth);
  levels[0] = a;
  (int)i@range(1, depth) { levels[i] = Half(levels[i - 1]); }
}
(list)levels > Collapse > (image)sum {
  sum = levels[levels.length - 1];
  (int)i@range(levels.length - 2, -1, -1) {
    (pixel)p@levels[i] { p += sum[p.x / 2, p.y / 2]; }
    sum = levels[i];
  }
}
(image)a, (const int)depth > Recursive > a {
  if (depth == 1) return;
  coarse = Recursive(Half(a), depth - 1);
  (pixel)p@a { p += coarse[p.x / 2, p.y / 2]; }
}
(list)a, (list)b > Add > a, (int)n { (image)each@a { (pixel)p@each { p += b[0][p]; } n++; } }
"""
PROGRAM = hisui.compile(SOURCE)
LEVELS = [GREY, GREY[::2, ::2], GREY[::4, ::4]]
COLLAPSED = np.minimum(
    sum(np.kron(e, np.ones((2**n,) * 2, int)) for n, e in enumerate(LEVELS)), 255
)


@pytest.fixture
def interpret(monkeypatch):
    monkeypatch.setitem(TARGETS, "twin", f"{InterpreterTarget.__module__}:InterpreterTarget")
    return lambda source: hisui.compile(SOURCE + source, target="twin")


def assert_same_lists(found, wanted):
    assert isinstance(found, list) and len(found) == len(wanted)
    assert all(map(np.array_equal, found, wanted))


def test_a_pyramid_whose_depth_is_a_parameter():
    assert_same_lists(PROGRAM.Pyramid(GREY), LEVELS)
    assert_same_lists(PROGRAM.Pyramid(GREY, 1), LEVELS[:1])
    assert np.array_equal(PROGRAM.Collapse(LEVELS), COLLAPSED)
    assert np.array_equal(PROGRAM.Recursive(GREY, 3), COLLAPSED)
    assert "line 4" in PROGRAM.Pyramid.explain(GREY)


def test_lists_with_the_same_items_in_all_but_other_lengths():
    ones, twos, fives = (np.full((2, 3), n, np.uint8) for n in (1, 2, 5))
    assert_same_lists(PROGRAM.Add([ones], [twos, fives]).a, [ones + 2])
    assert_same_lists(PROGRAM.Add((ones, twos), [fives]).a, [ones + 5, twos + 5])
    assert PROGRAM.Add([], []) == ([], 0)


def test_out_batches_chunks_and_pickles():
    out = [np.zeros_like(each) for each in LEVELS]
    assert PROGRAM.Pyramid(GREY, out=out)[2] is out[2]
    assert_same_lists(out, LEVELS)
    batch = np.stack([GREY, GREY + 1])[..., None]
    assert_same_lists([each[1] - 1 for each in PROGRAM.Pyramid(batch)], LEVELS)
    chunked = da.from_array(GREY, chunks=16)
    lazy = pickle.loads(pickle.dumps(PROGRAM.Add([chunked], [chunked, GREY]).a[0]))
    assert np.array_equal(lazy.compute(), 2 * GREY)


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("l = {a, Half(a)}; l = {l[1], l[0]};", lambda n: LEVELS[1::-1]),
        ("l = {a, a}; m = l; (pixel)p@m[0] { p = 0; } l[1][0, 0] = l[0][0, 0];", lambda n: [GREY] * 2),
        ("l = {Pyramid(a)[2], true ? Half(a) : a};", lambda n: LEVELS[:0:-1]),
        ("l = {a, a}; if (n) l[1] = Half(a);", lambda n: [GREY, LEVELS[n > 0]]),
        ("if (n) l = {Half(a)}; else l = {a};", lambda n: [LEVELS[n > 0]]),
        ("l = {a}; if (n == 1) return {Half(a)};", lambda n: [LEVELS[n == 1]]),
        ("l = {a, a}; (int)k@range(n) { l[0] > Half > l[0]; }", lambda n: [LEVELS[n], GREY]),
        ("l = {a, a}; (int)k@range(n) { l = {l[1], Half(l[1])}; }", lambda n: [LEVELS[max(n - 1, 0)], LEVELS[n]]),
        ("l = {a, a}; (int)k@range(n) { (image)e@l { e = Half(e); } }", lambda n: [LEVELS[n]] * 2),
        ("l = {a, a}; (image)e@l { (int)k@range(n) { e = Half(e); } }", lambda n: [LEVELS[n]] * 2),
        ("l = {a, a}; (int)i@range(2) { if (i == n) break; l[i] = Half(a); }", lambda n: [LEVELS[n > 0], LEVELS[n > 1]]),
        ("l = {a}; l[0].border = 7; (pixel)p@l[0] { p = l[0][p][99, n]; }", lambda n: [0 * GREY + 7]),
        ("l = Pyramid(a); (pixel)p@a { p = Corners(l); } l = {a};", lambda n: [0 * GREY + 3 * int(GREY[0, 0]) // 4]),
    ],
)  # fmt: skip
def test_lists_are_values(interpret, body, wanted):
    function = interpret(f"""
      (list)l > Corners > (int)s {{ (image)e@l {{ s += e[0, 0].V; }} s /= 4; }}
      (image)a, (int)n > F > (list)l {{ {body} }}""").F
    for n in range(3):
        assert_same_lists(function(GREY, n), wanted(n))


def test_a_list_that_is_replaced_before_a_break():
    body = "l = {a, Half(a)}; (int)k@range(n) { l = {l[1], l[0]}; break; }"
    function = hisui.compile(f"{SOURCE}(image)a, (int)n > F > (list)l {{ {body} }}").F
    assert_same_lists(function(GREY, 5), LEVELS[1::-1])


def test_volumes():
    program = hisui.compile("""
      (volume)v > Both > (list)l { l = {v, v}; (pixel)p@l[1] { p = p[0, 0, 1]; } }
      (volume list)l > Depths > (int)n { (volume)v@l { n += v.depth; } }""")
    volume = GREY.reshape(6, 40, 4)
    both = program.Both(volume)
    assert_same_lists(both, [volume, volume[[1, 2, 3, 4, 5, 5]]])
    assert program.Depths([*both, volume[:1]]) == 13


def test_within_a_frame_block(interpret):
    body = "(image)f@st { both = {f[-1], f}; f = Collapse(Pyramid(both[0])); }"
    frames = interpret(f"(stream)st > F > st {{ {body} }}").F([GREY, 0 * GREY])
    assert_same_lists(list(frames), [COLLAPSED] * 2)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("l = {a}; a = l[1];", "index 1 is out of range for a list of 1"),
        ("l = {a}; a = l[-1];", r"l\[l.length - 1\]"),
        ("l = {a}; a = l[a.width];", "a list's index is a constant, but this is known only at run"),
        ("l = {a}; (int)i@range(a.width) { a = l[i]; }", "index is a constant"),
        ("l = {a}; a = l[0, 0];", "takes one index"),
        ("l = list(a.width);", "length is a constant"),
        ("l = list(-1);", "0 to 256 items"),
        ("l = list(2); a = l[1];", r"'l\[1\]' has no value yet"),
        ("l = list(2); l[1][0, 0] = 1;", "has no value yet"),
        ("l = list(2); l[1].border = 1;", "has no value yet"),
        ("l = list(2); l[0] = a;", r"'l\[1\]' is not given a value"),
        ("l[0] = a;", r"l = list\(n\)"),
        ("l = {a, 1};", "holds images or volumes, not a number"),
        ("l = {a, Pyramid(a)};", "not a list of 3"),
        ("l = {a}; l[0] = zeros(1, int);", "not an array"),
        ("l = a;", "'l' is a list, but this is an image"),
        ("l = {a}; a = Half(l);", r"\(image\) is declared here, but this is a list of 1"),
        ("l = {a}; (pixel)p@l { }", "cannot go over a list"),
        ("l = {a}; (pixel)p@a { l[0] = a; }", "inside a pixel or tile block"),
        ("l = {a}; (pixel)p@a { m = l; }", "inside a pixel or tile block"),
        ("l = {a}; if (a.width) l = {a, a};", "a list of 2 and a list of 1"),
        ("l = {a}; while (a.width) l = {a, a};", "changes its length"),
        ("l = {a}; while (a.width) l = list(1);", "loses its value"),
        ("l = {a, a}; (image)e@l { l = {a}; }", "cannot be replaced while"),
    ],
)
def test_refused_at_its_line(body, message):
    with pytest.raises(Error, match=message) as caught:
        lowered_parts(hisui.compile(f"{SOURCE}(image)a > F > (list)l {{ {body} }}").F, [GREY])
    assert caught.value.diagnostics[0].span.line == SOURCE.count("\n") + 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("(stream)s > F > s { l = Pyramid(s[0]); (image)f@s { f = l[1]; } }", "cannot cross into"),
        ("(stream)s > F > (list)l { l = {s[0]}; }", "cannot be a parameter"),
    ],
)
def test_lists_stay_within_a_step_of_a_stream_function(source, message):
    with pytest.raises(Error, match=message):
        list(hisui.compile(SOURCE + source).F([GREY]))


def test_wrong_arguments():
    for action, message in [
        (lambda: PROGRAM.Collapse(GREY), "must be a list of up to 256 images, not ndarray"),
        (lambda: PROGRAM.Collapse([GREY, GREY[0]]), r"'levels\[1\]' must be an image"),
        (lambda: PROGRAM.Collapse([]), "index -1 is out of range"),
        (lambda: PROGRAM.Pyramid(GREY, out=[GREY]), "must be a list of 3"),
    ]:
        with pytest.raises(Error, match=message):
            action()


def test_a_unit_is_a_constant_though_its_name_is_assigned_outside_its_loop():
    source = """(image)a > main > a {
      l = {a, a};
      (int)k@range(2) { (pixel)p@a { p += l[k][p]; } }
      (pixel)p@a { k = 1; k += p.V; p = k; }
    }"""
    assert interpreted(hisui.compile(source).main, np.uint8([[2]]))[0].tolist() == [[7]]
