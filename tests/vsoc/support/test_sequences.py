import random
from pathlib import Path

import numpy as np
import pytest

from vsoc.support.images import write_image
from vsoc.support.sequences import in_number_order, sequence_files


@pytest.mark.parametrize(
    "names",
    [
        "1 2 10 0011",
        "12.05 12.1 12.15 12.2 13",
        "t9 t9,25 t9,5 t10",
        ".25 .5 1",
        "1e-05 5e-05 0.0001 0.1",
        "-10 -2 -1",
        "z-10 z-2.5 z-2 z0 z+1 z2",
        "z_-3um z_-1um z_0um z_2um",
        "z=-3 z=-2",
        "x-1_y-2 x-1_y1 x0_y-2 x0_y0",
        "frame-1 frame-2 frame-10",
        "scan scan-1 scan-2",
        "(a)-1 (a)-2",
        "a_-0 a_-1 a_-2",
        "2024-1-9 2024-1-10 2024-2-1",
        "1.8 1.9 1.10 1.11 2.1",
        "9.59.8 9.59.12 10.0.1",
        "a2 a10 b1",
    ],
)
@pytest.mark.parametrize("folder", ["", "run-1.5/"])
def test_the_order_of_numbers(names, folder):
    files = [Path(f"{folder}{name}.png") for name in names.split()]
    assert in_number_order(random.Random(1).sample(files, len(files))) == files
    assert in_number_order(reversed(files)) == files


def test_a_folder_gives_all_its_images_and_nothing_else(tmp_path):
    write_image(tmp_path / "1.png", np.zeros((1, 1), np.uint8))
    images = ["1.png", "2.JFIF", "3.pam", "4.fits", "5", "6.png", "f.007"]
    for name in [*images[1:], "._1.png", "1.png.bak", "1.png~"]:
        (tmp_path / name).write_bytes((tmp_path / "1.png").read_bytes())
    for name in ("README", "notes.txt", "Thumbs.db"):
        (tmp_path / name).write_text("no image")
    (tmp_path / "6.png").unlink()
    (tmp_path / "6.png").symlink_to("gone")  # to be reported when it is read
    (tmp_path / "more").mkdir()
    assert [each.name for each in sequence_files(tmp_path)] == images
    assert [each.name for each in sequence_files(tmp_path / "*")] == images


def test_two_stars_stand_for_any_number_of_folders(tmp_path):
    files = [tmp_path / name for name in ("0.png", "1/0.png", "2/a/0.png")]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    assert sequence_files(tmp_path / "**/*.png") == files == sequence_files(tmp_path / "**")
