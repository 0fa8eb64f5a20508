"""Finds micro-aneurysms: small bright spots beside the long vessels of a retina.

Usage: retina.py INPUT OUTPUT
"""

import sys

import smil2freia.smil as smil


def vessels(f):
    """What holds a line of 11 pixels in some direction."""
    rising = smil.StrElt(False, (0, 2, 6))
    found, opened = smil.Images(2, f)
    smil.open(f, found, smil.HorizSE(5))
    for line in (smil.VertSE(5), rising(5)):
        smil.open(f, opened, line)
        found |= opened
    return found


def retina(f, out):
    # Only the third top-hat is used. The others are work for an optimiser to remove.
    opened, rebuilt = smil.Images(2, f)
    smil.open(f, opened, smil.SquSE(5))
    _by_square = (f - opened) * 2
    _by_lines = (f - vessels(f)) * 2
    smil.build(vessels(f), f, rebuilt)
    smil.threshold((f - rebuilt) * 2, 90, 255, out)


if __name__ == "__main__":
    image = smil.Image(sys.argv[1])
    result = smil.Image(image)
    retina(image, result)
    result.save(sys.argv[2])
