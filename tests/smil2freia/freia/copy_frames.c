/* Copies input 0 to as many outputs as it has arguments, or to one. It ignores every status that it
   can, as many FREIA programs do. */
#include <freia.h>

enum { kMostFrames = 20 }; /* so that it ends even if it receives its own results */

int main(int argc, char** argv) {
  const int count = argc > 1 ? argc - 1 : 1;
  freia_dataio in, out[2];
  freia_initialize(argc, argv);
  freia_common_open_input(&in, 0);
  for (int channel = 0; channel < count; ++channel)
    freia_common_open_output(&out[channel], channel, in.framewidth, in.frameheight, in.framebpp);
  freia_data2d* image = freia_common_create_data(in.framebpp, in.framewidth, in.frameheight);
  while (image && in.frameindex < kMostFrames && freia_common_rx_image(image, &in) == FREIA_OK) {
    for (int channel = 0; channel < count; ++channel) freia_common_tx_image(image, &out[channel]);
  }
  return 0;
}
