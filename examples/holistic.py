"""Count coins. The chip finds edges, Hisui joins them, SMIL fills them, and OpenCV draws.

python examples/holistic.py OUT.png
"""

import sys
import time

import cv2
import numpy as np
from skimage import data

import hisui
import smil2freia
import smil2freia.smil as smil
from vsoc import VSoC, adc, convert_and_asm, filters, skeletons

HISUI = hisui.compile("""
  (image)edges > Join > (image)joined {
    joined = blank(edges);
    (pixel)p@edges {
      votes = 0 * p;
      (pixel)q@around(p, 3) { votes += q; }
      joined[p] = votes > 8 * 255 ? 255 : 0;
    }
  }
""")


@smil2freia.jit
def coins_in(outlines):
    coins = smil.Image(outlines)
    smil.fillHoles(outlines, coins)
    smil.open(coins, coins, smil.HexSE(20))
    return coins, smil.label(coins, smil.Image(coins, "UINT16"))


def drawn(photo, coins):
    picture = cv2.cvtColor(photo, cv2.COLOR_GRAY2BGR)
    outlines, _ = cv2.findContours(coins, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(picture, outlines, -1, (0, 210, 255), 3, cv2.LINE_AA)


def timed(work):
    work()  # the first call compiles
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main(output):
    photo = cv2.resize(data.coins(), (1024, 808), interpolation=cv2.INTER_CUBIC)  # Brooklyn Museum
    chip = VSoC(np.pad(photo, ((0, 1024 - 808), (0, 0))))
    camera = skeletons.SimpleImgRead(chip, output="packed")
    camera.reg_slot("ADC", adc.sar)
    camera.reg_slot("PROC", filters.gradient, filters.Threshold(18))
    camera.set("roi", (0, 0), (1024, 808))
    chip.program(convert_and_asm(camera))

    frame, simulating = timed(camera.acquire)
    joined, joining = timed(lambda: HISUI.Join(frame.image))
    (coins, count), filling = timed(lambda: coins_in(smil.Image(joined)))
    picture, drawing = timed(lambda: drawn(photo, np.asarray(coins)))

    print(f"{'Stage':22}{'ms':>7}{'bytes out':>12}")
    for stage, seconds, size in [
        ("chip: edges", frame.stats.seconds, frame.stats.bytes_out),
        ("Hisui: join", joining, joined.nbytes),
        ("SMIL: fill and count", filling, np.asarray(coins).nbytes),
        ("OpenCV: draw", drawing, picture.nbytes),
    ]:
        print(f"{stage:22}{seconds * 1e3:7.2f}{size:12,}")
    print(f"The chip's time is simulated, which took {simulating * 1e3:.1f} ms.")
    print(f"A raw frame would have been {photo.nbytes:,} bytes.")
    if not cv2.imwrite(output, picture):
        sys.exit(f"cannot write {output}")
    print(f"{count} coins; wrote {output}")
    return photo, frame.image, joined, picture


if __name__ == "__main__":
    if len(sys.argv) != 2 or not cv2.haveImageWriter(sys.argv[1]):
        sys.exit(__doc__)
    main(sys.argv[1])
