"""The applications, against the ground truth of their examples and on scenes made to be awkward."""

import importlib
import inspect
import runpy
import sys

import cv2
import numpy as np
import pytest
from helpers import ROOT, chip_for, run, slow_but
from skimage import data

from vsoc import Error, Noise, Scene, adc, apps, skeletons

EXAMPLES = ROOT / "examples" / "apps"
PHOTO = data.camera()[100:196, 180:301]
SHUTTERS = [skeletons.SimpleImgRead, skeletons.GlobalShutter, skeletons.RollingShutter]

# For each error of an example, in order: the most without noise, and with it.
LIMITS = {
    "sobel": [(0.8, 3.5), (0.8, 3.5)],
    "corners": [(0, 0), (0, 0), (2, 2)],
    "laser_line": [(0.03, 0.15), (0, 0)],
    "presence": [(0, 0), (0, 0)],
    "motion": [(1, 1), (0.01, 0.01)],
    "hdr": [(0.5, 2), (3, 9)],
}


@pytest.mark.parametrize(
    "noise", [pytest.param(None, marks=pytest.mark.slow), Noise(seed=5)], ids=["exact", "noisy"]
)
@pytest.mark.parametrize("name", slow_but(["laser_line", "presence", "motion", "hdr"], LIMITS))
def test_an_example_is_near_its_truth(name, noise, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    trial = importlib.import_module(name).run(noise, size=256)
    for (what, error), limits in zip(trial.errors.items(), LIMITS[name], strict=True):
        assert error <= limits[bool(noise)], what
    assert trial.picture.shape[:2] == (256, 256) and trial.picture.dtype == np.uint8


@pytest.mark.parametrize("name", slow_but(["laser_line"], LIMITS))
def test_the_gallery_s_figures_are_current(name, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    with_results = runpy.run_path(str(ROOT / "docs" / "gallery.py"))["with_results"]
    page = (ROOT / "docs" / "gallery.md").read_text("utf-8")
    assert with_results(page, name.replace("_", "-"))[0] == page, "run `make docs`"


@pytest.mark.slow
@pytest.mark.parametrize("name", LIMITS)
def test_an_example_as_a_script(name, tmp_path):
    assert "With noise: " in run(sys.executable, EXAMPLES / f"{name}.py", tmp_path / "out.png")
    assert cv2.imread(tmp_path / "out.png").shape == (1024, 1024, 3)


@pytest.mark.parametrize("shutter", slow_but(SHUTTERS[-1:], SHUTTERS))
@pytest.mark.parametrize("analog", [True, False])
def test_sobel_is_opencv_s(analog, shutter):
    scene = PHOTO.copy()
    scene[:20] = np.random.default_rng(0).integers(0, 2, (20, 121)) * 255  # the steepest slopes
    gx, gy = (
        cv2.Sobel(scene, cv2.CV_16S, *order, borderType=cv2.BORDER_REPLICATE)
        for order in [(1, 0), (0, 1)]
    )
    for result in apps.Sobel(chip_for(scene), analog=analog, shutter=shutter).frames(2):
        assert np.array_equal(result.data, np.minimum((abs(gx) + abs(gy)) // 4, 255))


def test_corners_lie_in_the_matrix_and_may_be_none():
    scene = np.zeros((64, 80), np.uint8)
    scene[30:50, 40:60] = 200
    app = apps.Corners(chip_for(scene))
    whole = app.acquire()
    assert whole.data[:, :2].tolist() == [[40, 30], [59, 30], [40, 49], [59, 49]]
    app.skeleton.set("roi", (21, 13), (50, 45))
    assert np.array_equal(app.acquire().data, whole.data)
    app.skeleton.set("roi", (0, 2), (80, 60))
    app.skeleton.set("binning", 1, 2)
    assert app.acquire().data[:, :2].tolist() == [[40, 30], [59, 30], [40, 48], [59, 48]]
    with pytest.raises(Error, match=r"backdrop is uint8 of the shape \(64, 80\), not uint8 \(9,"):
        app.draw(whole.data, backdrop=scene[:9])
    with pytest.raises(Error, match="the backdrop has masked values"):
        app.draw(whole.data, backdrop=np.ma.masked_equal(scene, 0))
    app.skeleton.set("threshold", 250)
    none = app.acquire()
    assert none.data.shape == (0, 3) and none.stats.bytes_out == 2
    assert not app.draw(none.data).any()


@pytest.mark.parametrize("converter", [adc.sar, adc.single_slope])
def test_a_laser_line_that_saturates_or_is_missing(converter):
    truth, y = np.linspace(20, 44, 90), np.arange(64)[:, None]
    brightness = np.repeat([0.8, 4, 0.05], 30)
    scene = Scene(brightness * np.exp(-((y - truth) ** 2) / 8), white=1)
    chip = chip_for(np.zeros((64, 90), np.uint8))
    chip.set_scene(scene)
    app = apps.LaserLine(chip, converter=converter)
    app.skeleton.set("roi", (2, 9), (88, 50))
    result = app.acquire()
    assert result.data[2:30] == pytest.approx(truth[2:30], abs=0.06)
    assert result.data[30:60] == pytest.approx(truth[30:60], abs=0.5)
    assert np.isnan(result.data[:2]).all() and np.isnan(result.data[60:]).all()
    assert result.stats.bytes_out == 4 + 2 * 88
    app.skeleton.set("binning", 1, 2)
    assert app.acquire().data[2:30] == pytest.approx(truth[2:30], abs=0.15)


def test_presence_finds_the_cell_and_sends_no_image():
    room = data.grass()[:128, :160]
    visited = room.copy()
    visited[32:48, 100:120] = 90
    chip = chip_for(room)
    app = apps.Presence(chip, pin=15)
    assert not app.acquire().data.any() and chip.gpio_out == 0
    chip.set_scene(visited / 400)
    result = app.acquire()
    assert np.argwhere(result.data).tolist() == [[2, 5]]
    assert chip.gpio_out == 1 << 15 and result.stats.bytes_out == 8
    app.learn()
    assert not app.acquire().data.any() and chip.gpio_out == 0
    with pytest.raises(Error, match="a pin is an integer from 0 to 15, not 16"):
        apps.Presence(chip, pin=16)


def test_motion_is_the_opened_difference():
    chip, later = chip_for(PHOTO), np.roll(PHOTO, 5, axis=1)
    app = apps.Motion(chip, threshold=20)
    assert not app.acquire().data.any()
    chip.set_scene(later)
    changed = np.uint8(255) * (cv2.absdiff(PHOTO, later) > 20)
    expected = cv2.morphologyEx(changed, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    assert expected.any() and np.array_equal(app.acquire().data, expected)


def test_hdr_follows_the_light_up_and_down():
    ramp = np.tile(np.geomspace(0.01, 1, 64), (32, 1))
    chip = chip_for(ramp)
    app, exposures = apps.Hdr(chip), []
    for brightest in 1, 200, 12:
        chip.set_scene(Scene(ramp * brightest, white=1))
        result = app.acquire()
        assert result.data == pytest.approx(255 * brightest * ramp, rel=0.04)
        exposures.append(float(result.summary.split()[2].rstrip(",")))
    assert exposures == [20.48, 0.16, 2.56]  # the longest that keep the brightest under 240
    with pytest.raises(Error, match="a count of frames must be"):
        app.frames(-1)


@pytest.mark.parametrize("name", ["Corners", "Hdr", "LaserLine", "Motion", "Presence", "Sobel"])
def test_wrong_arguments(name):
    make, chip = getattr(apps, name), chip_for(PHOTO)
    with pytest.raises(Error, match="needs a VSoC, not ndarray"):
        make(PHOTO)
    mistakes = [("converter", "sar"), ("converter", adc.sar(6)), ("shutter", "rolling")]
    for keyword, value in *mistakes, ("threshold", 1.5):
        if keyword in inspect.signature(make).parameters:
            with pytest.raises(Error, match=keyword):
                make(chip, **{keyword: value})
