import smilPython as smil

a = smil.Image("a.png", "UINT8")
b = a + 10
unused = ~b
c = (a + 10) * (a + 10)
(c - b).save("out.png")
