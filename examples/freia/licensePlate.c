/* Keeps the places where dark and bright strokes alternate along a row, as on a number plate.
   It is written in unit steps and copies, as for a pipelined accelerator. */
#include "app.h"

typedef freia_status step(freia_data2d* out, const freia_data2d* a, const int32_t* kernel);

static const int32_t horizontal[9] = {0, 0, 0, 1, 1, 1, 0, 0, 0};
static const int32_t vertical[9] = {0, 1, 0, 0, 1, 0, 0, 1, 0};

static void filter(freia_data2d* out, const freia_data2d* a, step* first, step* second,
                   const int32_t* kernel, int size) {
  freia_data2d* last = like(a);
  freia_aipo_copy(last, a);
  for (int count = 0; count < 2 * size; ++count) {
    (count < size ? first : second)(out, last, kernel);
    freia_aipo_copy(last, out);
  }
  DESTROY(last);
}

/* On images of 16 bits. */
void licensePlate(freia_data2d* out, const freia_data2d* f) {
  freia_data2d *dark = like(f), *bright = like(f);

  filter(dark, f, freia_aipo_erode_8c, freia_aipo_dilate_8c, horizontal, 15);
  freia_aipo_threshold(dark, dark, 1, 50, true);
  filter(bright, f, freia_aipo_dilate_8c, freia_aipo_erode_8c, horizontal, 8);
  freia_aipo_threshold(bright, bright, 150, 255, true);
  freia_aipo_and(dark, dark, bright);

  filter(bright, dark, freia_aipo_erode_8c, freia_aipo_dilate_8c, vertical, 4);
  filter(dark, bright, freia_aipo_erode_8c, freia_aipo_dilate_8c, horizontal, 4);
  freia_cipo_dilate(bright, dark, 8, 3);
  freia_aipo_and(out, f, bright);
  DESTROY(dark, bright);
}

int main(void) { return run(licensePlate, 16, false); }
