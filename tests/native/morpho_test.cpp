// Every operator on seeded images, in memory of exactly their size, for the sanitizers. Each
// instruction set, in strips on all threads, must equal the scalar one in one piece, which the
// Python tests hold against NumPy.
#include "morpho/morpho.h"

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <random>

#include "morpho/strips.h"

using namespace vsoc::morpho;

namespace {

class Trial {
 public:
  explicit Trial(unsigned seed) : random_(seed), type_(Type(seed % kTypeCount)) {
    width_ = pick(0, 3) ? pick(0, 140) : 64 * pick(1, 2);
    height_ = pick(0, 24);
  }

  std::vector<int64_t> run() {
    const View a = image(type_), b = image(type_), marks = image(kUint8);
    for (int op = 0; op < kOpCount; ++op) {
      combine(Op(op), out(), a, b);
      combine(Op(op), out(), a, pick(0, 255));
    }
    choose(out(), marks, a, 3);
    threshold(out(), marks, {9, 99}, a, 1);
    log2(out(), a);
    stretch(out(), marks, {3, 200}, {0, 100});
    convert(image(Type(pick(0, 2))), a);
    log_ = {value_range(a).low,
            value_range(a, true).high,
            sum(a),
            count_non_zero(a),
            equal(a, b),
            histogram(a, b)[0],
            otsu_thresholds(a, 2)[1],
            regions(marks, a, false).back().volume};
    for (int turn = 0; turn < 6; ++turn) {
      const Extreme which = Extreme(pick(0, 1));
      extreme(which, out(), a, element(pick(0, 40)), pick(0, 255));
      limited_extreme(which, out(), a, b, element(pick(0, 20)));
      reconstruct(which, out(), a, b, element(1));
      distance(image(Type(pick(0, 1))), marks, element(1));
    }
    rank(out(), a, element(pick(1, 7)), pick(0, 4) / 4.0);
    mean(out(), a, element(pick(1, 9)));
    convolve(out(), a, Axis(pick(0, 1)), {0.25, 0.5, 0.125});
    gaussian(out(), a, pick(0, 30));
    log_.push_back(label(image(kUint16), marks, element(pick(1, 2)), kByArea));
    area_filter(kMinimum, out(), a, element(1), pick(0, 30));
    flood(image(kUint8), out(), a, marks, element(1));
    draw_line(out(), {INT32_MIN, pick(-9, 30)}, {INT32_MAX, pick(-9, 30)}, 1);
    draw_circle(out(), {pick(0, 99), 5}, pick(0, 1) ? pick(0, 30) : INT32_MAX, 1, pick(0, 1));
    for (const auto& bytes : memory_) log_.insert(log_.end(), bytes.begin(), bytes.end());
    return log_;
  }

 private:
  int pick(int low, int high) { return low + random_() % (high - low + 1); }

  View image(Type type) {
    auto& bytes = memory_.emplace_back(width_ * height_ * bytes_of(type));
    for (auto& byte : bytes) byte = pick(0, 9) ? random_() : 0;
    return {bytes.data(), width_ * bytes_of(type), width_, height_, type};
  }
  View out() { return image(type_); }

  Element element(int size) {
    const std::vector<Offset> stock[] = {
        {{0, 0}, {1, 0}, {-1, 0}, {0, -1}, {0, 1}, {-1, -1}, {-1, 1}, {1, 1}, {1, -1}},
        {{0, 0}, {1, 0}, {-1, 0}, {0, -1}, {0, 1}, {-1, -1}, {-1, 1}},
        {{0, 0}, {1, 0}, {-1, 0}, {0, -1}, {0, 1}},
        {{0, 0}, {pick(1, 2), pick(-2, 2)}},
        {{pick(-150, 0), pick(-3, 3)}, {1, pick(-30, 30)}, {kMaxExtent, -kMaxExtent}}};
    const int kind = pick(0, 4);
    return {stock[kind], kind == 1 || (kind > 2 && pick(0, 1)), static_cast<uint32_t>(size)};
  }

  std::mt19937 random_;
  Type type_;
  int width_, height_;
  std::deque<std::vector<uint8_t>> memory_;
  std::vector<int64_t> log_;
};

}  // namespace

int main() {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::vector<int64_t> wanted;
    for (int isa = VSOC_ISA_SCALAR; isa < VSOC_ISA_COUNT; ++isa) {
      if (!vsoc_isa_available(vsoc_isa(isa))) continue;
      setenv("VSOC_ISA", vsoc_isa_name(vsoc_isa(isa)), 1);
      split_all_work(isa != VSOC_ISA_SCALAR);
      const std::vector<int64_t> found = Trial(seed).run();
      if (isa == VSOC_ISA_SCALAR) wanted = found;
      if (found == wanted) continue;
      std::printf("%s differs from scalar with seed %u\n", vsoc_isa_name(vsoc_isa(isa)), seed);
      return 1;
    }
  }
}
