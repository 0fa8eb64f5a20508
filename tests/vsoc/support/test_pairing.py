from pathlib import Path

import pytest

from vsoc import Error
from vsoc.support.pairing import Folder, partners


def folder(title, names):
    names = [Path(each) for each in names.split()]
    return Folder(title, [title / each for each in names], names)


@pytest.mark.parametrize(
    ("first", "second", "indices"),
    [
        ("a.jpg a.png", "a.png a.jpg", [1, 0]),
        ("a.jpg b.jpg", "b.png a.png", [1, 0]),
        ("cat.png cat-big.png", "cat-big_mask.png cat_mask.png", [1, 0]),
        ("cam1_9.png cam1_10.png", "cam2_010.png cam2_009.png", [1, 0]),
        ("l_1_500.png l_2_600.png", "r_2_601.png r_1_501.png", [1, 0]),
        ("cat.png catb.png", "catbmask.png catmask.png", [1, 0]),
        ("0.png 1.png", "dawn.png dusk.png", [0, 1]),
        ("left.png", "right.png", [0]),
    ],
)
def test_partners_are_found_by_name_or_else_by_order(first, second, indices):
    assert partners(folder("A", first), folder("B", second)) == indices


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("1.png 2.png 3.png", "1.tif 3.tif 4.tif", "no partner for 'A/2.png', 'B/4.tif'"),
        ("l1.png l2.png l3.png", "r01.png r03.png r04.png", "for 'A/l2.png', 'B/r04.png'"),
        ("cat.png dog.png", "cat_mask.png eel_mask.png", "for 'A/dog.png', 'B/eel_mask.png'"),
        ("cat.png dog.png", "catMask.png eelMask.png", "for 'A/dog.png', 'B/eelMask.png'"),
        ("cat.png cow.png", "catmask.png eelmask.png", "for 'A/cow.png', 'B/eelmask.png'"),
        ("Lcat.png Ldog.png", "Rcat.png Reel.png", "for 'A/Ldog.png', 'B/Reel.png'"),
        ("f.001 f.002", "f.001 f.003", "for 'A/f.002', 'B/f.003'"),
        ("l_1_500.png l_2_600.png", "r_1_501.png r_3_701.png", "'A/l_2_600.png', 'B/r_3_701.png'"),
        ("a_x_l.png b_y_l.png", "a_x_r.png a_z_r.png", "for 'A/b_y_l.png', 'B/a_z_r.png'"),
        ("l_x_a.png l_y_b.png", "r_x_a.png r_z_a.png", "for 'A/l_y_b.png', 'B/r_z_a.png'"),
        ("a.png b.png", "a.png", "for 'A/b.png'"),
        ("a.png b.png", "1.png 2.png 3.png", "'A' has 2, 'B' has 3"),
    ],
)
def test_names_that_match_in_part_are_refused(first, second, words):
    with pytest.raises(Error, match=words):
        partners(folder("A", first), folder("B", second))


def test_a_frame_can_be_paired_with_the_next():
    assert partners(folder("A", "0.png 1.png"), folder("A", "1.png 2.png")) == [0, 1]
