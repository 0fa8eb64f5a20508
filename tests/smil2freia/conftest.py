import pytest
from oracles.scripts import write_inputs

from smil2freia import smil


@pytest.fixture(autouse=True)
def default_element():
    yield
    smil.setDefaultSE(smil.SquSE())


@pytest.fixture
def folder(tmp_path):
    write_inputs(tmp_path)
    return tmp_path
