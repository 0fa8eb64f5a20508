"""Frames through FREIA's channels."""

import numpy as np

from smil2freia import freia

PICTURE = np.random.default_rng(0).integers(0, 65536, (5, 7)).astype(np.uint16)
BYTES = PICTURE.astype(np.uint8)


def frames(path=None, channel=0):
    source = freia.DataIO()
    assert (source.openInputFile(path) if path else source.openInput(channel)) == freia.OK
    image = freia.Data2D(source.framebpp, source.framewidth, source.frameheight, is_unsigned=True)
    found = []
    while image.rxImage(source) == freia.OK:
        found.append(np.asarray(image).tolist())
    assert source.frameindex == source.framecount == len(found)
    return found


def send(channel, *pictures, bpp=8):
    sink = freia.DataIO()
    assert sink.openOutput(channel, 7, 5, bpp) == freia.OK
    for pixels in pictures:
        image = freia.Data2D(8 * pixels.itemsize, 7, 5, is_unsigned=True)
        np.asarray(image)[...] = pixels
        assert image.txImage(sink) == freia.OK
