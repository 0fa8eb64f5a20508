/* Finds micro-aneurysms: small bright spots beside the long vessels of a retina.
   Unlike in the SMIL version, the doubling wraps. */
#include "app.h"

/* What holds a line of 11 pixels in some direction. */
static void vessels(freia_data2d* out, const freia_data2d* f) {
  freia_aipo_not(out, f);
  freia_ecipo_inf_close(out, out, 8, 5);
  freia_aipo_not(out, out);
}

static void doubled_residue(freia_data2d* filtered, const freia_data2d* f) {
  freia_aipo_sub(filtered, f, filtered);
  freia_aipo_mul_const(filtered, filtered, 2);
}

void retina(freia_data2d* out, const freia_data2d* f) {
  freia_data2d *unused = like(f), *spots = like(f);

  /* Only the third top-hat is used. The rest is work for an optimiser to remove. */
  freia_cipo_open(unused, f, 8, 5);
  freia_cipo_open_tophat(unused, f, 8, 5);
  freia_aipo_mul_const(unused, unused, 2);
  vessels(unused, f);
  doubled_residue(unused, f);

  vessels(spots, f);
  freia_cipo_geodesic_reconstruct_dilate(spots, f, 8);
  doubled_residue(spots, f);
  freia_aipo_threshold(out, spots, 90, 255, true);
  freia_aipo_sup(unused, out, f);
  DESTROY(unused, spots);
}

int main(void) { return run(retina, 8, true); }
