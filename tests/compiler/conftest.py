import pytest
from scripts import write_inputs

from smil2freia import smil


@pytest.fixture
def folder(tmp_path):
    write_inputs(tmp_path)
    yield tmp_path
    smil.setDefaultSE(smil.SquSE())
