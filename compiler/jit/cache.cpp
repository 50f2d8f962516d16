// Entries are written under another name and then renamed, so readers see one whole or not at all, and there
// are no locks to go stale. Processes that miss at once each compile, and store objects that are as good.
#include <weakform/compiler/jit/cache.hpp>

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>

#include <weakform/compiler/jit/evict.hpp>
#include <weakform/compiler/jit/jit.hpp>
#include <weakform/compiler/jit/sha256.hpp>
#include <weakform/core/error.hpp>

namespace weakform::jit {
namespace fs = std::filesystem;
namespace {

std::atomic<std::size_t> compilations = 0;
std::atomic<std::size_t> cache_hits = 0;

constexpr std::size_t checksum_digits = 64;
constexpr std::string_view make_room =
    "Make room there, or set WEAKFORM_CACHE_DIR to a folder on another disk.";

/// Many systems give each user a group of their own, and let that group write to all that they make.
bool is_own_group(gid_t id) {
  passwd user{};
  group entry{};
  passwd* found_user = nullptr;
  group* found_group = nullptr;
  std::array<char, 4096> user_text;
  std::array<char, 4096> group_text;
  getpwuid_r(geteuid(), &user, user_text.data(), user_text.size(), &found_user);
  getgrgid_r(id, &entry, group_text.data(), group_text.size(), &found_group);
  return found_user && found_group && user.pw_gid == id && !entry.gr_mem[0] &&
         std::string_view(user.pw_name) == entry.gr_name;
}

bool others_may_write(const fs::path& path, const struct stat& status) {
  if (status.st_mode & S_IWOTH) return true;
  if (!(status.st_mode & S_IWGRP)) return false;
  // With an access control list, the group's bit stands for everyone whom the list names.
  return !is_own_group(status.st_gid) || getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
}

/// Whether it exists, and only this user and root can change it.
bool is_private(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0) &&
         !others_may_write(path, status);
}

/// The folder through which another user could put code into `folder`, or swap it for their own.
std::optional<fs::path> way_in(const fs::path& folder) {
  if (!is_private(folder)) return folder;
  for (fs::path above = folder; above.has_relative_path();) {
    above = above.parent_path();
    struct stat status{};
    if (stat(above.c_str(), &status) != 0 || (others_may_write(above, status) && !(status.st_mode & S_ISVTX)))
      return above;
  }
  return std::nullopt;
}

fs::path preferred_folder() {
  if (fs::path chosen = environment("WEAKFORM_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const fs::path caches = environment("XDG_CACHE_HOME"); caches.is_absolute()) return caches / "weakform";
  if (const fs::path home = environment("HOME"); !home.empty()) return home / ".cache/weakform";
  return {};
}

fs::path spare_folder() {
  const std::string temporary = environment("TMPDIR");
  return fs::path(temporary.empty() ? "/tmp" : temporary) / concat("weakform-", geteuid());
}

/// The folders to look in, in order. The last takes new entries; one before it is read-only.
std::vector<fs::path> cache_folders() {
  std::vector<fs::path> folders;
  for (const fs::path& candidate : {preferred_folder(), spare_folder()}) {
    if (!make_folders(candidate)) continue;
    const fs::path folder = fs::canonical(candidate);
    if (const auto open = way_in(folder)) {
      static std::atomic_flag warned;
      if (!warned.test_and_set()) {
        std::fprintf(stderr,
                     "weakform: not using the kernel cache %s, because another user can write to %s. "
                     "Set WEAKFORM_CACHE_DIR to a folder that only you can write to.\n",
                     folder.c_str(), open->c_str());
      }
      continue;
    }
    folders.push_back(folder);
    if (faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) == 0) return folders;
  }
  throw BackendError(
      "there is nowhere to keep compiled kernels: neither ", preferred_folder(), " nor ", spare_folder(),
      " is a folder that you, and only you, can write to. Set WEAKFORM_CACHE_DIR to one that is.");
}

std::string key_of(const Recipe& recipe) {
  std::string parts = sha256(recipe.source) + sha256(recipe.toolchain);
  for (const auto& [name, text] : recipe.headers) parts += name + sha256(text);
  return sha256(parts).substr(0, key_digits);
}

/// It covers the key, so that an entry under another's name counts as damaged.
std::string checksum(const std::string& key, const std::string& bytes) { return sha256(key + bytes); }

std::optional<Object> read_entry(const fs::path& file, const std::string& key) {
  if (!is_private(file)) return std::nullopt;
  mark_used(file);
  std::optional<std::string> bytes = read_file(file);
  if (!bytes || bytes->size() < checksum_digits) return std::nullopt;
  const std::string stored = bytes->substr(bytes->size() - checksum_digits);
  bytes->resize(bytes->size() - checksum_digits);
  if (stored != checksum(key, *bytes)) return std::nullopt;
  return Object{file, std::move(*bytes)};
}

/// Clears away what was left by processes that were killed while they compiled.
void remove_abandoned(const fs::path& work) {
  const auto yesterday = fs::file_time_type::clock::now() - std::chrono::hours(24);
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(work, error)) {
    if (entry.last_write_time(error) < yesterday && !error) fs::remove_all(entry, error);
  }
}

Object write_entry(const fs::path& folder, const std::string& key, const Recipe& recipe,
                   const Compile& compile) {
  const fs::path parent = folder / "weakform-compiling";
  remove_abandoned(parent);
  const WorkFolder work(parent);
  const auto publish = [&](const char* extension, std::string_view bytes) {
    const fs::path file = folder / (key + extension);
    write_file(work / "entry", bytes);
    fs::rename(work / "entry", file);
    return file;
  };
  const fs::path source_file = publish(recipe.source_extension, recipe.source);
  std::string bytes;
  try {
    bytes = compile(source_file, work);
  } catch (const BackendError&) {
    if (fs::exists(source_file)) throw;
    // Another process chose to evict it just before it was published.
    bytes = compile(publish(recipe.source_extension, recipe.source), work);
  }
  return {publish(recipe.object_extension, bytes + checksum(key, bytes)), std::move(bytes)};
}

bool tells_of_full_disk(std::string_view text) {
  return text.find(std::generic_category().message(ENOSPC)) != std::string_view::npos ||
         text.find(std::generic_category().message(EDQUOT)) != std::string_view::npos;
}

}  // namespace

fs::path cache_folder() { return cache_folders().back(); }

Counts counts() { return {.compilations = compilations, .cache_hits = cache_hits}; }

Object cached(const Recipe& recipe, const Compile& compile) {
  const std::string key = key_of(recipe);
  const std::vector<fs::path> folders = cache_folders();
  for (const fs::path& folder : folders) {
    if (auto object = read_entry(folder / (key + recipe.object_extension), key)) {
      ++cache_hits;
      return std::move(*object);
    }
  }
  const double limit = cache_limit();
  try {
    Object object = write_entry(folders.back(), key, recipe, compile);
    ++compilations;
    hold_to_limit(folders.back(), limit, recipe.source.size() + object.bytes.size());
    return object;
  } catch (const fs::filesystem_error& error) {
    const std::string cause = error.code().message();
    throw BackendError("cannot write to the kernel cache ", folders.back().string(), ": ", cause, ". ",
                       tells_of_full_disk(cause) ? make_room : "Set WEAKFORM_CACHE_DIR to another folder.");
  }
}

void compilation_failed(std::string_view compiler, const fs::path& source_file, std::string_view log) {
  constexpr std::size_t shown = 4000;
  const std::string advice =
      tells_of_full_disk(log)
          ? concat("The disk under ", source_file.parent_path().string(), " or TMPDIR is full. ", make_room)
          : concat("The source is kept as ", source_file.string());
  throw BackendError("cannot compile a kernel: ", compiler, " ",
                     log.substr(0, std::min(shown, log.find_last_not_of('\n') + 1)),
                     log.size() > shown ? " [...]\n" : "\n", advice);
}

}  // namespace weakform::jit
