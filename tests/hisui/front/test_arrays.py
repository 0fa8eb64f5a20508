"""Arrays of three and more axes, everywhere that an array can stand."""

import numpy as np
import pytest
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
from hisui.errors import ArgumentError, RunError, SourceError

RNG = np.random.default_rng(0)
COLOUR = RNG.integers(0, 256, (230, 310, 3), np.uint8)
HISTOGRAM = """(image)a, (int)bins > main > (array)counts {
  counts = zeros(bins, bins + 1, bins + 2, int);
  (pixel)p@a { counts[p.R * bins / 256][p.G * bins / 256][p.B * bins / 256] += 1; }
}"""
SHUFFLE = """(array)a > main > (array)b, (long)hash {
  b = zeros(a[0][0][0].length, a.length, a[0, 0].length, a[0].length, a.type);
  (int)i@range(a.length) { (int)j@range(a[i].length) {
    (int)k@range(a[i][j].length) { (int)l@range(b.length) { b[l][i][k, j] = a[i, j][k][l]; } }
  } }
  (long)v@b { hash = (hash * 3 + v) % 1000003; }
}"""


def colour_counts(image, bins):
    counts = np.zeros((bins, bins + 1, bins + 2), np.int32)
    np.add.at(counts, tuple((image.astype(int) * bins // 256).T), 1)
    return counts


@pytest.fixture(params=["cpu", "opencl"])
def target(request):
    if request.param == "opencl":
        request.getfixturevalue("device")
    return request.param


def test_a_colour_histogram_runs_in_parallel(target):
    main = hisui.compile(HISTOGRAM, target=target).main
    for bins in (1, 8, 64):
        assert_same_bits(main(COLOUR, bins), colour_counts(COLOUR, bins))
    assert_same_bits(interpreted(main, COLOUR[:3, :4], 5)[0], colour_counts(COLOUR[:3, :4], 5))
    assert "'counts' by add" in main.explain(COLOUR, 8)


@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (1, 1, 1, 1), (2, 0, 3, 1), (3, 2, 1, 0)])
def test_four_axes_go_in_and_out(shape):
    main, array = hisui.compile(SHUFFLE).main, RNG.integers(0, 99, shape[::-1], np.int16).T
    expected, hashed = array.transpose(3, 0, 2, 1), 0
    for each in expected.ravel().tolist():
        hashed = (hashed * 3 + each) % 1000003
    assert_same_bits(main(array), [expected, hashed])
    assert_same_bits(tuple(interpreted(main, array)), [expected, hashed])
    for out in (np.ones(expected.shape, np.int16), np.ones(expected.shape[::-1], np.int16).T):
        assert main(array, out=out)[0] is out and (out == expected).all()
    with pytest.raises(ArgumentError, match="has the shape"):
        main(array, out=np.ones((*expected.shape[:3], 7), np.int16))


def test_literals_and_const_parameters(target):
    source = """(const array)k > Pick > (int)r { r = k[1][0][k[0][0].length - 1]; }
      (image)a, (const array)k, (array)lut > main > a, (array)same, (array)made {
        same = {{{1, 2}, {3, 4}}, {{5, 6}, {7, 8}}, {{9, 10}, {11, 12}}};
        made = {{{a.width}, {Pick(same)}}};
        (pixel)p@a { p = k[p.x % 2][0][p.y % 3] + lut[p.y % 2][1][p.x % 3][0] + same[2][p.x & 1][1]; }
      }"""
    k, lut = RNG.integers(0, 99, (2, 1, 3)), RNG.integers(0, 99, (2, 2, 3, 1))
    y, x = np.indices((5, 70))
    image, same, made = hisui.compile(source, target=target).main(x.astype(np.uint8), k, lut)
    assert (same == np.arange(1, 13).reshape(3, 2, 2)).all() and made.tolist() == [[[70], [6]]]
    assert (image == k[x % 2, 0, y % 3] + lut[y % 2, 1, x % 3, 0] + same[2, x & 1, 1]).all()


def test_a_constant_kernel_and_a_units_own_array_leave_a_block_vectorised():
    source = """(volume)v > main > v {
      k = {{{0, 1, 0}}, {{2, 0, 3}}, {{0, 1, 0}}};
      (pixel)p@v {
        t = zeros(2, 1, 2, int);
        (pixel)q@around(p, 1, 0, 1) { t[1][0][1] += k[q.dz + 1][0][q.dx + 1] * q.V; }
        p = t[1][0][1] / 7;
      } }"""
    main, volume = hisui.compile(source).main, RNG.integers(0, 256, (3, 2, 70), np.uint8)
    assert "in lanes of 8, 16 bits" in main.explain(volume)
    assert_same_bits(main(volume), interpreted(main, volume))


def test_chunks_join_a_histogram():
    da = pytest.importorskip("dask.array")
    counts = hisui.compile(HISTOGRAM).main(da.from_array(COLOUR, chunks=(120, 200, 3)), 4)
    assert counts.shape == (4, 5, 6)
    assert_same_bits(counts.compute(), colour_counts(COLOUR, 4))


def test_a_loop_or_a_branch_may_change_the_shape():
    source = """(int)n > main > (array)a { a = zeros(1, 1, 1, 1, int);
      (int)i@range(n) { if (i != 1) { a = zeros(a[0].length + 1, a.length, 2, i, int); } } }"""
    main = hisui.compile(source).main
    assert [main(n).shape for n in range(4)] == [(1,) * 4, *[(2, 1, 2, 0)] * 2, (2, 2, 2, 2)]


def test_a_stream_keeps_one_as_state_and_emits_it(target):
    source = """(stream)st > main > (stream)all, (array)counts {
      counts = zeros(2, 3, 4, 1, int);
      (image)f@st {
        (pixel)p@f { counts[p.R / 128][p.G / 128][p.B / 128][0] += 1; }
        emit(all, counts);
      } }"""
    results = hisui.compile(source, target=target).main([COLOUR[:9], COLOUR[9:20]])
    expected = [colour_counts(COLOUR[:rows], 2)[..., None] for rows in (9, 20)]
    assert_same_bits(tuple(results), expected)
    assert_same_bits(results.result, expected[1])


@pytest.mark.parametrize(
    ("indices", "message"),
    [
        ((2, 0, 0), "index 2 is out of range for 'a', whose length along axis 0 is 2"),
        ((0, 3, 0), "index 3 .* along axis 1 is 3"),
        ((1, -1, 0), "index -1 .* along axis 1 is 3"),
        ((0, 0, 4), "index 4 .* along axis 2 is 4"),
    ],
)
def test_each_index_is_checked_against_its_own_axis(indices, message):
    source = "(array)a, (int)i, (int)j, (int)k > main > (long)r {\n r = a[i][j][k]; }"
    with pytest.raises(RunError, match=f":2:.*{message}"):
        hisui.compile(source).main(np.zeros((2, 3, 4), int), *indices)


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        ("a[0][0]", SourceError, r"'a' has 3 dimension\(s\), but 2 index"),
        ("a[0][0][0][0]", SourceError, "but 4 index"),
        ("{{{1}, {2}}, {{3}}}.length", SourceError, "equally long"),
        ("{{{1}, 2}}.length", SourceError, "equally long"),
        (f"zeros({'1, ' * 33}int).length", SourceError, "at most 32 axes"),
        ("zeros(a.length << 15, 1 << 15, 0, int).length", RunError, "at most 1073741824 rows"),
    ],
)
def test_bad_shapes(value, error, message):
    with pytest.raises(error, match=message):
        main = hisui.compile(f"(array)a > main > (long)r {{ r = {value}; }}").main
        interpreted(main, np.zeros((2, 3, 4), int))
