#pragma once

#include <optional>

#include <weakform/runtime/io/pending_file.hpp>

namespace weakform {

/// The XML file that lists the steps of a series, a line to each. It is well-formed after every call, also
/// after one that fails. Only one process uses it.
class SeriesIndex {
 public:
  /// A step's time follows `time_marker` on its line.
  SeriesIndex(std::filesystem::path path, std::string head, std::string time_marker, std::string tail);

  /// How many steps before `time` the file lists, whichever program wrote it.
  [[nodiscard]] std::size_t count_before(double time) const;
  /// Keeps those steps, and gives their number. The line of each must refer to `file_of(step)`.
  std::size_t resume(double time, const std::function<std::string(std::size_t step)>& file_of);
  /// Takes the room on the disk that a step's line needs, and changes nothing that a reader would notice.
  void prepare(const std::string& line);
  /// Adds that line. The first call replaces the file; later ones touch only its end, so a long series is
  /// cheap.
  void publish();

 private:
  /// Empty if there is no file.
  [[nodiscard]] std::string contents() const;
  [[nodiscard]] std::size_t count_before(double time, std::string_view text) const;
  void put(std::int64_t offset, const std::string& text) const;

  std::filesystem::path path_;
  std::string head_, time_marker_, tail_;
  std::string kept_, prepared_;
  std::optional<PendingFile> replacement_;
  /// Where the tail begins, or 0 before the first step.
  std::int64_t end_ = 0;
};

}  // namespace weakform
