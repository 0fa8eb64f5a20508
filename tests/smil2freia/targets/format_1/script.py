import sys
import smilPython as smil

def edges(a, size=2):
    out = smil.Image(a)
    smil.gradient(a, out, smil.HexSE(size))
    smil.label(out > 200, out)
    return out

if __name__ == "__main__":
    found = edges(smil.Image("a.png"), len(sys.argv))
    found.save("out.png")
    print(f"{smil.vol(found) / 7:,.2f}", smil.maxVal(found) // -2)
