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
    factorised,  ///< the user's preconditioner form
    diagonal,
    identity
  };

  /// After which failures it is worth a try.
  enum class When : std::uint8_t { always, after_stall, unless_stalled, without_room };

  Kind kind;
  /// For `explain`.
  std::string description;
  /// To put under the user's options.
  PetscOptions defaults;
  bool matrix_free = false;
  Recipe::Variant variant = Recipe::Variant::fast;
  When when = When::always;
  /// Whether its preconditioner is made from the user's form.
  bool stands_in = false;
};

struct Policy {
  /// What the form shows, in a sentence.
  std::string finding;
  std::vector<Candidate> candidates;
  /// Whether the user's options name the method.
  bool chosen = false;
  Constraints constraints = {};
};

/// `p` is the user's preconditioner form, if there is one.
Policy choose_policy(const BilinearForm& a, const std::optional<BilinearForm>& p, const Library& library,
                     const OptionSet& given, bool matrix_free);

}  // namespace weakform::solver
