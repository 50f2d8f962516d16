// Multigrid in the degree: smoothing without a matrix, over the continuous space of degree 1.
#include <weakform/runtime/assembly/stored_product.hpp>
#include <weakform/runtime/linalg/smoothed_level.hpp>
#include <weakform/runtime/solve/derived.hpp>
#include <weakform/runtime/solve/fields.hpp>

namespace weakform::solver {
namespace {

/// A library's method as the solver of the coarse level.
class LibraryLevel : public Preconditioner {
 public:
  LibraryLevel(std::unique_ptr<AssembledMatrix> system, const Library& library, const OptionSet& options)
      : system_(std::move(system)), method_(library.make(*system_, options)) {}

  [[nodiscard]] std::string name() const override {
    const std::string whole = method_->name();
    return whole.substr(0, whole.rfind(" ("));
  }
  [[nodiscard]] Memory memory() const { return method_->memory(); }
  void apply(In b, Out x) override {
    set(x, 0.0);
    method_->solve(b, x, {});
  }

 private:
  std::unique_ptr<AssembledMatrix> system_;
  std::unique_ptr<Method> method_;
};

Preconditioning coarse_level(std::unique_ptr<AssembledMatrix> system, const Recipe& recipe) {
  const OptionSet given = recipe.options.within("mg_coarse_");
  const FunctionSpace& space = system->space();
  const bool small = space.dim() <= (space.mesh().tdim() == 3 ? 1000 : 5000) || space.mesh().tdim() == 1;
  if (given.all().empty() && !small && recipe.variant != Recipe::Variant::cautious)
    return precondition_stored(*system, recipe);

  check_profile(*system, recipe);
  // Starting PETSc would take longer than Eigen does for a small level.
  const bool by_eigen = small && given.all().empty() && !system->place().ranks.distributed();
  const Library& library = by_eigen ? eigen_library() : recipe.library;
  const PetscOptions defaults = given.has("pc_type") && !asks_for_lu(given)
                                    ? PetscOptions{{"ksp_type", "preonly"}}
                                    : library.direct(system->symmetric() && !asks_for_lu(given)).front();
  auto level = std::make_unique<LibraryLevel>(std::move(system), library, given.over(defaults));
  recipe.findings.stages["coarse solver"] = side_of(level->memory());
  return level;
}

}  // namespace

Preconditioning precondition_in_degree(const MatrixFree& system, const Recipe& recipe) {
  const FunctionSpace &fine = system.space(), coarse = coarse_space(fine).value();
  SpaceTransfer transfer(coarse, fine, system.fixed());
  auto matrix = std::make_unique<AssembledMatrix>(system.derived()->block(0, coarse), Conditions(),
                                                  transfer.fixed_coarse, system.assembly(),
                                                  system.null_space().interpolated(fine, coarse));
  matrix->update();
  Preconditioning below = coarse_level(std::move(matrix), recipe);

  const int sweeps = recipe.options.count("mg_levels_ksp_max_it", std::max(2, fine.element().degree()));
  const auto product = std::make_shared<StoredProduct<float>>(system.form(), system.assembly().backend);
  auto level = std::make_unique<SmoothedLevel>(
      [product](const Floats& x, Floats& y) { product->multiply(x, y); }, std::move(transfer),
      std::move(below), system.place(), Smoothing{.degree = std::max(sweeps, 1)});
  const double scale = level->scale_for(system.diagonal());
  product->update(scale);
  level->update(system.diagonal(), scale);
  return level;
}

}  // namespace weakform::solver
