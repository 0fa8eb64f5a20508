import pickle

import pytest

from vsoc.support.diagnostics import Diagnostic, Error, Span
from vsoc.support.files import FileError, read_text


def test_rendering():
    span = Span("a.py", 9, 9, 4, "\treturn blur[x]")
    error = Error("too few indices", span, hint="add y", notes=[Diagnostic("it has two")])
    assert error.render().splitlines() == [
        "a.py:9:9: error: too few indices",
        "    return blur[x]",
        "           ^~~~",
        "note: it has two",
        "hint: add y",
    ]


def test_errors_cross_processes():
    error = FileError("gone", Span("a", 1), hint="look")
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy)) == (FileError, str(error))


def test_text_in_another_encoding_is_refused_at_its_line(tmp_path):
    (tmp_path / "a.asm").write_bytes("nop\n; größer\n".encode("latin-1"))
    with pytest.raises(Error, match=r"a\.asm:2: error: this line is not valid UTF-8"):
        read_text(tmp_path / "a.asm")


def test_a_very_long_line_is_shown_around_its_mark():
    line, mark = Span("a", 1, 5001, 3, "a" * 5000 + "bad" + "c" * 5000)._excerpt()
    assert len(line) < 500 and line[mark.index("^") :].startswith("badc") and mark.endswith("^~~")
