"""A small benchmark: two measures, a dilation and a gradient.

Usage: anr999.py INPUT OUTPUT GRADIENT
"""

import sys

import smil2freia.smil as smil


def anr999(f, dilated, edges):
    least, volume = smil.minVal(f), smil.vol(f)
    smil.dilate(f, dilated, smil.SquSE(10))
    smil.gradient(f, edges, smil.SquSE(10))
    return least, volume


if __name__ == "__main__":
    image = smil.Image(sys.argv[1])
    dilation, gradient = smil.Images(2, image)
    minimum, total = anr999(image, dilation, gradient)
    print(f"minimum {minimum}, volume {total:.0f}")
    dilation.save(sys.argv[2])
    gradient.save(sys.argv[3])
