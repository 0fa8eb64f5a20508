"""Runs examples/holistic.py, and draws its stages side by side for the README."""

import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "examples"))

import holistic  # noqa: E402

TITLES = ["The scene", "vsoc: edges, on the chip", "hisui: join them", "smil2freia: fill and count"]

with tempfile.TemporaryDirectory() as folder:
    stages = holistic.main(f"{folder}/demo.png")
figure, panels = plt.subplots(1, len(stages), figsize=(12, 2.72), layout="constrained")
for panel, title, stage in zip(panels, TITLES, stages, strict=True):
    panel.imshow(stage[..., ::-1] if stage.ndim == 3 else stage, cmap="gray", vmin=0, vmax=255)
    panel.set_title(title, fontsize=13)
    panel.set_axis_off()
figure.savefig(DOCS / "overview.jpg", dpi=120, pil_kwargs={"quality": 82, "optimize": True})
