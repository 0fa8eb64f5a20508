import warnings
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from png_bytes import exif, png

from vsoc import Error
from vsoc.support.images import read_image, write_image


def noise(dtype, *shape):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (21, 34, *shape), dtype)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        *((f"a.{kind}", noise(np.uint8)) for kind in ("png", "TIF", "pgm", "bmp", "npy")),
        *((f"a.{kind}", noise(np.uint16)[::-1]) for kind in ("png", "tiff", "pgm")),
        *((f"a.{kind}", noise(np.uint8, 3)) for kind in ("PNG", "tif", "ppm", "bmp")),
        *((f"a.{kind}", noise(np.uint16, 3)[::-1]) for kind in ("png", "tif", "ppm")),
        *((f"a.{kind}", noise(np.uint16, 4)) for kind in ("png", "tif")),
        ("a.png", noise(np.uint8, 2)),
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


def test_sixteen_bit_grey_with_alpha_and_a_turn(tmp_path):
    data = png(2, 1, 16, 0, b"\0\1\2\3\4\5\6\7\x08", kind=4, eXIf=exif(6, "<"))
    (tmp_path / "a.png").write_bytes(data)
    assert read_image(tmp_path / "a.png").pixels.tolist() == [[[258, 772]], [[1286, 1800]]]


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_a_turned_jpeg_reads_as_in_opencv(tmp_path, photograph, mode):
    colours = np.dstack([photograph, 255 - photograph, photograph.T])[:40, :64]
    Image.fromarray(colours).convert(mode).save(tmp_path / "A.JPG", exif=b"Exif\0\0" + exif(6, ">"))
    wanted = cv2.imread(str(tmp_path / "A.JPG"))[:, :, ::-1]
    found = read_image(tmp_path / "A.JPG").pixels
    # The two round CMYK to RGB differently.
    assert found.shape == (64, 40, 3) and np.abs(found.astype(int) - wanted).max() <= 2


_STORAGES = {
    "plain": {},
    "big-endian": {"byteorder": ">"},
    "compressed": {"compression": "zlib"},
    "compressed big-endian": {"compression": "zlib", "byteorder": ">"},
    "tiled": {"tile": (16, 16)},
    "BigTIFF": {"bigtiff": True},
    "turned": {"extratags": [(274, 3, 1, 6)]},
}


@pytest.mark.parametrize(
    ("dtype", "channels", "refused"),
    [
        *((dtype, (), ()) for dtype in ("uint8", "int8", "uint16")),
        *((dtype, (), ["compressed big-endian"]) for dtype in ("int16", "int32", "float32")),
        ("uint32", (), ["big-endian", "compressed big-endian"]),
        ("uint8", (3,), ()),
        ("uint16", (3,), ["tiled", "BigTIFF"]),
        ("float32", (3,), _STORAGES),
        ("float64", (), _STORAGES),
    ],
)
def test_tiff_is_exact_or_refused(tmp_path, dtype, channels, refused):
    pixels = noise(np.uint32, *channels).astype(dtype)
    for storage, options in _STORAGES.items():
        tifffile.imwrite(
            tmp_path / "a.tif", pixels, photometric="rgb" if channels else "minisblack", **options
        )
        if storage in refused:
            with pytest.raises(Error, match=f"{8 * pixels.itemsize}-bit .* is not read"):
                read_image(tmp_path / "a.tif")
        else:
            found = read_image(tmp_path / "a.tif").pixels
            wanted = np.rot90(pixels, -1) if storage == "turned" else pixels
            assert found.dtype == dtype and np.array_equal(found, wanted), storage


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_tiff_whose_zero_is_white(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "a.tif", noise(dtype), photometric="miniswhite")
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, ~noise(dtype))


def test_a_stack_is_refused_but_a_preview_is_passed_over(tmp_path):
    first, second = Image.fromarray(noise(np.uint8)), Image.fromarray(~noise(np.uint8))
    for name in ("a.tif", "a.gif", "a.png"):
        first.save(tmp_path / name, save_all=True, append_images=[second])
        with pytest.raises(Error, match="holds 2 images, not one"):
            read_image(tmp_path / name)
    first.save(tmp_path / "a.tif", save_all=True, append_images=[second.reduce(2)])
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, first)


def test_deep_jpeg_2000_is_exact_or_refused(tmp_path):
    pixels = np.tile(noise(np.uint16, 3), (4, 2, 1))
    Image.fromarray(pixels[:, :, 0]).save(tmp_path / "a.jp2")
    assert np.array_equal(read_image(tmp_path / "a.jp2").pixels, pixels[:, :, 0])
    assert cv2.imwrite(str(tmp_path / "a.jp2"), pixels)
    with pytest.raises(Error, match="more than 8 bits"):
        read_image(tmp_path / "a.jp2")


def test_pillow_s_own_limit_is_passed_and_its_settings_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    paths, filters = [tmp_path / "a.png", tmp_path / "a.tif"], list(warnings.filters)
    for path in paths:
        write_image(path, noise(np.uint8))
    with ThreadPoolExecutor(8) as threads:
        found = [each.pixels for each in threads.map(read_image, paths * 100)]
    assert (found == noise(np.uint8)).all()
    assert (Image.MAX_IMAGE_PIXELS, warnings.filters) == (100, filters)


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


def test_a_tag_that_trips_the_decoder_is_called_damage(tmp_path):
    write_image(path := tmp_path / "a.tif", noise(np.uint8))
    lengths, as_text = b"\x17\x01\x04\x00", b"\x17\x01\x02\x00"  # StripByteCounts, and its type
    path.write_bytes(path.read_bytes().replace(lengths, as_text))
    with pytest.raises(Error, match=r"a.tif': it is damaged or of a rare kind \(TypeError"):
        read_image(path)
