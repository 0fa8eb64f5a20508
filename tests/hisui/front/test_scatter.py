"""Scatters into images: their meaning against NumPy, their schedules, and their errors."""

import numpy as np
import pytest
from oracles.hisui_twin import assert_same_bits, interpreted

import hisui
from hisui.errors import RunError, SourceError

RNG = np.random.default_rng(0)

HOUGH = """(image)edges > main > (image)votes {
  reach = edges.width + edges.height;
  votes = blank(12, 2 * reach + 1, 1, uint16);
  (pixel)p@edges {
    if (p.V > 200) {
      (int)t@range(12) { votes[t, reach + (p.x * (6 - t) + p.y * t / 2) / 6] += 1; }
    }
  }
}"""
GRID = """(image)a > main > (image)grid {
  grid = blank(8 * (a.width / 4 + 1), a.height / 4 + 2, 2, float32);
  (pixel)p@a {
    z = clamp((int)(p.V * 8), 0, 7);
    (int)dy@range(2) { grid[p.x / 4 * 8 + z, p.y / 4 + dy] += {p.V, 1}; }
  }
}"""
DEPTHS = """(image)a > main > (image)near, (image)hits {
  near = blank(a, 1, float32);
  hits = blank(a, 1, int32);
  (pixel)p@a {
    x = (p.x * 7 + (int)(p.V * 90)) % a.width;
    y = p.y * 3 % a.height;
    near[x, y] = max(near[x, y], p.V);
    hits[x, y] += 1;
  }
}"""
LABELS = """(image)a > main > (image)stats {
  stats = blank(5, 1, 4, float64);
  (pixel)p@a {
    label = (p.x / 3 + (int)(p.V * 4)) % 5;
    stats[label, 0].{R, G} += {1, p.V};
    stats[label, 0].B = max(stats[label, 0].B, p.y);
    stats[label, 0].A = min(stats[label, 0].A, -p.V);
  }
}"""


def slow(value):
    return pytest.param(value, marks=pytest.mark.slow)


def hough(edges):
    reach, (y, x), t = sum(edges.shape), np.nonzero(edges > 200), np.arange(12)[:, None]
    votes = np.zeros((2 * reach + 1, 12), np.uint16)
    np.add.at(votes, (reach + np.fix((x * (6 - t) + y * t // 2) / 6).astype(int), t), 1)
    return [votes]


def grid(a):
    sums, (y, x) = np.zeros((len(a) // 4 + 2, 8 * (a.shape[1] // 4 + 1), 2)), np.indices(a.shape)
    at = y[..., None] // 4 + [0, 1], (x // 4 * 8 + (a * 8).astype(int))[..., None]
    np.add.at(sums, at, np.stack([a, np.ones_like(a)], -1)[:, :, None])
    return [sums.astype(np.float32)]


def depths(a):
    near, hits, (y, x) = np.zeros_like(a), np.zeros(a.shape, np.int32), np.indices(a.shape)
    at = y * 3 % len(a), (x * 7 + (a * 90).astype(int)) % a.shape[1]
    np.maximum.at(near, at, a)
    np.add.at(hits, at, 1)
    return [near, hits]


def labels(a):
    stats, (y, x) = np.zeros((4, 5)), np.indices(a.shape)
    label = (x // 3 + (a * 4).astype(int)) % 5
    for row, join, term in zip(
        stats, (np.add, np.add, np.maximum, np.minimum), (1, a, y, -a), strict=True
    ):
        join.at(row, label, term)
    return [stats.T[None]]


def picture(source, shape):
    values = RNG.random(shape, np.float32)
    return (values * 256).astype(np.uint8) if source is HOUGH else values**5


CASES = pytest.mark.parametrize(
    ("source", "twin"),
    [(HOUGH, hough), (GRID, grid), (DEPTHS, depths), (LABELS, labels)],
    ids=["hough", "grid", "depths", "labels"],
)


@CASES
def test_on_the_cpu(source, twin):
    """The sizes give each part a copy, one part the tally itself, and several parts one tally."""
    main, small = hisui.compile(source).main, picture(source, (7, 9))
    assert_same_bits(tuple(interpreted(main, small)), twin(small))
    for shape in ((0, 0), (7, 9), (300, 401), (1, 70001)):
        image = picture(source, shape)
        assert_same_bits(main(image), twin(image), shape)
    assert_same_bits(hisui.compile(source, threads=1).main(image), twin(image))


@CASES
@pytest.mark.parametrize("device", [slow("own"), "gpu"], indirect=True)
def test_on_opencl(source, twin, device):
    main, image = hisui.compile(source, target="opencl").main, picture(source, (61, 83))
    assert_same_bits(main(image), twin(image))
    assert ("on the host" in main.explain(image)) == (source is LABELS)


@CASES
@pytest.mark.slow
def test_in_chunks(source, twin):
    da = pytest.importorskip("dask.array")
    image = picture(source, (23, 31))
    found = hisui.compile(source).main(da.from_array(image, chunks=(10, 16)))
    found = da.compute(*(found if isinstance(found, tuple) else [found]))
    assert_same_bits(found, twin(image))


@pytest.mark.parametrize(
    ("source", "notes"),
    [
        (HOUGH, ["'votes' by add, in a copy for each part, or atomically if it is large"]),
        (GRID, ["'grid' by add, in bands side by side"]),
        (DEPTHS, ["'near' by max, in a copy", "'hits' by add, in a copy"]),
        (
            LABELS,
            ["'stats' by min, in a copy", "because the real terms of 'stats' are added in order"],
        ),
    ],
    ids=["hough", "grid", "depths", "labels"],
)
def test_explain_says_what_runs_in_parallel(source, notes):
    text = hisui.compile(source).main.explain(picture(source, (9, 9)))
    assert all(each in text for each in notes), text
    assert ("in order" in text) == (source is LABELS)


@pytest.mark.parametrize(
    ("block", "reason"),
    [
        ("a { n += 1; t[0, p.y] += 0.5 * n; }", "they depend on what the block changes"),
        ("scan(a, up) { t[0, p.y] += 0.5; }", "this is a scan"),
    ],
)
def test_explain_says_why_reals_stay_in_order(block, reason):
    source = f"(image)a > main > (image)t {{ t = blank(a); n = 0; (pixel)p@{block} }}"
    assert f"in order, and {reason}" in hisui.compile(source).main.explain(np.ones((2, 2)))


def scattered(statements, terms, target):
    """Run the statements for each term `v`, and return the image `t`."""
    source = f"(image)a, (image)t > main > t {{ (pixel)p@a {{ v = p.V; {statements} }} }}"
    return interpreted(hisui.compile(source).main, np.asarray(terms)[None], target)[0]


@pytest.mark.parametrize(
    ("statement", "terms", "start", "expected"),
    [
        ("t[0, 0] += v;", [200, 200, -300], np.uint8(9), 109),
        ("t[0, 0] += v;", [200, 200], np.uint8(9), 255),
        ("t[0, 0] -= v;", np.int32([2**31 - 1] * 2), np.int32(2**31 - 2), -(2**31)),
        ("t[0, 0] = v + t[0, 0].V - 1;", [5, 6], np.int16(1), 10),
        ("t[0, 0] += v;", [0.4, 0.4, 0.4, 0.4], np.uint8(1), 3),
        ("t[0, 0] += v; t[0, 0] += 1;", np.float32([2**24, 1, 1, -(2**24)]), np.float32(0), 6),
        ("t[0, 0] += v;", [1e30, 1, -1e30, 2], np.float64(1), 3),
        ("t[0, 0] += v;", [0.0], np.int64(2**62 + 1), 2**62 + 1),
        ("t[0, 0] = max(v, t[0, 0]);", [np.nan, -4, np.nan], np.float32(-9), -4),
        ("t[0, 0] = min(t[0, 0], v, 7);", [np.nan, 900], np.uint8(9), 7),
        ("t[0, 0] = max(t[0, 0], v);", [900], np.uint8(9), 255),
        ("t[0, 0] = min(t[0, 0], v);", [0.0, -0.0, 0.0], np.float16(1), -0.0),
        ("if (v > 1) { t[0, 0] = min(t[0, 0], v); }", [0.0], np.float64(np.inf), np.inf),
    ],
)
def test_terms_are_joined_first_and_stored_once(statement, terms, start, expected):
    target = np.full((1, 1), start)
    assert_same_bits(scattered(statement, terms, target), np.full_like(target, expected))
    assert target == start


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("t[1, 0] += v;", [[0, 0, 0], [3, 3, 3]]),
        ("t[1, 0].C[v] += 4;", [[0, 0, 0], [0, 4, 4]]),
        ("t[0, 0].{B, R} += {v, 5};", [[10, 0, 3], [0, 0, 0]]),
        ("t[0, 0] = max(t[0, 0], {v, 0, 9 - v});", [[2, 0, 8], [0, 0, 0]]),
        ("(pixel)q@around(p, 0) { t[q].G += v; }", [[0, 1, 0], [0, 2, 0]]),
        ("t[p][1 - 2 * p.x, 0].R += v;", [[2, 0, 0], [1, 0, 0]]),
    ],
)
def test_channels_and_positions(statement, expected):
    assert scattered(statement, [1, 2], np.zeros((1, 2, 3), np.uint8)).tolist() == [expected]


def test_many_channels_and_a_lists_image():
    source = """(image)a > main > (image)counts, (image)last {
      both = {blank(3, 2, 40, int16), blank(3, 2, 40, uint8)};
      (pixel)p@a {
        both[0][p.x / 30, p.y / 9].C[p.V] += 1;
        both[1][p.x / 30, p.y / 9].C[p.V] = max(both[1][p.x / 30, p.y / 9].C[p.V], p.x);
      }
      counts = both[0]; last = both[1]; }"""
    image, (y, x) = RNG.integers(0, 40, (18, 90), np.uint8), np.indices((18, 90))
    counts, last = np.zeros((2, 3, 40), np.int16), np.zeros((2, 3, 40), np.uint8)
    np.add.at(counts, (y // 9, x // 30, image), 1)
    np.maximum.at(last, (y // 9, x // 30, image), x)
    assert_same_bits(hisui.compile(source).main(image), [counts, last])


def test_tiles_scatter_and_a_later_block_sees_all_of_it():
    source = """(image)a > main > a, (image)rows {
      rows = blank(1, a.height, 1, float64);
      (box)b@tiles(a, 4, 3) { (pixel)q@b { rows[0, q.y] += 0.5 * q.V; } }
      (pixel)p@a { p = rows[0, p.y] + rows[0, p.y + 1]; } }"""
    main, image = hisui.compile(source).main, RNG.integers(0, 9, (200, 50)).astype(np.float32)
    sums = image.sum(1, keepdims=True) / 2
    found, rows = main(image)
    assert (rows == sums).all() and (found == sums + sums[[*range(1, 200), 199]]).all()
    assert "in bands" in main.explain(image)


SPLAT = """(image)a > main > (volume)grid {
  grid = blank(a.width / 4 + 1, a.height / 4 + 1, 8, 2, float32);
  (pixel)p@a { grid[p.x / 4, p.y / 4, (int)(p.V * 8)] += {p.V, 1}; } }"""
PROJECT = """(volume)v > main > (volume)thin, (image)top, (image)sums {
  thin = blank(v.width, v.height, (v.depth + 1) / 2, 1, uint8);
  top = blank(v.width, v.height, 1, float32);
  sums = blank(top);
  (pixel)p@v {
    thin[p.x, p.y, p.z / 2] += p.V > 0.5;
    top[p.x, p.y] = max(top[p.x, p.y], p);
    sums[p.x, p.y] += p;
  } }"""


def splat(a):
    (y, x), sums = np.indices(a.shape), np.zeros((8, len(a) // 4 + 1, a.shape[1] // 4 + 1, 2))
    np.add.at(sums, ((a * 8).astype(int), y // 4, x // 4), np.stack([a, np.ones_like(a)], -1))
    return [sums.astype(np.float32)]


def project(v):
    thin = np.add.reduceat(v > 0.5, range(0, len(v), 2), dtype=np.uint8)
    return [thin, v.max(0), v.astype(float).sum(0).astype(np.float32)]


@pytest.mark.parametrize("way", ["cpu", "interpreter", *(slow(each) for each in ("gpu", "chunks"))])
@pytest.mark.parametrize(
    ("source", "twin", "shape"),
    [(SPLAT, splat, (13, 21)), (PROJECT, project, (3, 6, 11))],
    ids=["splat", "project"],
)
def test_into_and_from_volumes(source, twin, shape, way, request):
    if way == "gpu":
        request.getfixturevalue("device")
    main = hisui.compile(source, target="opencl" if way == "gpu" else "cpu").main
    pixels = RNG.random(shape, np.float32)
    assert "in bands" in main.explain(pixels)
    if way == "chunks":
        da = pytest.importorskip("dask.array")
        found = main(da.from_array(pixels, chunks=(2, 4, 5)[: len(shape)]))
        found = da.compute(*(found if isinstance(found, tuple) else [found]))
    else:
        found = tuple(interpreted(main, pixels)) if way == "interpreter" else main(pixels)
    assert_same_bits(found, twin(pixels))


def test_a_scatter_outside_its_image_is_an_error():
    source = "(image)a > main > (image)t { t = blank(a);\n (pixel)p@a { t[p.V, p.y] += 0.5; } }"
    with pytest.raises(RunError, match=r"\(3, 1\) is outside 't'") as error:
        hisui.compile(source).main(np.uint8([[0, 1, 2], [2, 3, 4]]))
    assert error.value.diagnostics[0].span.line == 2


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        (
            "t[v, 0] += 1;\n if (t[v, 0].V > 3) { p = 0; }",
            "this reads 't' while its block scatters",
        ),
        ("t[v, 0] += 1;\n p = t[p];", "this reads 't'"),
        ("t[v, 0] += 1;\n p = sample(t, 0.5, 0);", "this reads 't'"),
        ("\n t[v, 0] += t[0, 0];", "this reads 't'"),
        ("t[v, 0] += 1;\n t[p] = 1;", "this stores to 't', which its block also scatters into"),
        ("t[v, 0] += 1;\n t[0, 0] = max(t[0, 0], v);", "by max, and its block also by add"),
        ("\n t[v, 0] = v;", r"t\[x, y\] = max\(t\[x, y\], e\)"),
        ("\n t[v, 0] *= 2;", "writes only at its own unit's position"),
        ("\n t[v, 0] = max(t[0, v], 2);", "writes only at its own unit's position"),
        ("\n t[v, 0] = 2 - t[v, 0];", "writes only at its own unit's position"),
        ("\n t[v, 0] += {1, 2};", "unequal channel counts: 2 and 1"),
        ("\n t[v, 0] = min(t[v, 0], v);", "this minimum starts from 0"),
    ],
)
def test_what_has_no_clear_meaning_is_refused(statements, message):
    source = (
        f"(image)a > main > a, (image)t {{ t = blank(a); (pixel)p@a {{ v = p.V; {statements} }} }}"
    )
    with pytest.raises(SourceError, match=message) as error:
        interpreted(hisui.compile(source).main, np.uint8([[0]]))
    assert error.value.diagnostics[0].span.line == 2
