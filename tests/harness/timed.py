"""What the tests and benchmarks of static timing share."""

from vsoc import ChipConfig, assemble

SMALL = ChipConfig(rows=4, columns=16)


def program(**code):
    """Each ASIP's statements, separated by semicolons."""
    texts = (f'[:{k}] .import "asip_{k}"\n[main:{k}] {{ {v}; ret }}\n' for k, v in code.items())
    return assemble("".join(texts).replace(";", "\n"))


def frame_of(skeleton):
    """An image, and what the chip counted for it."""
    before = skeleton.chip.stats
    return skeleton.acquire_img(), skeleton.chip.stats - before
