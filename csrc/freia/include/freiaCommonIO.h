/* Channels: sequences of PNG or PGM files. Channel N takes its names from the variable FREIA_IN<N>
   or FREIA_OUT<N>, or else from the file `fdescio`, or else is input<N>.png or output<N>_%d.png. */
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

/* One file. A % in its name is just a character. */
FREIA_API freia_status freia_common_open_input_file(freia_dataio* io, const char* path);
FREIA_API freia_status freia_common_open_output_file(freia_dataio* io, const char* path,
                                                     uint32_t width, uint32_t height, uint32_t bpp);

#ifdef __cplusplus
}
#endif

#endif
