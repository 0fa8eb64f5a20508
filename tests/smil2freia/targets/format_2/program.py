# cython: language_level=3, infer_types=False
## Compiled from script.py by smil2freia.
import sys

from smil2freia.targets import cython_runtime as rt

rt.require_format(2)
shape = rt.Shape(((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 0), (0, 1), (1, -1), (1, 0), (1, 1)), False, 1)
kernel = rt.kernel(shape)
shape_2 = rt.Shape(((-1, 0), (0, -1), (0, 0), (0, 1), (1, 0)), False, 1)
kernel_2 = rt.kernel(shape_2)
shape_3 = rt.Shape(((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 0), (0, 1), (1, 0)), True, 1)
kernel_3 = rt.kernel(shape_3)
shape_4 = rt.Shape(((0, 0), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1)), False, 1)


def main():
    leaving = a = out = other = value = size = volume = greatest = status = volume_2 = tmp0 = tmp1 = 0
    a, _ = rt.read('a.png', 8, None, True)
    value = (len(sys.argv) - 0)
    size = (value + 1)
    out = rt.image(8, a.width, a.height)
    rt.check(a.cipoErodeGeneric8c(out, kernel, 1))
    tmp0 = rt.image(8, a.width, a.height)
    rt.check(out.cipoDilateGeneric8c(tmp0, kernel_2, 1))
    rt.check(a.aipoSubsat(tmp0, tmp0))
    tmp1 = rt.image(8, a.width, a.height)
    rt.check(tmp0.aipoMulConst(tmp1, 3))
    rt.check(tmp0.aipoThreshold(tmp0, 86, 255, True))
    rt.check(tmp1.aipoOr(tmp1, tmp0))
    rt.check(out.aipoSup(out, tmp1))
    volume = out._smilVolume()
    greatest = out.aipoGlobalMax()
    print(format(float(volume), '') + ' ' + format(greatest, '') + '\n', end="")
    rt.check(out.ecipoErode(tmp1, kernel_3, 6, size))
    rt.check(tmp1.ecipoDilate(tmp0, kernel_3, 6, size))
    rt.check(out.aipoInf(tmp0, tmp0))
    rt.check(tmp0.cipoGeodesicReconstructDilateGeneric8c(out, kernel))
    rt.check(tmp0.aipoThreshold(tmp0, 21, 255, True))
    other = rt.image(8, a.width, a.height)
    rt.check(tmp0._smilEngineLabel(other, shape_4, 1))
    _, status = rt.read('b.png', 8, a, False)
    rt.write(other, 'out.png', True)
    volume_2 = a._smilVolume()
    print(format(status, '') + ' ' + format(rt.py_power(size, 3), '') + ' ' + format(rt.py_shift_left(size, 2), '') + ' ' + format(int(rt.rint((float(volume_2) / float(size)))), '') + ' ' + format((rt.strcmp(sys.argv[0], 'x') == 0), '') + '\n', end="")


rt.run(main, 'script.py')
