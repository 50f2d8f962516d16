// Any number of processes may evict at once. Each only unlinks, which harms no one who has the file open or
// loaded, and a failure means that another came first.
#include <weakform/compiler/jit/evict.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>
#include <sstream>

#include <weakform/compiler/fork.hpp>
#include <weakform/compiler/jit/system.hpp>
#include <weakform/core/error.hpp>

namespace weakform::jit {
namespace fs = std::filesystem;
namespace {

constexpr double megabyte = 1 << 20;
constexpr double default_megabytes = 1024;
/// The share of the limit that eviction leaves free, so that the folder is seldom listed.
constexpr double headroom = 0.125;
/// Long enough for whoever marked an entry to open it.
constexpr auto kept_after_use = std::chrono::minutes(1);

struct StoredEntry {
  std::vector<fs::path> files;
  double bytes = 0;
  fs::file_time_type used = fs::file_time_type::min();
};

/// The folder may hold the user's own files too.
bool is_of_an_entry(std::string_view name) {
  constexpr std::array extensions{".cpp", ".so", ".cu", ".cubin", ".hpp", ".hpp.gch"};
  return name.find_first_not_of("0123456789abcdef") == key_digits &&
         std::ranges::count(extensions, name.substr(key_digits)) > 0;
}

std::vector<StoredEntry> oldest_first(const fs::path& folder) {
  std::map<std::string, StoredEntry> by_key;
  std::error_code error;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, error)) {
    const std::string name = file.path().filename();
    if (!is_of_an_entry(name)) continue;
    const std::uintmax_t bytes = file.file_size(error);
    if (error) continue;
    StoredEntry& entry = by_key[name.substr(0, key_digits)];
    entry.files.push_back(file.path());
    entry.bytes += static_cast<double>(bytes);
    entry.used = std::max(entry.used, file.last_write_time(error));
  }
  std::vector<StoredEntry> entries;
  entries.reserve(by_key.size());
  for (auto& [key, entry] : by_key) entries.push_back(std::move(entry));
  std::ranges::sort(entries, {}, &StoredEntry::used);
  return entries;
}

/// Looks afresh, since listing a large folder takes a while.
bool is_in_use(const StoredEntry& entry) {
  return std::ranges::any_of(entry.files, [](const fs::path& file) {
    std::error_code gone;
    return fs::last_write_time(file, gone) > fs::file_time_type::clock::now() - kept_after_use;
  });
}

/// What this process has added to each folder since it last listed it.
struct Additions {
  std::mutex mutex;
  std::map<fs::path, double> bytes;
};

bool is_time_to_list(const fs::path& folder, double limit, std::uintmax_t bytes) {
  auto& additions = of_this_process<Additions>();
  const std::scoped_lock lock(additions.mutex);
  const auto [added, first] = additions.bytes.try_emplace(folder);
  added->second += static_cast<double>(bytes);
  if (!first && added->second < headroom * limit) return false;
  added->second = 0;
  return true;
}

}  // namespace

double cache_limit() {
  const std::string setting = environment("WEAKFORM_CACHE_MB");
  if (setting.empty()) return default_megabytes * megabyte;
  std::istringstream text(setting);
  text.imbue(std::locale::classic());
  if (double megabytes = 0; text >> megabytes && text.eof() && megabytes >= 0) return megabytes * megabyte;
  throw BackendError(
      "WEAKFORM_CACHE_MB is `", setting,
      "`, which is no size. Set it to the most megabytes that the kernel cache may hold, such as ",
      default_megabytes, ".");
}

void mark_used(const fs::path& file) { utimensat(AT_FDCWD, file.c_str(), nullptr, 0); }

void hold_to_limit(const fs::path& folder, double limit, std::uintmax_t bytes) {
  if (!is_time_to_list(folder, limit, bytes)) return;
  const std::vector<StoredEntry> entries = oldest_first(folder);
  double total = 0;
  for (const StoredEntry& entry : entries) total += entry.bytes;
  for (const StoredEntry& entry : entries) {
    if (total <= (1 - headroom) * limit) return;
    if (is_in_use(entry)) continue;
    std::error_code gone;
    for (const fs::path& file : entry.files) fs::remove(file, gone);
    total -= entry.bytes;
  }
}

}  // namespace weakform::jit
