"""A function over Dask arrays gives the bits that it gives over the whole image."""

import random
import tracemalloc

import dask
import dask.array as da
import numpy as np
import pipelines
import pytest
from generators.random_hisui import RandomProgram, random_image
from oracles.hisui_twin import InterpreterTarget, assert_same_bits, interpreted

import hisui
import vsoc
from hisui.run.chunks.crops import crop_for
from hisui.targets.cpu.target import CpuTarget

GREY = np.random.default_rng(0).integers(0, 256, (23, 31), np.uint8)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def no_compiler(monkeypatch):
    monkeypatch.setattr(CpuTarget, "load", InterpreterTarget.load)


def computed(lazy):
    lazy = lazy if isinstance(lazy, tuple) else (lazy,)
    results = dask.compute(*lazy)
    for promised, result in zip(lazy, results, strict=True):
        assert promised.dtype == result.dtype and promised.ndim == result.ndim
        assert all(a == b or a != a for a, b in zip(promised.shape, result.shape, strict=True))
    return results


def chunked(image, chunks=(8, 7)):
    return da.from_array(image, (*chunks, 2)[: image.ndim])


def main(body, outputs="a", inputs=""):
    return hisui.compile(f"(image)a{inputs} > main > {outputs} {{\n{body}\n}}").main


def test_a_crop_holds_what_its_chunk_reaches():
    edges, image = [0, 3, 4, 9, 14], np.arange(14)
    for number, halo, wraps in np.ndindex(4, 9, 2):
        crop, pieces = crop_for(edges, number, halo, wraps)
        held = np.concatenate([image[edges[at] : edges[at + 1]][part] for at, part in pieces])
        reached = np.arange(edges[number] - halo, edges[number + 1] + halo)
        assert list(held) == sorted(set(reached % 14 if wraps else reached.clip(0, 13)))
        assert list(held[crop.start : crop.stop]) == list(range(*edges[number : number + 2]))
        places = np.arange(len(held))
        assert list(held) == list(places + crop.origin + crop.gap * (places >= crop.seam))


STEP = "(pixel)p@a { p = (p[-2, 1] + p[1, -1] * 2 + p[0, 1]) / 4; }"
CASES = {
    "borders": (f"a.border = wrap; {STEP} a.border = mirror; {STEP} a.border = 9; {STEP} a.border = clamp; {STEP}", "a", "8x4"),
    "coordinates": ("a.border = wrap; (pixel)p@a { p = p.x * 3 + p.y + a.width; } (pixel)p@a { p = p[-1, -1] + p.y - a.height; }", "a", "1x1"),
    "own clamping": ("(pixel)p@a { x = min(p.x + 2, a.width - 1); p = a[x, max(p.y - 1, 0)]; }", "a", "2x1"),
    "radius argument": ("(pixel)p@a { m = 0; (pixel)q@around(p, n, 1) { m = max(m, q.V); } p = m; }", "a", "3x1"),
    "moving region": ("(pixel)p@a { m = 0; (pixel)q@region(a, p.x - 1, p.y, 3, 2) { m += q.V; } p = m / 6; }", "a", None),
    "data moves it": ("(pixel)p@a { p = p[p.V & 3, 0]; }", "a", "3x0"),
    "cells": ("(pixel)p@a { p = a[(p.x - 7) / n * n, p.y >> 1 << 1]; }", "a", "9x1"),
    "bayer": ("a.border = wrap; (pixel)p@a { p = (a[p.x ^ 1, p.y & ~3] + a[p.x | 2, p.y - p.y % 2]) / 2; }", "a", "2x3"),
    "repeated": ("d = 1; (int)i@range(n) { (pixel)p@a { p = (p[d, 0] + p[0, -1]) / 2; } d *= 2; }", "a", "7x3"),
    "while": (f"k = 0; while (k < 2) {{ {STEP} k += 1; }}", "a", "4x2"),
    "nested, with a break": (f"(int)i@range(2) {{ (int)j@range(n) {{ {STEP} if (j == i) break; }} }}", "a", "6x3"),
    "either arm": (f"t = 0; (pixel)p@a {{ t += p.V; }} if (t & 1) {{ {STEP} }} else {{ (pixel)p@a {{ p = p[0, 2]; }} }}", "a", "2x2"),
    "a few turns": (f"t = 0; (pixel)p@a {{ t += p.V; }} (int)i@range(t & 3) {{ {STEP} }}", "a", "6x3"),
    "region": ("a.border = wrap; (pixel)p@region(a, 5, n, 20, 900) { p = p[-7, 0] + 1; }", "a", "7x0"),
    "scan": (f"{STEP} (pixel)p@scan(a, down) {{ p = (p[0, -1] + p[1, 0]) / 2; }}", "a", "3x0"),
    "flip": ("(pixel)p@a { p = a[a.width - 1 - p.x, p.y + 1]; }", "a", "0x1"),
    "sum and image": (f"{STEP} t = 5; (pixel)p@a {{ if (p.V > 99) {{ p = 0; t += p.x; }} }}", "a, (long)t", "2x1"),
    "mean, then spread": ("s = 0; (pixel)p@a { s += p.V; } s /= a.width * a.height; (pixel)p@a { t = max(t, abs(p.V - s)); } (pixel)p@a { p = p * 200 / t; }", "a, (int)t", "0x0"),
    "histogram": ("h = zeros(16, long); h[3] = 7; (pixel)p@region(a, 2, 2, 20, 9) { h[p[1, 1].V / 16] += 1; }", "(array)h", "1x1"),
    "column sums": ("h = zeros(a.width, int); (pixel)p@a { h[p.x] += p.V; }", "(array)h", "0x0"),
    "cell maxima": ("h = zeros(6, 8, int); (pixel)p@a { h[p.y / 4 % 6][p.x / 4 % 8] = max(h[p.y / 4 % 6][p.x / 4 % 8], p.V); }", "(array)h", "0x0"),
    "last of each row": ("h = zeros(a.height, int); (pixel)p@a { if (p.V > 99) h[p.y] = p.x; }", "(array)h", "0x0"),
    "array of a unit": ("(pixel)p@a { w = zeros(5, int); w[p.x % 5] = 9; p = w[0] + w[p.y % 5]; }", "a", "0x0"),
    "real sum": ("t = 0.1; (pixel)p@region(a, 1, 2, 29, 19) { t += sqrt(p[0, 1].V) / 7; }", "(float)t", "0x1"),
    "arg-max": ("m = -1; (pixel)p@a { if (p.V / 9 > m) { m = p.V / 9; t = p.x + 100 * p.y; } }", "(int)t", "0x0"),
    "list": ("(pixel)p@a { if (p.V > 240) emit(l, p.x, p.y); }", "(array)l", "0x0"),
    "ordered": ("(pixel)p@a { t = t / 2 + p.V; }", "(long)t", "0x0"),
}  # fmt: skip
QUICK_CASES = ("borders", "sum and image")


@pytest.mark.parametrize("name", CASES)
def test_a_program_in_chunks(no_compiler, name):
    body, outputs, halo = CASES[name]
    function = main(body, outputs, ", (int)n")
    assert halo is None or f"with a halo of {halo}" in function.explain(chunked(GREY), 3)
    for image, chunks in [(GREY, (8, 7)), (GREY[:5, :4], (1, 3)), (GREY[:0], (1, 9))]:
        assert_same_bits(
            computed(function(chunked(image, chunks), 3)), interpreted(function, image, 3)
        )


@pytest.mark.parametrize(
    "name",
    [e if e in QUICK_CASES else pytest.param(e, marks=pytest.mark.slow) for e in CASES],
)
def test_a_compiled_program_in_chunks(name):
    function, image = main(*CASES[name][:2], ", (int)n"), np.tile(GREY, (5, 11))
    wanted = function(image, 3)
    assert_same_bits(
        computed(function(chunked(image, (40, 150)), 3)),
        wanted if isinstance(wanted, tuple) else [wanted],
    )


@pytest.mark.parametrize(
    "name",
    [
        "equalise",
        *(pytest.param(e, marks=pytest.mark.slow) for e in ("blur", "sum", "harris", "chain")),
    ],
)
def test_a_pipeline_in_chunks(name):
    (image,), function = pipelines.inputs(name, 701, 403), pipelines.function(name)
    assert_same_bits(computed(function(chunked(image, (100, 300)))), [function(image)])


class ChunkableProgram(RandomProgram):
    def sample(self):
        while (found := super().sample())[0].startswith("a["):
            pass
        return found

    def tiles(self, name):
        return self.map(name)

    def scan(self, name):
        return super().scan(name) if self.rng.random() < 0.3 else self.map(name)


def compare_random_programs(seeds, size, whole):
    compared = 0
    for seed in seeds:
        program = ChunkableProgram(rng := random.Random(seed))
        function = hisui.compile(program.source).main
        a, b = (random_image(rng, each, (*size, program.channels)) for each in program.dtypes)
        arguments = b, rng.choice([0, 1, 2, -1]), 0.5
        try:
            lazy = function(chunked(a, [rng.randint(side // 3, side) for side in size]), *arguments)
        except vsoc.Error as error:
            assert "running value" in str(error) or "scan" in str(error), (error, program.source)
            continue
        assert_same_bits(computed(lazy), whole(function, a, *arguments), (seed, program.source))
        compared += 1
    assert compared > len(seeds) / 2


def test_random_programs(no_compiler):
    compare_random_programs(range(6), (7, 9), interpreted)


@pytest.mark.slow
def test_random_compiled_programs():
    compare_random_programs(range(100, 104), (30, 200), lambda function, *given: function(*given))


def test_other_arguments_may_be_lazy_small_or_numpy_s(no_compiler):
    count = main("(pixel)p@a { t += p.V > 128; }", "(int)t")
    body = "(pixel)p@a { p = (p[1, 1] + b[p] * k[p.x & 1, 0] + w[1] + n) / 3; }"
    function = main(body, inputs=", (image)b, (image)k, (array)w, (int)n")
    small, weights, mask = GREY[:2, :2] % 3, np.int32([4, 5, 6]), GREY > 100
    wanted = interpreted(function, GREY, mask, small, weights, int((GREY > 128).sum()))
    lazy = (
        chunked(mask, (5, 20)),
        chunked(small, (1, 1)),
        da.from_array(weights, 2),
        count(chunked(GREY)),
    )
    assert_same_bits(computed(function(GREY, *lazy)), wanted)


def test_only_a_real_pixel_can_fail_a_check(no_compiler):
    """At a cut, the clamped neighbour would make the index -1."""
    ramp = np.arange(30, dtype=np.uint8).reshape(1, 30)
    body = "(pixel)p@a { p = p[1, 0] - p[-1, 0]; } (pixel)p@region(a, n, 0, 28, 1) { u = zeros(1, int); u[p.V - 2] = 5; p = u[0]; }"
    function = main(body, inputs=", (int)n")
    assert_same_bits(computed(function(chunked(ramp), 1)), interpreted(function, ramp, 1))
    with pytest.raises(vsoc.Error, match="index -1 is out of range for 'u'"):
        function(chunked(ramp), 0).compute()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("(pixel)p@a { p = a[p.y, p.x]; }", "no bounded distance"),
        ("(pixel)p@a { p = a[p.x / 2 * 3, p.y & 3]; }", "no bounded distance"),
        ("(pixel)p@scan(a, up) { p += p[0, 1]; } (pixel)p@scan(a, left) { p += p[1, 0]; }", "whole rows, as it is a scan"),
        ("t = 0; (pixel)p@a { t += p.V; p = t; }", "running value"),
        ("b = blank(9, 9, 1, uint8); (pixel)p@b { p = a[p]; } a = b;", "another size"),
        ("(int)i@range(2) { t = 0; (pixel)p@a { t += p.V; } (pixel)p@a { p += t; } }", "inside a loop"),
        ("t = 0; (pixel)p@a { t += p.V; } (int)i@range(t) { (pixel)p@a { p = p[1, 1]; } }", "unknown number of times"),
        ("(box)b@tiles(a, 4, 4) { (pixel)p@b { p = b.x; } }", "by tile"),
        ("t = 0; (box)b@tiles(a, 4, 4) { (pixel)p@b { t += p.V; } } (pixel)p@a { p += t; }", "goes over tiles"),
        ("(pixel)p@a { p += 1; } a[0, 0] = 1;", "outside a pixel block"),
    ],
)  # fmt: skip
def test_what_cannot_be_chunked_is_refused_with_its_line(body, words):
    with pytest.raises(vsoc.Error, match="main cannot run in chunks") as caught:
        main(body)(chunked(GREY))
    assert words in str(caught.value) and "<hisui>:2:" in str(caught.value)


def test_wrong_arguments():
    function, image = main("(pixel)p@a { p += 1; }"), chunked(GREY)
    for call, words in [
        (lambda: function(image, out=GREY.copy()), "takes no out="),
        (lambda: function(image[image[:, 0] > 9]), "compute_chunk_sizes"),
        (lambda: function(image.astype(complex)), "not complex128"),
        (lambda: function(image[0]), "must be an image"),
    ]:
        with pytest.raises(vsoc.Error, match=words):
            call()


def test_the_whole_image_is_never_held():
    """Not between the histogram and its use either."""
    tile, function = pipelines.picture("grey", 512, 512), pipelines.function("equalise")
    image = da.map_blocks(lambda: tile.copy(), chunks=((512,) * 40, (512,) * 4), meta=tile[:0])
    total = function(image).sum()
    function(chunked(tile, (256, 256))).compute()
    tracemalloc.start()
    try:
        assert total.compute() == 160 * function(tile).sum()
        assert tracemalloc.get_traced_memory()[1] < image.nbytes / 4
    finally:
        tracemalloc.stop()


STRETCH = """(image)a > main > a {
  top = 0;
  (pixel)p@a { top = max(top, p.V); }
  (pixel)p@a { p = p * 255 / top; }
}"""


class Stored:
    """An image in a file, each row of which holds its number."""

    shape, dtype, ndim = (4096, 8192), np.dtype(np.uint8), 2

    def __getitem__(self, index):
        rows, columns = (np.arange(n)[part] for n, part in zip(self.shape, index, strict=True))
        return np.repeat((rows % 200).astype(np.uint8)[:, None], len(columns), axis=1)


def assert_not_held(result, image):
    """Returns the result's value."""
    result.compute()  # which compiles the kernels
    tracemalloc.start()
    try:
        value = result.compute()
        assert tracemalloc.get_traced_memory()[1] < image.nbytes / 2
    finally:
        tracemalloc.stop()
    return value


@pytest.mark.parametrize(
    "change",
    [
        lambda a: a[1:-1, 3:],
        lambda a: a.rechunk((150, 4096)),
        lambda a: da.concatenate([a[2048:], a[:2048]])[::-1] // 2,
        lambda a: dask.optimize(a[5:] + 1)[0],
        lambda a: hisui.compile(STRETCH).main(a[1:])[2:] // 2,
        lambda a: da.vstack(
            [da.from_delayed(e, (128, 8192), a.dtype) for e in a.to_delayed().flat]
        ),
    ],
    ids=["cropped", "rechunked", "joined", "optimised", "chained", "delayed"],
)
def test_two_passes_do_not_hold_an_image_that_dask_has_worked_on(change):
    stretch = hisui.compile(STRETCH).main
    image = change(da.from_array(Stored(), (128, 8192), name=False, meta=GREY[:0]))
    assert assert_not_held(stretch(image).sum(), image) == stretch(image.compute()).sum()


def test_two_calls_on_one_image_do_not_hold_it_for_each_other():
    stretch = hisui.compile(STRETCH).main
    image = da.from_array(Stored(), (128, 8192), name=False, meta=GREY[:0])
    assert_not_held((stretch(image[1:]) - stretch(image[:-1])).max(), image)


@pytest.mark.parametrize("change", [lambda a: a[1:], lambda a: a / 2], ids=["shape", "type"])
def test_a_chunk_that_is_not_what_dask_says_is_refused(change):
    image = da.from_array(GREY, 16).map_blocks(change, dtype=np.uint8)
    with pytest.raises(vsoc.Error, match="but its Dask array says uint8 of shape"):
        hisui.compile(STRETCH).main(image).compute()


LOOK_UP = "(image)a, (image)b, (array)t, (pixel)c > main > a { (pixel)p@a { p = t[p.V] + b[p.x, p.y].V + c.V; } }"


@pytest.mark.parametrize("shape", [(1, 1), (4, 4)], ids=["small image", "whole image"])
def test_a_lazy_call_keeps_its_arguments(shape):
    function, image = hisui.compile(LOOK_UP).main, da.zeros((4, 4), dtype=np.uint8, chunks=2)
    other, table, colour, results = np.zeros(shape, np.uint8), np.zeros(1, np.int64), [0], []
    for value in (1, 2, 3):
        other[:], table[0], colour[0] = value, 10 * value, 50 * value
        results.append(function(image, other, table, colour))
    assert [each[3, 3] for each in dask.compute(*results)] == [61, 122, 183]


@pytest.mark.parametrize(("at", "name"), [(0, "a"), (1, "b"), (2, "t")])
def test_masked_chunks_are_refused_if_anything_is_masked(at, name):
    function = hisui.compile(LOOK_UP).main
    arrays = np.tri(4, dtype=np.uint8), np.tri(3, dtype=np.uint8), np.arange(3)
    arguments = [da.ma.masked_equal(da.from_array(each, 2), 9) for each in arrays]
    assert np.array_equal(
        function(*arguments, [0]).compute(), np.tri(4) + np.pad(np.tri(3), (0, 1), "edge")
    )
    arguments[at] = da.ma.masked_equal(arguments[at], 1)
    with pytest.raises(vsoc.Error, match=f"'{name}'.*mask"):
        function(*arguments, [0]).compute()
