// What the operating system says about cores. Only Linux lets a thread choose its own.
#pragma once

#include <string>
#include <vector>

namespace vsoc::parallel {

// The cores that the calling thread may run on; empty where that cannot be asked.
std::vector<int> allowed_cores();
void allow_cores(const std::vector<int>& cores);

// The allowed cores in the order in which to hand them out: the caller's own first, then one of
// each other physical core, then their siblings.
std::vector<int> pinning_order(const std::vector<int>& allowed);

// The whole CPUs that the process's control groups grant, rounded up, or 0 for no limit. `root` is
// put before each path, for tests.
int cgroup_quota(const std::string& root);

}  // namespace vsoc::parallel
