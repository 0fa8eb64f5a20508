"""A measurement after EMVA 1288 finds the figures that the chip was given."""

import runpy

import pytest
from helpers import ROOT

from vsoc import ChipConfig, Noise

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "photon_transfer.py"))


@pytest.mark.parametrize(
    "figures",
    [
        {"gain": 0.025, "read_noise": 10, "dsnu": 8, "prnu": 0.01},
        {"gain": 0.25, "read_noise": 2.5, "dsnu": 4, "prnu": 0.03},
        {"gain": 0.008, "read_noise": 45, "dsnu": 25, "prnu": 0.005},
    ],
)
def test_the_figures_come_back_within_5_percent(figures):
    well = 220 / figures["gain"]
    noise = Noise(7, full_well=well, black_level=6, comparator_noise=0, column_offset=0, **figures)
    measured = EXAMPLE["measure"](ChipConfig(rows=128, columns=128, noise=noise))
    assert vars(measured) == pytest.approx(figures, rel=0.05)


def test_the_example_s_table(capsys):
    EXAMPLE["main"]()
    errors = [float(line.split()[-1][:-1]) for line in capsys.readouterr().out.splitlines()[1:]]
    assert len(errors) == 4
    assert max(map(abs, errors)) < 5
