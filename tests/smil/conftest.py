import pytest

from smil2freia import smil


@pytest.fixture(autouse=True)
def default_element():
    yield
    smil.setDefaultSE(smil.SquSE())
