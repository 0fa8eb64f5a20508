/* Channels: sequences of PNG or PGM files. Channel N takes its names from the variable FREIA_IN<N>
   or FREIA_OUT<N>, or else from the file `fdescio`, or else is input<N>.png or output<N>_%d.png.

   Values are never changed: one that the image or the file cannot hold is an error. A frame
   replaces neither an input nor an earlier frame. A program that has lost a frame does not exit
   with 0. */
#ifndef FREIA_COMMON_IO_H
#define FREIA_COMMON_IO_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API freia_status freia_common_open_input(freia_dataio* io, uint32_t channel);
FREIA_API freia_status freia_common_open_output(freia_dataio* io, uint32_t channel, uint32_t width,
                                                uint32_t height, uint32_t bpp);
FREIA_API freia_status freia_common_rx_image(freia_data2d* image, freia_dataio* io);
FREIA_API freia_status freia_common_tx_image(const freia_data2d* image, freia_dataio* io);
FREIA_API freia_status freia_common_close_input(freia_dataio* io);
FREIA_API freia_status freia_common_close_output(freia_dataio* io);

/* One image in one file. A % in its name is just a character. */
FREIA_API freia_status freia_common_open_input_file(freia_dataio* io, const char* path);
FREIA_API freia_status freia_common_open_output_file(freia_dataio* io, const char* path,
                                                     uint32_t width, uint32_t height, uint32_t bpp);

/* Only for smil2freia, whose programs and Python modules check every status. */
typedef enum freia_caller_ { FREIA_APPLICATION_, FREIA_SCRIPT_, FREIA_PYTHON_ } freia_caller_;
FREIA_API void freia_declare_caller_(freia_caller_ kind);

#ifdef __cplusplus
}
#endif

#endif
