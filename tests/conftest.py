import os
import signal
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import opencl_device

from hisui.schedule.gpu.profile import Profile
from vsoc import ChipConfig, VSoC, _core


@pytest.fixture(params=_core.available_isas())
def isa(request, monkeypatch):
    """Chips that are made during the test use each instruction set of this CPU in turn."""
    monkeypatch.setenv("VSOC_ISA", request.param)
    assert _core.selected_isa() == request.param
    return request.param


@pytest.fixture(scope="session")
def photograph():
    """1024x1024 of scikit-image's `retina` (Mikael Häggström, CC0), in its green channel."""
    from skimage import data

    return np.ascontiguousarray(data.retina()[193:1217, 193:1217, 1])


@pytest.fixture
def chip():
    """A chip with one row, on which each column has its own grey level."""
    scene = np.arange(256, dtype=np.uint8)[None]
    return VSoC(scene, config=ChipConfig(rows=1, columns=256), max_cycles=2_000_000)


@pytest.fixture(scope="session", autouse=True)
def interruptible():
    """A shell's background job ignores Ctrl-C, and the tests that send it would then never end."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def usual_recursion_limit():
    """Tests of deep nesting expect Python's default, which an earlier test may have left raised."""
    sys.setrecursionlimit(1000)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VSOC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def verified_passes():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HISUI_VERIFY", "1")
        patch.setenv("SMIL2FREIA_VERIFY", "1")
        yield


@pytest.fixture
def split_everything():
    """The morphology engine shares even tiny images among its threads."""
    from smil2freia import _core

    _core.split_all_work(True)
    yield
    _core.split_all_work(False)


# ---- OpenCL ----


@pytest.fixture(scope="session")
def found_device(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if "POCL_CACHE_DIR" not in os.environ:
            patch.setenv("POCL_CACHE_DIR", str(tmp_path_factory.mktemp("pocl")))
        yield opencl_device()


@pytest.fixture
def device(found_device, request, monkeypatch):
    """As it is; or with the parameter "gpu", treated as one: many items, and memory of its own."""
    if getattr(request, "param", None) == "gpu":
        shape = {"items": Profile.items, "local_bytes": Profile.local_bytes}
        monkeypatch.setattr(found_device, "profile", replace(found_device.profile, **shape))
        monkeypatch.setattr(found_device, "shares_memory", False)
    return found_device


@pytest.fixture
def lacking(device, monkeypatch):
    def change(**features):
        monkeypatch.setattr(device, "profile", replace(device.profile, **features))

    return change
