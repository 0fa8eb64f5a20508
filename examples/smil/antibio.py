"""Paints each pellet of an antibiogram with a value that grows with the radius of its halo.

Usage: antibio.py INPUT OUTPUT
"""

import sys

import smil2freia.smil as smil


def antibio(f, out):
    marker, smaller, pellets, zones = smil.Images(4, f)

    # The pellets are the bright spots that survive one erosion, but not a second.
    smil.dilate(f, marker, smil.SquSE(2))
    smil.erode(marker, marker, smil.SquSE(5))
    smil.erode(marker, smaller, smil.SquSE(4))
    smil.build(marker, f, marker)
    smil.build(smaller, f, smaller)
    smil.dilate((marker - smaller) >= 30, pellets)

    # A halo's radius is the distance from its pellet to the bright ground.
    smil.close(pellets | (f < 30), zones)
    smil.distance(zones, zones)
    smil.geoDilate(zones & pellets, pellets, out, smil.SquSE(10))
    out *= 4


if __name__ == "__main__":
    image = smil.Image(sys.argv[1])
    result = smil.Image(image)
    antibio(image, result)
    result.save(sys.argv[2])
