# arguments: a.png | absent.png | w.png | small.png
import sys

import smilPython as smil

a = smil.Image("b.png")
out = smil.Image(2, 2)
status = smil.read(sys.argv[1], out)
print(status, status == smil.RES_OK, out.getSize())
result = smil.Image(3, 3)
print(smil.add(a, out, result), result.getSize(), smil.erode(a, result, smil.StrElt()))
print(a.setPixel(out.getWidth(), 0, 1), a.save("absent/a.png"), smil.write(a, sys.argv[1] + ".x"))
print(a.setPixel(100, 100, 1), smil.vol(a == 255), smil.vol(0 != a), a == None)
print(smil.compare(a, "<" if status > 0 else "?", 9, 1, 2, result), smil.label(a > 99, result))
image = smil.Image(sys.argv[1])
if image is None:
    print("nothing")
    sys.exit(2)
smil.sub(image, 300, image)
print(smil.maxVal(image))
