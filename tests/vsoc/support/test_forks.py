"""A child is forked while another thread is in the midst of our work."""

import gc
import os
import signal
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from helpers import chip_for, programmed

import hisui
from hisui.ir import exprs
from vsoc import Error, Parameter, VSoC, assemble, readout
from vsoc.support.properties import cached_property

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def in_a_child(check):
    """Whether it holds there. A child that hangs is ended."""
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0


@contextmanager
def another_thread(work):
    """It runs `work(pause)`, and stays in `pause()` while the block lasts."""
    has_paused, may_go_on = threading.Event(), threading.Event()
    thread = threading.Thread(target=work, args=[lambda: has_paused.set() or may_go_on.wait()])
    thread.start()
    try:
        assert has_paused.wait(60)
        yield may_go_on
    finally:
        may_go_on.set()
        thread.join()


def test_a_property_that_is_being_computed():
    class Lazy:
        def __init__(self, compute):
            self.compute = compute

        @cached_property
        def value(self):
            return self.compute()

    with another_thread(lambda pause: Lazy(pause).value):
        assert in_a_child(lambda: Lazy(lambda: 7).value == 7)


def test_a_translation():
    @readout.assign()
    def twice(n):
        return 2 * n

    def translate(pause):
        wait = readout.macro(lambda: pause() and None)
        VSoC().call(readout.assign(lambda: wait()))

    with another_thread(translate):
        assert in_a_child(lambda: Parameter(1) and VSoC().call(twice, 21) == 42)


def test_the_cycle_collector_that_the_assembler_has_paused(monkeypatch):
    def assemble_slowly(pause):
        monkeypatch.setattr(sys, "pause", pause, raising=False)
        assemble("[:simd] <?python import sys; sys.pause() ?>")

    with another_thread(assemble_slowly):
        assert not gc.isenabled() and in_a_child(gc.isenabled)
    assert gc.isenabled()


def test_hisuis_table_of_expressions():
    def hold(pause):
        with exprs._nodes_lock.own:
            pause()

    main = hisui.compile("(int)a > main > (int)b { b = a + 31415; }").main
    with another_thread(hold):
        assert in_a_child(lambda: main.explain(1).startswith("main"))


def is_refused(action):
    with pytest.raises(Error, match="another thread was using this chip"):
        action()
    return True


def test_a_chip_in_the_midst_of_a_frame_is_refused_and_others_work():
    scene = np.full((2, 4), 9, np.uint8)
    busy, idle = programmed(chip_for(scene)), programmed(chip_for(scene))

    def take_frame(pause):
        busy.chip.set_scene(lambda seconds: scene if not is_set or pause() else None)
        is_set.append(True)
        busy.acquire_img()

    is_set = []
    with another_thread(take_frame):
        assert in_a_child(lambda: is_refused(busy.acquire_img))
        assert in_a_child(lambda: np.array_equal(idle.acquire_img(), scene))
    with idle.chip.debug(idle.acquire_img) as debugger:
        assert in_a_child(lambda: is_refused(debugger.close))
    assert in_a_child(lambda: np.array_equal(idle.acquire_img(), scene))


def test_a_module_that_is_being_imported_for_us(tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text("import sys\nsys.pause()\nis_whole = True")
    monkeypatch.syspath_prepend(tmp_path)

    def import_lazily(pause):
        monkeypatch.setattr(sys, "pause", pause, raising=False)
        exec("import slow_to_import", {"__name__": "hisui.program"})

    with another_thread(import_lazily) as may_go_on:
        monkeypatch.setattr("time.sleep", lambda seconds: may_go_on.set())
        assert in_a_child(lambda: __import__("slow_to_import").is_whole)
