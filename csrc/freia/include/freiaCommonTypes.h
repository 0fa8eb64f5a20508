/* Images, channels and status codes. */
#ifndef FREIA_COMMON_TYPES_H
#define FREIA_COMMON_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define FREIA_API __attribute__((visibility("default")))

typedef void* freia_ptr;
typedef int32_t freia_status;

typedef enum freia_status_enum {
  FREIA_OK = 0,
  FREIA_INVALID_PARAM = -1,
  FREIA_TRANSMIT_ERROR = -2,
  FREIA_TIMEOUT = -4,
  FREIA_SIZE_ERROR = -8,
  FREIA_NULL_PARAM = -16,
  FREIA_UNDEF_ERROR = -32,
  FREIA_NOT_IMPLEMENTED = -64,
  FREIA_POOL_EXHAUSTED = -128
} freia_status_enum;

/* Or-ed into the depth that create_data or init_data takes, it makes 16-bit pixels uint16_t for
   every operator. It is an addition to FREIA, for files with values above 32767. */
#define FREIA_UNSIGNED 0x40000000u

/* Only for the runtime and the code that smil2freia writes. The first skips the filling with zeros,
   and the others are what clId holds. */
#define FREIA_UNFILLED_ 0x20000000u
#define FREIA_TRAIT_MARK_ 0x76736f60u
#define FREIA_TRAIT_UNSIGNED_ 2u

typedef struct freia_data2d {
  freia_ptr raw;  /* the pixels, row by row without gaps */
  freia_ptr* row; /* where each row starts */
  uint32_t bpp;   /* 8 is uint8_t, and 16 is int16_t */
  uint32_t width, height;
  uint32_t xStartWa, yStartWa, widthWa, heightWa; /* the working area */
  uint32_t originalWidth, clId;                   /* for the runtime */
} freia_data2d;

typedef struct freia_dataio {
  uint32_t frameindex; /* how many frames have passed */
  uint32_t framewidth, frameheight, framebpp;
  int32_t framecount; /* -1 is unlimited */
  uint32_t vidchan;
  bool isinput;
  freia_ptr extend; /* for the runtime */
} freia_dataio;

#endif
