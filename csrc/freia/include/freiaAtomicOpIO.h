/* Older names of the channel functions. */
#ifndef FREIA_ATOMIC_OP_IO_H
#define FREIA_ATOMIC_OP_IO_H

#include "freiaCommonTypes.h"

#ifdef __cplusplus
extern "C" {
#endif

FREIA_API freia_status freia_aipo_open_input(freia_dataio* io, uint32_t channel);
FREIA_API freia_status freia_aipo_open_output(freia_dataio* io, uint32_t channel, uint32_t width,
                                              uint32_t height, uint32_t bpp);
FREIA_API freia_status freia_aipo_rx_image(freia_data2d* image, freia_dataio* io);
FREIA_API freia_status freia_aipo_tx_image(const freia_data2d* image, freia_dataio* io);
FREIA_API freia_status freia_aipo_close_input(freia_dataio* io);
FREIA_API freia_status freia_aipo_close_output(freia_dataio* io);

#ifdef __cplusplus
}
#endif

#endif
