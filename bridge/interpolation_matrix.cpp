// The expression's own interpolation kernel runs once for each basis function of a cell, with that function
// in every cell at once. Each row is taken from the cell that sets its dof in any interpolation.
#include <weakform/bridge/interpolation_matrix.hpp>

#include <cmath>

#include <weakform/compiler/language/check.hpp>
#include <weakform/compiler/language/operators.hpp>
#include <weakform/compiler/language/transform.hpp>
#include <weakform/core/activity.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/interpolate.hpp>
#include <weakform/runtime/assembly/region.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/builtin.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {
namespace {

SymbolPtr linear_argument_of(const Expr& e) {
  const auto& [test, trial] = e.context().arguments;
  if (test || !trial)
    throw FormError("interpolation_matrix needs an expression with a trial function and no test function, ",
                    "such as grad(u). This has ", test ? "a test function." : "no trial function.");
  return trial;
}

void require_linear(const Expr& e, const FunctionSpace& space) {
  bool is_linear = false;
  try {
    const Form form = inner(e, TestFunction(space)) * dx.on(space.mesh());
    check_form(form);
    is_linear = !space.element().is_complex() || compile(form).complex_linear;
  } catch (const FormError&) {
    is_linear = false;
  }
  if (is_linear) return;
  throw FormError(
      "interpolation_matrix needs an expression that is linear in its trial function: each term must have "
      "that, or a derivative of it, as a plain factor, once. Put other terms in a Function of their own.");
}

/// Holds the dofs that every cell reads. It is on a mesh of its own, so no rank takes them for ghosts.
Function dofs_of_one_cell(int count) {
  const Alone alone;
  return Function(FunctionSpace(UnitIntervalMesh(1), "DG", 0, {count}));
}

/// For each of a cell's dofs in an operand, what the kernel gives if that is 1 and the others are 0.
std::vector<Array<double>> images_of_basis(BoundKernel bound, std::size_t operand, const FunctionSpace& space,
                                           Backend backend) {
  std::vector<Restriction> restrictions;
  for (std::size_t k = 0; k < bound.coefficients.size(); ++k) restrictions.push_back(bound.restriction(k));
  const int width = restrictions[operand].width, block_size = restrictions[operand].block_size;
  restrictions[operand] = {.width = width,
                           .block_size = block_size,
                           .count = {width, 0},
                           .signs = Array<signed char>(std::vector<signed char>(width, 1)),
                           .rows = Array<Index>(std::vector<Index>(space.mesh().num_cells()))};
  bound.restrictions = std::move(restrictions);
  const Function unit = bound.coefficients[operand] = dofs_of_one_cell(width * block_size);

  const auto plan = interpolation_plan(space);
  std::vector<Array<double>> images;
  for (int j = 0; j < width * block_size; ++j) {
    const auto dofs = unit.values().overwrite();
    std::ranges::fill(dofs, 0.0);
    dofs[j] = 1;
    interpolate(space.mesh(), bound, *plan, images.emplace_back(space.dofmap().size()), backend);
  }
  return images;
}

/// Zeroes what is only rounding. An entry is compared with those of its row for the same component of the
/// source, since others may have other units.
void remove_dust(std::span<const std::span<double>> images, const Element& source, Index rows) {
  constexpr double dust = 1e-14;
  for_each_index(rows, [&](Index row) {
    for (const Field& field : source.fields())
      for (int first = field.first_dof; first < field.first_dof + field.copies; ++first) {
        const int end = field.first_dof + field.num_dofs();
        double most = 0;
        for (int j = first; j < end; j += field.copies) most = std::max(most, std::abs(images[j][row]));
        for (int j = first; j < end; j += field.copies)
          if (std::abs(images[j][row]) < dust * most) images[j][row] = 0;
      }
  });
}

/// The cell that sets each block of dofs.
Unset<Index> setting_cells(const FunctionSpace& space) {
  const auto plan = interpolation_plan(space);
  const auto cells = plan->cells.read();
  const auto targets = plan->targets.read();
  const Offset width = space.dofmap().width, size = space.dofmap().block_size;
  Unset<Index> homes(space.dofmap().count.local());
  for_each_index(std::ssize(cells), [&](Offset n) {
    for (Offset k = n * width; k < (n + 1) * width; ++k)
      if (const Index dof = targets[k * size]; dof >= 0) homes[dof / size] = cells[n];
  });
  return homes;
}

Matrix matrix_of_images(std::span<const std::span<double>> images, const FunctionSpace& target,
                        const FunctionSpace& source, const Restriction& operand) {
  const DofMap& rows = target.dofmap();
  const int height = rows.block_size, size = operand.block_size, width = operand.width;
  const Unset<Index> homes = setting_cells(target);
  const kernel::Restriction table = operand.view(Memory::host);
  const auto is_needed = [&](Offset row, int k) {
    for (int c = 0; c < size; ++c)
      for (int r = 0; r < height; ++r)
        if (images[k * size + c][row * height + r] != 0) return true;
    return false;
  };
  // Ascending. A cell of a periodic mesh may have one column twice.
  const auto columns_of = [&](Offset row) -> const std::vector<Index>& {
    thread_local std::vector<Index> columns;
    columns.clear();
    for (int k = 0; row < rows.count.owned && k < width; ++k)
      if (is_needed(row, k)) columns.push_back(table.block(table.first_slot(homes[row], width) + k));
    std::ranges::sort(columns);
    columns.erase(std::ranges::unique(columns).begin(), columns.end());
    return columns;
  };

  Unset<Index> lengths = filled<Index>(rows.count.local() + 1, 0);
  for_each_index(rows.count.owned, [&](Index row) { lengths[row] = std::ssize(columns_of(row)); });
  const RunningSum places(std::ssize(lengths), [&](Offset row) { return lengths[row]; });
  // It joins no blocks for certain, so no form can be assembled into it.
  const auto sparsity = std::make_shared<Sparsity>(
      Sparsity{source.dofmap().count.local(), Array<Index>(lengths.size()),
               Array<Index>(checked_index(places.total(), "blocks of a matrix")), std::ranges::max(lengths),
               Coupling{std::vector<int>(rows.width), {{}}, {{}}}});
  Matrix A(target, source, sparsity);
  const auto starts = sparsity->row_starts.overwrite(), blocks = sparsity->columns.overwrite();
  const auto values = A.values().overwrite();
  places.for_each([&](Offset row, Offset start) {
    starts[row] = static_cast<Index>(start);
    if (lengths[row] == 0) return;
    const std::vector<Index>& columns = columns_of(row);
    std::ranges::copy(columns, blocks.begin() + start);
    const auto entries = values.subspan(start * height * size, columns.size() * height * size);
    std::ranges::fill(entries, 0.0);
    for (int k = 0; k < width; ++k) {
      if (!is_needed(row, k)) continue;
      const Offset slot = table.first_slot(homes[row], width) + k;
      const Offset place = std::ranges::lower_bound(columns, table.block(slot)) - columns.begin();
      const double sign = table.signs ? table.signs[slot] : 1;
      for (int r = 0; r < height; ++r)
        for (int c = 0; c < size; ++c)
          entries[(r * lengths[row] + place) * size + c] += sign * images[k * size + c][row * height + r];
    }
  });
  return A;
}

}  // namespace

Matrix interpolation_matrix(const Expr& e, const FunctionSpace& space, Backend backend) {
  const Activity timed("interpolation matrix");
  const FunctionSpace target = space.collapse();
  const SymbolPtr trial = linear_argument_of(e);
  const FunctionSpace source = function_space_of(trial->space());
  if (source.element().is_complex() != target.element().is_complex())
    throw FormError(
        "a matrix is real or complex, so interpolation_matrix needs the trial function's space and the one "
        "to interpolate into to be both one or both the other.");
  const Function stand_in(source, trial->name);
  const Expr of_function = replace(e, {{Expr(trial), Expr(stand_in)}});
  const BoundKernel bound = interpolation_kernel(of_function, target);
  // This refuses functions of submeshes that do not cover the target's.
  const bool across_meshes = !bound.restrictions.empty();
  if (across_meshes) Function(target).interpolate(as_interpolant(of_function, backend));
  require_linear(e, target);

  const std::size_t operand =
      std::ranges::find(bound.coefficients, stand_in.identity(), &Function::identity) -
      bound.coefficients.begin();
  const bool vanishes = operand == bound.coefficients.size();
  if (vanishes) return matrix_of_images({}, target, source, {0, source.dofmap().block_size, {}});
  std::vector<Array<double>> arrays = images_of_basis(bound, operand, target, backend);
  std::vector<std::span<double>> images;
  for (Array<double>& array : arrays) images.push_back(array.modify());
  // Across meshes, a kernel gathers only the fields that it reads.
  if (std::ssize(images) == source.element().num_dofs())
    remove_dust(images, source.element(), target.dofmap().owned_size());
  return matrix_of_images(images, target, source, bound.restriction(operand));
}

}  // namespace weakform
