"""A compiler leaves the cycle collector's settings as the user has them."""

import gc

import numpy as np
import pytest

import hisui
import vsoc
from vsoc.support.garbage import collecting_rarely


@pytest.fixture(params=[0, 700, 10**6])
def threshold(request):
    before = gc.get_threshold()
    gc.set_threshold(request.param, 11, 12)
    yield request.param, 11, 12
    gc.set_threshold(*before)


def test_a_failed_compilation_restores_the_threshold(threshold):
    with pytest.raises(vsoc.Error):
        hisui.compile("(pixel)p@(image)a { p.A = 0; }").main(np.zeros((2, 2), np.uint8))
    assert gc.get_threshold() == threshold


def test_uses_that_end_out_of_order_restore_it_too(threshold):
    first, second = collecting_rarely(), collecting_rarely()
    first.__enter__(), second.__enter__()
    assert (gc.get_threshold() != threshold) == (threshold[0] == 700)
    first.__exit__(None, None, None), second.__exit__(None, None, None)
    assert gc.get_threshold() == threshold


def test_a_threshold_that_the_user_sets_meanwhile_stays(threshold):
    with collecting_rarely():
        gc.set_threshold(5)
    assert gc.get_threshold()[0] == 5
