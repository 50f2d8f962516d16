#include <weakform/runtime/solve/room.hpp>

#include <sys/resource.h>

#include <fstream>

#include <weakform/runtime/solve/method.hpp>

namespace weakform::solver {
namespace {

/// The number after the word `key` in a file of the kernel's, or with no key the first thing in it.
std::optional<double> kernel_figure(const std::string& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && word != key && file >> word;) continue;
  double value = 0;
  return file >> value ? std::optional(value) : std::nullopt;
}

/// What the limits of this process's control group leave, as a container or a batch system sets them.
double left_in_control_group() {
  std::ifstream groups("/proc/self/cgroup");
  std::string line;
  while (std::getline(groups, line) && !line.starts_with("0::")) continue;
  double left = infinity;
  for (std::string group = groups ? line.substr(3) : "";; group.resize(group.rfind('/'))) {
    const std::string folder = "/sys/fs/cgroup" + group;
    if (const auto limit = kernel_figure(folder + "/memory.max"))
      left = std::min(left, *limit - kernel_figure(folder + "/memory.stat", "anon").value_or(0));
    if (group.find('/') == std::string::npos) return left;
  }
}

double bytes_available(const Ranks& ranks) {
  constexpr double kilobyte = 1024;
  const double on_machine = kilobyte * (kernel_figure("/proc/meminfo", "MemAvailable:").value_or(infinity) +
                                        kernel_figure("/proc/meminfo", "SwapFree:").value_or(0));
  const auto sharers = std::ranges::count(ranks.nodes(), ranks.nodes()[ranks.rank()]);
  double bytes = std::min(on_machine / static_cast<double>(sharers), left_in_control_group());
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    bytes = std::min(bytes, static_cast<double>(limit.rlim_cur) -
                                kilobyte * kernel_figure("/proc/self/status", "VmSize:").value_or(0));
  return bytes;
}

}  // namespace

bool surely_fits(const AssembledMatrix& system) {
  // Nested dissection fills in by about the cube root of the size in three dimensions, and by less in two.
  const Ranks& ranks = system.place().ranks;
  const double fill = system.space().mesh().tdim() == 3 ? std::cbrt(system.space().dim()) : 10;
  const double bytes = 40 * fill * ranks.max(static_cast<double>(system.matrix().num_entries()));
  constexpr double trifle = 1e8;
  return bytes < trifle || !ranks.any(bytes > bytes_available(ranks));
}

void require_room(const AssembledMatrix& system, std::string_view factoriser, double bytes) {
  const Ranks& ranks = system.place().ranks;
  // A share of a machine may be exceeded where another is not used up.
  const double needed = ranks.sum(bytes), available = ranks.sum(bytes_available(ranks));
  if (needed <= available) return;
  const auto gigabytes = [](double count) { return std::round(count / 1e7) / 100; };
  throw NoRoom("there is not enough memory to factorise this matrix of ", system.space().dim(),
               " unknowns: ", factoriser, " needs about ", gigabytes(needed), " GB, and ",
               gigabytes(available), " GB are free.", advice_on_memory);
}

}  // namespace weakform::solver
