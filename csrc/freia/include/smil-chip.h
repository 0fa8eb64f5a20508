/* How generated code asks smil2freia/targets/chip/runtime.py for a frame. */
#ifndef SMIL_CHIP_H
#define SMIL_CHIP_H

#include "freia.h"

enum { SMIL_CHIP_RAW = 0, SMIL_CHIP_DONE = 0x600D };

/* Whoever loads the program sets it. `images` are the outputs, and last the scene. */
FREIA_API int (*smil_chip)(int kernel, long long depth, freia_data2d* const* images,
                           const long long* parameters, long long* const* measures);

#ifndef SMIL_HOSTED
FREIA_API int main(int argc, char* argv[]);
#endif

static inline freia_status smil_chip_launch(const int* kernel, long long depth,
                                            freia_data2d* const* images,
                                            const long long* parameters,
                                            long long* const* measures) {
  fflush(stdout);
  if (smil_chip == NULL) {
    fputs("error: this program has no chip; start it with `smil2freia run --target vsoc`\n",
          stderr);
    return FREIA_NOT_IMPLEMENTED;
  }
  const int answer = smil_chip(*kernel, depth, images, parameters, measures);
  return answer == SMIL_CHIP_DONE ? FREIA_OK : FREIA_TRANSMIT_ERROR;
}

static inline freia_status smil_chip_frame(freia_data2d* frame, freia_data2d* scene) {
  const int kernel = SMIL_CHIP_RAW;
  freia_data2d* const images[] = {frame, scene};
  return smil_chip_launch(&kernel, scene->bpp, images, NULL, NULL);
}

#endif
