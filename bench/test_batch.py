"""How much of a batch's time is not decoding, computing or encoding."""

import io
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pipelines
import pytest
from workloads import THREADS

from vsoc.support.images import decode_image, encode_image, write_image

COUNT = 1000
HEAD = ("1,000 images", "Size", "`hisui run`, s", "The work alone, s", "Outside it")


@pytest.mark.parametrize(("kind", "size"), [("png", (320, 240)), ("jpg", (1280, 720))], ids=str)
def test_batch(once, add_row, tmp_path, kind, size):
    """The command is timed from its start to its exit, with its reading and writing. The work
    alone is a loop on as many threads, from bytes in memory to bytes in memory."""
    photo, function = pipelines.picture("photo", *size), pipelines.function("unsharp")
    (tmp_path / "in").mkdir()
    for number in range(10):
        write_image(tmp_path / f"{number}.{kind}", np.roll(photo, 9 * number, axis=1))
    names = [f"{number}.{kind}" for number in range(COUNT)]
    contents = [(tmp_path / name).read_bytes() for name in names[:10]] * (COUNT // 10)
    for name, content in zip(names, contents, strict=True):
        (tmp_path / "in" / name).write_bytes(content)

    def work(name, content):
        encode_image(function(decode_image(content, name).pixels), name, file := io.BytesIO())
        return file.getvalue()

    def both(out):
        command = ["run", pipelines.path("unsharp"), tmp_path / "in", "-o", out]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "hisui", *command], check=True)
        middle = time.perf_counter()
        with ThreadPoolExecutor(THREADS) as pool:
            results = list(pool.map(work, names, contents))
        times = middle - start, time.perf_counter() - middle
        assert results == [(out / name).read_bytes() for name in names]
        return times

    work(names[0], contents[0])  # compiles it
    rounds = once(lambda: [both(tmp_path / f"out{turn}") for turn in range(3)])
    whole, alone = map(statistics.median, zip(*rounds, strict=True))
    figures = f"{whole:.2f}", f"{alone:.2f}", f"{1 - alone / whole:.1%}"
    add_row(HEAD, [kind, "{}x{}".format(*size), *figures])
