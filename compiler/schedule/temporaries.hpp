#pragma once

#include <weakform/compiler/schedule/loops.hpp>
#include <weakform/compiler/schedule/names.hpp>

namespace weakform {

/// Decides which nodes get a name, and where. A node does if it is used twice, if a name is wished for it, if
/// it can move out of the loop over points, or if its line would grow too long.
class Temporaries {
 public:
  Temporaries(std::vector<Scalar> roots, const ScalarMap<std::string>& wishes, Names& names);

  /// The definitions that need no point.
  ir::Block outside_loops();
  /// The others that these roots need.
  ir::Block inside_loop(std::span<const Scalar> roots);

 private:
  ir::Block define(std::span<const Scalar> roots, bool inside);

  std::vector<Scalar> roots_;
  const ScalarMap<std::string>& wishes_;
  Names& names_;
  ScalarSet inside_, named_;
  int unnamed_ = 0;
};

}  // namespace weakform
