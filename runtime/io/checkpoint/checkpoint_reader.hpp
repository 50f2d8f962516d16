#pragma once

#include <optional>

#include <weakform/core/error.hpp>
#include <weakform/runtime/io/checkpoint/seal.hpp>
#include <weakform/runtime/io/hdf5.hpp>

namespace weakform {

/// A checkpoint whose seal holds, open on all ranks. It is still not trusted to fit together, since other
/// programs can write the format. What all ranks read alike they also refuse alike; the rest is collective.
class CheckpointReader {
 public:
  CheckpointReader(const Ranks& ranks, const std::filesystem::path& path)
      : ranks_(ranks), path_(ranks.broadcast(path.string())) {
    hdf5::require(concat("loading ", path_));
    check_seal(ranks_, path_);
    ranks_.together([&] { file_.emplace(path_); });
  }

  const hdf5::Reader* operator->() const { return &*file_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  /// The paths group/0, group/1 and so on, for as many as there are.
  [[nodiscard]] std::vector<std::string> members(const std::string& group) const {
    std::vector<std::string> paths;
    while (file_->has(concat(group, "/", paths.size()))) paths.push_back(concat(group, "/", paths.size()));
    return paths;
  }

  template <class T>
  [[nodiscard]] T attribute(const std::string& path, const std::string& name) const {
    hdf5::Attribute found = file_->attribute(path, name);
    require(std::holds_alternative<T>(found), path);
    return std::get<T>(std::move(found));
  }

  [[nodiscard]] std::string text(const std::string& path, const std::string& name) const {
    return attribute<std::string>(path, name);
  }

  [[nodiscard]] std::int64_t integer(const std::string& path, const std::string& name) const {
    const auto found = attribute<hdf5::Integers>(path, name);
    require(found.shape.empty() && found.values.size() == 1, path);
    return found.values[0];
  }

  /// This rank's even share of a table that must have so many rows, of `width` numbers.
  template <class T>
  [[nodiscard]] std::vector<T> share(const std::string& table, std::int64_t rows, std::int64_t width) const {
    const std::vector<std::int64_t> shape = file_->shape(table);
    require(
        shape[0] == rows && std::accumulate(shape.begin() + 1, shape.end(), 1.0, std::multiplies{}) == width,
        table);
    const RowRun run = RowRun::share(ranks_, rows);
    std::vector<T> values;
    ranks_.together([&] {
      values.resize(run.count * width);
      file_->read(table, run, std::span(values));
    });
    return values;
  }

  void require(bool holds, const std::string& part) const {
    if (!holds)
      throw Error("cannot load ", path_, ": ", part, " does not fit the format, or the rest of the file");
  }

  /// Collective.
  void require_below(std::span<const std::int64_t> numbers, std::int64_t end, const std::string& part) const {
    require(!ranks_.any(std::ranges::any_of(numbers, [&](std::int64_t n) { return n < 0 || n >= end; })),
            part);
  }

 private:
  Ranks ranks_;
  std::string path_;
  std::optional<hdf5::Reader> file_;
};

}  // namespace weakform
