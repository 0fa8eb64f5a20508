import subprocess

import numpy as np
import pytest
from PIL import Image
from skimage import data
from typer.testing import CliRunner

from vsoc import ChipConfig, Error, cli
from vsoc.support import video

PHOTO = data.camera()[80:208, 160:288]
slow = pytest.mark.slow


@pytest.fixture
def acquire(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("photo.png")
    ChipConfig(rows=128, columns=128).to_toml("chip.toml")

    def run(line):
        arguments = ["acquire", "--config=chip.toml", *line.split()]
        done = CliRunner().invoke(cli.app, arguments, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    return run


@pytest.mark.parametrize(
    ("app", "printed"),
    [
        ("sobel", "the digital one differs by 0 grey levels at most"),
        pytest.param("corners --shutter rolling", "in continuous acquisition", marks=slow),
        ("laser-line --set kernel=0,1,0", "a line in 128 of 128 columns"),
        pytest.param("presence", "less light: 0 of 64 cells have changed; pin 0 is 0", marks=slow),
        ("motion --seed 3", "of the pixels have changed"),
        ("hdr --white 16", "exposures of 1.28, 20.48, 327.7 microseconds"),
    ],
)
def test_each_application(acquire, app, printed):
    assert printed in acquire(f"photo.png -o out.png --app {app}")
    picture = np.asarray(Image.open("out.png"))
    assert picture.shape[:2] == (128, 128) and picture.min() < picture.max()


def test_options_reach_the_chip(acquire):
    acquire("photo.png -o out.npy --frames 2 --exposure 20.48us --roi 8,4,32,16 --shutter global")
    assert np.array_equal(np.load("out.npy"), [PHOTO[4:20, 8:40] // 2] * 2)
    acquire("photo.png -o out.npy --set roi=8,4,32,16")
    assert np.array_equal(np.load("out.npy"), PHOTO[4:20, 8:40])


def test_a_video_that_ends(acquire):
    pictures = [np.roll(PHOTO, 9 * n, axis=0) for n in range(3)]
    video.write_video("in.mkv", (video.Frame(each, None) for each in pictures))
    printed = acquire("in.mkv -o out.mkv --frames 5 --shutter rolling --adc sar")
    assert "the video has ended after 3 frame(s)" in printed
    assert np.array_equal([each.pixels for each in video.read_frames("out.mkv")], pictures)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--set treshold=3 --app motion", "it has roi, exposure, binning, frame_rate, threshold"),
        ("--app hdr --exposure 1ms", "has no option 'exposure'; it has roi"),
        ("--app hdr --shutter rolling", "has a shutter of its own"),
        ("--app sobel --bits 4", "chooses its own precision"),
        ("--app sobel --set binning=2", "cannot bin"),
        ("--app laser-line --set kernel=0,99,0", "beyond the pulse range"),
        pytest.param("--chip pe_registers=3 --app corners", "registers", marks=slow),
        ("--chip rows=0", "rows"),
        ("-o photo.png", "would overwrite 'photo.png'"),
    ],
)
def test_a_mistake_writes_nothing(acquire, tmp_path, options, message):
    with pytest.raises(Error, match=message):
        acquire(f"photo.png -o out.png {options}")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["chip.toml", "photo.png"]


def test_the_noise_is_set_by_its_fields(acquire):
    acquire("photo.png -o a.npy --chip noise.seed=4 --chip noise.read_noise=4e2")
    acquire("photo.png -o b.npy --seed 4 --chip noise.shot=false")
    assert np.std(np.load("a.npy") - PHOTO.astype(int)) == pytest.approx(10, rel=0.15)
    assert 0.3 < np.std(np.load("b.npy") - PHOTO.astype(int)) < 2


def test_a_video_through_a_pipe_without_an_extension(acquire, tmp_path):
    video.write_video("in.mkv", [video.Frame(PHOTO), video.Frame(~PHOTO)])
    with subprocess.Popen(["cat", "in.mkv"], stdout=subprocess.PIPE) as sender:
        acquire(f"/dev/fd/{sender.stdout.fileno()} -o out.mkv")
    assert np.array_equal([each.pixels for each in video.read_frames("out.mkv")], [PHOTO, ~PHOTO])
