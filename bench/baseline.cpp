// The paper's baseline: plain loops, compiled with -O3.
#include <algorithm>
#include <cstdint>

extern "C" {

void grayscale(const uint8_t* in, uint8_t* out, int width, int height) {
  for (long i = 0; i < 3L * width * height; i += 3) {
    out[i] = out[i + 1] = out[i + 2] = (in[i] + in[i + 1] + in[i + 2]) / 3;
  }
}

void blur(const uint8_t* in, uint8_t* out, int width, int height, int block_width) {
  for (int left = 0; left < width; left += block_width) {
    for (int y = 0; y < height; ++y) {
      for (int x = left; x < std::min(left + block_width, width); ++x) {
        for (int c = 0; c < 3; ++c) {
          int total = 0;
          for (int dy = -1; dy <= 1; ++dy) {
            const uint8_t* row = in + 3L * width * std::clamp(y + dy, 0, height - 1);
            for (int dx = -1; dx <= 1; ++dx) total += row[3 * std::clamp(x + dx, 0, width - 1) + c];
          }
          out[3 * (1L * y * width + x) + c] = total / 9;
        }
      }
    }
  }
}

int64_t sum(const uint8_t* in, int width, int height) {
  int64_t total = 0;
  for (long i = 0; i < 3L * width * height; i += 3) total += in[i] + in[i + 1] + in[i + 2];
  return total;
}
}
