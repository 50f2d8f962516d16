#include <weakform/runtime/io/pending_file.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <utility>

#include <weakform/core/error.hpp>
#include <weakform/runtime/io/links.hpp>

namespace weakform {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

/// What a process that was killed left behind, which may be as large as the file.
void remove_leftovers(const fs::path& folder, const std::string& prefix) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored))
    if (entry.path().filename().string().starts_with(prefix)) fs::remove(entry.path(), ignored);
}

/// Makes a rename last. Not every file system can, and the file is whole either way.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

int write_at(int descriptor, std::int64_t offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor, bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) return errno;
    bytes = bytes.subspan(written);
    offset += written;
  }
  return 0;
}

void refuse_writing(const fs::path& path, int error) {
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw Error("cannot write ", path.string(), ": ", std::generic_category().message(error),
              full ? ". What was written earlier is intact; make room, or write elsewhere" : "");
}

PendingFile::PendingFile(const Ranks& ranks, const fs::path& path, Safety safety)
    : ranks_(ranks), path_(ranks.broadcast(path.string())), safety_(safety) {
  ranks_.together([&] {
    if (ranks_.rank() == 0) create();
  });
  hidden_ = ranks_.broadcast(hidden_.string());
  try {
    ranks_.together([&] {
      if (ranks_.rank() > 0) descriptor_ = ::open(hidden_.c_str(), O_WRONLY | O_CLOEXEC);
      if (const int error = errno; descriptor_ < 0)
        throw Error("cannot write ", path_.string(), " from rank ", ranks_.rank(), ": ",
                    std::generic_category().message(error), ". Choose a folder that all ranks share");
    });
  } catch (const Error&) {
    discard();
    throw;
  }
}

PendingFile::~PendingFile() { discard(); }

PendingFile PendingFile::companion(const std::string& suffix) const {
  const fs::path name = target_.string() + suffix;
  ranks_.together([&] {
    if (ranks_.rank() == 0) link_companion(path_, name);
  });
  return {ranks_, name, safety_};
}

void PendingFile::create() {
  target_ = behind_links(path_);
  const fs::file_status earlier = fs::status(target_);
  if (fs::is_directory(earlier)) refuse_writing(path_, EISDIR);
  if (fs::is_other(earlier))
    throw Error("cannot write ", path_.string(), ": it is a device, a pipe or a socket, and not a file");
  // A hash, since the name may already be as long as names can be.
  const std::string prefix = concat(".weakform-", std::hash<std::string>{}(target_.filename().string()), "-");
  if (safety_ == Safety::from_crash) remove_leftovers(folder_of(target_), prefix);
  std::random_device random;
  hidden_ = folder_of(target_) / concat(prefix, random(), "-", random());
  // What replaces a file is private until it has that file's permissions.
  const mode_t mode = fs::exists(earlier) ? 0600 : 0666;
  descriptor_ = ::open(hidden_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor_ < 0) refuse_writing(path_, errno);
  creator_ = ::getpid();
}

/// As far as this user and the file system allow. What fails leaves the file more private, never less.
void PendingFile::take_over_permissions() const {
  struct stat earlier{};
  if (::stat(target_.c_str(), &earlier) != 0) return;
  const auto give_to = [&](uid_t owner) { return ::fchown(descriptor_, owner, earlier.st_gid) == 0; };
  const bool same_group = give_to(earlier.st_uid) || give_to(::geteuid());
  // Another group gets only what everyone has.
  const mode_t allowed = same_group ? 07777 : 0707 | (earlier.st_mode & 07) << 3;
  ::fchmod(descriptor_, earlier.st_mode & allowed);
}

void PendingFile::discard() noexcept {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  if (creator_ == ::getpid() && !hidden_.empty()) ::unlink(hidden_.c_str());
}

void PendingFile::write(std::int64_t offset, std::span<const std::byte> bytes) {
  if (first_error_ == 0) first_error_ = write_at(descriptor_, offset, bytes);
}

void PendingFile::close() {
  if (descriptor_ < 0) return;
  if (ranks_.rank() == 0) take_over_permissions();
  if (first_error_ == 0 && safety_ == Safety::from_crash && ::fsync(descriptor_) != 0) first_error_ = errno;
  if (::close(std::exchange(descriptor_, -1)) != 0 && first_error_ == 0) first_error_ = errno;
  // Every rank's part is in place before any rank goes on.
  ranks_.together([&] {
    if (first_error_ != 0) refuse_writing(path_, first_error_);
  });
}

void PendingFile::commit() {
  close();
  ranks_.together([&] {
    if (ranks_.rank() > 0) return;
    if (::rename(hidden_.c_str(), target_.c_str()) != 0) refuse_writing(path_, errno);
    if (safety_ == Safety::from_crash) sync_folder(folder_of(target_));
  });
  hidden_.clear();
}

}  // namespace weakform
