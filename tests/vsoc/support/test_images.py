import io
import os
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import imagecodecs
import numpy as np
import pytest
from generators.png_bytes import exif, png
from PIL import Image, ImageFile, ImageOps

from vsoc import Error
from vsoc.support.images import (
    decode_image,
    exact_suffix,
    holds_stills,
    read_image,
    read_pictures,
    write_image,
)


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
        *((f"a.{kind}", noise(np.uint16, 2)) for kind in ("png", "tif", "pam")),
        ("a.tif", noise(np.int64, 5)),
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


@pytest.mark.parametrize("name", ["a.gif", "a.png"])
def test_an_animation_is_a_video(tmp_path, name):
    first, second = Image.fromarray(noise(np.uint8)), Image.fromarray(~noise(np.uint8))
    first.save(tmp_path / name)
    assert holds_stills(tmp_path / name)
    first.save(tmp_path / name, save_all=True, append_images=[second])
    assert not holds_stills(tmp_path / name)
    with pytest.raises(Error, match="holds 2 images, not one"):
        read_image(tmp_path / name)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_files_one_after_another_are_not_read_as_the_first(tmp_path, name):
    write_image(path := tmp_path / name, noise(np.uint8))
    path.write_bytes(2 * path.read_bytes())
    assert not holds_stills(path)
    with pytest.raises(Error, match="holds several images"):
        read_image(path)


def test_a_phone_s_second_picture_is_passed_over(tmp_path):
    image = Image.new("RGB", (32, 16), (128, 128, 128))
    image.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[image.reduce(2)])
    assert np.array_equal(read_image(tmp_path / "a.jpg").pixels, image)


@pytest.mark.parametrize(
    ("encode", "channels", "bits"),
    [
        (partial(imagecodecs.jpeg2k_encode, reversible=True), (), 12),
        (partial(imagecodecs.jpeg2k_encode, reversible=True), (3,), 16),
        (partial(imagecodecs.avif_encode, level=100, speed=10), (), 10),
        (partial(imagecodecs.avif_encode, level=100, speed=10), (3,), 12),
        (partial(imagecodecs.jpeg8_encode, lossless=True), (), 12),
        (partial(imagecodecs.jpeg8_encode, lossless=True), (), 16),
    ],
)
def test_deep_samples_keep_their_values_and_their_white(tmp_path, encode, channels, bits):
    pixels = noise(np.uint16, *channels) >> 16 - bits
    (tmp_path / "a").write_bytes(encode(pixels, bitspersample=bits))
    found, white = read_image(tmp_path / "a")
    assert np.array_equal(found, pixels) and white == 2**bits - 1


@pytest.mark.parametrize(
    ("kind", "channels"),
    [
        *((kind, ()) for kind in ("BMP", "GIF", "TGA", "PCX", "SGI", "JPEG2000")),
        *((kind, (3,)) for kind in ("BMP", "TGA", "PCX", "SGI", "QOI", "WEBP", "JPEG2000")),
        *((kind, (4,)) for kind in ("BMP", "TGA", "SGI", "QOI", "WEBP", "JPEG2000")),
    ],
)
def test_the_other_formats_are_exact_or_truncated(tmp_path, monkeypatch, kind, channels):
    pixels, path = noise(np.uint8, *channels), tmp_path / "a"
    Image.fromarray(pixels).save(path, kind, lossless=True, exact=True)
    assert np.array_equal(read_image(path).pixels, pixels)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)  # as other packages do
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(Error, match="cannot read the image"):
        read_image(path)


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"SIMPLE  =                    T", "FITS"),
        (bytes(128) + b"DICM", "DICOM"),
        (b"II*\0\x10\0\0\0CR\2\0", "camera raw"),
        (b"\0\0\0\x18ftypheic", "HEIF"),
        (b"8BPS\0\1", "Photoshop"),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, start, name):
    (tmp_path / "a.png").write_bytes(start.ljust(2880))
    assert holds_stills(tmp_path / "a.png")
    with pytest.raises(Error, match=f"its format, {name}, is not read"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_that_was_cut_and_given_its_end_is_refused(options):
    Image.fromarray(noise(np.uint8, 3)).save(file := io.BytesIO(), "JPEG", **options)
    data = file.getvalue()
    assert np.array_equal(decode_image(data, "a").pixels, Image.open(file))
    for length in range(3, len(data) - 2):
        with pytest.raises(Error, match="cannot read the image"):
            decode_image(data[:length] + b"\xff\xd9", "a")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\xff\xd9", b"\xff\xd9 and a maker's trailer"),
        (b"\xff\xd9", bytes(300) + b"\xff\xd9"),
        (b"\xff\xda", b"spare bytes between two of the segments\xff\xda"),
        (b"JFIF\0\1", b"JFIF\0\7"),
        (b"\xff\xc0", b"\xff\xe1\0\x12Exif\0\0II*\0\xff\xff\0\0\0\0\xff\xc0"),
    ],
)
def test_a_whole_jpeg_with_a_camera_s_oddities_is_read(old, new):
    Image.fromarray(noise(np.uint8, 3)).save(file := io.BytesIO(), "JPEG")
    assert np.array_equal(decode_image(file.getvalue().replace(old, new), "a")[0], Image.open(file))


@pytest.mark.parametrize(
    "chunks",
    [
        {"eXIf": b"II*\0\xff\xff"},
        {"iCCP": b"name\0\0not deflated"},
        {"zTXt": b"name\0\0" + zlib.compress(bytes(1 << 24))},
        {"tEXt": b"name\0" + b"x" * (9 << 20)},
        {"tRNS": b"\0\1"},
    ],
    ids=lambda chunks: next(iter(chunks)),
)
def test_metadata_does_not_change_a_png(chunks, caplog):
    assert decode_image(png(2, 1, 8, 0, b"\0\1\2", **chunks), "a").pixels.tolist() == [[1, 2]]
    assert not caplog.records


def test_a_png_is_refused_if_cut_or_changed_anywhere():
    data = png(2, 2, 8, 0, b"\0\1\2\0\3\4")
    changed = [data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(data) - 4)]
    for damaged in [*(data[:at] for at in range(len(data))), *changed, png(2, 2, 8, 0, b"\0\1\2")]:
        with pytest.raises(Error, match="cannot read the image"):
            decode_image(damaged, "a")


def test_a_line_scan_of_over_a_million_pixels(tmp_path):
    for pixels in (row := np.arange(1_100_000).astype(np.uint8)[None], row.T):
        write_image(tmp_path / "a.png", pixels)
        assert np.array_equal(read_image(tmp_path / "a.png").pixels, pixels)


def test_pillow_s_own_limit_is_passed_and_its_settings_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    paths, filters = [tmp_path / "a.png", tmp_path / "a.bmp"], list(warnings.filters)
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
    for name in ("b.png", "b.bmp", "b.pbm"):
        Image.fromarray(np.eye(3, dtype=bool)).save(tmp_path / name)
        assert np.array_equal(read_image(tmp_path / name).pixels, 255 * np.eye(3))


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


@pytest.mark.parametrize("suffix", ["png", "jpg", "jp2", "j2k", "qoi"])
def test_a_download_that_has_left_zeros_at_its_end(tmp_path, suffix):
    Image.fromarray(noise(np.uint8, 3)).save(path := tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[:-200] + bytes(200))
    with pytest.raises(Error, match="truncated"):
        read_image(path)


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
        (b"P2 2 1 9 3 4 5", "more than the 2 samples"),
        (b"P5 1 1 9 \1P5 1 1 9 ", "truncated"),
        (b"P2 2 1 9 3 -1", "'-1' is not a sample"),
        (b"P5 99999999 99999999 255 ", "truncated"),
    ],
)
def test_damaged_files(tmp_path, data, message):
    (tmp_path / "a.pgm").write_bytes(data)
    with pytest.raises(Error, match=message):
        read_image(tmp_path / "a.pgm")


@pytest.mark.parametrize(
    ("data", "wanted"),
    [
        (b"P1 3 1 0 1\n1", [[255, 0, 0]]),
        (b"P1 3 1\n011", [[255, 0, 0]]),
        (b"P4 3 2\n\x7f\x80", [[255, 0, 0], [0, 255, 255]]),
        (b"P7\nWIDTH 1\n# c\nHEIGHT 1\nDEPTH 2\nMAXVAL 999\nENDHDR\n\0\1\3\0", [[[1, 768]]]),
        (b"Pf\n1 2\n-1.0\n\0\0\x80\x3f\0\0\0\xc0", [[-2], [1]]),
        (b"Pf 1 1 1\n\x3f\x80\0\0", [[1]]),
    ],
)
def test_the_other_netpbm_formats(data, wanted):
    assert decode_image(data, "a").pixels.tolist() == wanted


def test_floats_agree_with_opencv(tmp_path):
    pixels = noise(np.uint16, 3).astype(np.float32) / 7
    assert cv2.imwrite(str(tmp_path / "a.pfm"), pixels[:, :, ::-1])
    assert np.array_equal(read_image(tmp_path / "a.pfm").pixels, pixels)
    write_image(tmp_path / "a.pfm", pixels)
    assert np.array_equal(cv2.imread(str(tmp_path / "a.pfm"), -1)[:, :, ::-1], pixels)


@pytest.mark.parametrize("image", [b"P5 1 1 9\n%c", b"P5 1 1 9\r\n%c", b"P2 1 1 9 # P5\n%d\n"])
def test_netpbm_images_one_after_another_are_a_stack(tmp_path, image):
    (tmp_path / "a").write_bytes(b"".join(image % value for value in (1, 2, 3)))
    assert [each.pixels.item() for each in read_pictures(tmp_path / "a")] == [1, 2, 3]
    with pytest.raises(Error, match="holds 3 images, not one"):
        read_image(tmp_path / "a")


@pytest.mark.parametrize(
    ("dtype", "value", "white", "kept"),
    [
        (np.uint16, 4095, 4095, 4095),
        (np.uint16, 4096, 4095, 65535),
        (np.uint16, 9, 255, 65535),
        (np.uint8, 9, 15, 15),
        (np.uint8, 9, 4095, 255),
    ],
)
def test_a_pgm_keeps_its_maximum_while_the_values_fit(tmp_path, dtype, value, white, kept):
    write_image(tmp_path / "a.pgm", np.full((1, 1), value, dtype), white)
    found = read_image(tmp_path / "a.pgm")
    assert (found.pixels.dtype, found.pixels.item(), found.white) == (dtype, value, kept)


@pytest.mark.parametrize(
    ("pixels", "preferred", "chosen"),
    [
        (noise(np.uint8), ".BMP", ".BMP"),
        (noise(np.uint8), ".JPG", ".png"),
        (noise(np.uint8, 3), ".pgm", ".png"),
        (noise(np.int32), ".png", ".tif"),
        (np.arange(3), ".png", ".npy"),
    ],
)
def test_the_format_that_keeps_a_result(pixels, preferred, chosen):
    assert exact_suffix(pixels, preferred) == chosen


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm", "a.bmp", "a.npy"])
def test_through_a_pipe(tmp_path, name):
    os.mkfifo(tmp_path / name)
    with ThreadPoolExecutor(1) as thread:
        found = thread.submit(read_image, tmp_path / name)
        write_image(tmp_path / name, noise(np.uint8))
    assert np.array_equal(found.result().pixels, noise(np.uint8))


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def disk_full(image, file, *_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "a.png").write_bytes(b"old")
    monkeypatch.setattr(Image.Image, "save", disk_full)
    with pytest.raises(Error, match=r"cannot write .*: No space left"):
        write_image(tmp_path / "a.png", noise(np.uint8))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_an_animated_webp_is_refused_by_name(tmp_path):
    first, second = (Image.new("L", (8, 8), level) for level in (0, 200))
    first.save(tmp_path / "a.webp", save_all=True, append_images=[second])
    with pytest.raises(Error, match="an animated WebP is not read"):
        read_image(tmp_path / "a.webp")
