/* Sharpens contrast: each pixel goes to the nearer of its dilation and its erosion. */
#include "app.h"

void toggle(freia_data2d* out, const freia_data2d* f) {
  freia_data2d *upper = like(f), *lower = like(f), *rises = like(f);
  freia_cipo_dilate(upper, f, 8, 3);
  freia_cipo_erode(lower, f, 8, 3);

  /* FREIA has no comparison. The way up less the longer way is not 0 just where it is shorter. */
  freia_aipo_sub(rises, upper, f);
  freia_aipo_sub(out, f, lower);
  freia_aipo_sup(out, rises, out);
  freia_aipo_sub(rises, rises, out);
  freia_aipo_threshold(rises, rises, 1, 255, true);

  freia_aipo_replace_const(upper, rises, upper, 255);
  freia_aipo_replace_const(lower, rises, lower, 0);
  freia_aipo_sup(out, upper, lower);
  DESTROY(upper, lower, rises);
}

static void toggle_and_measure(freia_data2d* out, const freia_data2d* f) {
  long long volume;
  toggle(out, f);
  freia_aipo_global_vol64(out, &volume);
  printf("volume %lld, mean %.3f\n", volume, (double)volume / out->widthWa / out->heightWa);
}

int main(void) { return run(toggle_and_measure, 8, false); }
