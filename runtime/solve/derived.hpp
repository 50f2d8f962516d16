// The preconditioners that follow from a form and from the numbers in its matrix. Each is made from the
// present values and keeps its own copy of them. One that finds the numbers unsuited to it throws a
// LinearFailure.
#pragma once

#include <weakform/runtime/solve/matrix_free.hpp>
#include <weakform/runtime/solve/method.hpp>

namespace weakform::solver {

/// What the terms that join a field to itself call for.
enum class Family : std::uint8_t {
  mass,       ///< no derivatives: a polynomial
  algebraic,  ///< second order, with few dofs on a cell: what the matrix's numbers choose
  in_degree,  ///< second order, Lagrange of degree 2 and up or DG: multigrid in the degree
  auxiliary,  ///< second order in H(curl) or H(div): auxiliary spaces
  transport,  ///< first order: an incomplete factorisation
  unknown
};

/// `derived` is null for a form that was compiled ahead of time.
Family family_of(const FunctionSpace& field_space, const DerivedForms* derived, int field = 0);

/// What was found while a preconditioner was made.
struct Findings {
  std::vector<std::string> reasons;
  /// Parts that do not run where the forms are assembled.
  Stages stages;
};

struct Recipe {
  enum class Variant : std::uint8_t {
    fast,
    /// For a second try: no polynomial takes the place of multigrid, and a level of degree 1 is factorised.
    cautious,
    /// A matrix that is not symmetric is stored and factorised incompletely.
    incomplete
  };

  const Library& library;
  OptionSet options;
  Variant variant;
  /// Whether there is a better method to turn to, if the numbers are unsuited to multigrid.
  bool may_decline;
  Findings& findings;
};

using Preconditioning = std::unique_ptr<Preconditioner>;

/// For a matrix on one field.
Preconditioning precondition_stored(const AssembledMatrix& system, const Recipe& recipe);
Preconditioning precondition_in_degree(const MatrixFree& system, const Recipe& recipe);
Preconditioning precondition_by_auxiliary_spaces(const AssembledMatrix& system, const Recipe& recipe);
/// One of those, for a form that stands for a part of `whole`, held in this way.
Preconditioning precondition_form(const BilinearForm& a, const Supports& supports, NullSpace null_space,
                                  const SystemMatrix& whole, const Recipe& recipe);

/// Declines a matrix that is strongly indefinite, or in which transport dominates. Says whether mass does.
bool check_profile(const AssembledMatrix& system, const Recipe& recipe);

/// Whoever asks for LU gets one that pivots, unless they say which.
bool asks_for_lu(const OptionSet& given);

}  // namespace weakform::solver
