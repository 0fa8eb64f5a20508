// The cores, the caches and the CPU quota are read from the operating system.
#include "parallel/topology.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <set>
#include <thread>

#include "parallel/parallel.h"

#if defined(__linux__)
#include <sched.h>
#elif defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace vsoc::parallel {
namespace {

const char kCpuFolder[] = "/sys/devices/system/cpu/cpu";

std::string first_line(const std::string& path) {
  std::string line;
  std::ifstream file(path);
  std::getline(file, line);
  return line;
}

// What does not change while the process lives.
struct Machine {
  size_t cache_bytes[3] = {32 << 10, 256 << 10, 8 << 20};  // if the system does not say
  std::vector<int> physical_core;                          // by core: its lowest sibling
  int quota = cgroup_quota("");

  Machine() {
    for (long core = 0, count = sysconf(_SC_NPROCESSORS_CONF); core < count; ++core) {
      const std::string siblings =
          first_line(kCpuFolder + std::to_string(core) + "/topology/thread_siblings_list");
      physical_core.push_back(siblings.empty() ? core : std::atoi(siblings.c_str()));
    }
    int deepest = 0;
    for (int index = 0; index < 8; ++index) {
      const std::string cache = kCpuFolder + ("0/cache/index" + std::to_string(index));
      const int level = std::atoi(first_line(cache + "/level").c_str());
      const size_t bytes = std::atol(first_line(cache + "/size").c_str()) << 10;
      if (level < 1 || bytes == 0 || first_line(cache + "/type") == "Instruction") continue;
      if (level < 3) cache_bytes[level - 1] = bytes;
      if (level > std::max(deepest, 1)) cache_bytes[2] = bytes;
      deepest = std::max(deepest, level);
    }
#ifdef __APPLE__
    const char* names[] = {"hw.l1dcachesize", "hw.l2cachesize", "hw.l3cachesize"};
    for (int level = 0; level < 3; ++level) {
      size_t bytes = 0, size = sizeof bytes;
      if (sysctlbyname(names[level], &bytes, &size, nullptr, 0) == 0 && bytes) {
        cache_bytes[level] = bytes;
      }
    }
#endif
  }

  int physical(int core) const {
    return static_cast<size_t>(core) < physical_core.size() ? physical_core[core] : core;
  }
};

// Never destroyed, as workers may outlive static destructors. A local static would be made under a
// lock, which a child of fork could inherit.
const Machine& machine() {
  static std::atomic<const Machine*> instance{nullptr};
  if (!instance.load()) {
    const Machine *none = nullptr, *made = new Machine;
    if (!instance.compare_exchange_strong(none, made)) delete made;
  }
  return *instance.load();
}

int environment_number(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text && *text >= '0' && *text <= '9' ? std::atoi(text) : otherwise;
}

}  // namespace

std::vector<int> allowed_cores() {
  std::vector<int> cores;
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) != 0) return cores;
  for (int core = 0, left = CPU_COUNT(&set); left > 0; ++core) {
    if (!CPU_ISSET(core, &set)) continue;
    cores.push_back(core);
    --left;
  }
#endif
  return cores;
}

void allow_cores([[maybe_unused]] const std::vector<int>& cores) {
#ifdef __linux__
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int core : cores) CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);  // if it fails, the thread just stays free to move
#endif
}

std::vector<int> pinning_order(const std::vector<int>& allowed) {
  std::vector<int> order = allowed;
#ifdef __linux__
  std::rotate(order.begin(), std::find(order.begin(), order.end(), sched_getcpu()), order.end());
#endif
  std::vector<int> firsts, siblings;
  std::set<int> seen;
  for (const int core : order) {
    (seen.insert(machine().physical(core)).second ? firsts : siblings).push_back(core);
  }
  firsts.insert(firsts.end(), siblings.begin(), siblings.end());
  return firsts;
}

int cgroup_quota(const std::string& root) {
  long least = 0;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {  // number:controllers:path
    const size_t first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A limit on any group above ours binds us too.
    for (std::string path = line.substr(second + 1);; path.erase(path.rfind('/'))) {
      const std::string folder = root + "/sys/fs/cgroup" + (unified ? "" : "/cpu") + path;
      const std::string limit = unified ? first_line(folder + "/cpu.max")
                                        : first_line(folder + "/cpu.cfs_quota_us") + " " +
                                              first_line(folder + "/cpu.cfs_period_us");
      char* rest = nullptr;
      const long quota = std::strtol(limit.c_str(), &rest, 10), period = std::atol(rest);
      if (quota > 0 && period > 0) {
        const long cpus = (quota + period - 1) / period;
        least = least ? std::min(least, cpus) : cpus;
      }
      if (path.find('/') == std::string::npos) break;
    }
  }
  return static_cast<int>(std::min(least, 1L << 20));
}

}  // namespace vsoc::parallel

vsoc_topology vsoc_get_topology(void) {
  using namespace vsoc::parallel;
  const std::vector<int> cores = allowed_cores();
  std::set<int> physical;
  for (const int core : cores) physical.insert(machine().physical(core));
  int threads = cores.empty() ? std::thread::hardware_concurrency() : cores.size();
  for (const int limit : {machine().quota, environment_number("VSOC_THREADS", 0)}) {
    if (limit > 0) threads = std::min(threads, limit);
  }
  threads = std::max(threads, 1);
  const size_t* caches = machine().cache_bytes;
  return {threads,
          cores.empty() ? threads : std::min<int>(threads, physical.size()),
          !cores.empty() && environment_number("VSOC_PIN", 1) != 0,
          caches[0],
          caches[1],
          caches[2]};
}
