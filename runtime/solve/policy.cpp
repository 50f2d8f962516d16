#include <weakform/runtime/solve/policy.hpp>

#include <weakform/runtime/solve/border.hpp>
#include <weakform/runtime/solve/cellwise.hpp>
#include <weakform/runtime/solve/fields.hpp>
#include <weakform/runtime/solve/real_part.hpp>

namespace weakform::solver {
namespace {

using Candidates = std::vector<Candidate>;
using Variant = Recipe::Variant;
using When = Candidate::When;

/// Whether a factorisation is slower in this space than multigrid.
bool is_large(const FunctionSpace& space) {
  const int tdim = space.mesh().tdim();
  const bool lagrange = !space.element().is_mixed() && space.element().fields().front().basis->lagrange;
  return tdim > 1 &&
         space.dim() / space.element().fields().front().numbers_in_a_value() > (tdim == 3  ? 10'000
                                                                                : lagrange ? 30'000
                                                                                           : 100'000);
}

/// A Krylov method may take somewhat longer than a factorisation would, since it needs far less memory.
PetscOptions krylov(const char* type, const FunctionSpace& space) {
  const Offset limit = std::clamp<Offset>(space.mesh().tdim() == 3 ? space.dim() / 200 : 0, 500, 5000);
  PetscOptions options{{"ksp_type", type}, {"ksp_max_it", concat(limit)}};
  if (options["ksp_type"] == "gmres")
    options["ksp_gmres_restart"] = space.element().is_mixed() ? "150" : "60";
  return options;
}

Candidates direct_candidates(const Library& library, bool symmetric) {
  Candidates methods;
  for (PetscOptions& options : library.direct(symmetric))
    methods.push_back({Candidate::Kind::library,
                       methods.empty() ? "a factorisation, if it fits in memory"
                                       : "a factorisation with more workspace, which passes over zero pivots",
                       std::move(options)});
  return methods;
}

Candidates on_one_field(const BilinearForm& a, Family family) {
  const FunctionSpace& space = a.compiled.spaces[1];
  const bool symmetric = a.compiled.symmetric, in_degree = family == Family::in_degree;
  const char* const first = symmetric ? "cg" : "gmres";
  const Candidate::Kind kind = in_degree ? Candidate::Kind::in_degree : Candidate::Kind::stored;
  const Candidate incomplete{Candidate::Kind::stored, "BiCGStab with an incomplete factorisation",
                             krylov("bcgs", space), false, Variant::incomplete};
  if (goes_by_real_part(a.compiled, family) && family != Family::unknown)
    return {{Candidate::Kind::stored,
             "the default preconditioner of a real matrix, for the real and the imaginary part",
             krylov(first, space)}};
  switch (family) {
    case Family::mass: return {{kind, "a polynomial in the matrix over its diagonal", krylov(first, space)}};
    case Family::auxiliary: return {{kind, "multigrid in auxiliary spaces", krylov(first, space)}};
    case Family::transport: return symmetric ? Candidates{} : Candidates{incomplete};
    case Family::unknown: return {};
    default: break;
  }
  const Candidate fast{kind,
                       in_degree ? "multigrid in the degree, with no matrix above degree 1"
                                 : "aggregation multigrid, or a polynomial where mass dominates",
                       krylov(first, space), in_degree};
  // Smoothing with the diagonal cannot follow stretched cells, which aggregates do.
  const Candidate algebraic{
      Candidate::Kind::stored, "aggregation multigrid on the whole matrix, if that stalled",
      krylov(first, space),    false,
      Variant::cautious,       When::after_stall};
  const Candidate cautious{kind,
                           "GMRES with multigrid, for a matrix that is slightly indefinite",
                           krylov("gmres", space),
                           in_degree,
                           Variant::cautious,
                           in_degree ? When::always : When::unless_stalled};
  Candidates methods{fast};
  if (in_degree) methods.push_back(algebraic);
  methods.push_back(symmetric ? cautious : incomplete);
  return methods;
}

Candidates on_mixed_space(const BilinearForm& a, const Constraints& constraints, bool matrix_free) {
  const FunctionSpace& space = a.compiled.spaces[1];
  const auto is_high = [](const Field& field) { return field.basis->lagrange && field.basis->degree > 1; };
  const bool unstored = matrix_free || (a.derived && std::ranges::any_of(space.element().fields(), is_high) &&
                                        !has_multiplier(constraints));
  const auto blocks = [&](const char* description, const char* type, Variant variant) {
    return Candidate{Candidate::Kind::blocks, description, krylov(type, space), unstored, variant};
  };
  const Candidate triangular = blocks("GMRES with a preconditioner for each field", "gmres", Variant::fast);
  if (a.compiled.symmetric && (has_border(space) || has_multiplier(constraints))) return {triangular};
  if (a.compiled.symmetric)
    return {blocks("MINRES with a preconditioner for each field", "minres", Variant::fast), triangular};
  if (matrix_free) return {triangular};
  return {triangular, blocks("the same with incomplete factorisations", "gmres", Variant::incomplete)};
}

std::string describe_form(const BilinearForm& a, Family family,
                          const std::optional<Constraints>& constraints) {
  if (a.matrix && !a.derived) return "was given as a matrix, so only that is known";
  if (!a.derived) return "was compiled ahead of time, so only its matrix is known";
  if (a.compiled.spaces[1].element().is_mixed()) {
    if (!constraints) return "does not split into fields that can be preconditioned apart";
    std::string roles;
    for (int g = 0; const std::optional<int>& f : *constraints) {
      if (f == g) roles += concat(", and field ", g, " is a multiplier on facets");
      if (f && f != g) roles += concat(", and field ", g, " constrains the divergence of field ", *f);
      ++g;
    }
    return concat("has ", constraints->size(), " fields", roles);
  }
  constexpr std::array descriptions{"has no derivatives",
                                    "is of second order",
                                    "is of second order, in a space that holds that of degree 1",
                                    "is of second order in H(curl) or H(div)",
                                    "has no term of second order",
                                    "is of no kind that multigrid is known to solve"};
  return descriptions.at(static_cast<int>(family));
}

Policy assembled_policy(const BilinearForm& a, const Library& library, const OptionSet& given) {
  const FunctionSpace& space = a.compiled.spaces[1];
  const bool symmetric = a.compiled.symmetric;
  if (asks_for_lu(given)) return {"is left to the options", direct_candidates(library, false), true};
  if (given.has("pc_type") || given.has("ksp_type"))
    return {
        "is left to the options", {{Candidate::Kind::library, "the method that the options name", {}}}, true};

  Policy policy{"is small enough to factorise", {}};
  // Any option is meant for the library.
  if (given.all().empty() && !a.matrix && is_cellwise(a.compiled)) {
    policy = {"joins no two cells",
              {{Candidate::Kind::cellwise, "the inverses of the cells' blocks", {{"ksp_type", "preonly"}}}}};
  } else if (is_large(space) && a.compiled.spaces[0] == space) {
    const bool mixed = space.element().is_mixed();
    const Family family = mixed ? Family::unknown : family_of(space, a.derived.get());
    // The fields of such a problem are most often waves, and tied too closely to be preconditioned apart.
    const bool splits = mixed && a.derived &&
                        !(space.element().is_complex() && a.compiled.complex_linear && !a.compiled.symmetric);
    auto constraints = splits ? constraints_of(space, *a.derived) : std::nullopt;
    if (!a.derived && is_one_field_in_border(space)) constraints.emplace(space.element().fields().size());
    policy = {describe_form(a, family, constraints),
              constraints ? on_mixed_space(a, *constraints, false) : on_one_field(a, family), false,
              constraints.value_or(Constraints())};
    if (symmetric && !mixed && given.has_prefix("pc_gamg_"))
      policy.candidates = {{Candidate::Kind::library,
                            "GAMG, which the options are for",
                            {{"ksp_type", "cg"}, {"pc_type", "gamg"}, {"ksp_max_it", "500"}}}};
  }
  Candidates& methods = policy.candidates;
  const bool iterates = !methods.empty() && methods.front().kind > Candidate::Kind::cellwise;
  std::ranges::copy(direct_candidates(library, symmetric), std::back_inserter(methods));
  if (!iterates) return policy;
  Candidate patient = methods.front();
  patient.description = "the first again, for as long as it gains, if the factorisation did not fit";
  patient.defaults["ksp_max_it"] = "50000";
  patient.when = When::without_room;
  methods.push_back(std::move(patient));
  return policy;
}

Policy matrix_free_policy(const BilinearForm& a, const OptionSet& given) {
  const FunctionSpace& space = a.compiled.spaces[1];
  const std::string type = given.text("pc_type");
  const bool pointwise = type == "jacobi" || type == "none", has_levels = coarse_space(space).has_value();
  if (!type.empty() && type != "mg" && !pointwise)
    throw BackendError("pc_type `", type,
                       "` needs the matrix. A matrix-free solve has mg, jacobi and none, and ",
                       "mg_coarse_pc_type chooses the method for the matrix of degree 1.");
  if (type == "mg" && !has_levels)
    throw BackendError("pc_type `mg` needs a Lagrange or DG space of degree 1 or more, and this is ",
                       space.element().name(), ". Choose jacobi, or assemble the matrix.");

  const bool mixed = space.element().is_mixed(), square = a.compiled.spaces[0] == space;
  const char* const first = a.compiled.symmetric && !mixed ? "cg" : "gmres";
  const auto diagonal = [&](const char* method) {
    return Candidate{type == "none" ? Candidate::Kind::identity : Candidate::Kind::diagonal,
                     concat(method, " with no more than the diagonal"),
                     {{"ksp_type", method}, {"ksp_gmres_restart", "200"}},
                     true};
  };
  Policy policy{"is to be applied without its matrix", {}, !type.empty() || given.has("ksp_type")};
  Candidates& methods = policy.candidates;
  if (has_levels && square && !pointwise) {
    methods = {{Candidate::Kind::in_degree, "multigrid in the degree", krylov(first, space), true},
               {Candidate::Kind::in_degree, "GMRES with the same, and degree 1 factorised",
                krylov("gmres", space), true, Variant::cautious}};
  } else if (const auto constraints = mixed && square ? constraints_of(space, *a.derived) : std::nullopt;
             constraints && !has_multiplier(*constraints) && !pointwise) {
    policy.constraints = *constraints;
    methods = on_mixed_space(a, *constraints, true);
  } else if (std::string_view(first) == "cg") {
    methods = {diagonal(first)};
  }
  if (policy.chosen || given.has_prefix("mg_coarse_")) {
    methods = {methods.empty() ? diagonal(first) : methods.front()};
  } else {
    methods.push_back(diagonal("gmres"));
  }
  return policy;
}

/// How a large preconditioner form is inverted, if in any way but by a factorisation.
std::optional<Candidate::Kind> derived_kind(const BilinearForm& p, Constraints& constraints) {
  const FunctionSpace& space = p.compiled.spaces[1];
  if (!is_large(space) || p.compiled.spaces[0] != space) return std::nullopt;
  if (!space.element().is_mixed()) {
    const Family family = family_of(space, p.derived.get());
    if (family == Family::unknown) return std::nullopt;
    return family == Family::in_degree ? Candidate::Kind::in_degree : Candidate::Kind::stored;
  }
  const auto found = p.derived ? constraints_of(space, *p.derived) : std::nullopt;
  if (!found) return std::nullopt;
  constraints = *found;
  return Candidate::Kind::blocks;
}

Policy preconditioned_policy(const BilinearForm& a, const BilinearForm& p, const Library& library,
                             const OptionSet& given, bool matrix_free) {
  const FunctionSpace& space = a.compiled.spaces[1];
  Policy policy{"has a form for its preconditioner", {}, given.has("pc_type") || given.has("ksp_type")};
  const auto add = [&](Candidate::Kind kind, std::string description, PetscOptions defaults) {
    policy.candidates.push_back(
        {kind, std::move(description), std::move(defaults), matrix_free, Variant::fast, When::always, true});
  };
  if (policy.chosen) {
    PetscOptions defaults = asks_for_lu(given) ? library.direct(false).front() : PetscOptions();
    defaults.erase("ksp_type");
    add(Candidate::Kind::library, "the method that the options name, preconditioned from that form",
        defaults);
    return policy;
  }
  const auto kind = derived_kind(p, policy.constraints);
  const char* const how = kind ? "the default preconditioner of that form" : "a factorisation of that form";
  if (a.compiled.symmetric && p.compiled.symmetric && !(kind && has_border(space))) {
    const bool mixed = space.element().is_mixed();
    add(kind.value_or(Candidate::Kind::factorised), concat(mixed ? "MINRES" : "CG", " with ", how),
        krylov(mixed ? "minres" : "cg", space));
  }
  if (kind) add(*kind, concat("GMRES with ", how), krylov("gmres", space));
  add(Candidate::Kind::factorised, "GMRES with a factorisation of that form", krylov("gmres", space));
  if (!matrix_free)
    std::ranges::copy(direct_candidates(library, a.compiled.symmetric),
                      std::back_inserter(policy.candidates));
  return policy;
}

}  // namespace

Policy choose_policy(const BilinearForm& a, const std::optional<BilinearForm>& p, const Library& library,
                     const OptionSet& given, bool matrix_free) {
  const FunctionSpace& space = a.compiled.spaces[1];
  if (matrix_free && a.matrix)
    throw BackendError("a matrix-free solve needs a form, and this problem is given as a matrix.");
  if (matrix_free && !a.derived)
    throw BackendError(
        "a matrix-free solve derives more forms from the problem's, which it cannot do with forms that were "
        "compiled ahead of time. Write them in C++ and link weakform::compiler, or let it assemble the "
        "matrix.");
  Policy policy = p             ? preconditioned_policy(a, *p, library, given, matrix_free)
                  : matrix_free ? matrix_free_policy(a, given)
                                : assembled_policy(a, library, given);
  policy.finding =
      concat("The form is ", a.compiled.symmetric ? "" : "not ",
             space.element().is_complex() ? "Hermitian" : "symmetric", ", on ", space.element().name(),
             " with ", space.dim() / space.element().fields().front().numbers_in_a_value(), " unknowns. It ",
             policy.finding, ".");
  return policy;
}

}  // namespace weakform::solver
