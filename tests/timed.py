"""What the tests and benchmarks of static timing share."""

from vsoc import ChipConfig, assemble
from vsoc.isa.table import ASIPS

SMALL = ChipConfig(rows=4, columns=16)


def program(**code):
    """Each ASIP's statements, separated by semicolons."""
    texts = (f'[:{k}] .import "asip_{k}"\n[main:{k}] {{ {v}; ret }}\n' for k, v in code.items())
    return assemble("".join(texts).replace(";", "\n"))


def frame_of(skeleton):
    """An image, and what the chip counted for it."""
    before = skeleton._chip.stats
    return skeleton.acquire_img(), skeleton._chip.stats - before


def settings_in(chip):
    """The first words of each data memory, where a skeleton has put its settings for a frame."""
    return {
        f"{address}:{asip}": int(word)
        for asip in ASIPS
        for address, word in enumerate(chip._driver._egi.read_words(asip, "data", 16))
    }
