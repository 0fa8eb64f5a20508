import cv2
import numpy as np
import pytest
from helpers import chip_for, programmed, slow_but
from scipy import ndimage

from vsoc import Error, adc, filters, pe, simd, skeletons

RANDOM = np.random.default_rng(4)
SCENE = RANDOM.integers(0, 256, (21, 35), np.uint8)
EDGE = {"borderType": cv2.BORDER_REPLICATE}
SQUARE = np.ones((3, 3), np.uint8)


def sobel(image, dx, dy):
    return cv2.Sobel(image, cv2.CV_32F, dx, dy, **EDGE)


def correlated(image, kernel):
    return ndimage.correlate(image.astype(float), np.asarray(kernel, float), mode="nearest")


def unsaturated(function, scene=SCENE, converter=adc.sar):
    """The function's own values."""
    emit = simd.assign()(lambda: pe.emit(function(pe.pixel)))
    return programmed(chip_for(scene), converter, emit).acquire().values.reshape(scene.shape)


ORACLES = {
    "erode": lambda a: cv2.erode(a, SQUARE),
    "dilate": lambda a: cv2.dilate(a, SQUARE),
    "opening": lambda a: cv2.morphologyEx(a, cv2.MORPH_OPEN, SQUARE),
    "closing": lambda a: cv2.morphologyEx(a, cv2.MORPH_CLOSE, SQUARE),
    "gradient": lambda a: cv2.morphologyEx(a, cv2.MORPH_GRADIENT, SQUARE),
    "median": lambda a: cv2.medianBlur(a, 3),
    "blur": lambda a: np.floor(correlated(a, np.outer([1, 2, 1], [1, 2, 1]) / 16) + 0.5),
    "sobel_x": lambda a: sobel(a, 1, 0),
    "sobel_y": lambda a: sobel(a, 0, 1),
    "sobel": lambda a: abs(sobel(a, 1, 0)) + abs(sobel(a, 0, 1)),
}


@pytest.mark.parametrize("name", slow_but(["gradient", "median", "sobel"], ORACLES))
def test_a_filter_in_the_slot_saturates(name):
    skeleton = programmed(chip_for(SCENE), proc=getattr(filters, name))
    for x, y, width, height in (0, 0, 35, 21), (4, 3, 9, 2), (1, 1, 1, 1):
        skeleton.set("roi", (x, y), (width, height))
        expected = ORACLES[name](SCENE[y : y + height, x : x + width].copy())
        assert np.array_equal(skeleton.acquire_img(), expected.clip(0, 255))


@pytest.mark.slow
@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("signed", [False, True])
def test_a_filter_on_ten_bits(name, signed):
    @simd.assign()
    def converter():
        return pe.i16(ten.convert()) - 512 if signed else ten.convert()

    ten = adc.sar(10)
    image = SCENE.astype(np.int16) * 4 - 512 * signed
    assert np.array_equal(
        unsaturated(getattr(filters, name), SCENE, converter), ORACLES[name](image)
    )


@pytest.mark.parametrize(
    "footprint", [[[0, 1, 0], [1, 1, 1], [0, 1, 0]], np.tri(3), np.eye(3)[[1, 1, 0]]]
)
def test_other_footprints(footprint):
    both = simd.assign()(lambda v: filters.dilate(filters.erode(v, footprint), footprint))
    expected = ndimage.grey_opening(SCENE, footprint=footprint, mode="nearest")
    assert np.array_equal(unsaturated(both), expected)


@pytest.mark.parametrize(
    ("kernel", "most"),
    [
        ([[0, 1, 0], [1, -4, 1], [0, 1, 0]], 0),
        (np.full((3, 3), 1 / 9), 0.02),
        (RANDOM.normal(size=(3, 3)), 0.1),
        (np.zeros((3, 3)), 0),
    ],
)
def test_a_linear_filter_is_within_the_error_that_it_reports(kernel, most):
    linear = filters.Linear(kernel)
    found = unsaturated(linear)
    assert np.array_equal(
        found, np.floor(correlated(SCENE, linear.weights) / 2**linear.shift + 0.5)
    )
    assert abs(found - correlated(SCENE, kernel)).max() <= 255 * linear.error + 0.5
    assert linear.error <= most


def test_elements_compose_and_change_at_run_time():
    @simd.assign()
    def invert():
        pe.pixel = 255 - pe.pixel

    identity, box = np.diag([0, 1, 0]), np.full((3, 3), 1 / 8) - np.diag([0, 1 / 8, 0])
    chain = [filters.Linear(identity, adjustable=True), invert, filters.Threshold(9), filters.erode]
    skeleton = programmed(chip_for(SCENE), proc=chain, READ=filters.AnalogKernel([0, 1, 0]))
    for column, kernel, level in ([0, 1, 0], identity, 9), ([0.5, 0, 0.5], box, 110):
        if level != 9:
            skeleton.set("kernel", column)
            skeleton.set("coefficients", kernel)
            skeleton.set("threshold", level)
        image = np.floor(correlated(np.floor(correlated(SCENE, np.c_[column])), kernel) + 0.5)
        expected = cv2.erode(np.uint8(255) * (255 - image > level), SQUARE)
        assert np.array_equal(skeleton.acquire_img(), expected) and 0 < expected.mean() < 255
    with pytest.raises(Error, match="frame_rate, coefficients, threshold, kernel"):
        skeleton.set("gain", 2)


def test_two_elements_with_one_option():
    low, high = filters.Threshold(0), filters.Threshold(0)
    band = simd.assign()(lambda v: low(v) ^ high(v))
    skeleton = programmed(chip_for(SCENE), proc=band)
    for name, element, level in ("low", low, 50), ("high", high, 99):
        skeleton.add_option(name, element)
        skeleton.set(name, level)
    assert np.array_equal(skeleton.acquire_img(), cv2.inRange(SCENE, 51, 99))
    skeleton.reg_slot("PROC", low, high)
    with pytest.raises(Error, match="several elements in the slots have the option 'threshold'"):
        skeleton.set("threshold", 1)


@pytest.mark.parametrize(
    "shutter", [skeletons.SimpleImgRead, skeletons.GlobalShutter, skeletons.RollingShutter]
)
def test_an_analog_kernel_is_within_the_error_that_it_reports(shutter):
    slope = -np.arange(-4, 5) * np.exp(-(np.arange(-4, 5) ** 2) / 4) / 3
    chip, analog = chip_for(SCENE), filters.AnalogKernel(slope)
    skeleton = programmed(chip, adc.sar(10, signed=True), skeleton=shutter(chip), READ=analog)
    assert analog.unit == 128 and analog.widths.sum() == 0 and 0 < analog.error < 0.02
    exact = correlated(SCENE, np.c_[analog.widths]) / 128
    for frame in skeleton.frames(2):
        assert np.array_equal(frame.image, np.floor(4 * exact))
    assert abs(exact - correlated(SCENE, np.c_[slope])).max() <= 255 * analog.error
    skeleton.set("roi", (0, 5), (35, 6))
    skeleton.set("binning", 1, 2)
    assert np.array_equal(skeleton.acquire_img(), np.floor(2 * (exact[5:11:2] + exact[6:11:2])))


def test_the_reported_error_can_be_reached():
    analog = filters.AnalogKernel([0.3, 0.4, 0.3], unit=4)
    assert analog.widths.tolist() == [1, 2, 1] and analog.error == pytest.approx(0.1)
    assert filters.AnalogKernel([-1, 100, 0]).unit == 2


def test_kernels_that_cannot_be(chip):
    skeleton = programmed(chip, READ=filters.AnalogKernel([1, 0, -1]))
    for action, message in [
        (lambda: filters.AnalogKernel([0, 300, 0]), "300 is beyond the pulse range.* -255 to 255"),
        (lambda: skeleton.set("kernel", [0, -2.5, 0]), "-2.5 is beyond .* unit of 128.* to 1.99"),
        (lambda: skeleton.set("kernel", [1]), "has 3 pulses, not 1"),
        (lambda: filters.AnalogKernel([1, 1]), "odd number of weights"),
        (lambda: filters.AnalogKernel(SQUARE), r"the shape \(3, 3\)"),
        (lambda: filters.AnalogKernel([np.nan]), "finite real numbers"),
        (lambda: filters.Linear([[1, 2], [3]]), "equally long"),
        (lambda: filters.Linear(SQUARE * 15), "sums do not fit 16 bits"),
        (lambda: programmed(chip, adc.sar(10), filters.Linear(SQUARE)), "ADC gives 10"),
        (
            lambda: skeleton.reg_slot("PROC", filters.AnalogKernel([1])),
            "belongs in the slot 'READ'",
        ),
        (lambda: skeleton.reg_slot("PROC", filters.Corners), r"pass an instance: Corners\(...\)"),
        (lambda: programmed(chip, proc=simd.assign()(lambda v: None)), "must return the new one"),
    ]:
        with pytest.raises(Error, match=message):
            action()


@pytest.fixture(scope="module")
def cameraman():
    from skimage import data

    return data.camera()[90:218, 180:340].copy()


def test_corners_are_those_of_opencv(cameraman):
    skeleton = programmed(chip_for(cameraman), proc=filters.Corners(suppress=False))
    padded = cv2.copyMakeBorder(cameraman, 3, 3, 3, 3, cv2.BORDER_REPLICATE)
    for threshold in 0, 20, 60:
        skeleton.set("threshold", threshold)
        points = cv2.FastFeatureDetector_create(threshold, nonmaxSuppression=False).detect(padded)
        expected = sorted((int(each.pt[1]) - 3, int(each.pt[0]) - 3) for each in points)
        assert len(expected) > 100
        assert np.array_equal(np.argwhere(skeleton.acquire_img()), expected)


@pytest.mark.slow
def test_weaker_corners_give_way(cameraman):
    every, peaks = (
        programmed(chip_for(cameraman), proc=filters.Corners(suppress=each)).acquire_img()
        for each in (False, True)
    )
    earlier = ndimage.maximum_filter(
        every, footprint=[[1, 1, 1], [1, 0, 0], [0] * 3], mode="nearest"
    )
    assert np.array_equal(peaks, every * ((every == cv2.dilate(every, SQUARE)) & (every > earlier)))
    assert 0 < np.count_nonzero(peaks) < np.count_nonzero(every) / 2
