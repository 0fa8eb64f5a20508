"""Results recorded from SMIL 1.1.2 on synthetic images.

A case has Python `code`, the `inputs` and `outputs` (variable to key in arrays.npz), the `scalars`
that it must leave, and a `tier`: 1 if FREIA has the means for it. Other inputs must not change.
"""

import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parents[1] / "smil2freia" / "smil" / "vectors"
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text().splitlines()]
with np.load(FOLDER / "arrays.npz") as archive:
    ARRAYS = dict(archive)
