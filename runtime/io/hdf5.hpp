// HDF5 files of attributes and tables. Only hdf5_library.cpp sees the library's own headers.
#pragma once

#include <filesystem>
#include <map>
#include <variant>

#include <weakform/runtime/comm/runs.hpp>

namespace weakform::hdf5 {

/// Numbers row by row. A single one has no extents.
template <class T>
struct Tensor {
  std::vector<std::int64_t> shape;
  std::vector<T> values;

  bool operator==(const Tensor&) const = default;
};

using Integers = Tensor<std::int64_t>;
using Reals = Tensor<double>;
using Attribute = std::variant<std::string, Integers, Reals>;

/// All of a file but the contents of its tables.
struct Outline {
  struct Table {
    std::string path;
    bool real;
    std::vector<std::int64_t> shape;
  };

  /// How many bytes at the start are left for other uses: 0, or a power of two from 512.
  std::int64_t user_block = 0;
  std::vector<Table> tables = {};
  /// By the path of their group or table, and by name.
  std::map<std::string, std::map<std::string, Attribute>> attributes = {};
};

/// That of the library, or empty if this build has none.
std::string version();

/// Without HDF5 in this build, a BackendError that says what needed it. Nothing below may then be called.
void require(std::string_view purpose);

/// Writes the outline, and gives the offset at which each table's numbers belong, a multiple of 8. They are
/// zero until they are written there. `name` is for messages.
std::vector<std::int64_t> create(const std::filesystem::path& path, const Outline& outline,
                                 const std::filesystem::path& name);

/// A file that this process reads by itself. What is missing or not as asked for is an Error.
class Reader {
 public:
  explicit Reader(std::filesystem::path path);
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader();

  [[nodiscard]] bool has(const std::string& path) const;
  [[nodiscard]] Attribute attribute(const std::string& path, const std::string& name) const;
  [[nodiscard]] std::vector<std::int64_t> shape(const std::string& table) const;
  /// Fills `values`, which must have room for exactly these rows of a table of `run.total`.
  void read(const std::string& table, const RowRun& run, std::span<std::int64_t> values) const;
  void read(const std::string& table, const RowRun& run, std::span<double> values) const;

 private:
  std::filesystem::path path_;
  std::int64_t file_ = -1;
};

}  // namespace weakform::hdf5
