// Which methods to try on a problem, from the fastest to the surest, as its form and the user's options say.
#pragma once

#include <weakform/runtime/solve/blocks.hpp>

namespace weakform::solver {

struct Candidate {
  enum class Kind : std::uint8_t {
    library,   ///< PETSc's or Eigen's, on the stored matrix
    cellwise,  ///< the inverses of the cells' blocks
    stored,    ///< see precondition_stored
    in_degree,
    blocks,
    diagonal,
    identity
  };

  Kind kind;
  /// For `explain`.
  std::string description;
  /// To put under the user's options.
  PetscOptions defaults;
  bool matrix_free = false;
  Recipe::Variant variant = Recipe::Variant::fast;
  /// It is tried only if a factorisation did not fit, and then for as long as it takes.
  bool last_resort = false;
};

struct Policy {
  /// What the form shows, in a sentence.
  std::string finding;
  std::vector<Candidate> candidates;
  /// Whether the user's options name the method.
  bool chosen = false;
  Constraints constraints = {};
};

Policy choose_policy(const BilinearForm& a, const Library& library, const OptionSet& given, bool matrix_free);

}  // namespace weakform::solver
