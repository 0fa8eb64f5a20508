import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from vsoc import Error
from vsoc.support import images
from vsoc.support.images import read_image, write_image


def noise(dtype, *shape):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (21, 34, *shape), dtype)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        *((f"a.{kind}", noise(np.uint8)) for kind in ("png", "TIF", "pgm", "bmp", "npy")),
        *((f"a.{kind}", noise(np.uint16)[::-1]) for kind in ("png", "tiff", "pgm")),
        *((f"a.{kind}", noise(np.uint8, 3)) for kind in ("PNG", "tif", "ppm", "bmp")),
        ("a.png", noise(np.uint8, 4)),
        ("a.tif", noise(np.uint8).astype(np.float32)),
        ("a.npy", noise(np.int16, 5)),
    ],
)
def test_round_trip(tmp_path, name, pixels):
    write_image(tmp_path / name, pixels)
    found = read_image(tmp_path / name).pixels
    assert found.dtype == pixels.dtype and np.array_equal(found, pixels)


@pytest.mark.parametrize(
    ("name", "order"), [("a.png", 3), ("a.tif", 3), ("a.ppm", 3), ("a.png", 4)]
)
def test_sixteen_bit_colour_from_opencv_is_not_narrowed(tmp_path, name, order):
    pixels = noise(np.uint16, order)
    assert cv2.imwrite(str(tmp_path / name), pixels[:, :, [2, 1, 0, 3][:order]])
    assert np.array_equal(read_image(tmp_path / name).pixels, pixels)


def test_palettes_and_single_bits_become_their_colours(tmp_path):
    palette = Image.fromarray(noise(np.uint8, 3)).quantize(7)
    palette.save(tmp_path / "p.png")
    assert np.array_equal(read_image(tmp_path / "p.png").pixels, palette.convert("RGB"))
    Image.fromarray(np.eye(3, dtype=bool)).save(tmp_path / "b.png")
    assert np.array_equal(read_image(tmp_path / "b.png").pixels, 255 * np.eye(3))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_exif_orientation(tmp_path, name, orientation):
    image = Image.fromarray(noise(np.uint8))
    image.getexif()[0x0112] = orientation
    upright = np.array(ImageOps.exif_transpose(image))
    image.save(tmp_path / name, exif=image.getexif())
    assert np.array_equal(read_image(tmp_path / name).pixels, upright)
    assert np.array_equal(images._upright(noise(np.uint8), orientation), upright)


@pytest.mark.parametrize(
    "data",
    [
        b"P2\r\n# made by hand\r\n2 1 # size\r\n1023\r\n10\t1000",
        b"P5 2\n#c\n1 1023\n\x00\x0a\x03\xe8",
    ],
)
def test_netpbm_is_not_rescaled(tmp_path, data):
    (tmp_path / "a").write_bytes(data)
    pixels, white = read_image(tmp_path / "a")
    assert (pixels.tolist(), white) == ([[10, 1000]], 1023)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.pgm", "a.bmp", "a.tif", "a.npy"])
def test_a_truncated_file_is_an_error(tmp_path, name):
    path = tmp_path / name
    write_image(path, noise(np.uint8))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(Error, match=f"cannot read the image '.*{name}': ."):
        read_image(path)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "the file is empty"),
        (b"P5 2 x", "header is damaged"),
        (b"P2 2 1 9 3 10", "the value 10, above its maximum of 9"),
        (b"P2 2 1 9 3 -1", "'-1' is not a sample"),
        (b"P5 99999999 99999999 255 ", "truncated"),
    ],
)
def test_damaged_files(tmp_path, data, message):
    (tmp_path / "a.pgm").write_bytes(data)
    with pytest.raises(Error, match=message):
        read_image(tmp_path / "a.pgm")


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def disk_full(image, file, *_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "a.png").write_bytes(b"old")
    monkeypatch.setattr(Image.Image, "save", disk_full)
    with pytest.raises(Error, match=r"cannot write .*: No space left"):
        write_image(tmp_path / "a.png", noise(np.uint8))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
