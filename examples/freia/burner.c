/* Splits a picture of a combustion chamber into four zones. */
#include "app.h"

static const int32_t with_right[9] = {0, 0, 0, 0, 1, 1, 0, 0, 0};
static const int32_t with_above[9] = {0, 1, 0, 0, 1, 0, 0, 0, 0};

static void paint(freia_data2d* out, freia_data2d* zone, int32_t level) {
  freia_aipo_inf_const(zone, zone, level);
  freia_aipo_sup(out, out, zone);
}

void burner(freia_data2d* out, const freia_data2d* f) {
  freia_data2d *closed = like(f), *warm = like(f), *walls = like(f), *rest = like(f);

  freia_aipo_copy(rest, f);
  freia_common_draw_rect(rest, 0, 0, (int32_t)f->widthWa - 1, (int32_t)f->heightWa - 1, 255);
  freia_ecipo_close(closed, rest, with_right, 8, 100);
  freia_ecipo_close(rest, rest, with_above, 8, 100);
  freia_aipo_inf(closed, closed, rest);

  freia_aipo_sub(rest, closed, f);
  freia_aipo_threshold(out, rest, 105, 255, true);
  freia_aipo_threshold(warm, rest, 60, 105, true);
  freia_aipo_threshold(walls, closed, 100, 150, true);
  freia_aipo_sup(closed, out, warm);
  freia_aipo_sup(closed, closed, walls);
  freia_aipo_not(closed, closed);
  freia_cipo_geodesic_reconstruct_close(rest, closed, 8, 2);

  freia_aipo_inf_const(out, out, 40);
  paint(out, warm, 100);
  paint(out, walls, 170);
  paint(out, rest, 250);
  DESTROY(closed, warm, walls, rest);
}

int main(void) { return run(burner, 8, true); }
