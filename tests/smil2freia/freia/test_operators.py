"""FREIA's operators, through the Cython wrapper, against their definitions."""

import itertools

import numpy as np
import pytest
from oracles import numpy_morphology as twin
from skimage import draw

from smil2freia import freia

KERNELS = {4: freia.KERNEL_4C, 6: freia.KERNEL_6C, 8: freia.KERNEL_8C}
LOPSIDED = (1, 1, 0, 0, 1, 1, 0, 0, 1)
HOLLOW = (0, 1, 0, 1, 0, 1, 0, 1, 1)


class Bench:
    """Images whose working areas lie at different places in larger ones."""

    def __init__(self, bpp):
        self.bpp, self.dtype = bpp, np.uint8 if bpp == 8 else np.int16
        self.low, self.high = np.iinfo(self.dtype).min, np.iinfo(self.dtype).max
        self.random = np.random.default_rng(bpp)

    def noise(self, shape=(11, 70)):
        values = self.random.integers(self.low, self.high + 1, shape)
        special = self.random.choice([self.low, self.high, 0, 1, -1], shape)
        return np.where(self.random.random(shape) < 0.2, special, values).astype(self.dtype)

    def image(self, pixels):
        (height, width), (x, y) = pixels.shape, self.random.integers(0, 3, 2)
        image = freia.Data2D(8 * pixels.itemsize, width + 3, height + 3)
        np.asarray(image)[...] = 77
        assert image.setWa(x, y, width, height) == freia.OK
        area(image)[...] = pixels
        return image

    def check(self, method, wanted, *arguments):
        """With a separate output, and in each source."""
        wanted = np.asarray(wanted).astype(self.dtype)
        for place in range(-1, len(arguments)):
            given = [
                self.image(each) if isinstance(each, np.ndarray) else each for each in arguments
            ]
            out = given[place] if place >= 0 else self.image(np.zeros_like(wanted))
            if isinstance(out, freia.Data2D) and area(out).shape == wanted.shape:
                assert getattr(given[0], method)(out, *given[1:]) in (freia.OK, None)
                np.testing.assert_array_equal(area(out), wanted, f"{method}{arguments[1:]}")
                area(out)[...] = 77
                assert (np.asarray(out) == 77).all()


def area(image):
    x, y, width, height = image.getWa()
    return np.asarray(image)[y : y + height, x : x + width]


@pytest.fixture(params=[8, 16])
def bench(request):
    return Bench(request.param)


def points_of(kernel, hexagonal=False):
    points = [(entry % 3 - 1, entry // 3 - 1) for entry in range(9) if kernel[entry]]
    return [(x - abs(y), y) for x, y in points if x >= 0 or y == 0] if hexagonal else points


def test_arithmetic(bench):
    def divide(a, b):
        return np.where(
            b == 0, bench.high, np.sign(a) * np.sign(b) * (abs(a) // np.maximum(abs(b), 1))
        )

    def clamped(function):
        return lambda a, b: function(a, b).clip(bench.low, bench.high)

    functions = {
        "Add": np.add,
        "Sub": np.subtract,
        "Mul": np.multiply,
        "Div": divide,
        "Addsat": clamped(np.add),
        "Subsat": clamped(np.subtract),
        "Inf": np.minimum,
        "Sup": np.maximum,
        "Absdiff": lambda a, b: abs(a - b),
        "And": np.bitwise_and,
        "Or": np.bitwise_or,
        "Xor": np.bitwise_xor,
    }
    a, b = bench.noise(), bench.noise()
    wide = a.astype(np.int64)
    for name, function in functions.items():
        bench.check(f"aipo{name}", function(wide, b.astype(np.int64)), a, b)
        for constant in map(
            np.int64, (0, 1, 7, -1, -3, 255, 300, 0x8000, -70000, 2**31 - 1, -(2**31))
        ):
            bench.check(f"aipo{name}Const", function(wide, constant), a, constant)
            if name in ("Sub", "Subsat", "Div"):
                bench.check(f"aipoConst{name}", function(constant, wide), a, constant)
    bench.check("aipoNot", ~a, a)
    bench.check("aipoLog2", np.log2(wide.clip(1)), a)


def test_selection(bench):
    a, mask = bench.noise(), bench.noise()
    wide = a.astype(int)
    for low, high in [(1, 100), (-(10**6), 0), (5, 4), (200, 10**6)]:
        inside = (low <= wide) & (wide <= high)
        bench.check("aipoThreshold", inside * bench.high, a, low, high, True)
        bench.check("aipoThreshold", inside * a, a, low, high, False)
    for constant in (1, -1, 65537):
        bench.check("aipoReplaceConst", a * (mask.astype(int) == constant), mask, a, constant)
    bench.check("aipoMask", a * (mask != 0), a, mask)
    bench.check("aipoCopy", a, a)
    other, image = Bench(24 - bench.bpp).noise(), bench.image(a)
    assert bench.image(other).aipoCast(image) == freia.OK
    assert np.array_equal(area(image), other.astype(bench.dtype))
    assert image.aipoSetConstant(65536 + 9) == freia.OK and (area(image) == 9).all()


def test_unit_steps_with_every_kernel(bench):
    a = bench.noise((5, 9))
    for kernel in itertools.product((0, 2), repeat=9):
        if kernel.count(0) % 3 == 0:
            for name, highest in (("Erode", False), ("Dilate", True)):
                bench.check(f"aipo{name}8c", twin.extreme(highest, a, points_of(kernel)), a, kernel)
                on_hexagons = twin.extreme(highest, a, points_of(kernel, True), True)
                bench.check(f"aipo{name}6c", on_hexagons, a, kernel)
            bench.check("aipoMedian8c", twin.rank(a, points_of(kernel), False, 0.5), a, kernel)


def test_the_hexagon_leans_as_smil_s_does():
    image = freia.Data2D(8, 3, 6)
    np.asarray(image)[[1, 4], 1] = 1
    image.aipoDilate6c(image, freia.KERNEL_6C)
    wanted = [[0, 1, 1], [1, 1, 1], [0, 1, 1], [1, 1, 0], [1, 1, 1], [1, 1, 0]]
    assert np.asarray(image).tolist() == wanted


@pytest.mark.parametrize(
    ("width", "height", "most"), [(3, 3, 1), (5, 3, 9), (1, 31, 3), (7, 7, 2**31 - 1)]
)
def test_convolution(bench, width, height, most):
    a, points = (
        bench.noise(),
        [(x - width // 2, y - height // 2) for y, x in np.ndindex(height, width)],
    )
    for weights in (
        bench.random.integers(-most, most + 1, len(points)),
        [most] * len(points),
        [0] * len(points),
    ):
        wanted = twin.weighted_mean(a, points, False, weights)
        bench.check("aipoConvolution", wanted, a, list(weights), width, height)


def test_measures(bench):
    a, b = bench.noise(), bench.noise()
    image, wide = bench.image(a), a.astype(int)
    assert (image.aipoGlobalMin(), image.aipoGlobalMax(), image.aipoGlobalVol()) == (
        a.min(),
        a.max(),
        wide.sum(),
    )
    assert image.aipoGlobalMinCoord() == (a.min(), *divmod(a.argmin(), 70)[::-1])
    assert image.aipoGlobalMaxCoord() == (a.max(), *divmod(a.argmax(), 70)[::-1])
    assert (
        image.aipoGlobalSad(bench.image(b))
        == image.cipoGlobalSad(bench.image(b))
        == abs(wide - b).sum()
    )
    reference = bench.noise((15, 74))
    windows = np.lib.stride_tricks.sliding_window_view(reference, a.shape)
    for method in ("aipoFastCorrelation", "cipoFastCorrelation"):
        bench.check(method, abs(windows - wide).sum(axis=(2, 3)) // a.size, a, reference, 2)


def test_sums_beyond_32_bits_are_exact():
    image = freia.Data2D(16, 400, 400)
    image.aipoSetConstant(32767)
    assert image.aipoGlobalVol() == 32767 * 160_000
    zeros = freia.Data2D(16, 400, 400)
    assert image.aipoGlobalSad(zeros) == image.cipoGlobalSad(zeros) == 32767 * 160_000


class Composed:
    def __init__(self, points, odd, size):
        self.points, self.odd, self.size = points, odd, size

    def reflected(self):
        return Composed(twin.transposed(self.points, self.odd), self.odd, self.size)

    def steps(self, highest, a, size=None):
        return twin.extreme(highest, a, self.points, self.odd, self.size if size is None else size)

    def filter(self, highest, a):
        return self.reflected().steps(not highest, self.steps(highest, a))

    def settle(self, highest, marker, mask):
        clip = np.minimum if highest else np.maximum
        return twin.until_stable(marker, lambda a: clip(self.steps(highest, a, 1), mask))

    def rebuilt(self, highest, a):
        return self.reflected().settle(not highest, self.steps(highest, a), a)


@pytest.mark.parametrize("shape", [4, 6, 8, LOPSIDED])
@pytest.mark.parametrize("size", [0, 1, 4])
def test_composed_operators(bench, shape, size):
    suffix = "" if shape in KERNELS else "Generic8c"
    by = Composed(points_of(KERNELS.get(shape, shape), shape == 6), shape == 6, size)
    a, mask = bench.noise(), bench.noise()
    for name, wanted in {
        "Erode": by.steps(False, a),
        "Dilate": by.steps(True, a),
        "Open": by.filter(False, a),
        "Close": by.filter(True, a),
        "Gradient": by.steps(True, a) - by.steps(False, a),
        "InnerGradient": a - by.steps(False, a),
        "OuterGradient": by.steps(True, a) - a,
        "OpenTophat": a - by.filter(False, a),
        "CloseTophat": by.filter(True, a) - a,
        "GeodesicReconstructOpen": by.rebuilt(False, a),
        "GeodesicReconstructClose": by.rebuilt(True, a),
        "GeodesicReconstructOpenTophat": a - by.rebuilt(False, a),
        "GeodesicReconstructCloseTophat": by.rebuilt(True, a) - a,
    }.items():
        bench.check(f"cipo{name}{suffix}", wanted, a, shape, size)
    bench.check(
        f"cipoGeodesicDilate{suffix}", np.minimum(by.steps(True, a), mask), a, mask, shape, size
    )
    bench.check(
        f"cipoGeodesicErode{suffix}", np.maximum(by.steps(False, a), mask), a, mask, shape, size
    )

    h = {0: -5, 1: 40, 4: 40_000}[size]
    for name, highest, marker in (
        ("Hminima", True, a - np.int64(h)),
        ("Hmaxima", False, a + np.int64(h)),
    ):
        marker = marker.clip(bench.low, bench.high).astype(bench.dtype)
        bench.check(f"cipoRegional{name}{suffix}", by.settle(highest, marker, a), a, h, shape)

    def level(marker):
        raised = np.minimum(mask, by.steps(True, marker, 1))
        return np.maximum(raised, by.steps(False, marker, 1))

    for name, wanted in {
        "Dilate": by.settle(True, a, mask),
        "Erode": by.settle(False, a, mask),
        "Dual": twin.until_stable(a, level),
    }.items():
        marker = bench.image(a)
        method = getattr(marker, f"cipoGeodesicReconstruct{name}{suffix}")
        assert method(bench.image(mask), shape) == freia.OK and np.array_equal(area(marker), wanted)


@pytest.mark.parametrize("connexity", [4, 6, 8])
def test_extended_operators(bench, connexity):
    a, odd = bench.noise(), connexity == 6
    by = Composed(points_of(HOLLOW, odd), odd, 3)
    for names, function in ((("Erode", "Dilate"), by.steps), (("Open", "Close"), by.filter)):
        for highest, name in enumerate(names):
            bench.check(f"ecipo{name}", function(highest, a), a, HOLLOW, connexity, 3)

    ends = {4: [(1, 0), (0, 1)], 6: [(1, 0), (0, 1), (-1, 1)], 8: [(1, 0), (0, 1), (1, -1)]}[
        connexity
    ]
    lines = [Composed([(0, 0), end, *twin.transposed([end], odd)], odd, 2) for end in ends]
    bench.check(
        "ecipoInfClose", np.min([each.filter(True, a) for each in lines], 0), a, connexity, 2
    )
    bench.check(
        "ecipoSupOpen", np.max([each.filter(False, a) for each in lines], 0), a, connexity, 2
    )

    sparse = np.ones((3, 300), bench.dtype)
    bench.check("ecipoDistance", 3 * sparse, sparse, connexity)
    sparse[1, 2] = bench.low
    positive = (sparse > 0).astype(np.uint8)
    wanted = twin.distance(positive, points_of(KERNELS[connexity], odd), odd, 10**6)
    bench.check("ecipoDistance", wanted, sparse, connexity)


def test_distances_wrap_beyond_16_bits(bench):
    ramp = np.arange(140_000)[None]
    bench.check("ecipoDistance", ramp, (ramp > 0).astype(bench.dtype), 8)


def test_drawing():
    for radius in range(20):
        outline, disc = freia.Data2D(8, 41, 41), freia.Data2D(16, 41, 41)
        outline.drawCircle(20, 20, radius, 257)
        disc.drawDisc(20, 20, radius, 1)
        wanted, (x, y, error) = np.zeros((41, 41), bool), (radius, 0, 1 - radius)
        while x >= y:  # the midpoint method
            wanted[20 + y, 20 + x] = True
            y += 1
            x, error = (x, error + 2 * y + 1) if error < 0 else (x - 1, error + 2 * (y - x + 1) + 1)
        wanted |= wanted.T
        wanted |= wanted[::-1] | wanted[:, ::-1] | wanted[::-1, ::-1]
        filled = (wanted.cumsum(1) > 0) & (wanted[:, ::-1].cumsum(1) > 0)[:, ::-1]
        assert np.array_equal(outline, wanted) and np.array_equal(disc, filled)

    image, wanted = Bench(8).image(np.zeros((9, 12), np.uint8)), np.zeros((9, 12), np.uint8)
    image.drawLine(-(2**31), 7, 2**31 - 1, 7, 1)
    image.drawLine(11, 0, 0, 4, 2)
    image.drawRect(20, 5, 9, 8, 3)
    image.drawFilledRect(-5, -5, 1, 1, 4)
    wanted[7], wanted[draw.line(0, 11, 4, 0)], wanted[:2, :2] = 1, 2, 4
    wanted[[5, 8], 9:] = wanted[5:, 9] = 3
    assert (
        np.array_equal(area(image), wanted) and (np.asarray(image) == 77).sum() == 12 * 15 - 9 * 12
    )


def test_failures_write_nothing(capfd):
    bench = Bench(8)
    a, out = bench.image(bench.noise()), bench.image(bench.noise())
    small, wide = freia.Data2D(8, 3, 3), freia.Data2D(16, 70, 11)
    before = np.array(out)
    for call, status, message in [
        (lambda: a.aipoAdd(out, small), freia.SIZE_ERROR, "differ in size: 3x3 and 70x11"),
        (lambda: wide.aipoCopy(out), freia.SIZE_ERROR, "differ in depth"),
        (lambda: wide.aipoThreshold(out, 1, 2, True), freia.SIZE_ERROR, "differ in depth"),
        (lambda: wide.aipoInfConst(out, 10**6), freia.SIZE_ERROR, "differ in depth"),
        (lambda: wide.cipoOpenTophat(out, 8, 2), freia.SIZE_ERROR, "differ in depth"),
        (lambda: a.cipoGeodesicDilate(out, small, 8, 1), freia.SIZE_ERROR, "differ in size"),
        (lambda: out.cipoGeodesicReconstructDual(small, 8), freia.SIZE_ERROR, "differ in size"),
        (lambda: a.aipoFastCorrelation(out, a, 1), freia.SIZE_ERROR, "twice the horizon"),
        (lambda: a.cipoClose(out, 5, 1), freia.INVALID_PARAM, "the connexity is 5"),
        (lambda: a.ecipoSupOpen(out, 8, -1), freia.INVALID_PARAM, "size is negative"),
        (lambda: a.aipoConvolution(out, [1, 1], 2, 1), freia.INVALID_PARAM, "must be odd"),
        (lambda: out.setWa(1, 0, 2**32 - 1, 1), freia.SIZE_ERROR, "leaves the image"),
    ]:
        assert call() == status and message in capfd.readouterr().err
        assert np.array_equal(out, before)
    for call, kind in [
        (lambda: a.aipoAdd(out, None), TypeError),
        (lambda: a.aipoErode8c(out, [1] * 8), ValueError),
        (lambda: a.aipoGlobalSad(small), ValueError),
        (lambda: a.get(70, 0), IndexError),
        (lambda: a.cipoErode(out, 8, -1), OverflowError),
        (lambda: freia.Data2D(32, 1, 1), ValueError),
    ]:
        with pytest.raises(kind):
            call()


def test_a_link_keeps_its_pixels_and_may_overlap_them():
    image = freia.Data2D(8, 200, 1)
    np.asarray(image)[0] = range(200)
    right, left = image.createLink(), image.createLink()
    del image
    right.setWa(1, 0, 199, 1)
    left.setWa(0, 0, 199, 1)
    assert left.aipoAddConst(right, 1) == freia.OK
    assert np.asarray(left)[0].tolist() == list(range(200))
    assert (right.get(0, 0), right.getb(-1, 0, 9), right.getu(-2, 5)) == (1, 9, 2)
