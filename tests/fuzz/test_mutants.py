"""The fuzzers' checks on their seeds, and on seeded mutants of them."""

import random

import pytest
from fuzz.mutation import Mutator
from fuzz.run import NAMES, load


@pytest.mark.parametrize("name", [name for name in NAMES if hasattr(load(name), "check")])
def test_mutants(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    target, generator = load(name), random.Random(name)
    seeds = target.seeds()
    mutate = Mutator(seeds)
    count, limit = getattr(target, "MUTANTS", 200), getattr(target, "MAX_BYTES", 4096)
    mutants = [mutate(generator.choice(seeds), generator)[:limit] for _ in range(count)]
    for data in seeds + mutants:
        try:
            target.check(data, tmp_path)
        except Exception as fault:
            fault.add_note(f"The input was {data!r}")
            raise
