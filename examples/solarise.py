"""Solarise a photograph on the sensor, then erode it on the host.

python examples/solarise.py OUT.png [PHOTO]
"""

import sys

import cv2
import numpy as np

from vsoc import VSoC, adc, convert_and_asm, pe, simd, skeletons


@simd.assign()
def solarise():  # runs once for each row, in all columns at once
    if pe.pixel > 128:
        pe.pixel = 255 - pe.pixel


def sample_photograph():
    from skimage import data

    return data.astronaut()  # Eileen Collins, by NASA; public domain


def main(output, photo=None):
    chip = VSoC(scene=photo or sample_photograph())
    skeleton = skeletons.SimpleImgRead(chip)
    skeleton.reg_slot("PROC", solarise)

    for name, converter in (("single-slope", adc.single_slope), ("SAR", adc.sar)):
        skeleton.reg_slot("ADC", converter)
        chip.program(convert_and_asm(skeleton))
        before = chip.stats
        frame = skeleton.acquire_img()
        cost = chip.stats - before
        print(
            f"{name:>12}: {cost.cycles:,} cycles, {1 / cost.seconds:.0f} frames/s simulated, "
            f"{cost.bytes_out:,} bytes sent"
        )

    if not cv2.imwrite(output, cv2.erode(frame, np.ones((5, 5), np.uint8))):
        sys.exit(f"cannot write {output}")
    print(f"wrote {output}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
