"""Smooths compression blocks away: the flatter the place, the more often it is averaged.

Usage: deblocking.py INPUT OUTPUT
"""

import sys

import smil2freia.smil as smil


def deblocking(f, out):
    blurred, edges, passes, chosen, result = smil.Images(5, f, "UINT16")
    smil.copy(f, blurred)

    smil.gradient(blurred, edges)
    low, high = smil.rangeVal(edges)
    strength = (edges - low) * (32767 // (high - low)) / 128
    smil.log(strength, passes, 2)
    smil.sub(7, passes, passes)

    for count in range(8):
        if count > 0:
            smil.mean(blurred, blurred)
        smil.equ(passes, count, chosen)
        smil.mask(blurred, chosen, chosen)
        smil.bitOr(result, chosen, result)
    smil.copy(result, out)


if __name__ == "__main__":
    image = smil.Image(sys.argv[1])
    result = smil.Image(image)
    deblocking(image, result)
    result.save(sys.argv[2])
