// Interpolation into H(curl) and H(div) from their auxiliary spaces.
#pragma once

#include <weakform/runtime/linalg/values.hpp>

namespace weakform::solver {

/// Ways from one space into another, which all leave out the same dofs.
struct Embeddings {
  /// A matrix and its transpose: their owned rows, with columns for ghosts too.
  struct Pair {
    Rows forward, backward;
  };

  FunctionSpace from;
  /// The owned dofs of `from` whose images do not vanish at all the fixed dofs of the target.
  Positions fixed;
  std::vector<Pair> pairs;
};

/// For each axis, the matrix that takes a scalar to the vector field that has it along that axis. Collective.
Embeddings embed_components(const FunctionSpace& scalars, const FunctionSpace& target,
                            const Positions& fixed);
/// The matrix of the gradient into H(curl), or of the curl into H(div). Collective.
Embeddings embed_derivative(const FunctionSpace& potentials, const FunctionSpace& target,
                            const Positions& fixed);

}  // namespace weakform::solver
