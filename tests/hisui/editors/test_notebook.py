"""The %%hisui magic, in an IPython of its own process."""

import os
import sys

import pytest
from helpers import run

CELLS = [
    "%load_ext hisui\nimport numpy as np, pickle",
    "%%hisui order='bgr' threads=1\n// The red channel.\n(image)a > Red > (int)r { r = a[0, 0].R; }",
    "pickle.loads(pickle.dumps(Red))(np.uint8([[[1, 2, 3]]]))",
    "Red?",
    "%%hisui\n(image)a > Wrong > a {\n  x = y;\n}",
    "Red(np.uint8([[1]]))",
    "%%hisui thread=2\n(int)x > F > x {}",
    "%%hisui target=gpu\n(int)x > F > x {}",
    "import hisui; hisui.compile('(int)x > F > x { x = y; }')",
]
DRIVER = f"""
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance(colors="nocolor")
for cell in {CELLS!r}:
    print(shell.run_cell(cell).success, end="\\f")
"""


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    environment = os.environ | {"IPYTHONDIR": str(folder)}
    return run(sys.executable, "-c", DRIVER, cwd=folder, env=environment).split("\f")


def test_a_cell_defines_its_functions(shown):
    assert shown[:2] == ["True", "True"]
    assert shown[2].endswith(": 3\nTrue")
    assert "Red(a: numpy.ndarray, *, out=None)" in shown[3] and "The red channel." in shown[3]


def test_errors_show_the_line_of_the_cell_and_no_traceback(shown):
    assert shown[4] == "<cell>:3:7: error: unknown name 'y'\n    x = y;\n        ^\nFalse"
    assert shown[5].startswith("<cell>:3:39: error: there is no channel .R")
    assert shown[6].startswith("<cell>:1: error: 'thread=2' is no option")
    assert "did you mean 'threads'?" in shown[6]
    assert shown[7].startswith("<cell>:1: error:") and "opencl" in shown[7]


def test_other_errors_keep_their_traceback(shown):
    assert "Traceback" in shown[8] and "unknown name 'y'" in shown[8]
