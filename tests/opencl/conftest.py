import os
from dataclasses import replace

import pytest
from helpers import opencl_device

from hisui.schedule.gpu.profile import Profile


@pytest.fixture(scope="package")
def _found(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if "POCL_CACHE_DIR" not in os.environ:
            patch.setenv("POCL_CACHE_DIR", str(tmp_path_factory.mktemp("pocl")))
        yield opencl_device()


@pytest.fixture
def device(_found, request, monkeypatch):
    """As it is; or with the parameter "gpu", treated as one: many items, and memory of its own."""
    if getattr(request, "param", None) == "gpu":
        shape = {"items": Profile.items, "local_bytes": Profile.local_bytes}
        monkeypatch.setattr(_found, "profile", replace(_found.profile, **shape))
        monkeypatch.setattr(_found, "shares_memory", False)
    return _found


@pytest.fixture
def lacking(device, monkeypatch):
    def change(**features):
        monkeypatch.setattr(device, "profile", replace(device.profile, **features))

    return change
