"""Each fast path of the engine against its plain twin, on awkward sizes and elements."""

import itertools
import random

import numpy as np
import pytest
from oracles import numpy_morphology as twin

from smil2freia import _core
from smil2freia._core import Op, entries

pytestmark = pytest.mark.usefixtures("isa", "split_everything")
TYPES = (np.uint8, np.uint16, np.int16)
SENTINEL = 0x5A


@pytest.fixture(params=[40, pytest.param(250, marks=pytest.mark.slow)])
def trials(request, isa):
    return [Trial(f"{isa}{seed}") for seed in range(request.param)]


class Trial(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numpy = np.random.default_rng(self.getrandbits(32))
        self.dtype = self.choice(TYPES)
        self.limits = np.iinfo(self.dtype)
        width = self.choice([1, 2, 7, 31, 32, 33, 63, 64, 65, 130, self.randint(1, 200)])
        self.shape = (self.choice([1, 2, 3, self.randint(1, 40)]), width)

    def value(self):
        low, high = self.limits.min, self.limits.max
        return self.choice(
            [low, high, 0, 1, 2, high - 1, *(self.randint(low, high) for _ in "abc")]
        )

    def image(self, levels=None):
        """Its rows have gaps between them."""
        if levels is None and self.random() < 0.6:
            pixels = self.numpy.integers(self.limits.min, self.limits.max + 1, self.shape)
        else:
            pixels = self.numpy.choice([self.value() for _ in range(levels or 6)], self.shape)
        return self.framed(pixels.astype(self.dtype))

    def framed(self, pixels):
        gap = self.choice([0, 3])
        frame = np.full((pixels.shape[0] + 2, pixels.shape[1] + 2 * gap), SENTINEL, pixels.dtype)
        inside = frame[1:-1, gap : gap + pixels.shape[1]]
        inside[...] = pixels
        return inside

    def check(self, wanted, run, *sources):
        """run(out) writes the wanted pixels and no others, also when `out` is a source."""
        wanted = np.asarray(wanted).astype(wanted.dtype if wanted.itemsize < 4 else self.dtype)
        alike = [each for each in sources if getattr(each, "dtype", None) == wanted.dtype]
        out = self.choice([*alike, *[self.framed(np.zeros_like(wanted))] * 2])
        run(out)
        np.testing.assert_array_equal(out, wanted)
        out[...] = SENTINEL
        assert (out.base == SENTINEL).all()

    def element(self, reach=5):
        odd, pick = self.random() < 0.35, self.randint
        unit = twin.HEXAGON if odd else twin.SQUARE
        step = (pick(-2, 2), pick(-2, 2))
        across, down = (range(-pick(0, 2), pick(1, 3)) for _ in "xy")
        points = self.choice(
            [
                unit,
                twin.HEXAGON if odd else twin.CROSS,
                self.sample(unit, pick(1, len(unit))),
                [(0, 0), step],
                [(0, 0), step, *twin.transposed([step], odd)],
                list(itertools.product(across, down)),
                [(pick(-reach, reach), pick(-reach, reach)) for _ in range(pick(1, 12))],
            ]
        )
        return list(dict.fromkeys(points)), odd


def arithmetic(op, a, b, limits):
    def truth(condition):
        return condition * limits.max

    quotient = np.sign(a) * np.sign(b) * (abs(a) // np.maximum(abs(b), 1))
    return {
        Op.ADD: a + b,
        Op.SUBTRACT: a - b,
        Op.MULTIPLY: a * b,
        Op.ADD_CLAMPED: np.clip(a + b, limits.min, limits.max),
        Op.SUBTRACT_CLAMPED: np.clip(a - b, limits.min, limits.max),
        Op.MULTIPLY_CLAMPED: np.clip(a * b, limits.min, limits.max),
        Op.DIVIDE: np.where(b == 0, limits.max, quotient),
        Op.LEAST: np.minimum(a, b),
        Op.GREATEST: np.maximum(a, b),
        Op.DIFFERENCE: abs(a - b),
        Op.BIT_AND: a & b,
        Op.BIT_OR: a | b,
        Op.BIT_XOR: a ^ b,
        Op.LOGICAL_AND: 1 * ((a != 0) & (b != 0)),
        Op.LOGICAL_OR: 1 * ((a != 0) | (b != 0)),
        Op.LOGICAL_XOR: 1 * ((a != 0) ^ (b != 0)),
        Op.EQUAL: truth(a == b),
        Op.UNEQUAL: truth(a != b),
        Op.LESS: truth(a < b),
        Op.LESS_OR_EQUAL: truth(a <= b),
        Op.MASK: a * (b != 0),
    }[op]


def test_arithmetic(trials):
    for trial, op in itertools.product(trials, Op):
        a, b = trial.sample([trial.image(), trial.image(), trial.value()], 2)
        wanted = arithmetic(op, np.int64(a), np.int64(b), trial.limits)
        trial.check(wanted, lambda out: _core.combine(op, out, a, b), a, b)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_value_divided_by_a_constant(dtype):
    most = np.iinfo(dtype).max
    a = np.arange(most + 1, dtype=dtype)[None]
    out = np.empty_like(a)
    for divisor in {
        *range(1, 256),
        *range(most, 0, -211),
        *(2**k for k in range(most.bit_length())),
    }:
        _core.combine(Op.DIVIDE, out, a, divisor)
        assert np.array_equal(out, a // divisor), divisor


def test_selections_and_measures(trials):
    for trial in trials:
        a, b, no = trial.image(), trial.image(), trial.value()
        low, high = sorted((trial.value(), trial.value()))
        kept = a[a != 0]
        assert _core.value_range(a, False) == (a.min(), a.max())
        extremes = (kept.min(initial=trial.limits.max), kept.max(initial=trial.limits.min))
        assert _core.value_range(a, True) == extremes
        assert (_core.sum(a), _core.count_non_zero(a)) == (a.sum(dtype=np.int64), kept.size)
        counts = np.bincount(a[b != 0] - np.int64(trial.limits.min), minlength=256**a.itemsize)
        assert _core.histogram(a, b) == counts.tolist()
        assert _core.equal(a, a.copy()) and _core.equal(a, b) == np.array_equal(a, b)
        trial.check(np.frexp(a.clip(1))[1] - 1, lambda out: entries.log(out, a, 2))
        trial.check(np.where(a, b, no), lambda out: _core.choose(out, a, b, no))
        inside = np.where((low <= a) & (a <= high), b, no)
        trial.check(inside, lambda out: _core.threshold(out, a, (low, high), b, no), a, b)
        trial.check(b.astype(trial.choice(TYPES)), lambda out: _core.convert(out, b), b)


def test_a_destination_that_overlaps_its_source_at_an_offset():
    for run in (
        lambda out, a: _core.combine(Op.ADD, out, a, 1),
        lambda out, a: _core.convert(out, a),
        lambda out, a: entries.dilate(out, a, (twin.SQUARE, False, 1), 0),
    ):
        whole = np.random.default_rng(0).integers(0, 200, (20, 150), np.uint8)
        wanted = np.empty((19, 149), np.uint8)
        run(wanted, whole[:-1, :-1].copy())
        run(whole[1:, 1:], whole[:-1, :-1])
        assert np.array_equal(whole[1:, 1:], wanted)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "part", [np.s_[:], np.s_[::2], np.s_[1:, 1:], np.s_[:, :, 3:-3], np.s_[:0]]
)
def test_volumes_go_through_pointwise_operators_and_measures(dtype, part):
    whole, other = np.random.default_rng(1).integers(0, 120, (2, 5, 6, 70)).astype(dtype)
    a, b = whole[part], other[part].copy()
    assert (_core.sum(a), _core.count_non_zero(a)) == (a.sum(), np.count_nonzero(a))
    assert _core.equal(a, a.copy()) and _core.equal(a, b) == (a.size == 0)
    counts = np.bincount(a[b != 0] - np.int64(np.iinfo(dtype).min), minlength=256**a.itemsize)
    assert _core.histogram(a, b) == counts.tolist()

    wanted = whole.copy()
    wanted[part] = np.sqrt((a + b).astype(float))
    _core.combine(Op.ADD, a, a, b)
    entries.sqrt(a, a)
    assert np.array_equal(whole, wanted)


def test_slices_that_overlap_at_another_step():
    whole = np.random.default_rng(2).integers(0, 200, (6, 4, 40), np.uint8)
    wanted = whole[:3].copy()
    _core.convert(whole[::2], whole[:3])
    assert np.array_equal(whole[::2], wanted)


def test_a_volume_is_refused_where_it_would_be_read_as_one_slice():
    volume = np.ones((2, 3, 4), np.uint8)
    with pytest.raises(_core.Invalid, match="takes no volume, and got 4x3x2"):
        entries.erode(volume, volume, (twin.SQUARE, False, 1), 0)
    with pytest.raises(_core.Invalid, match="differ in size: 4x3x2 and 4x3"):
        _core.convert(volume[0], volume)


def test_extremes(trials):
    for trial in trials * 3:
        a, (points, odd), highest = trial.image(), trial.element(70), trial.random() < 0.5
        size = trial.choice([0, 1, 1, 2, 3, 4, 5, trial.randint(6, 40)])
        border = trial.choice([trial.value(), trial.limits.min if highest else trial.limits.max])
        trial.check(
            twin.extreme(highest, a, points, odd, size, border),
            lambda out: (entries.dilate if highest else entries.erode)(
                out, a, (points, odd, size), border
            ),
            a,
        )


@pytest.mark.parametrize(
    ("points", "odd"),
    [(twin.SQUARE, False), (twin.CROSS, False), (twin.HEXAGON, True), ([(0, 0), (1, 1)], False)],
)
def test_large_elements_on_a_few_dots(points, odd):
    a = np.zeros((150, 330), np.uint8)
    a[[0, 70, 149, 3], [0, 11, 300, 329]] = 10, 20, 30, 40
    out, wanted, done = np.empty_like(a), a, 0
    for size in (16, 17, 65, 128, 129, 170):
        wanted, done = twin.extreme(True, wanted, points, odd, size - done), size
        entries.dilate(out, a, (points, odd, size), 0)
        assert np.array_equal(out, wanted), size


def test_the_largest_size_ends_once_the_image_repeats():
    a = np.arange(35, dtype=np.uint8).reshape(5, 7)
    out = np.empty_like(a)
    for points in (twin.SQUARE, twin.CROSS, twin.SQUARE[:3], twin.CROSS[1:], [(0, 0), (1, -1)]):
        entries.dilate(out, a, (points, False, 2**32 - 1), 0)
        assert np.array_equal(out, twin.extreme(True, a, points, size=31))


def test_geodesic_steps(trials):
    for trial in trials:
        a, limit, (points, odd) = trial.image(), trial.image(), trial.element()
        size, highest, wanted = trial.choice([1, 2, 17, 35]), trial.random() < 0.5, a
        for _ in range(size):
            clip = np.minimum if highest else np.maximum
            wanted = clip(twin.extreme(highest, wanted, points, odd), limit)
        element = (points, odd, size)
        trial.check(
            wanted,
            lambda out: (entries.geo_dilate if highest else entries.geo_erode)(
                out, a, limit, element
            ),
            a,
            limit,
        )


def test_reconstruction(trials):
    for trial in trials * 2:
        limit, (points, odd), highest = trial.image(), trial.element(), trial.random() < 0.5
        marker = trial.image()
        marker[trial.numpy.random(trial.shape) < 0.97] = (
            trial.limits.min if highest else trial.limits.max
        )
        trial.check(
            twin.reconstruct(highest, marker, limit, points, odd),
            lambda out: (entries.build if highest else entries.dual_build)(
                out, marker, limit, (points, odd, 1)
            ),
            marker,
            limit,
        )


def serpent(height, width):
    """A corridor that goes down and up in every other column."""
    maze = np.zeros((height, width), np.uint8)
    maze[:, ::2] = maze[0, 3::4] = maze[-1, 1::4] = 255
    return maze


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("maze", [twin.spiral(401), serpent(9, 9001), serpent(9, 9001).T[:300].T])
def test_reconstruction_of_mazes_that_outlast_the_scans(maze, dtype):
    from skimage.morphology import reconstruction

    random = np.random.default_rng(1)
    limit = np.ascontiguousarray(maze // 255 * random.integers(200, 256, maze.shape), dtype)
    for seeds in (random.random(maze.shape) < 0.001, np.s_[0, 0], np.s_[-1, -1]):
        marker, out = np.zeros_like(limit), np.empty_like(limit)
        marker[seeds] = limit[seeds]
        entries.build(out, marker, limit, (twin.SQUARE, False, 1))
        assert np.array_equal(out, reconstruction(marker, limit))


def test_ranks_and_means(trials):
    for trial in trials:
        a, (points, odd) = trial.image(), trial.element(9)
        size = trial.choice([1, 1, 1, 2, 3, 9 if len(points) < 10 else 2])
        whole, fraction = twin.reached(points, odd, size), trial.choice([0, 0.5, 0.5, 0.3, 1])
        if len(whole) > 400:
            continue
        element, ones = (points, odd, size), [1] * len(whole)
        trial.check(
            twin.weighted_mean(a, whole, odd, ones), lambda out: entries.mean(out, a, element)
        )
        wanted = twin.rank(a, whole, odd, fraction)
        trial.check(wanted, lambda out: entries.rank(out, a, element, fraction), a)


def test_a_slanted_hexagonal_ray_reaches_the_border():
    """Its steps are one and two columns long in turn."""
    a = np.full((8, 10), 250, np.uint8)
    entries.erode(out := np.zeros_like(a), a, ([(0, 0), (-2, 1)], True, 16), 200)
    assert (out == 200).all()


def test_distances(trials):
    for trial in trials:
        (points, odd), dtype = trial.element(), trial.choice(TYPES[:2])
        a = trial.framed((trial.numpy.random(trial.shape) > 0.01).astype(trial.choice(TYPES[:2])))
        a[-1, 0], size = 0, trial.choice([1, 1, 1, 2, 3])
        wanted = twin.distance(a, points, odd, np.iinfo(dtype).max, size).astype(dtype)
        element = (points, odd, size)
        trial.check(wanted, lambda out: entries.sized_distance(out, a, element), a)


def test_zones(trials):
    for trial in trials[::4]:
        a, (points, odd), size = trial.image(3), trial.element(2), trial.choice([1, 1, 2])
        labels, counts = twin.label(a, twin.reached(points, odd, size), odd), []
        element = (points, odd, size)
        trial.check(
            labels.astype(np.uint16),
            lambda out: counts.append(entries.label(out, a, element)),
        )
        assert counts == [labels.max()]

        area = trial.choice([0, 2, 5, 40, 10**6])
        opened = twin.area_open(a, points, odd, area)
        trial.check(opened, lambda out: entries.area_open(out, a, element, area))
        b = trial.framed(~a)
        trial.check(~opened, lambda out: entries.area_close(out, b, element, area), b)


def test_flooding(trials):
    for trial in trials[::4]:
        a, (points, odd) = trial.image(), trial.element(2)
        markers = (trial.numpy.integers(0, 100, trial.shape) - 95).clip(0).astype(np.uint8)
        basins, lines = np.empty_like(markers), np.empty_like(a)
        entries.basins(basins, a, markers, (points, odd, 1))
        assert np.array_equal(basins, twin.flood(a, markers, points, odd, False)[0])
        entries.watershed_and_basins(lines, basins, a, markers, (points, odd, 1))
        wanted_basins, wanted_lines = twin.flood(a, markers, points, odd, True)
        assert np.array_equal(basins, wanted_basins)
        assert np.array_equal(lines, wanted_lines * trial.limits.max)
