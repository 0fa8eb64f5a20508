# Names that C, its library, or the generated code have a use for.
import smil2freia.smil
from smil2freia import smil as double
from smilPython import Image as Picture

NULL, EOF, e0, e0_s, tmp0, größe, 日本 = 1, 2, 3, 4, 5, 6, 7


def free(char, void=2):
    printf = char + void
    return printf


def main(argc, stdout):
    global errno
    errno = register = argc
    for long in range(stdout):
        register += long
    return register


def smil_check(fdin):
    freia_aipo_add = Picture(fdin)
    double.dilate(fdin + EOF, freia_aipo_add, e0)
    return freia_aipo_add


size_t = smil_check(smil2freia.smil.Image("a.png"))
done = measure = double.maxVal(size_t)
print(free(NULL), main(done, e0_s), errno, tmp0, größe, 日本, free(1.5, void=measure))
