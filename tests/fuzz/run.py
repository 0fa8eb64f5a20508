"""Coverage-guided fuzzing of what we parse ourselves: `python tests/fuzz/run.py NAME [FILE...]`.

A target is `targets/NAME.py`, with
- `seeds()`, the first inputs;
- `check(data, folder)`, which raises on a fault, and may write in the folder;
- `PACKAGES`, whose coverage guides Atheris;
- optionally `MAX_BYTES`, and `MUTANTS`, the number that `test_mutants.py` tries.

If `targets/NAME.cpp` exists, libFuzzer runs that instead, under the address and undefined-behaviour
sanitizers. The corpus, the log and the input of a fault stay in `build/fuzz/NAME/`.
"""

import argparse
import importlib
import random
import re
import resource
import signal
import subprocess
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

from fuzz.mutation import Mutator  # noqa: E402

BUILD = HERE.parents[1] / "build" / "fuzz"
NAMES = sorted(path.stem for path in (HERE / "targets").glob("*.py"))
SANITIZERS = "-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"


def load(name):
    return importlib.import_module(f"fuzz.targets.{name}")


def build_native(name):
    from harness.native_builds import CLANG, build
    from helpers import tool

    flags = f"CMAKE_CXX_FLAGS_RELEASE=-O1 -g1 -D_GLIBCXX_ASSERTIONS {SANITIZERS}"
    folder = build("fuzzers", tool(*CLANG), flags, "VSOC_FUZZERS=ON", targets=[f"fuzz_{name}"])
    return folder / "tests" / "fuzz" / f"fuzz_{name}"


class PlainSources:
    """Finds modules with the standard loader: Atheris cannot see through an editable install's."""

    def __init__(self):
        self.finders = list(sys.meta_path)

    def find_spec(self, name, path, target=None):
        spec = next(filter(None, (f.find_spec(name, path, target) for f in self.finders)), None)
        if spec and (spec.origin or "").endswith(".py"):
            spec.loader = SourceFileLoader(name, spec.origin)
        return spec


def serve_atheris(name, packages, options):
    import atheris

    plain = PlainSources()
    # Our packages import much on first use, so the hook stays for good.
    with atheris.instrument_imports(include=packages.split(",")):
        hook = next(each for each in sys.meta_path if each not in plain.finders)
        sys.meta_path[:] = [hook, plain, *plain.finders]
        target = load(name)
        mutate = Mutator(target.seeds())

        def mutator(data, limit, seed):
            generator = random.Random(seed)
            if generator.random() < 0.2:
                return atheris.Mutate(data, limit)
            return mutate(data, generator)[:limit]

        def check(data):
            target.check(data, Path.cwd())

        atheris.Setup([name, *options], check, custom_mutator=mutator)
        atheris.Fuzz()


def fuzz(name, minutes, files=()):
    """Whether no fault came up in so many minutes of CPU time, or in these files."""
    target, home = load(name), BUILD / name
    corpus = home / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (corpus / f"seed-{number}").write_bytes(seed)
    if (HERE / "targets" / f"{name}.cpp").exists():
        command = [build_native(name)]
    else:
        command = [sys.executable, __file__, "--serve", name, ",".join(target.PACKAGES)]
    command += [
        f"-artifact_prefix={home}/",
        f"-max_len={getattr(target, 'MAX_BYTES', 4096)}",
        "-timeout=60",
        "-rss_limit_mb=3000",
        *(files or [corpus]),
    ]

    def limit():
        # CPU time and not the clock, so that a busy machine fuzzes no less.
        resource.setrlimit(resource.RLIMIT_CPU, (round(60 * minutes), resource.RLIM_INFINITY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as folder, (home / "log").open("w") as log:
        done = subprocess.run(command, cwd=folder, stdout=log, stderr=log, preexec_fn=limit)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    lines = (home / "log").read_text(errors="replace").splitlines()
    progress = [line for line in lines if re.match(r"#\d+\s+\w+ +cov:", line)][-1:]
    passed = done.returncode in (0, -signal.SIGXCPU)
    if passed and not progress and not files:
        sys.exit(f"{name}: the fuzzer saw no coverage; read {home / 'log'}")
    if not passed:
        print(*lines[-80:], sep="\n")
    print(f"{name}: {'no fault' if passed else 'FAULT'} in {seconds / 60:.1f} min", *progress)
    return passed


def main():
    if sys.argv[1:2] == ["--serve"]:
        return serve_atheris(sys.argv[2], sys.argv[3], sys.argv[4:])
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("name", choices=[*NAMES, "all"])
    parser.add_argument("files", nargs="*", type=lambda file: Path(file).resolve(), help="replay")
    parser.add_argument("--minutes", type=float, default=10, help="of CPU time for each target")
    arguments = parser.parse_args()
    names = NAMES if arguments.name == "all" else [arguments.name]
    passed = [fuzz(name, arguments.minutes, arguments.files) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
