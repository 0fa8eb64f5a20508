"""What a script can do that the recorded vectors do not show: errors, files and SMIL's defects."""

import copy
import io
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import run
from PIL import Image
from skimage import draw, filters

import vsoc
from smil2freia import jit, smil
from smil2freia.ops.forms import OPERATORS, Role

RANDOM = np.random.default_rng(4)


def noise(width=23, height=9, dtype=np.uint8):
    return smil.Image(RANDOM.integers(0, np.iinfo(dtype).max, (height, width), dtype))


def pixels(*images):
    return [np.array(each).tolist() for each in images]


@pytest.mark.parametrize(
    ("code", "status", "message"),
    [
        ("add(a, small, o)", -98, "differ in size: 23x9 and 5x4"),
        ("build(small, a, o)", -98, "differ in size: 5x4 and 23x9"),
        ("test(a, 1, small, o)", -98, "differ in size"),
        ("watershed(a, small, o)", -98, "differ in size"),
        ("erode(a, o, StrElt())", -100, "element is empty"),
        ("label(a, o, StrElt())", -100, "element is empty"),
        ("hitOrMiss(a, SquSE(), StrElt(), o)", -100, "element is empty"),
        ("compare(a, '=', 3, 1, 2, o)", -100, "'=' is not one of == != <"),
        ("basins(a, a >= 0, o)", -100, "a marker has the value 255"),
        ("threshold(a > 99, o)", -100, "level is 0"),
        ("applyLookup(a, {}, o)", -100, "table is empty"),
        ("rank(a, o, 1.5)", -100, "between 0 and 1"),
        ("rank(a, o, float('nan'))", -100, "between 0 and 1"),
        ("convolve(a, [0.5, 0.5], o)", -100, "odd number of weights"),
        ("gaussianFilter(a, -1, o)", -100, "radius is negative"),
        ("log(a, o, 1)", -100, "base must be 2 or more"),
        ("crop(a, 23, 0, 1, 1, o)", -100, "(23, 0) is outside"),
        ("geoBuild(a, a >= 0, o, StrElt(False, (1, 5)))", -100, "never becomes stable"),
        ("a.setPixel(23, 0, 1)", -100, "outside the image"),
        ("read('absent.png', a)", -97, "'absent.png': No such file"),
        ("write(a, 'absent/a.png')", -97, "'absent/a.png': No such file"),
        ("write(a, 'a.jpg')", -100, "UINT8 images are saved as .png"),
        ("write(wide, 'a.bmp')", -100, "UINT16 images are saved as .png .tif"),
        ("Image('absent.png')", None, "'absent.png': No such file"),
        ("Image(3, 3, 'FLOAT')", None, "'FLOAT' is not UINT8 or UINT16"),
    ],
)
def test_failures_that_return_a_code(code, status, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = {"a": noise(), "small": noise(5, 4), "o": noise(3, 3), "wide": noise(dtype=np.uint16)}
    before = pixels(*images.values())
    assert eval(code, vars(smil) | images) == status
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out
    if status is not None:
        with pytest.raises(vsoc.Error, match=re.escape(message)):
            exec(code, vars(smil) | images)  # as a statement, which ignores the code
    assert pixels(*images.values()) == before and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("code", "kind", "message"),
    [
        ("add(a, 256, o)", OverflowError, "add: a pixel's value must be between 0 and 255"),
        ("add(a, -1, o)", TypeError, "but is -1"),
        ("add(a, 1.0, o)", TypeError, "call it as add(a, b, out)"),
        ("div(a, 2.0, o)", TypeError, "cannot take (Image_UINT8, float, Image_UINT8)"),
        ("add(a, wide, o)", TypeError, "types: `a` is UINT8, and `b` UINT16"),
        ("mask(wide, a, wide)", TypeError, "`copy` converts an image and keeps its values"),
        ("a * 1.5", TypeError, "mul(a, factor, out)"),
        ("a > 1.5", TypeError, "int()"),
        ("255 - a", TypeError, "put the image first"),
        ("a // 2", TypeError, "`/` truncates"),
        ("a[1, 2]", TypeError, "getPixel(x, y)"),
        ("Image(None)", TypeError, "did a read fail?"),
        ("add(a, None, o)", TypeError, "NoneType"),
        ("dilate(a, o, se=SquSE())", TypeError, "no keyword arguments"),
        ("gradient(a, o, 2)", TypeError, "gradient(a, out[, se])"),
        ("dilate(a, o, -1)", OverflowError, "size must be between 0"),
        ("bitAnd(a, 1, o)", TypeError, "bitAnd cannot take"),
        ("applyLookup(a, {1: 300}, o)", OverflowError, "but is 300"),
        ("a + small", ValueError, "differ in size"),
        ("equ(a, small)", ValueError, "differ in size"),
        ("sup(a, small)", ValueError, "differ in size"),
        ("a + wide", TypeError, "different types"),
        ("a * 300", OverflowError, "but is 300"),
        ("a >> 1", TypeError, "not a shift"),
        ("a.getPixel(-1)", OverflowError, "a coordinate"),
        ("a.fromIntVector([1, 2])", ValueError, "2 values for 207 pixels"),
        ("a << 'absent.png'", ValueError, "'absent.png': No such file"),
        ("a >> 'absent/a.png'", ValueError, "'absent/a.png': No such file"),
        ("a.__setitem__(207, 1)", ValueError, "outside the image"),
        ("SquSE().merge(HexSE())", TypeError, "cannot be merged"),
        ("Image(np.zeros((2, 2)))", TypeError, "not of float64"),
        ("Image(np.zeros((2, 2, 3), 'uint8'))", TypeError, "not the shape (2, 2, 3)"),
        ("Image(np.uint16([[256]]), 'UINT8')", OverflowError, "but is 256"),
        ("Image(np.ma.masked_equal(np.uint8([[1, 2]]), 1))", TypeError, "masked values"),
        ("a.fromNumpyArray(np.ma.masked_equal(np.uint8([[1, 2]]), 1))", TypeError, "masked values"),
        ("a.fromNumpyArray(np.uint16([[256]]))", OverflowError, "but is 256"),
        ("a.fromNumpyArray(None)", TypeError, "is None"),
        ("Image(-1, 2)", OverflowError, "a size"),
        ("Image(2, 2, 2)", TypeError, "only 2D"),
        ("StrElt(0, (1, 2))", TypeError, "a bool"),
        ("StrElt(True, (7,))", OverflowError, "between 0 and 6"),
    ],
)
def test_failures_that_raise(code, kind, message):
    images = {"a": noise(), "small": noise(5, 4), "o": noise(3, 3), "wide": noise(dtype=np.uint16)}
    before = pixels(*images.values())
    with pytest.raises(kind) as caught:
        eval(code, vars(smil) | images)
    assert message in str(caught.value) and isinstance(caught.value, vsoc.Error)
    assert pixels(*images.values()) == before


@pytest.mark.parametrize(
    "code", ["a ^ a", "a // 2", "a % 2", "a * 1.5", "2 * a", "255 - a", "hash(a)"]
)
def test_operators_that_smil_lacks(code):
    with pytest.raises(TypeError):
        eval(code, {"a": noise()})


@pytest.mark.parametrize("wrap", [lambda function: function, jit], ids=["plain", "jit"])
def test_comparing_with_a_number_gives_an_image(wrap):
    def twos(a):
        return a == 2, 2 != a  # noqa: SIM300

    found = wrap(twos)(smil.Image(np.uint8([[1, 2, 3]])))
    assert pixels(*found) == [[[0, 255, 0]], [[255, 0, 255]]]


def test_what_we_lack_is_named():
    with pytest.raises(AttributeError, match="does not have SMIL's 'dilat'; did you mean 'dilate'"):
        smil.dilat  # noqa: B018
    with pytest.raises(NotImplementedError, match="does not have SMIL's 'skeleton'"):
        exec("from smil2freia.smil import *\nskeleton(Image(), Image())", {})


@pytest.mark.parametrize(
    "code",
    [
        *(
            f"{name}(a, o)"
            for name in ["mean", "median", "maxima", "minima", "fillHoles", "buildOpen"]
        ),
        *(f"{name}(a, o, CrossSE(2))" for name in ["buildClose", "label", "distance", "watershed"]),
        *(
            f"{name}(b, a, o)"
            for name in ["build", "dualBuild", "geoDilate", "geoErode", "geoBuild"]
        ),
        *(
            "rank(a, o, 0.3)",
            "hBuild(a, 9, o)",
            "hDualBuild(a, 9, o)",
            "hitOrMiss(a, HMT_sM(4), o)",
        ),
        *("vertConvolve(a, [.25, .5, .25], o)", "translate(a, 2, 1, o)", "crop(a, 1, 2, 9, 4, o)"),
        *("vertFlip(a, o)", "horizFlip(a, o)", "gradient(a, o)", "otsuThreshold(a, o, 2)"),
    ],
)
def test_in_place_equals_a_separate_output(code):
    a, b = noise() - 40, noise()
    o = smil.Image(a)
    eval(code, vars(smil) | {"a": a, "b": b, "o": o})
    eval(code, vars(smil) | {"a": a, "b": b, "o": a})
    assert pixels(a) == pixels(o) and smil.vol(o) > 0


def test_other_defects_of_smil():
    row = smil.Image(np.array([[1, 9, 4]], np.uint16))
    out = smil.Image(row + row, clone=True)
    assert pixels(out) == [[[2, 18, 8]]] and row.getNumpyArray().shape == (3, 1)
    for call, wanted in [
        (lambda: smil.erode(row, out, smil.HexSE()), [1, 1, 4]),
        (lambda: smil.median(row, out, smil.SquSE(50)), [4, 4, 4]),
        (lambda: smil.rank(row, out, 1.0), [9, 9, 9]),
        (lambda: smil.translate(row, 7, 0, out, 5), [5, 5, 5]),
        (lambda: smil.dilate(row, out, smil.SquSE().noCenter()), [9, 4, 9]),
        (lambda: smil.applyLookup(row, {9: 65535}, out, 2), [2, 65535, 2]),
    ]:
        assert call() == smil.RES_OK and pixels(out) == [[wanted]]
    longer = smil.VertSE()
    longer.addPoint(2, 0)
    smil.dilate(smil.Image(np.array([[7, 1, 1]], np.uint16)), out, longer)
    assert pixels(out) == [[[7, 1, 7]]] and len(smil.VertSE().points) == 3
    out <<= row
    assert pixels(out, row.clone()) == pixels(row, row) and out is not row
    assert len(smil.histogram(smil.Image(2, 2), True)) == 256


@pytest.mark.parametrize("count", [1, 2, 3])
def test_otsu_agrees_with_scikit_image(count, photograph):
    picture = photograph[::4, ::4]
    image, out = smil.Image(picture), smil.Image()
    levels = smil.otsuThreshold(image, out, count)

    def variance(cuts):
        classes = np.digitize(picture, cuts, right=True).ravel()
        return (np.bincount(classes, picture.ravel()) ** 2 / np.bincount(classes)).sum()

    theirs = filters.threshold_multiotsu(picture, count + 1)  # in single precision
    assert variance(levels) >= variance(theirs) and np.abs(levels - theirs).max() <= 1
    assert levels == smil.otsuThresholdValues(image, count)
    assert np.array_equal(out, np.digitize(picture, levels))


@pytest.mark.parametrize("size", [(0, 0), (0, 3), (3, 0), (1, 1)])
def test_every_function_of_one_image_takes_an_empty_or_tiny_one(size, capsys):
    tried = 0
    numbers = {Role.VALUE, Role.COUNT}
    for name, operator in OPERATORS.items():
        function = getattr(smil, name)
        for form in operator.forms:
            kinds = [each.kind.role for each in form.parameters[: form.required]]
            needs_contrast = function is smil.threshold and len(kinds) == 2  # for Otsu's level
            if (
                set(kinds) <= {Role.INPUT, Role.OUTPUT, Role.OPERAND, *numbers}
                and not needs_contrast
            ):
                images = [1 if kind in numbers else smil.Image(*size) for kind in kinds]
                function(*images)
                sizes = [each.getSize() for each in images if isinstance(each, smil.Image)]
                assert all(each == [*size, 1] for each in sizes)
                tried += 1
    assert tried > 90 and not capsys.readouterr().err


def test_numpy_views_and_copies():
    source = np.arange(24, dtype=">u2").reshape(4, 6)[::-1, ::2]
    image = smil.Image(source)
    view = np.asarray(image)
    assert view.dtype == np.uint16 and np.array_equal(view, source)
    view[1, 2] = 500
    assert image.getPixel(2, 1) == image.getNumArray()[2, 1] == image[5] == 500
    smil.dilate(image, image)
    image += 1
    assert view[0, 1] == 501
    for other in (pickle.loads(pickle.dumps(image)), copy.deepcopy(image), np.array(image)):
        assert np.array_equal(other, view) and not np.shares_memory(other, view)
    image.fromNumArray(np.ones((9, 9), np.uint16))
    assert view[0, 1] == 501 and smil.vol(image) == 81


def test_arrays_of_bools_and_palette_images():
    truth = np.array([[True, False]])
    assert pixels(smil.Image(truth), smil.Image(truth, "UINT16")) == [[[255, 0]], [[65535, 0]]]
    indexed = Image.fromarray(np.uint8([[0, 1]])).convert("P")
    indexed.putpalette([200] * 3 + [50] * 3)
    assert pixels(smil.Image(indexed)) == [[[200, 50]]]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA", "P"])
def test_grey_that_was_saved_with_more_channels(mode, tmp_path):
    image = noise()
    Image.fromarray(np.asarray(image)).convert(mode).save(tmp_path / "a.png")
    assert pixels(smil.Image(tmp_path / "a.png")) == pixels(image)


def test_a_new_image_is_zero_in_reused_memory():
    for use in (np.asarray, lambda a: a + 0, lambda a: smil.copy(smil.Image(1, 1), a, 0, 0) and a):
        smil.Image(400, 400) << 9
        assert not np.any(np.asarray(use(smil.Image(400, 400))))


@pytest.mark.parametrize(
    ("dtype", "suffixes"), [(np.uint8, "png tif pgm BMP"), (np.uint16, "png tif pgm")]
)
def test_files(dtype, suffixes, tmp_path):
    image = noise(dtype=dtype)
    for suffix in suffixes.split():
        path = tmp_path / f"é 100%.{suffix}"
        image >> str(path)
        loaded, wide = smil.Image(str(path)), smil.Image("UINT16")
        assert wide.load(path) == smil.RES_OK
        assert type(loaded) is type(image) and pixels(loaded, wide) == pixels(image, image)


def test_a_pgm_keeps_its_maximum_while_the_values_fit(tmp_path):
    (path := tmp_path / "a.pgm").write_bytes(b"P2 2 1 4095 7 4000\n")
    image, out = smil.Image(path), smil.Image("UINT16")
    smil.dilate(image, out)
    for result, maximum in [(image, 4095), (out, 4095), (out + 95, 4095), (out + 96, 65535)]:
        result.save(path)
        assert int(path.read_bytes().split()[3]) == maximum
        assert pixels(smil.Image(path)) == pixels(result)


def test_files_that_cannot_be_read_leave_the_image_alone(tmp_path, capsys):
    image = noise()
    before = pixels(image)
    noise(dtype=np.uint16).save(tmp_path / "wide.png")
    Image.new("RGB", (2, 2), "red").save(tmp_path / "colour.png")
    for name in ("cut.png", "cut.pgm"):
        image.save(tmp_path / name)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-40])
    for name, message in [
        ("wide.png", "16 bits"),
        ("colour.png", "colour"),
        ("cut.png", "truncated"),
        ("cut.pgm", "truncated"),
    ]:
        assert image.load(tmp_path / name) == smil.RES_ERR_IO and pixels(image) == before
        assert message in capsys.readouterr().err


def test_a_notebook_gets_a_picture():
    image = noise()
    assert np.array_equal(Image.open(io.BytesIO(image._repr_png_())), image)
    dim = smil.Image(np.array([[0, 100, 1000]], np.uint16))
    assert np.array(Image.open(io.BytesIO(dim._repr_png_()))).tolist() == [[0, 26, 255]]


def test_drawing():
    image = smil.Image(6, 4)
    smil.drawRectangle(image, -1, 1, 5, 9, 7)
    smil.drawRectangle(image, 4, 0, 2, 2, 3, True)
    smil.drawLine(image, 5, 3, 5, 99)
    wanted = [[0, 0, 0, 0, 3, 3], [7, 7, 7, 7, 3, 3], [7, 0, 0, 7, 0, 0], [7, 7, 7, 7, 0, 255]]
    assert pixels(image) == [wanted]
    for x, y in [
        (17, 6),
        (-17, 4),
        (5, -19),
        (-3, -13),
    ]:  # no ties, which libraries break differently
        image, wanted = smil.Image(40, 40), np.zeros((40, 40), np.uint8)
        smil.drawLine(image, 20, 20, 20 + x, 20 + y)
        wanted[draw.line(20, 20, 20 + y, 20 + x)] = 255
        assert np.array_equal(image, wanted)


def test_an_unchanged_script(tmp_path):
    (tmp_path / "helper.py").write_text("import smilPython as sp\nSIDE = sp.Image().getWidth()\n")
    script = tmp_path / "script.py"
    script.write_text(
        "from smilPython import *\nimport helper\na = Image(3, 3) << 2\nopen(a, a)\n"
        "if __name__ == '__main__':\n    print(vol(a), helper.SIDE, sys.argv[1:], np.pi > 3)\n"
        "if len(sys.argv) == 1:\n    add(a, 300, a)\n"
    )
    command = [sys.executable, "-m", "smil2freia.smil", script]
    assert run(*command, "-h", "x y") == "18.0 256 ['-h', 'x y'] True\n"
    failed = subprocess.run(command, capture_output=True, text=True)
    assert failed.returncode == 1 and failed.stderr.splitlines()[1].startswith(
        f'  File "{script}", line 8'
    )


@pytest.mark.parametrize("fill", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_rectangles_are_drawn_in_the_order_of_their_keys(dtype, fill):
    most = np.iinfo(dtype).max
    image = smil.Image(np.ones((5, 7), dtype))
    # One is cut by the edge, one is outside the image, and one has its corners crossed.
    boxes = {most: (2, 1, 40, 3), 3: [0, 0, 3, 4], 5: (9, 0, 12, 2), 6: (4, 4, 1, 1)}
    assert smil.drawRectangles(image, boxes, fill) == smil.RES_OK
    low, high, both = (3, most, most) if fill else (1, 1, 3)
    assert np.asarray(image).tolist() == [
        [3, 3, 3, 3, 1, 1, 1],
        [3, low, most, most, most, most, most],
        [3, low, most, both, high, high, most],
        [3, low, most, most, most, most, most],
        [3, 3, 3, 3, 1, 1, 1],
    ]


def test_filled_bounding_boxes_of_rectangular_blobs_are_their_labels():
    labels = np.zeros((9, 12), np.uint8)
    labels[1:4, 2:9], labels[5:, :3], labels[8, 11] = 7, 2, 200
    image = smil.Image(12, 9)
    smil.drawRectangles(image, {})
    smil.drawRectangles(image, smil.blobsBoundBox(smil.Image(labels)), True)
    assert np.array_equal(image, labels)


@pytest.mark.parametrize(
    ("boxes", "error", "message"),
    [
        ({2: (0, 0, 1)}, ValueError, "one has 3 number"),
        ({2: 4}, TypeError, "a sequence of four ints, not int"),
        ({2: (0, -1, 1, 1)}, TypeError, "coordinate must be between 0 and"),
        ({256: (0, 0, 1, 1)}, TypeError, "between 0 and 255, but is 256"),
    ],
)
def test_one_bad_box_leaves_all_undrawn(boxes, error, message):
    image = smil.Image(4, 4)
    with pytest.raises(error, match=message):
        smil.drawRectangles(image, {1: (0, 0, 2, 2)} | boxes)
    assert smil.vol(image) == 0
