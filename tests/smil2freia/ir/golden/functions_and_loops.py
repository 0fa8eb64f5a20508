import sys

import smilPython as smil


def shrink(image, size):
    smil.erode(image, image, smil.HorizSE(size))
    return smil.vol(image)


a = smil.Image(sys.argv[1], "UINT8")
for size in range(int(sys.argv[2])):
    if shrink(a, size) == 0:
        break
    print(f"step {size:3}")
a.save("out.png")
