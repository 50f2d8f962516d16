#pragma once

#include <weakform/runtime/io/formats/mesh_file.hpp>

namespace weakform {

/// Nodes that a file lacks, each a weighted sum of some that it has. They are numbered after the file's.
class AddedNodes {
 public:
  struct Term {
    Index node;
    double weight;
  };

  explicit AddedNodes(const MeshFile& file) : first_(std::ssize(file.points) / 3) {}

  Index add(std::span<const Term> sum);
  /// Gives each its point, and its value in every view that has values for all its terms.
  void append_to(MeshFile& file) const;

 private:
  [[nodiscard]] Offset count() const { return std::ssize(starts_) - 1; }
  [[nodiscard]] std::span<const Term> sum(Offset i) const {
    return std::span(terms_).subspan(starts_[i], starts_[i + 1] - starts_[i]);
  }
  void extend(MeshFile::View& view) const;

  Offset first_;
  std::vector<Term> terms_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace weakform
