"""Configuration files, and the figures that answer "what if"."""

import pickle
from dataclasses import fields, replace
from pathlib import Path

import pytest
from helpers import programmed

from vsoc import ChipConfig, Energy, Error, Noise, VSoC, adc, simd

ODD = ChipConfig(
    rows=12,
    columns=40,
    clock_hz=33e6,
    simd_divider=3,
    noise=Noise(7, response="logarithmic", shot=False),
    energy=Energy(byte_out=1e-9),
)


def loaded(tmp_path, text):
    (tmp_path / "chip.toml").write_text(text)
    return ChipConfig.from_toml(tmp_path / "chip.toml")


def cost(config, converter=adc.sar, frames=1):
    chip = VSoC(config=config)
    skeleton = programmed(chip, converter)
    for _ in range(frames):
        skeleton.acquire_img()
    return chip.stats


@pytest.mark.parametrize("config", [ChipConfig(), ODD])
def test_a_configuration_survives_files_and_pickling(config, tmp_path):
    config.to_toml(tmp_path / "chip.toml")
    assert ChipConfig.from_toml(tmp_path / "chip.toml") == config
    assert hash(pickle.loads(pickle.dumps(config))) == hash(config)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "Größe 2.TOML"
    path.write_text("rows\t= 3  # Höhe\n\tcolumns = 5", encoding, newline="\r\n")
    assert ChipConfig.from_toml(path) == ChipConfig(rows=3, columns=5)


def test_what_is_left_out_has_its_default(tmp_path):
    assert loaded(tmp_path, "") == ChipConfig()
    found = loaded(tmp_path, "version = 1\nrows = 3\nclock_hz = 5\n[noise]\n[energy]\nbyte_out = 1")
    assert found == ChipConfig(rows=3, clock_hz=5.0, noise=Noise(), energy=Energy(byte_out=1.0))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2", "chip.toml:1: error: this vsoc reads configurations of version 1, not 2"),
        ("\ncolums = 3", r"(?s)chip.toml:2: .*no field 'colums'.*did you mean 'columns'"),
        ("rows = 0", "chip.toml:1: error: rows must be between 1 and 16384"),
        ("rows = true", "rows must be an integer, not True"),
        ("gain = 1", r"its place is \[noise\]"),
        ("[noise]\nrows = 4", "its place is the top"),
        ("[noise]\nseed = 1\nprnu = 2", "chip.toml:3: error: prnu must be a number from 0 to 1"),
        ("[energy]\nbyte_out = -1", "byte_out must be a number from 0"),
        ("noise = true", "noise must be a table"),
        ("[nois]", "did you mean 'noise'"),
        ("bus_words = 100", "chip.toml', fifo_words must be between 100 and"),
        ("rows: 4", "chip.toml' is not TOML: .*line 1"),
    ],
)
def test_bad_files(tmp_path, text, message):
    with pytest.raises(Error, match=message):
        loaded(tmp_path, text)


def test_the_noise_argument_replaces_the_configuration_s():
    assert VSoC(config=ODD, noise=Noise(1)).config == replace(ODD, noise=Noise(1))
    with pytest.raises(Error, match="noise must be a Noise or None, not True"):
        VSoC(noise=True)


def test_rates():
    one, three = cost(ODD), cost(ODD, frames=3)
    assert (one.frames, three.frames, (three - one).frames) == (1, 3, 2)
    assert one.frame_rate == pytest.approx(33e6 / one.cycles)
    assert one.bandwidth == pytest.approx(12 * 40 * one.frame_rate)
    assert (three - one).latency == pytest.approx(one.latency, rel=0.01)
    assert one.cycles - 4096 - 30 < one.latency * 33e6 < one.cycles - 4096
    assert pickle.loads(pickle.dumps(one)) == one
    assert (one - one).frame_rate == (one - one).latency == (one - one).power == 0


def test_a_call_is_no_frame():
    @simd.assign()
    def nothing():
        return 1

    chip = VSoC(config=ODD)
    chip.call(nothing)
    assert chip.stats.frames == 0 < chip.stats.energy


def test_each_coefficient_prices_its_own_count():
    free = dict.fromkeys((each.name for each in fields(Energy)), 0)

    def joules(name):
        return cost(replace(ODD, energy=Energy(**free | {name: 1})), adc.single_slope).energy

    stats, pixels = cost(ODD, adc.single_slope), 12 * 40
    assert joules("pixel_read") == joules("byte_out") == pixels
    assert joules("pixel_write") == 2 * pixels
    assert joules("column_step") == pixels * (2 * 255 + 1) + 40
    assert joules("pe_operation") == stats.operations["pe_operations"] > 255 * pixels
    assert joules("instruction") == sum(stats.instructions.values())
    assert joules("static_watts") == stats.seconds
    assert stats.power == pytest.approx(stats.energy / stats.seconds)


def test_a_file_of_version_1_opens():
    noise, energy = Noise(7, response="logarithmic"), Energy(byte_out=25e-12)
    expected = ChipConfig(rows=48, clock_hz=2e8, noise=noise, energy=energy)
    assert ChipConfig.from_toml(Path(__file__).with_name("version-1.toml")) == expected
