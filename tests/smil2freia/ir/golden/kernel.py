import smilPython as smil

a = smil.Image("a.png", "UINT8")
edges = smil.Image(a)
smil.gradient(a, edges, smil.VertSE())
edges = edges * 2 | edges
print(smil.maxVal(edges))
smil.label(edges, a)
a.save("out.png")
