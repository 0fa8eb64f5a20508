"""A program is what its files held when it was loaded, in this process and for later ones."""

import pickle
from pathlib import Path

import pytest

import hisui
from hisui.program import definition_of
from vsoc.support import cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("main.hsi").write_text('import "k.hsi"; (int)a > main > (int)b { b = a + k; }')
    for value in (1, 2):
        Path(f"{value}.hsi").write_text(f"(int)k = {value};")
    link("1.hsi")
    hisui.load("main.hsi")  # the next load finds the outline in the cache, and does not parse


def link(target):
    Path("k.hsi").unlink(missing_ok=True)
    Path("k.hsi").symlink_to(target)


def test_an_edit_before_the_first_call_changes_only_later_loads():
    program = hisui.load("main.hsi")
    Path("1.hsi").write_text("(int)k = 2;")
    assert program.main(0) == pickle.loads(pickle.dumps(program)).main(0) == 1
    assert hisui.load("main.hsi").main(0) == 2
    Path("1.hsi").write_text("(int)k = 1;")
    assert hisui.load("main.hsi").main(0) == 1


def test_a_link_is_followed_at_each_load():
    first = hisui.load("main.hsi")
    link("2.hsi")
    assert (hisui.load("main.hsi").main(0), first.main(0)) == (2, 1)


def test_a_pickle_does_not_change_what_the_receiver_loads():
    sent = pickle.dumps(hisui.load("main.hsi"))
    link("2.hsi")
    assert (pickle.loads(sent).main(0), hisui.load("main.hsi").main(0)) == (1, 2)


def test_a_change_of_folder_before_the_first_call(monkeypatch):
    program = hisui.load("main.hsi")
    Path("other").mkdir()
    Path("other/k.hsi").write_text("(int)k = 2;")
    monkeypatch.chdir("other")
    assert program.main(0) == 1


def test_batch_journals_know_the_imports_by_their_real_paths_and_texts():
    wanted = {str(Path("1.hsi").resolve()): cache.key_of("(int)k = 1;")}
    assert definition_of(hisui.load("main.hsi").main).sources.import_digests == wanted
