"""The source archive, wheels from it on each Python, and a git URL, each in a fresh environment."""

import email
import fcntl
import os
import shutil
import sys
import tarfile
import tomllib
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import ROOT, run, tool

pytestmark = pytest.mark.slow
VERSIONS = ("3.11", "3.12", "3.13", "3.14")
THIS_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
PACKAGES = ("vsoc", "hisui", "smil2freia")
SMOKE = Path(__file__).with_name("smoke.py")
FILE_AND_COMMAND_TESTS = """
    vsoc/support vsoc/cli/test_acquire.py vsoc/sim/test_playback.py vsoc/sim/test_scene.py
    hisui/cli hisui/run/test_streams.py smil2freia/test_command.py package/test_cli.py
"""
# With its build folder in a fixed place among the sources, ccache sees the same paths each time.
PIP_BUILD = ("--no-cache-dir", "--config-settings=build-dir=build/wheel")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads ELF files")


class Workshop:
    """Builds each thing once for all of pytest's workers, and one at a time, to share ccache."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "tmp").mkdir(parents=True, exist_ok=True)
        self.environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
        self.environment["TMPDIR"] = str(folder / "tmp")
        self.environment["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"  # for patchelf
        if shutil.which("ccache"):
            self.environment |= {
                "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
                "CCACHE_BASEDIR": str(folder),
            }

    def run(self, *command):
        return run(*command, cwd=self.folder, env=self.environment)

    @contextmanager
    def alone(self):
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def once(self, name, make):
        """The one file that `make` writes into the folder that it is given."""
        folder = self.folder / name
        with self.alone():
            if not any(folder.glob("*")):
                make(folder)
        (path,) = folder.glob("*")
        return path

    def sdist(self):
        make = "import sys, scikit_build_core.build as backend; backend.build_sdist(sys.argv[1])"
        return self.once("sdist", lambda folder: run(sys.executable, "-c", make, folder, cwd=ROOT))

    def wheel(self, version):
        pip = [sys.executable, "-m", "pip", "--python", interpreter(version), "wheel", "--no-deps"]
        pip += [*PIP_BUILD, self.sdist()]
        built = self.once(f"wheel{version}", lambda folder: self.run(*pip, "-w", folder))
        if sys.platform != "linux":
            return built
        pytest.importorskip("auditwheel")
        repair = [sys.executable, "-m", "auditwheel", "repair", built]
        return self.once(f"repaired{version}", lambda folder: self.run(*repair, "-w", folder))

    def install(self, version, folder, *requirements):
        """Returns the new environment's Python."""
        self.run(interpreter(version), "-m", "venv", folder)
        python = folder / "bin" / "python"
        self.run(python, "-m", "pip", "install", "--no-compile", *requirements)
        return python

    def smoke(self, python, *options):
        assert f"All is well with {python.parents[1]}" in self.run(python, SMOKE, *options)


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    return Workshop((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "workshop")


@pytest.fixture(scope="module")
def sources():
    """The files that git has, or would add."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    names = run(tool("git"), "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0")
    return {name for name in names if (ROOT / name).is_file()}


def interpreter(version):
    if version == THIS_VERSION:
        return sys.executable
    prefix = ROOT / "build" / f"python{version}"
    if not (prefix / "bin" / "python").exists():
        if not shutil.which("micromamba"):
            return tool(f"python{version}")
        run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", f"python={version}")
    return prefix / "bin" / "python"


def test_the_source_archive_is_the_checkout(workshop, sources):
    with tarfile.open(workshop.sdist()) as archive:
        names = {each.name.split("/", 1)[1] for each in archive if not each.isdir()}
    assert names == {name for name in sources if not name.startswith(".github/")} | {"PKG-INFO"}


@on_linux
def test_what_the_wheel_holds(workshop, sources, tmp_path):
    with zipfile.ZipFile(workshop.wheel(THIS_VERSION)) as wheel:
        wheel.extractall(tmp_path)
        names = {name for name in wheel.namelist() if not name.endswith("/")}
    (info,) = tmp_path.glob("*.dist-info")
    packaged = {name for name in sources if name.split("/")[0] in PACKAGES}
    assert names >= packaged | {f"{package}/py.typed" for package in PACKAGES}
    built = ("vsoc/lib/", "vsoc/include/", "hisui/native/", "vsoc.libs/libpng", f"{info.name}/")
    modules = {name.split(".")[0] for name in names - packaged if not name.startswith(built)}
    assert modules == {*(f"{package}/_core" for package in PACKAGES), "smil2freia/freia"}

    metadata = email.message_from_bytes((info / "METADATA").read_bytes())
    assert metadata["License-Expression"] == "BSD-3-Clause"
    for name in ("LICENSE", *(f"licenses/{each}.txt" for each in ("libpng", "pybind11", "zlib"))):
        assert (info / "licenses" / name).read_bytes() == (ROOT / name).read_bytes()

    for library in (tmp_path / name for name in names if name.endswith(".so")):
        described = run(tool("readelf"), "--sections", "--dynamic", "--wide", library)
        assert ".symtab" not in described and ".debug" not in described, library
        for line in described.splitlines():
            if "PATH)" in line:
                folders = line.split("[")[1].rstrip("]").split(":")
                assert all(each.startswith("$ORIGIN") for each in folders), line


@pytest.mark.parametrize("version", VERSIONS)
def test_wheel(version, workshop, tmp_path):
    python = workshop.install(version, tmp_path / "venv", workshop.wheel(version))
    workshop.smoke(python, "--keep", tmp_path)

    if version != THIS_VERSION:  # each has its own bytecode
        needed = [f"{workshop.wheel(version)}[headless]", "pytest"]
        workshop.run(python, "-m", "pip", "install", "--no-compile", *needed)
        tests = [ROOT / "tests/vsoc" / each for each in ("translate", "library/test_slots.py")]
        workshop.run(python.with_name("pytest"), "-p", "no:cacheprovider", *tests)

    shutil.rmtree(tmp_path / "venv")
    assert run("./toggle", "grey.png", "out.png", cwd=tmp_path).startswith("volume")
    assert run("./caller", cwd=tmp_path) == "4 0 7 0"


@pytest.mark.parametrize("versions", ["lowest", "newest"])
def test_files_and_commands_with_the_versions_that_we_allow(versions, workshop, tmp_path):
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed, options = [*settings["dependency-groups"]["test"], "cython"], []
    if versions == "lowest":
        needed += [each.replace(">=", "==") for each in settings["project"]["dependencies"]]
        options = ["-W", "ignore:'click.:DeprecationWarning"]  # old Typer, with today's Click
    version = VERSIONS[0 if versions == "lowest" else -1]  # new releases leave old Pythons behind
    wheel = f"{workshop.wheel(version)}[headless]"
    python = workshop.install(version, tmp_path / "venv", wheel, *needed)
    tests = [ROOT / "tests" / each for each in FILE_AND_COMMAND_TESTS.split()]
    workshop.run(python.with_name("pytest"), "-p", "no:cacheprovider", *options, *tests)
    shutil.rmtree(tmp_path / "venv")


def test_the_extras_and_another_compiler(workshop, tmp_path, monkeypatch):
    if sys.platform == "linux" and not any(Path("/etc/OpenCL/vendors").glob("*.icd")):
        pytest.skip("there is no OpenCL driver")
    clang = tool(*(f"clang-{version}" for version in range(15, 23)), "clang")
    wheel = workshop.wheel(THIS_VERSION)
    python = workshop.install(THIS_VERSION, tmp_path / "venv", f"{wheel}[opencl,dask]")
    monkeypatch.setitem(workshop.environment, "CC", clang)
    monkeypatch.setitem(workshop.environment, "CXX", "clang++".join(clang.rsplit("clang", 1)))
    workshop.smoke(python, "--extra=opencl", "--extra=dask")


def test_a_git_url(workshop, sources, tmp_path):
    repository = tmp_path / "repository"  # with the changes that are not yet committed
    for name in sources:
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, repository / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "--message=All"]):
        run(*git, *command, cwd=repository)
    with workshop.alone():
        url = f"git+{repository.as_uri()}"
        python = workshop.install(THIS_VERSION, tmp_path / "a venv", *PIP_BUILD, url)
    workshop.smoke(python)
