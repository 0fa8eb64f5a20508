# cython: language_level=3, embedsignature=True
"""FREIA's C API as Python objects.

An operator is a method of its first source, and the other arguments follow in C's order:
`freia_cipo_dilate(out, a, 8, 1)` is `a.cipoDilate(out, 8, 1)`. It returns FREIA's status, and a
failure is explained on stderr. A measure returns its value, and raises ValueError if it fails.
"""

import os as _os
import sys as _sys

cimport cython
from cpython.buffer cimport PyBUF_FORMAT, PyBUF_ND, PyBUF_STRIDES
from libc.stdint cimport int32_t, uint32_t
from libc.stdio cimport fflush, stdout
from libcpp cimport bool as cbool
from libcpp.vector cimport vector


cdef extern from "freia.h":
    ctypedef struct freia_data2d:
        void *raw
        uint32_t bpp, width, height, xStartWa, yStartWa, widthWa, heightWa

    ctypedef struct freia_dataio:
        uint32_t frameindex, framewidth, frameheight, framebpp, vidchan
        int32_t framecount
        cbool isinput

    enum:
        FREIA_OK, FREIA_INVALID_PARAM, FREIA_TRANSMIT_ERROR, FREIA_TIMEOUT, FREIA_SIZE_ERROR
        FREIA_NULL_PARAM, FREIA_UNDEF_ERROR, FREIA_NOT_IMPLEMENTED, FREIA_POOL_EXHAUSTED

    const int32_t freia_morpho_kernel_8c[9]
    const int32_t freia_morpho_kernel_6c[9]
    const int32_t freia_morpho_kernel_4c[9]

    ctypedef enum freia_caller_:
        FREIA_PYTHON_

    void freia_declare_caller_(freia_caller_)
    void freia_initialize(int, char **)
    void freia_shutdown()
    freia_data2d *freia_common_create_data(uint32_t, uint32_t, uint32_t)
    freia_data2d *freia_common_create_data_link(const freia_data2d *)
    int32_t freia_common_destruct_data(freia_data2d *)
    int32_t freia_common_destruct_data_link(freia_data2d *)
    int32_t freia_common_set_wa(freia_data2d *, uint32_t, uint32_t, uint32_t, uint32_t)
    int32_t freia_common_reset_wa(freia_data2d *)
    int32_t freia_common_get(const freia_data2d *, uint32_t, uint32_t)
    void freia_common_set(freia_data2d *, uint32_t, uint32_t, int32_t)
    int32_t freia_common_getb(const freia_data2d *, int32_t, int32_t, int32_t)
    void freia_common_setb(freia_data2d *, int32_t, int32_t, int32_t)
    int32_t freia_common_getu(const freia_data2d *, int32_t, int32_t)
    void freia_common_setu(freia_data2d *, int32_t, int32_t, int32_t)
    int32_t freia_common_print_data(const freia_data2d *)
    int32_t freia_common_open_input(freia_dataio *, uint32_t)
    int32_t freia_common_open_input_file(freia_dataio *, const char *)
    int32_t freia_common_open_output(freia_dataio *, uint32_t, uint32_t, uint32_t, uint32_t)
    int32_t freia_common_open_output_file(freia_dataio *, const char *, uint32_t, uint32_t, uint32_t)
    int32_t freia_common_rx_image(freia_data2d *, freia_dataio *)
    int32_t freia_common_tx_image(const freia_data2d *, freia_dataio *)
    int32_t freia_common_close_input(freia_dataio *)
    int32_t freia_common_close_output(freia_dataio *)


cdef extern from "smil-recipes.h":
    uint32_t SMIL_UNSIGNED(uint32_t)

    ctypedef struct smil_shape:
        const int32_t *offsets
        int32_t count, connexity


cdef extern from "bindings/signals.h":
    """
    #define WITHOUT_GIL(...) (vsoc::bindings::EngineCall(), __VA_ARGS__)
    """
    # The call in the argument runs without the GIL, so it may use only C values.
    int32_t WITHOUT_GIL(int32_t) except *


freia_declare_caller_(FREIA_PYTHON_)

OK = FREIA_OK
INVALID_PARAM = FREIA_INVALID_PARAM
TRANSMIT_ERROR = FREIA_TRANSMIT_ERROR
TIMEOUT = FREIA_TIMEOUT
SIZE_ERROR = FREIA_SIZE_ERROR
NULL_PARAM = FREIA_NULL_PARAM
UNDEF_ERROR = FREIA_UNDEF_ERROR
NOT_IMPLEMENTED = FREIA_NOT_IMPLEMENTED
POOL_EXHAUSTED = FREIA_POOL_EXHAUSTED

KERNEL_8C = tuple([freia_morpho_kernel_8c[_entry] for _entry in range(9)])
KERNEL_6C = tuple([freia_morpho_kernel_6c[_entry] for _entry in range(9)])
KERNEL_4C = tuple([freia_morpho_kernel_4c[_entry] for _entry in range(9)])


def initialize(*arguments):
    """Run the hooks that C code has registered, with these words as argv."""
    words = [bytearray(_os.fsencode(each) + b"\0") for each in arguments]
    cdef vector[char *] argv
    for word in words:
        argv.push_back(<char *>word)
    argv.push_back(NULL)
    freia_initialize(len(words), argv.data())


def shutdown():
    """Run the hooks that C code has registered for the end."""
    freia_shutdown()


cdef bytes _c_path(path):
    cdef bytes name = _os.fsencode(path)
    if b"\0" in name:
        raise ValueError("the file's name holds a null character")
    return name


cdef vector[int32_t] _entries(kernel, size_t count) except *:
    """A kernel, given as one sequence or as rows."""
    cdef vector[int32_t] entries
    for item in kernel:
        for entry in item if hasattr(item, "__len__") else (item,):
            entries.push_back(entry)
    if entries.size() != count:
        raise ValueError(f"the kernel has {entries.size()} entries instead of {count}")
    entries.reserve(1)
    return entries


@cython.final
cdef class _Shape:
    cdef smil_shape shape
    cdef vector[int32_t] offsets

    def __cinit__(self, points, odd, size):
        self.offsets = _entries(points, 2 * len(points))
        self.shape.offsets, self.shape.count = self.offsets.data(), len(points)
        self.shape.connexity = 6 if odd else 8


cdef _measured(int32_t status, value):
    if status != FREIA_OK:
        raise ValueError(f"the measure failed with FREIA's status {status}")
    return value


@cython.final
cdef class DataIO:
    """A channel: a sequence of image files."""

    cdef freia_dataio io

    def __dealloc__(self):
        freia_common_close_input(&self.io)

    def openInput(self, uint32_t channel):
        """Open the input channel with this number. Returns a status, as the others here do."""
        self.closeInput()
        return WITHOUT_GIL(freia_common_open_input(&self.io, channel))

    def openInputFile(self, path):
        """Open a PNG or Netpbm file of one image as an input."""
        cdef bytes name = _c_path(path)
        cdef const char *text = name
        self.closeInput()
        return WITHOUT_GIL(freia_common_open_input_file(&self.io, text))

    def openOutput(self, uint32_t channel, uint32_t width, uint32_t height, uint32_t bpp):
        """Open the output channel with this number, for frames of this size and depth."""
        self.closeOutput()
        return freia_common_open_output(&self.io, channel, width, height, bpp)

    def openOutputFile(self, path, uint32_t width, uint32_t height, uint32_t bpp):
        """Open one file as an output. Its name ends in .png or .pgm."""
        cdef bytes name = _c_path(path)
        self.closeOutput()
        return freia_common_open_output_file(&self.io, name, width, height, bpp)

    def closeInput(self):
        """Close the channel, if it is open."""
        return freia_common_close_input(&self.io)

    def closeOutput(self):
        """Close the channel, if it is open."""
        return freia_common_close_output(&self.io)

    @property
    def frameindex(self):
        return self.io.frameindex

    @property
    def framewidth(self):
        return self.io.framewidth

    @property
    def frameheight(self):
        return self.io.frameheight

    @property
    def framebpp(self):
        return self.io.framebpp

    @property
    def framecount(self):
        return self.io.framecount

    @property
    def vidchan(self):
        return self.io.vidchan

    @property
    def isinput(self):
        return self.io.isinput


@cython.final
@cython.no_gc_clear
cdef class Data2D:
    """An image of zeros: uint8 for 8 bits a pixel, int16 for 16, or uint16 with `is_unsigned`.

    `numpy.asarray(image)` is a writable view of all its pixels, indexed [y, x].
    """

    cdef freia_data2d *data
    cdef Data2D owner  # of a link's pixels
    cdef bint is_unsigned
    cdef Py_ssize_t shape[2]
    cdef Py_ssize_t strides[2]

    def __cinit__(
        self, uint32_t bpp, uint32_t width, uint32_t height, *, is_unsigned=False, Data2D _owner=None
    ):
        if bpp != 8 and bpp != 16:
            raise ValueError(f"the depth is {bpp} bits; it must be 8 or 16")
        self.owner, self.is_unsigned = _owner, is_unsigned
        if _owner is None:
            depth = SMIL_UNSIGNED(bpp) if is_unsigned else bpp
            self.data = freia_common_create_data(depth, width, height)
        else:
            self.data = freia_common_create_data_link(_owner.data)
        if self.data == NULL:
            raise MemoryError(f"cannot make an image of {width}x{height} pixels")

    def __dealloc__(self):
        if self.data != NULL and self.owner is None:
            freia_common_destruct_data(self.data)
        elif self.data != NULL:
            freia_common_destruct_data_link(self.data)

    def __getbuffer__(self, Py_buffer *view, int flags):
        self.shape[:] = [self.data.height, self.data.width]
        self.strides[:] = [self.shape[1] * (self.data.bpp // 8), self.data.bpp // 8]
        view.obj, view.buf = self, self.data.raw
        view.len, view.itemsize = self.shape[0] * self.strides[0], self.strides[1]
        view.readonly, view.ndim = False, 2 if flags & PyBUF_ND else 1
        view.format = view.shape = view.strides = view.suboffsets = view.internal = NULL
        if flags & PyBUF_FORMAT:
            view.format = <char *>"H" if self.is_unsigned else <char *>"h"
            view.format = <char *>"B" if self.data.bpp == 8 else view.format
        if flags & PyBUF_ND:
            view.shape = self.shape
        if flags & PyBUF_STRIDES == PyBUF_STRIDES:
            view.strides = self.strides

    def __repr__(self):
        return f"Data2D({self.data.bpp}, {self.data.width}, {self.data.height})"

    @property
    def bpp(self):
        return self.data.bpp

    @property
    def width(self):
        return self.data.width

    @property
    def height(self):
        return self.data.height

    @property
    def xStartWa(self):
        return self.data.xStartWa

    @property
    def yStartWa(self):
        return self.data.yStartWa

    @property
    def widthWa(self):
        return self.data.widthWa

    @property
    def heightWa(self):
        return self.data.heightWa

    def _smilExchange(self, Data2D other not None):
        """Swap pixels and sizes, for emitted programs. Neither may have links or views."""
        self.data, other.data = other.data, self.data

    def createLink(self):
        """The same pixels, with a working area of their own."""
        return Data2D(self.bpp, self.width, self.height, is_unsigned=self.is_unsigned, _owner=self)

    def setWa(self, uint32_t x, uint32_t y, uint32_t width, uint32_t height):
        """Limit operators to this working area. Returns a status."""
        return freia_common_set_wa(self.data, x, y, width, height)

    def getWa(self):
        """The working area's x, y, width and height."""
        return self.data.xStartWa, self.data.yStartWa, self.data.widthWa, self.data.heightWa

    def resetWa(self):
        """Make the whole image the working area."""
        return freia_common_reset_wa(self.data)

    cdef _require_inside(self, x, y):
        if not (0 <= x < self.data.widthWa and 0 <= y < self.data.heightWa):
            raise IndexError(f"({x}, {y}) is outside the working area")

    def get(self, x, y):
        """A pixel of the working area. Raises IndexError."""
        self._require_inside(x, y)
        return freia_common_get(self.data, x, y)

    def set(self, x, y, int32_t value):
        """Set a pixel of the working area. Raises IndexError."""
        self._require_inside(x, y)
        freia_common_set(self.data, x, y, value)

    def getb(self, int32_t x, int32_t y, int32_t border):
        """As `get`, but `border` outside the working area."""
        return freia_common_getb(self.data, x, y, border)

    def setb(self, int32_t x, int32_t y, int32_t value):
        """As `set`, but nothing happens outside the working area."""
        freia_common_setb(self.data, x, y, value)

    def getu(self, int32_t x, int32_t y):
        """As `get`, but a place outside the working area is mirrored into it."""
        return freia_common_getu(self.data, x, y)

    def setu(self, int32_t x, int32_t y, int32_t value):
        """As `set`, but a place outside the working area is mirrored into it."""
        freia_common_setu(self.data, x, y, value)

    def printData(self):
        """Print the working area's pixels."""
        _sys.stdout.flush()
        status = freia_common_print_data(self.data)
        fflush(stdout)
        return status

    def rxImage(self, DataIO channel not None):
        """Receive the channel's next frame. Returns a status, TRANSMIT_ERROR at the end."""
        return WITHOUT_GIL(freia_common_rx_image(self.data, &channel.io))

    def txImage(self, DataIO channel not None):
        """Send the working area as the channel's next frame. Returns a status."""
        return WITHOUT_GIL(freia_common_tx_image(self.data, &channel.io))

    # generate_freia_methods.py appends the operators here.
