/* Smooths compression blocks away: the flatter the place, the more often it is averaged. */
#include "app.h"

static const int32_t ones[9] = {1, 1, 1, 1, 1, 1, 1, 1, 1};

/* On images of 16 bits. */
void deblocking(freia_data2d* out, const freia_data2d* f) {
  freia_data2d *strength = like(f), *passes = like(f), *blurred = like(f), *chosen = like(f);
  int32_t low, high;

  freia_cipo_gradient(strength, f, 8, 1);
  freia_aipo_global_min(strength, &low);
  freia_aipo_global_max(strength, &high);
  if (low == high) {
    FREIA_ERROR("the picture has no edges\n");
    exit(EXIT_FAILURE);
  }
  freia_aipo_sub_const(strength, strength, low);
  freia_aipo_mul_const(strength, strength, 32767 / (high - low));
  freia_aipo_div_const(strength, strength, 128);
  freia_aipo_log2(strength, strength);
  freia_aipo_xor(passes, strength, strength);
  freia_aipo_add_const(passes, passes, 7);
  freia_aipo_sub(passes, passes, strength);

  freia_aipo_copy(blurred, f);
  freia_aipo_replace_const(chosen, passes, blurred, 0);
  freia_aipo_copy(out, chosen);
  for (int32_t count = 1; count < 8; ++count) {
    freia_aipo_convolution(blurred, blurred, ones, 3, 3);
    freia_aipo_replace_const(chosen, passes, blurred, count);
    freia_aipo_or(out, out, chosen);
  }
  DESTROY(strength, passes, blurred, chosen);
}

int main(void) { return run(deblocking, 16, true); }
