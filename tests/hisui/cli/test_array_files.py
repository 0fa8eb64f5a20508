"""Arrays of three and more axes in the command's files, and in a built library."""

import sys

import numpy as np
import pytest
from helpers import run, tool

PROGRAM = """(array)a, (int)n > main > (array)b, (long)last {
  b = zeros(n, a[0][0].length, a[0].length, a.length, int);
  (int)i@range(a.length) { (int)j@range(a[0].length) { (int)k@range(a[0][0].length) {
    b[n - 1][k][j][i] = a[i][j][k];
    last = a[i][j][k];
  } } }
}"""
USER = r"""
#include <stdio.h>
#include "turn.h"

int main(void) {
  int32_t numbers[24], room[48];
  int64_t last;
  for (int i = 0; i < 24; ++i) numbers[i] = i;
  hisui_array a = {numbers, 0, {2, 3, 4}}, b = {0, 0, {0}}, own = {room, 0, {2, 4, 3, 2}};
  if (turn_main(&a, 1, &b, &last)) return 1;
  printf("%d %d %d %d %d\n", b.shape[0], b.shape[1], b.shape[2], b.shape[3], (int)last);
  printf("%d\n", ((int32_t*)((char*)b.data + (3 * 3 + 1) * b.stride))[1]);
  turn_free_array(&b);
  if (turn_main(&a, 2, &own, &last)) return 1;
  printf("%d %d\n", room[23], room[24 + (3 * 3 + 1) * 2 + 1]);
  own.shape[1] = 3, own.shape[2] = 4;
  if (turn_main(&a, 2, &own, &last)) puts(turn_last_error());
  a.shape[0] = a.shape[1] = 1 << 16;
  if (turn_main(&a, 2, &b, &last)) puts(turn_last_error());
  if (turn_main(0, 2, &b, &last)) puts(turn_last_error());
  return 0;
}
"""


def hisui(folder, *arguments):
    (folder / "turn.hsi").write_text(PROGRAM)
    return run(sys.executable, "-m", "hisui", *arguments, cwd=folder)


def test_the_command_reads_writes_and_prints_them(tmp_path):
    array = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    np.save(tmp_path / "a.npy", array)
    hisui(tmp_path, "run", "turn.hsi", "a.npy", "1", "-o", "b.npy")
    assert np.array_equal(np.load(tmp_path / "b.npy"), array.T[None])
    assert "b = [[[[1]], [[2]]]]" in hisui(tmp_path, "run", "turn.hsi", "{{{1, 2}}}", "1")
    hisui(tmp_path, "check", "turn.hsi")


@pytest.mark.slow
def test_a_c_program_passes_them(tmp_path):
    hisui(tmp_path, "build", "turn.hsi", "-t", "int32[][][]")
    (tmp_path / "user.c").write_text(USER)
    flags = "-std=c99", "-Wall", "-Werror", "-L.", "-lturn", "-Wl,-rpath,$ORIGIN"
    run(tool("cc"), "user.c", *flags, cwd=tmp_path)
    assert run(tmp_path / "a.out").splitlines() == [
        "1 4 3 2 23",
        "19",
        "0 19",
        "b must have the size 2x4x3x2",
        "a has an impossible size",
        "a is a null pointer",
    ]
