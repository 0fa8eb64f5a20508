"""A function over a Dask volume gives the bits that it gives over the whole volume."""

import random

import dask
import dask.array as da
import numpy as np
import pytest
from generators.random_volumes import RandomVolumes, random_volume
from helpers import slow_but
from oracles.hisui_twin import InterpreterTarget, assert_same_bits, interpreted
from scipy import ndimage

import hisui
import vsoc
from hisui.targets.cpu.target import CpuTarget

VOLUME = np.random.default_rng(0).integers(0, 256, (7, 6, 9), np.uint8)
STEP = "(pixel)p@v { p = (p[-2, 1, 0] + p[1, -1, 1] * 2 + p[0, 0, -1]) / 4; }"
CASES = {
    "borders": (f"v.border = wrap; {STEP} v.border = mirror; {STEP} v.border = 9; {STEP}", "v", "3x2x3 chunks, with a halo of 6x3x3"),
    "coordinates": ("v.border = wrap; (pixel)p@v { p = p.x + 3 * p.y + 7 * p.z + v.depth; } (pixel)p@v { p = p[-1, -1, -1] + p.z; }", "v", "1x1x1"),
    "radius argument": ("(pixel)p@v { m = 0; (pixel)q@around(p, 1, 0, n) { m = max(m, q.V); } p = m; }", "v", "1x0x2"),
    "repeated": (f"(int)i@range(n) {{ {STEP} }}", "v", "4x2x2"),
    "region": ("(pixel)p@region(v, 2, 1, n, 5, 99, 3) { p = p[0, 0, -1] + 1; }", "v", "0x0x1"),
    "scan along z": (f"{STEP} (pixel)p@scan(v, backward) {{ p = (p[0, 0, 1] + p[1, 0, 0]) / 2; }}", "v", "x1 chunks, with a halo of 3x1x0"),
    "two scans": ("(pixel)p@scan(v, right) { p += p[-1, 0, 0] / 2; } (pixel)p@scan(v, forward) { p -= p[0, 0, -1] / 2; }", "v", "1x6x1 chunks"),
    "flip": ("(pixel)p@v { p = v[p.x + 1, p.y, v.depth - 1 - p.z]; }", "v", "1x0x0"),
    "total, then spread": ("(pixel)p@v { t = max(t, p.V + p.z); } (pixel)p@v { p = p * 99 / t; }", "v, (int)t", "in all chunks at once"),
    "histogram": ("h = zeros(v.depth, 4, long); (pixel)p@v { h[p.z][p[0, 0, 1].V / 64] += 1; }", "(array)h", "3x2x3 chunks"),
    "four axes": ("h = zeros(2, 3, 2, 4, int); (pixel)p@v { h[p.z & 1][p.y % 3][p.x & 1][p.V / 64] += 1; }", "(array)h", "3x2x3 chunks"),
    "projection": ("m = blank(v.width, v.height, 1, int32); (pixel)p@v { m[p.x, p.y] = max(m[p.x, p.y], p.V); }", "(image)m", "3x2x3 chunks"),
    "small volume": ("c = blank(2, 2, 2, 3, int32); (pixel)p@v { c[p.x & 1, p.y & 1, p.z & 1] += p.V; }", "(volume)c", "3x2x3 chunks"),
    "real sum": ("t = 0.1; (pixel)p@region(v, 1, 1, 1, 7, 4, 5) { t += sqrt(p[0, 0, 1].V) / 7; }", "(float)t", "1x1x7 chunks"),
    "arg-max": ("m = -1; (pixel)p@v { if (p.V / 9 > m) { m = p.V / 9; t = p.x + 10 * p.y + 100 * p.z; } }", "(int)t", "one chunk after another"),
    "list": ("(pixel)p@v { if (p.V > 240) emit(l, p.x, p.y, p.z); }", "(array)l", "one chunk after another"),
}  # fmt: skip


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def no_compiler(monkeypatch):
    monkeypatch.setattr(CpuTarget, "load", InterpreterTarget.load)


def main(body, outputs="v", inputs="(int)n", **options):
    return hisui.compile(f"(volume)v, {inputs} > main > {outputs} {{\n{body}\n}}", **options).main


def chunked(volume, chunks=(3, 3, 4)):
    return da.from_array(volume, (*chunks, 2)[: volume.ndim])


def computed(lazy):
    lazy = lazy if isinstance(lazy, tuple) else (lazy,)
    results = dask.compute(*lazy)
    for promised, result in zip(lazy, results, strict=True):
        assert promised.dtype == result.dtype
        assert all(a == b or a != a for a, b in zip(promised.shape, result.shape, strict=True))
    return results


def as_list(results):
    return list(results) if isinstance(results, tuple) else [results]


@pytest.mark.parametrize("name", CASES)
def test_a_program_in_chunks(no_compiler, name):
    body, outputs, words = CASES[name]
    function = main(body, outputs)
    assert words in function.explain(chunked(VOLUME), 2)
    for volume in (VOLUME, VOLUME[:0]):
        assert_same_bits(computed(function(chunked(volume), 2)), interpreted(function, volume, 2))


@pytest.mark.parametrize("name", slow_but(["real sum"], CASES))
def test_a_compiled_program_in_chunks(name):
    function, volume = main(*CASES[name][:2]), np.tile(VOLUME, (3, 3, 17))
    found = computed(function(chunked(volume, (8, 7, 70)), 2))
    assert_same_bits(found, as_list(function(volume, 2)))


@pytest.mark.parametrize("target", slow_but(["cpu"], ["cpu", "opencl"]))
def test_a_colour_volume_with_an_image_beside_it(target, request):
    if target == "opencl":
        request.getfixturevalue("device")
    body = (
        "(pixel)p@v { m = p; (pixel)q@around(p, 1) { m = max(m, q); } p = m - dark[p.x, p.y].V; }"
    )
    volume, dark = np.stack([VOLUME, ~VOLUME, VOLUME[::-1]], axis=3), VOLUME[0] // 9
    wanted = ndimage.maximum_filter(volume, (3, 3, 3, 1)) - dark[..., None]
    function = main(body, inputs="(image)dark", target=target)
    assert np.array_equal(function(chunked(volume), da.from_array(dark, 4)).compute(), wanted)


class ChunkableVolumes(RandomVolumes):
    """Has no stage that needs another size, or all of the volume."""

    resample = tiles = sample = RandomVolumes.stencil
    project = repeat = RandomVolumes.measure


def compare_random_programs(seeds, size, whole):
    compared = 0
    for seed in seeds:
        program = ChunkableVolumes(rng := random.Random(seed), stages=4)
        function = hisui.compile(program.source).main
        a, b = (random_volume(rng, each, (*size, program.channels)) for each in program.dtypes)
        arguments = b, rng.choice([0, 1, 2, -1]), 0.5
        chunks = [rng.randint(side // 3, side - 1) for side in size]
        try:
            lazy = function(chunked(a, chunks), *arguments)
        except vsoc.Error as error:
            assert "scan" in str(error), (error, program.source)
            continue
        wanted = whole(function, a, *arguments)
        assert_same_bits(computed(lazy), wanted, (seed, program.source))
        compared += 1
    assert compared > len(seeds) / 2


def test_random_programs(no_compiler):
    compare_random_programs(range(3), (4, 4, 5), interpreted)


@pytest.mark.slow
def test_random_compiled_programs():
    compare_random_programs(range(100, 105), (14, 12, 90), lambda f, *given: as_list(f(*given)))


@pytest.mark.parametrize(
    ("body", "outputs", "words"),
    [
        ("(pixel)p@v { p = v[p.z, p.x, p.y]; }", "v", "the whole volume at once"),
        ("(pixel)p@scan(v, forward) { p += p[0, 0, -1]; } (pixel)p@v { t += p.V; }", "(float)t", "whole lines along z, as it is a scan"),
        ("a = blank(v.width, v.height, 1, uint8); (pixel)p@a { p = v[p.x, p.y, n]; }", "(image)a", "reads the volume, but has other axes"),
    ],
)  # fmt: skip
def test_what_cannot_be_chunked_is_refused_with_its_line(body, outputs, words):
    with pytest.raises(vsoc.Error, match="main cannot run in chunks") as caught:
        main(body, outputs)(chunked(VOLUME), 1)
    assert words in str(caught.value) and "<hisui>:2:" in str(caught.value)
