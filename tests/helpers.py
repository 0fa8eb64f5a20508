import inspect
import itertools
import linecache
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

import vsoc
from vsoc import adc, convert_and_asm, skeletons

ROOT = Path(__file__).parents[1]
_numbers = itertools.count()


def run_cell(source, scope):
    """Run source text as a notebook would, and return its globals."""
    file = f"<cell {next(_numbers)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), scope)
    return scope


def define(source, **names):
    return run_cell(source, {name: getattr(vsoc, name) for name in vsoc.__all__} | names)


def programmed(chip, converter=adc.sar, proc=None, *, optimize=True, skeleton=None, **slots):
    skeleton = skeleton or skeletons.SimpleImgRead(chip)
    skeleton.reg_slot("ADC", converter)
    if proc:
        skeleton.reg_slot("PROC", *proc if isinstance(proc, list) else [proc])
    for name, function in slots.items():
        skeleton.reg_slot(name, function)
    chip.program(convert_and_asm(skeleton, optimize=optimize))
    return skeleton


def chip_for(scene, noise=None, **changes):
    """A chip of the scene's own size."""
    config = vsoc.ChipConfig(rows=scene.shape[0], columns=scene.shape[1], **changes)
    return vsoc.VSoC(scene, config=config, noise=noise)


@contextmanager
def refused(text):
    """Expect an error with this text, at the line of the calling test that ends in `# here`."""
    lines, first = inspect.getsourcelines(inspect.stack()[2].frame)
    (line,) = [n for n, each in enumerate(lines, first) if each.rstrip().endswith("# here")]
    with pytest.raises(vsoc.Error) as caught:
        yield
    assert text in str(caught.value)
    assert caught.value.diagnostics[0].span.line == line, str(caught.value)


def run(*command, **options):
    """The output of a command that must succeed."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
    return done.stdout


def tool(*names):
    """The first of these programs that is installed."""
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"{names[-1]} is not installed")


def opencl_device():
    from hisui.targets.gpu.runtime.device import DeviceError, the_device

    try:
        return the_device()
    except DeviceError as error:
        pytest.skip(error.diagnostics[0].message)


def slow_but(quick, cases):
    """For `parametrize` with one name: the cases, of which only those in `quick` are not slow."""
    assert all(each in cases for each in quick)
    return [pytest.param(each, marks=[pytest.mark.slow] * (each not in quick)) for each in cases]


def seed_batches(quick, *, slow, size=25):
    """For `parametrize`: the quick seeds, and the slow ones in ranges that cores can share."""
    later = (range(first, first + size) for first in range(1000, 1000 + slow, size))
    marked = (pytest.param(each, marks=pytest.mark.slow, id=f"from {each[0]}") for each in later)
    return [pytest.param(range(quick), id="few"), *marked]
