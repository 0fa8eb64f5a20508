"""A repeated call on plain arrays does little in Python, which matters when caches are cold."""

import sys

import numpy as np
import pytest

import hisui
import vsoc

SOURCE = "(image)a > main > (image)b { b = blank(a); (pixel)p@a { b[p] = p[1, 0]; } }"
GREY = np.zeros((4, 4), np.uint8)


def test_it_runs_none_of_numpys_python_code():
    main, out, files = hisui.compile(SOURCE).main, GREY.copy(), []
    main(GREY, out=out)
    sys.setprofile(
        lambda frame, event, _: event == "call" and files.append(frame.f_code.co_filename)
    )
    try:
        main(GREY, out=out)
    finally:
        sys.setprofile(None)
    assert files
    assert not [each for each in files if each.startswith(np.__path__[0])]


@pytest.mark.parametrize(
    ("out", "problem"),
    [
        (np.ma.masked_equal(GREY, 0), "has masked values"),
        (np.broadcast_to(GREY, GREY.shape), "must be a writable array"),
        (GREY.astype(np.int16), "out= is int16"),
        (np.zeros((4, 4, 3), np.uint8), r"of shape \(4, 4, 3\)"),
    ],
)
def test_a_good_destination_does_not_vouch_for_the_next(out, problem):
    main = hisui.compile(SOURCE).main
    main(GREY, out=GREY.copy())
    with pytest.raises(vsoc.Error, match=problem):
        main(GREY, out=out)
