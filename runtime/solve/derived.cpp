#include <weakform/runtime/solve/derived.hpp>

#include <weakform/runtime/linalg/aggregation.hpp>
#include <weakform/runtime/linalg/chebyshev_jacobi.hpp>
#include <weakform/runtime/linalg/incomplete_lu.hpp>
#include <weakform/runtime/solve/fields.hpp>
#include <weakform/runtime/solve/profile.hpp>
#include <weakform/runtime/solve/real_part.hpp>

namespace weakform::solver {
namespace {

/// Beyond this, smoothing with a real polynomial no longer damps.
constexpr double most_skewness = 0.3;

bool has_auxiliary_spaces(const FunctionSpace& space) {
  const std::string& family = space.element().family();
  const Mesh& mesh = space.mesh();
  const bool second_kind = (family == "N2curl" || family == "BDM") && is_simplex(mesh.cell());
  const Basis& basis = *space.element().fields().front().basis;
  const bool broken = std::ssize(basis.entity_dofs.at(mesh.tdim())[0]) == basis.size;
  return (family == "N1curl" || family == "RT" || second_kind) && !broken && mesh.gdim() == mesh.tdim();
}

NearNullSpace near_null_space_of(const AssembledMatrix& system) {
  const FunctionSpace& space = system.space();
  const Field& field = space.element().fields().front();
  // Rotations would mix components that the form keeps apart, and that may have different units.
  const bool displacement = space.mesh().gdim() > 1 && field.shape == Shape{space.mesh().gdim()} &&
                            (!system.derived() || system.derived()->terms(0, 0).across_components);
  if (!displacement) return {};
  return field.basis->lagrange && !field.complex ? NearNullSpace::rigid_motions(space)
                                                 : NearNullSpace::of(rigid_body_modes(space));
}

}  // namespace

Family family_of(const FunctionSpace& field_space, const DerivedForms* derived, int field) {
  const Basis& basis = *field_space.element().fields().front().basis;
  const bool nodal = basis.nodal && basis.mapping == Mapping::identity && basis.reference_shape.empty();
  if (!derived) return nodal ? Family::algebraic : Family::unknown;
  const FormTerms terms = derived->terms(field, field);
  const bool first_order = terms.of_order_one || terms.on_interior_facets;
  if (!first_order && !terms.of_order_two) return terms.of_order_zero ? Family::mass : Family::unknown;
  if (!nodal)
    return !first_order && terms.of_order_zero && has_auxiliary_spaces(field_space) ? Family::auxiliary
                                                                                    : Family::unknown;
  if (basis.degree == 0) return Family::algebraic;
  if (!terms.of_order_two) return Family::transport;
  return basis.lagrange && (basis.degree > 1 || !basis.continuous) ? Family::in_degree : Family::algebraic;
}

bool check_profile(const AssembledMatrix& system, const Recipe& recipe) {
  const Profile profile = profile_of(system.matrix(), system.symmetric());
  if (recipe.may_decline && profile.skewness > most_skewness)
    throw LinearFailure("transport dominates: the skew part of a row is ",
                        std::lround(100 * profile.skewness), "% of its diagonal.");
  if (recipe.may_decline && profile.negative_rows > 0.5)
    throw Waves("the matrix is strongly indefinite, as that of a wave is.");
  return profile.light_rows < 0.005;
}

Preconditioning precondition_stored(const AssembledMatrix& system, const Recipe& recipe) {
  const Family family = family_of(system.space(), system.derived().get());
  if (goes_by_real_part(system.form(), family) && recipe.variant != Recipe::Variant::incomplete) {
    if (family != Family::auxiliary && family != Family::mass) check_profile(system, recipe);
    recipe.findings.reasons.emplace_back(
        "the real and the imaginary part are preconditioned apart, by one real matrix");
    return precondition_by_real_part(system, recipe);
  }
  if (family == Family::auxiliary) return precondition_by_auxiliary_spaces(system, recipe);
  const Matrix& A = system.matrix();
  const auto note = [&](const auto&... reason) {
    recipe.findings.reasons.push_back(concat("in ", system.space().element().name(), ", ", reason...));
  };
  if (family == Family::transport || (recipe.variant == Recipe::Variant::incomplete && !system.symmetric())) {
    recipe.findings.stages["preconditioner"] = side_of(Memory::host);
    return std::make_unique<IncompleteLU>(A);
  }
  if (family == Family::mass ||
      (check_profile(system, recipe) && recipe.variant != Recipe::Variant::cautious)) {
    note("mass dominates, so a polynomial serves");
    return std::make_unique<ChebyshevJacobi>(A, system.place());
  }
  NearNullSpace modes = near_null_space_of(system);
  const bool rigid = modes.count > 0;
  auto levels = std::make_unique<SmoothedAggregation>(A, system.place(), std::move(modes));
  note("aggregation", rigid ? " with rigid motions" : "", " gives levels of ", join(levels->sizes()),
       " unknowns");
  return levels;
}

Preconditioning precondition_form(const BilinearForm& a, const Supports& supports, NullSpace null_space,
                                  const SystemMatrix& whole, const Recipe& recipe) {
  const auto up_to_date = [](SystemMatrix& system) {
    try {
      system.update();
    } catch (const ConvergenceError& error) {
      throw LinearFailure("a preconditioner could not be made: ", error.what());
    }
  };
  const bool incomplete = recipe.variant == Recipe::Variant::incomplete && !a.compiled.symmetric;
  const Family family = family_of(a.compiled.spaces[1], a.derived.get());
  if (family == Family::in_degree && !goes_by_real_part(a.compiled, family) && !incomplete &&
      !supports.springs) {
    MatrixFree system(a, Operator(a.derived->as_operator(), {}, whole.assembly()), {}, supports,
                      std::move(null_space));
    up_to_date(system);
    return precondition_in_degree(system, recipe);
  }
  AssembledMatrix system(a, {}, supports, whole.assembly(), std::move(null_space));
  up_to_date(system);
  return precondition_stored(system, recipe);
}

bool asks_for_lu(const OptionSet& given) {
  return given.has("pc_type") ? given.text("pc_type") == "lu" : given.has("pc_factor_mat_solver_type");
}

}  // namespace weakform::solver
