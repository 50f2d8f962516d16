#pragma once

#include <sys/types.h>

#include <filesystem>

#include <weakform/runtime/comm/ranks.hpp>

namespace weakform {

/// A file that the ranks write together under a hidden name, and that takes its own only once it is whole.
/// All but `write` is collective, and a failure on one rank is an Error on all. Rank 0's path counts.
/// It goes where the path leads if that is a link, and has the permissions of the file that it replaces.
class PendingFile {
 public:
  enum class Safety : std::uint8_t {
    from_failure,  ///< the old file outlives an error, or the end of the process
    from_crash     ///< and that of the machine, since the new one is on the disk before it is renamed
  };

  PendingFile(const Ranks& ranks, const std::filesystem::path& path, Safety safety = Safety::from_failure);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  /// Removes it, unless it was committed.
  ~PendingFile();

  [[nodiscard]] const Ranks& ranks() const { return ranks_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] const std::filesystem::path& hidden_path() const { return hidden_; }

  /// A file that this one refers to by name, which is this one's followed by `suffix`.
  [[nodiscard]] PendingFile companion(const std::string& suffix) const;

  /// A failure is reported by `close`, so that the ranks stay in step.
  void write(std::int64_t offset, std::span<const std::byte> bytes);
  void write(std::int64_t offset, std::string_view text) { write(offset, std::as_bytes(std::span(text))); }

  void close();
  /// Closes it if need be, and renames it.
  void commit();

 private:
  void create();
  void take_over_permissions() const;
  void discard() noexcept;

  Ranks ranks_;
  std::filesystem::path path_, hidden_;
  /// Behind any links. Only rank 0 knows it.
  std::filesystem::path target_;
  /// A process that is forked from this one must not remove the file.
  pid_t creator_ = 0;
  Safety safety_;
  int descriptor_ = -1;
  int first_error_ = 0;
};

/// Gives 0, or the errno of the failure.
int write_at(int descriptor, std::int64_t offset, std::span<const std::byte> bytes);

[[noreturn]] void refuse_writing(const std::filesystem::path& path, int error);

}  // namespace weakform
