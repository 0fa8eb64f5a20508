/* A small benchmark: two measures, a dilation and a gradient. */
#include "app.h"

void anr999(freia_data2d* dilated, freia_data2d* edges, const freia_data2d* f, int32_t* least,
            long long* volume) {
  freia_aipo_global_min(f, least);
  freia_aipo_global_vol64(f, volume);
  freia_cipo_dilate(dilated, f, 8, 10);
  freia_cipo_gradient(edges, f, 8, 10);
}

int main(void) {
  freia_dataio output;
  freia_data2d *f = start(&output, 8), *dilated = like(f), *edges = like(f);
  int32_t least;
  long long volume;
  anr999(dilated, edges, f, &least, &volume);
  printf("minimum %d, volume %lld\n", (int)least, volume);
  check(freia_common_tx_image(f, &output));
  check(freia_common_tx_image(dilated, &output));
  check(freia_common_tx_image(edges, &output));
  DESTROY(f, dilated, edges);
  return 0;
}
