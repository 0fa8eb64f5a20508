# cython: language_level=3, infer_types=False
## Compiled from script.py by smil2freia.
import sys

from smil2freia.targets import cython_runtime as rt

rt.require_format(1)
shape = rt.Shape(((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 0), (0, 1), (1, 0)), True, 1)
kernel = rt.kernel(shape)
shape_2 = rt.Shape(((0, 0), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1)), False, 1)


def main():
    leaving = loaded = value = out = volume = text = greatest = tmp0 = 0
    loaded, _ = rt.read('a.png', 0, None, True)
    value = (len(sys.argv) - 0)
    out = rt.image(loaded.bpp, loaded.width, loaded.height)
    rt.check(loaded.ecipoDilate(out, kernel, 6, value))
    tmp0 = rt.image(loaded.bpp, loaded.width, loaded.height)
    rt.check(loaded.ecipoErode(tmp0, kernel, 6, value))
    rt.check(out.aipoSubsat(out, tmp0))
    rt.check(out.aipoThreshold(out, 201, (2 ** loaded.bpp - 1), True))
    rt.check(out._smilEngineLabel(tmp0, shape_2, 1))
    rt.write(tmp0, 'out.png', True)
    volume = tmp0._smilVolume()
    text = format((float(volume) / 7.0), ',.2f')
    greatest = tmp0.aipoGlobalMax()
    print(format(text, '') + ' ' + format(rt.fitting(greatest // (-2)), '') + '\n', end="")


rt.run(main, 'script.py')
