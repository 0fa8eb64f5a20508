// The pool from several callers at once, and the reading of control groups.
#include "parallel/parallel.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "parallel/topology.h"

namespace {

std::atomic<int> failures{0};

void expect(bool condition, const char* what) {
  if (condition) return;
  std::printf("wrong: %s\n", what);
  ++failures;
}

void call_the_pool() {
  for (int turn = 0; turn < 2000; ++turn) {
    const int parts = turn % 37;
    int* visits = static_cast<int*>(vsoc_allocate(100'000 + parts));
    std::fill_n(visits, parts, 0);
    const auto visit = [](void* counts, int part) { ++static_cast<int*>(counts)[part]; };
    const vsoc_job job{visit, nullptr, visits, parts, 1 + turn % 5, turn % 3 == 0};
    vsoc_parallel_for(&job);
    expect(std::count(visits, visits + parts, 1) == parts, "each part runs once");
    vsoc_free(visits);
  }
}

int quota_of(const char* membership,
             const std::vector<std::pair<std::string, const char*>>& files) {
  const auto root = std::filesystem::current_path() / "fake-root";
  const auto write = [&](const std::string& path, const char* text) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream(root / path) << text << '\n';
  };
  write("proc/self/cgroup", membership);
  for (const auto& [path, text] : files) write("sys/fs/cgroup/" + path, text);
  const int quota = vsoc::parallel::cgroup_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

}  // namespace

int main() {
  std::vector<std::thread> callers;
  for (int count = 0; count < 3; ++count) callers.emplace_back(call_the_pool);
  for (std::thread& caller : callers) caller.join();

  expect(quota_of("0::/", {{"cpu.max", "max 100000"}}) == 0, "no limit");
  expect(
      quota_of("0::/a/b", {{"a/b/cpu.max", "900000 100000"}, {"a/cpu.max", "250000 100000"}}) == 3,
      "the limit of a group above ours, rounded up");
  expect(quota_of("4:cpuset:/x\n3:cpu,cpuacct:/",
                  {{"cpu/cpu.cfs_quota_us", "50000"}, {"cpu/cpu.cfs_period_us", "100000"}}) == 1,
         "the first version of control groups");
  return failures;
}
