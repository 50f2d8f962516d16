// Holds the cache to its size. Private to this folder.
#pragma once

#include <cstdint>
#include <filesystem>

namespace weakform::jit {

/// An entry's files are named by so many hexadecimal digits, and an extension.
inline constexpr std::size_t key_digits = 40;

/// In bytes. A setting that is no size is a BackendError.
double cache_limit();

/// Marks an entry as just used, by one of its files. That also keeps it for a minute, whatever the limit.
void mark_used(const std::filesystem::path& file);

/// Call after adding `bytes` to the folder. Removes the entries that have lain unused the longest.
void hold_to_limit(const std::filesystem::path& folder, double limit, std::uintmax_t bytes);

}  // namespace weakform::jit
