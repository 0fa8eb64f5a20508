"""`explain` and its graph speak of the script's variables, and not of buffers or of the IR."""

import re
import sys
from pathlib import Path

from helpers import run

COMMAND = Path(sys.executable).with_name("smil2freia")
SCRIPT = """\
import sys
import smilPython as smil
photo, radius = smil.Image(sys.argv[1]), int(sys.argv[3])
opened, edges, seeds = smil.Images(3, photo)
smil.open(photo, opened, smil.SquSE(1))
smil.gradient(opened, edges, smil.CrossSE(1))
bright = edges > 30
smil.build(bright, photo, seeds)
result = (seeds - photo) + radius * 2
smil.write(result, sys.argv[2])
"""


def explained(folder, target):
    """Return the text, and the labels of the graph's edges and of its nodes."""
    (folder / "a.py").write_text(SCRIPT)
    text = run(COMMAND, "explain", "--target", target, "--graph", "a.dot", "a.py", cwd=folder)
    dot = (folder / "a.dot").read_text()
    edges, nodes = (
        {label.strip('"') for label in re.findall(rf'{start} \[label=("[^"]*"|\w+)', dot)}
        for start in (r"-> n\d+", r"\tn\d+")
    )
    return text, edges, nodes


def test_kernels_read_and_write_the_scripts_variables(tmp_path):
    text, edges, _ = explained(tmp_path, "fused")
    assert "  reads photo\n  writes an image from bright and photo\n" in text
    assert "  reads seeds, photo\n  writes result\n  takes a number from radius\n" in text
    assert re.search(r"'opened' is \d line", text)
    assert edges == {"photo", "an image from bright and photo", "seeds", "result"}


def test_an_edge_is_named_for_its_image_whichever_buffer_holds_it(tmp_path):
    _, edges, nodes = explained(tmp_path, "freia")
    assert edges == {"", "photo", "opened", "edges", "bright", "seeds", "result"}
    assert {"read sys.argv[1]", "write sys.argv[2]", "addsat_const a number from radius"} <= nodes
