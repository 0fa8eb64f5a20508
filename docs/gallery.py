"""Runs examples/apps, and rewrites the pictures and the tables of gallery.md."""

import importlib
import re
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from vsoc import Noise

DOCS = Path(__file__).parent
SIDE = 384
sys.path.insert(0, str(DOCS.parent / "examples" / "apps"))


def save(trial, name):
    halves = (Image.fromarray(each).convert("RGB") for each in (trial.scene, trial.picture))
    if name == "corners":  # the marks are too small for the whole frame
        halves = (each.crop((0, 0, SIDE, SIDE)) for each in halves)
    scene, result = (each.resize((SIDE, SIDE), Image.Resampling.LANCZOS) for each in halves)
    both = np.hstack([scene, np.full((SIDE, 6, 3), 255, np.uint8), result])
    Image.fromarray(both).save(DOCS / "gallery" / f"{name}.jpg", quality=80, optimize=True)


def tables(exact, noisy):
    yield "| Cost of a frame | Frames/s | Latency, ms | Bytes out | Energy, µJ |"
    yield "|---|---:|---:|---:|---:|"
    for way, stats in noisy.stats.items():
        yield (
            f"| {way} | {stats.frame_rate:,.0f} | {stats.latency * 1e3:.2f} "
            f"| {stats.bytes_out:,} | {stats.energy * 1e6:,.0f} |"
        )
    yield "\n| Error | Without noise | With noise |\n|---|---:|---:|"
    for name, error in exact.errors.items():
        yield f"| {name} | {error:.2g} | {noisy.errors[name]:.2g} |"


def with_results(page, name):
    """The page with this application's present tables, and the trial for its picture."""
    run = importlib.import_module(name.replace("-", "_")).run
    exact, noisy = run(), run(Noise(seed=1))
    old = rf"(\(gallery/{name}\.jpg\)\n).*?(?=\n## |\Z)"
    page, count = re.subn(old, "\\1\n" + "\n".join(tables(exact, noisy)) + "\n", page, flags=re.S)
    assert count == 1, f"gallery.md lacks the picture of {name}"
    return page, noisy


def main():
    page = (DOCS / "gallery.md").read_text("utf-8")
    for name in re.findall(r"^## `(.*)`$", page, re.M):
        page, trial = with_results(page, name)
        save(trial, name)
    (DOCS / "gallery.md").write_text(page, "utf-8")


if __name__ == "__main__":
    main()
