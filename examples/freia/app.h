/* What the applications share. They read channel 0 and write their frames to channel 0:

     cc toggle.c $(smil2freia flags) -o toggle
     FREIA_IN0=photo.png FREIA_OUT0=toggle%d.png ./toggle */
#ifndef APP_H
#define APP_H

#include <freia.h>
#include <freiaExtendedOpenMorpho.h>
#include <stdlib.h>

/* FREIA has already said what went wrong. */
static inline void check(freia_status status) {
  if (status != FREIA_OK) exit(EXIT_FAILURE);
}

static inline freia_data2d* new_image(uint32_t bpp, uint32_t width, uint32_t height) {
  freia_data2d* image = freia_common_create_data(bpp, width, height);
  check(image ? FREIA_OK : FREIA_POOL_EXHAUSTED);
  return image;
}

static inline freia_data2d* like(const freia_data2d* model) {
  return new_image(model->bpp, model->widthWa, model->heightWa);
}

/* The list ends with NULL. */
static inline void destroy_all(freia_data2d** images) {
  while (*images) freia_common_destruct_data(*images++);
}
#define DESTROY(...) destroy_all((freia_data2d*[]){__VA_ARGS__, NULL})

/* Opens both channels, and receives the picture into an image of this depth. */
static inline freia_data2d* start(freia_dataio* output, uint32_t bpp) {
  freia_dataio input;
  check(freia_common_open_input(&input, 0));
  check(freia_common_open_output(output, 0, input.framewidth, input.frameheight, 8));
  freia_data2d* image = new_image(bpp, input.framewidth, input.frameheight);
  check(freia_common_rx_image(image, &input));
  freia_common_close_input(&input);
  return image;
}

typedef void application(freia_data2d* out, const freia_data2d* f);

static inline int run(application* compute, uint32_t bpp, bool sends_input) {
  freia_dataio output;
  freia_data2d *f = start(&output, bpp), *out = like(f);
  compute(out, f);
  if (sends_input) check(freia_common_tx_image(f, &output));
  check(freia_common_tx_image(out, &output));
  DESTROY(f, out);
  return freia_common_close_output(&output) != FREIA_OK;
}

#endif
