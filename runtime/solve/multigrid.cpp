// Multigrid in the degree: smoothing without a matrix, over the continuous space of degree 1.
#include <weakform/runtime/assembly/stored_product.hpp>
#include <weakform/runtime/linalg/smoothed_level.hpp>
#include <weakform/runtime/solve/derived.hpp>
#include <weakform/runtime/solve/fields.hpp>
#include <weakform/runtime/solve/library_level.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>

namespace weakform::solver {
namespace {

/// The nodes of the coarse space slip as those of the fine one at the same vertices do.
SlipNodes slip_at_vertices(const SlipNodes& slip, const FunctionSpace& fine, const FunctionSpace& coarse) {
  if (!slip.any()) return {};
  const CellDofs fine_dofs(fine), coarse_dofs(coarse);
  std::vector<Index> origins(coarse.dofmap().owned_size());
  // A continuous Lagrange element has the dofs of its vertices first.
  for (Index cell = 0, cells = fine.mesh().num_cells(); cell < cells; ++cell)
    for (int k = 0; k < coarse_dofs.size(); ++k)
      if (const Index dof = coarse_dofs.dof(cell, k); dof < std::ssize(origins))
        origins[dof] = fine_dofs.dof(cell, k);
  return slip.restricted(origins);
}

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
  std::shared_ptr<Method> method = library.make(*system, given.over(defaults));
  auto level = std::make_unique<LibraryLevel>(std::move(method), std::move(system));
  recipe.findings.stages["coarse solver"] = side_of(level->memory());
  return level;
}

}  // namespace

Preconditioning precondition_in_degree(const MatrixFree& system, const Recipe& recipe) {
  const FunctionSpace &fine = system.space(), coarse = coarse_space(fine).value();
  SpaceTransfer transfer(coarse, fine, system.fixed());
  const SlipNodes& slip = system.supports().slip;
  auto matrix =
      std::make_unique<AssembledMatrix>(system.derived()->block(0, coarse), Conditions(),
                                        Supports(transfer.fixed_coarse, slip_at_vertices(slip, fine, coarse)),
                                        system.assembly(), system.null_space().interpolated(fine, coarse));
  matrix->update();
  Preconditioning below = coarse_level(std::move(matrix), recipe);

  const int sweeps = recipe.options.count("mg_levels_ksp_max_it", std::max(2, fine.element().degree()));
  const auto product = std::make_shared<StoredProduct<float>>(system.form(), system.assembly().backend);
  auto level = std::make_unique<SmoothedLevel>(
      [product](const Floats& x, Floats& y) { product->multiply(x, y); }, std::move(transfer),
      std::move(below), system.place(), Smoothing{.degree = std::max(sweeps, 1)}, slip);
  const double scale = level->scale_for(system.diagonal());
  product->update(scale);
  level->update(system.diagonal(), scale);
  return level;
}

}  // namespace weakform::solver
