"""The file that names FREIA's channels. Opening an output touches no file, so that is tried."""

import contextlib
import os
import re
import tempfile

from smil2freia import freia

MAX_BYTES = 400
MUTANTS = 1000


def seeds():
    return [
        b"fdin0 { type = pgm; dir = in; file = f%03d.pgm; start = 7; }\n",
        b'\xef\xbb\xbf# Cam\xc3\xa9ra\r\nfdout0\r\n{\r\n\tfile = "a;100%%_%ld.png"  # grey\r\n};',
        b"fdin0 { type = v4l; }\nfdout0 { type = png; dir = my frames; file = r%.2u; rate = 2 }",
        b"FDOUT00 { Type = PGM; file = 'a b%d'; }",
        b"fdout1 {}\nfdout0 {\n  file = out.pgm;\n  start = 0;\n}\n",
    ]


def status_and_errors(action):
    with tempfile.TemporaryFile() as errors:
        usual = os.dup(2)
        os.dup2(errors.fileno(), 2)
        try:
            status = action()
        finally:
            os.dup2(usual, 2)
            os.close(usual)
        errors.seek(0)
        return status, errors.read()


def check(data, folder):
    (folder / "fdescio").write_bytes(data)
    with contextlib.chdir(folder):
        status, errors = status_and_errors(lambda: freia.DataIO().openOutput(0, 1, 1, 8))
    assert status in (freia.OK, freia.INVALID_PARAM, freia.NOT_IMPLEMENTED)
    is_explained = re.search(rb"error: (fdescio:\d+: |cannot write '.*is not \.png)", errors)
    assert bool(is_explained) == (status != freia.OK), errors
