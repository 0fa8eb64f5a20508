// What this machine can do at best: move bytes, and do simple arithmetic on registers.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#if defined(__AVX512BW__)
#include <immintrin.h>
#define STREAM(to, value) _mm512_stream_si512((__m512i*)(to), (__m512i)(value))
constexpr size_t kWidth = 64;
#elif defined(__AVX2__)
#include <immintrin.h>
#define STREAM(to, value) _mm256_stream_si256((__m256i*)(to), (__m256i)(value))
constexpr size_t kWidth = 32;
#else
#define STREAM(to, value) (*(to) = (value))
constexpr size_t kWidth = 16;
#endif

#ifdef __aarch64__
#define KEEP(value) asm volatile("" : "+w"(value))
#else
#define KEEP(value) asm volatile("" : "+v"(value))
#endif

namespace {

typedef int32_t Integers __attribute__((vector_size(kWidth)));
typedef float Reals __attribute__((vector_size(kWidth)));

template <class Work>
double seconds_on(int threads, Work work) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::thread> others;
  for (int thread = 1; thread < threads; ++thread) others.emplace_back(work, thread);
  work(0);
  for (auto& each : others) each.join();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Twelve chains, to hide the latency; half of them multiply, if they are real.
template <class Vector, bool kMultiply>
double bytes_a_second(int threads) {
  constexpr int kSteps = 1 << 20, kChains = 12;
  const double seconds = seconds_on(threads, [](int) {
    Vector chains[kChains] = {}, one = Vector{} + 1;
    KEEP(one);
    for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
      for (int i = 0; i < kChains; ++i) {
        Vector value = kMultiply && i % 2 ? chains[i] * one : chains[i] + one;
        KEEP(value);
        chains[i] = value;
      }
    }
  });
  return 1.0 * threads * kSteps * kChains * kWidth / seconds;
}

}  // namespace

// Seconds to read `reads` and write `writes` vectors for each of `blocks`. Starting the threads is
// shared among the repeats.
extern "C" double move(int threads, const Integers* in, Integers* out, size_t blocks, size_t reads,
                       size_t writes, bool streaming) {
  constexpr int kRepeats = 8;
  const auto work = [=](int thread) {
    for (int repeat = 0; repeat < kRepeats; ++repeat) {
      for (size_t at = blocks * thread / threads; at < blocks * (thread + 1) / threads; ++at) {
        Integers value{};
        for (size_t i = 0; i < reads; ++i) value |= in[at * reads + i];
        for (size_t i = 0; i < writes; ++i) {
          KEEP(value);
          if (streaming) {
            STREAM(out + at * writes + i, value);
          } else {
            out[at * writes + i] = value;
          }
        }
        KEEP(value);
      }
    }
  };
  return seconds_on(threads, work) / kRepeats;
}

extern "C" size_t vector_bytes() { return kWidth; }
extern "C" double integer_rate(int threads) { return bytes_a_second<Integers, false>(threads); }
extern "C" double real_rate(int threads) { return bytes_a_second<Reals, true>(threads); }

// Increments a second of bins that bytes choose, when none waits for another.
extern "C" double counting_rate(int threads) {
  constexpr int kSteps = 1 << 12, kBins = 256;
  const double seconds = seconds_on(threads, [](int) {
    uint32_t bins[kBins] = {};
    uint8_t levels[kBins];
    for (int i = 0; i < kBins; ++i) levels[i] = i * 37;
    for (int step = 0; step < kSteps; ++step) {
      asm volatile("" : : "r"(bins), "r"(levels) : "memory");
#pragma GCC unroll 8
      for (int i = 0; i < kBins; ++i) ++bins[levels[i]];
    }
  });
  return 1.0 * threads * kSteps * kBins / seconds;
}
