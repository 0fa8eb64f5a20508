import pytest

from vsoc import ChipConfig, Error, Snapshot, VSoC, sweep
from vsoc.support import images, video

CONFIG = ChipConfig(rows=1, columns=1)


def save_a_trace(path):
    with VSoC(config=CONFIG).trace() as trace:
        trace.save(path)


@pytest.mark.parametrize("path", [None, 3, b"a.vcd", "a\0.vcd"])
def test_what_is_no_path_is_refused(path):
    for use in (
        ChipConfig.from_toml,
        CONFIG.to_toml,
        Snapshot.load,
        VSoC(config=CONFIG).snapshot().save,
        sweep(repr).to_csv,
        save_a_trace,
        images.read_image,
        images.check_writable,
        video.count_frames,
        lambda path: video.write_video(path, []),
    ):
        with pytest.raises(Error, match=r"a file's path (is a string or a Path, not|cannot hold)"):
            use(path)
