// Restarts. All of these are collective, and no rank holds more than its share. See docs/checkpoints.md.
#pragma once

#include <complex>

#include <weakform/runtime/io/hdf5.hpp>
#include <weakform/runtime/space/function.hpp>

namespace weakform {

/// Python's lists, dictionaries and None.
struct Json {
  std::string text;

  bool operator==(const Json&) const = default;
};

using Complexes = hdf5::Tensor<std::complex<double>>;
using PlainValue = std::variant<bool, std::int64_t, double, std::string, hdf5::Integers, hdf5::Reals, Json,
                                std::complex<double>, Complexes>;
using PlainValues = std::map<std::string, PlainValue>;

struct Checkpoint {
  Mesh mesh;
  std::map<std::string, Function> functions;
  PlainValues values;
};

/// Stores a mesh with its tags and fields as they now are, functions on it or on its relatives under their
/// names, and rank 0's values. An earlier file is replaced only once the new one is whole and on the disk. A
/// submesh is stored as a part of its root, and is one again when it is loaded.
void save(const std::filesystem::path& path, const Mesh& mesh, const std::vector<Function>& functions = {},
          const PlainValues& values = {});

/// On any number of ranks. A file that is damaged, or of a newer version, is an Error.
Checkpoint load(const std::filesystem::path& path, Ordering ordering = Ordering::hilbert);

/// Onto a mesh with the saved one's cells, which keeps its own coordinates, tags and fields.
Checkpoint load(const std::filesystem::path& path, const Mesh& mesh);

}  // namespace weakform
