import sys
import smilPython as smil

a = smil.Image("a.png", "UINT8")
out, other = smil.Images(2, a)
size = len(sys.argv) + 1
smil.erode(a, out, smil.SquSE(1))
smil.dilate(out, other, smil.CrossSE(1))
out = (a - other) * 3 | out
print(smil.vol(out), smil.maxVal(out))
smil.open(out, other, smil.HexSE(size))
smil.build(other, out, other)
smil.label(other > 20, other)
status = smil.read("b.png", a)
other.save("out.png")
print(status, size**3, size << 2, round(smil.vol(a) / size), sys.argv[0] == "x")
