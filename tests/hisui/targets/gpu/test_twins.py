"""Kernels give the interpreter's bits, in the shapes for a CPU and for a GPU."""

import random

import numpy as np
import pipelines
import pytest
from generators.random_hisui import RandomPipeline, RandomProgram, random_image
from oracles.hisui_twin import assert_same_bits, interpreted
from pipelines import plain

import hisui

SIZES = [(0, 0), (1, 1), (0, 5), (2, 0), (5, 3), (3, 141), (13, 9)]
MANY_TILES = (139, 1100)
SLOW = pytest.mark.slow


def cases(quick, slow):
    """The two shapes take turns."""
    marked = [*((each, ()) for each in quick), *((each, SLOW) for each in slow)]
    return [
        pytest.param(each, ("own", "gpu")[index % 2], marks=marks)
        for index, (each, marks) in enumerate(marked)
    ]


def compare(source, small, large=None):
    """The interpreter would take too long over the large case, so the CPU's code stands in."""
    main = hisui.compile(source, target="opencl").main
    for case in small:
        assert_same_bits(main(*case), interpreted(main, *case), (case[0].shape, source))
    if large:
        wanted = hisui.compile(source, isa="scalar", policy="paper").main(*large)
        assert_same_bits(main(*large), wanted if isinstance(wanted, tuple) else [wanted], source)
    return main


@pytest.mark.parametrize(("seed", "device"), cases([1, 4], range(10, 16)), indirect=["device"])
def test_random_programs(seed, device):
    made = RandomProgram(random.Random(seed))
    compare(made.source, [made.arguments(*size) for size in SIZES], made.arguments(*MANY_TILES))


@pytest.mark.parametrize(("seed", "device"), cases([3, 2], range(10, 16)), indirect=["device"])
def test_random_pipelines(seed, device):
    made = RandomPipeline(random.Random(seed))
    compare(made.source, [made.arguments(*size) for size in SIZES], made.arguments(*MANY_TILES))


@pytest.mark.parametrize(
    ("name", "device"),
    [
        ("harris", "own"),
        *(
            pytest.param(name, "own", marks=SLOW)
            for name in pipelines.PIPELINES
            if name != "harris"
        ),
        *(pytest.param(name, "gpu", marks=SLOW) for name in ("blur", "harris", "recursive")),
    ],
    indirect=["device"],
)
def test_the_twelve_pipelines(name, device):
    inputs = pipelines.inputs(name, 1061, 135)
    found = pipelines.function(name, target="opencl")(*inputs)
    assert np.array_equal(found, plain.expected(name, *inputs))


RECURRENCES = """
(image)a > main > (long)hash, (long)where, (int)last, (float)sum, (array)bins, (array)wide, (array)list, (image)running {
  best = -1;  bins = zeros(16, int);  wide = zeros(70000, long);
  (pixel)p@a {
    hash = 31 * hash + p.V;
    if (p.V > best) { best = p.V; where = p.x + 10000 * p.y; }
    if (p.V < 9) last = p.x;
    sum += 0.1 * p.V;
    bins[p.V & 15] += 1;
    k = 250 * p.V;  wide[k] = max(wide[k], (long)p.x);
  }
  emit(list, -1, -1);  seen = 0;
  (pixel)p@a { seen += p.V; if (p.V > p[1, 0].V + 200) emit(list, p.x, seen); }
  running = blank(a, 1, int32);  n = 7;
  (pixel)p@a { n += p.V; running[p] = n; }
}"""


@pytest.mark.parametrize("device", ["own", "gpu"], indirect=True)
def test_recurrences_keep_their_order(device):
    images = [(random_image(random.Random(1), "uint8", size),) for size in (*SIZES, MANY_TILES)]
    main = compare(RECURRENCES, images[:-1], images[-1])
    assert "host," not in main.explain(*images[-1])


@pytest.mark.parametrize("device", ["own", pytest.param("gpu", marks=SLOW)], indirect=True)
def test_tiles_follow_each_border_rule(device):
    """Each stage's border is its own, and the last one halves the size."""
    rules = ["mirror", "n", "clamp", "mirror"]
    stages = "".join(
        f"a.border = {rule}; (pixel)p@a {{ p = p[-2, 1] + 3 * p[1, -1] - p[1, 2] / 2; }}\n"
        for rule in rules
    )
    source = f"""(image)a, (int)n > main > (image)b {{ {stages}
      a.border = clamp;  b = blank(a.width / 2 + 3, a.height / 2 + 2, 1, int32);
      (pixel)p@b {{ p = a[2 * p.x - 1, 2 * p.y + 1] - a[2 * p.x + 2, 2 * p.y]; }} }}"""
    rng = np.random.default_rng(2)
    given = [(rng.integers(-99, 99, size, np.int32), 5) for size in (*SIZES, (2, 2), MANY_TILES)]
    main = compare(source, given[:-1], given[-1])
    assert "of local memory" in main.explain(*given[-1])


def test_the_edges_of_arithmetic(device):
    source = """(image)a, (image)r > main > (image)i, (image)l, (image)f {
      i = blank(a, 4, int32);  l = blank(a, 4, int64);  f = blank(a, 4, float32);
      (pixel)p@a {
        x = p.V;  y = a[p.y, p.x].V;  u = r[p].V;  v = r[p.y, p.x].V;  w = (long)x << 32;
        i[p].{R, G, B, A} = {x / y + x % y, (x + 1 > x) + (abs(x) < 0) + 2 * (-x == x), x * y >> y, u};
        l[p].{R, G, B, A} = {w / y, w * w - (w << y), (long)u, v};
        f[p].{R, G, B, A} = {u / v, sqrt(u) + min(u, v), u * v + (float)(w + y), floor(u) * round(v)};
      }
    }"""
    ends = np.array([-(2**31), -7, -1, 0, 1, 33, 2**24 + 1, 2**31 - 1, 5, 64], np.int32)
    reals = [np.nan, -np.inf, -0.0, 1e-42, 2.5, -0.5, 3e9, 2.0**63, -1e19, 1 / 3]
    compare(source, [(np.tile(ends, (10, 1)), np.tile(np.float32(reals), (10, 1)))])


def test_ceil(device):
    reals = np.float32([[np.nan, -np.inf, -0.0, 0.0, -0.5, 0.5, 2.5, -2.5, 2**23 - 0.5, 3e9]])
    compare("(image)a > main > a { (pixel)p@a { p = ceil(p); } }", [(reals,)])


def test_names_in_capitals_meet_no_others(device):
    body = (
        "(pixel)p@a { A = p.V + 1; vA = 2 * p.V; M_PI = A * vA; any = any || M_PI > 9; p = M_PI; }"
    )
    compare(f"(image)a > main > a, (bool)any {{ {body} }}", [(np.uint8([[1, 2, 3]]),)])
