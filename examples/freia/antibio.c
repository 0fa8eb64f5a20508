/* Paints each pellet of an antibiogram with a value that grows with the radius of its halo.
   Unlike the SMIL version it does not clip its markers, takes one long geodesic step, and wraps. */
#include "app.h"

void antibio(freia_data2d* out, const freia_data2d* f) {
  freia_data2d *marker = like(f), *smaller = like(f), *pellets = like(f), *zones = like(f);

  /* The pellets are the bright spots that survive one erosion, but not a second. */
  freia_cipo_dilate(smaller, f, 8, 2);
  freia_cipo_erode(marker, smaller, 8, 5);
  freia_cipo_erode(smaller, marker, 8, 4);
  freia_cipo_geodesic_reconstruct_dilate(marker, f, 8);
  freia_cipo_geodesic_reconstruct_dilate(smaller, f, 8);
  freia_aipo_sub(marker, marker, smaller);
  freia_aipo_threshold(marker, marker, 30, 255, true);
  freia_cipo_dilate(pellets, marker, 8, 1);

  /* A halo's radius is the distance from its pellet to the bright ground. */
  freia_aipo_threshold(zones, f, 30, 255, true);
  freia_aipo_not(zones, zones);
  freia_aipo_sup(zones, zones, pellets);
  freia_cipo_close(zones, zones, 8, 1);
  freia_ecipo_distance(zones, zones, 8);
  freia_aipo_inf(zones, zones, pellets);
  freia_cipo_geodesic_dilate(out, zones, pellets, 8, 10);
  freia_aipo_mul_const(out, out, 4);

  DESTROY(marker, smaller, pellets, zones);
}

int main(void) { return run(antibio, 8, true); }
