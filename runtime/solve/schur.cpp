// The Schur complement of a constraint on the divergence of a field. If the field's equation is
// `reaction u - div(diffusion grad u)`, it acts like a mass matrix over the diffusion on short waves, and
// like a Laplacian over the reaction on long ones. Cahouet and Chabard add the inverses of the two.
// With little reaction, the friction of the walls takes its place, or a long channel would have a slow mode
// for each of its widths.
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/solve/blocks.hpp>
#include <weakform/runtime/solve/cell_coefficients.hpp>
#include <weakform/runtime/solve/fields.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>

namespace weakform::solver {
namespace {

/// For each owned cell, whether the field can flow out through the boundary there. A constant pressure pushes
/// on such dofs alone, so that is where the Laplacian needs a Dirichlet condition.
std::vector<std::uint8_t> open_cells(const SystemMatrix& system, const FunctionSpace& field,
                                     const Positions& pressure_dofs) {
  const Values zeros = zeros_like(system.row_sizes());
  Values pressure = copy_of(zeros), irregular = copy_of(zeros);
  const auto force = [&] {
    system.clear_fixed(pressure);
    Values product = unset_like(zeros);
    system.residual(zeros, pressure, product);
    return with_ghosts(system.space(), product);
  };
  scatter(1.0, pressure_dofs, pressure);
  const Values of_constant = force();
  perturb(irregular, 1);
  copy_at(pressure_dofs, irregular, pressure);
  const Values of_irregular = force();

  const auto net = of_constant.array().read(), gross = of_irregular.array().read();
  const CellDofs dofs(field);
  std::vector<std::uint8_t> open(field.mesh().layers().owned);
  for_each_index(std::ssize(open), [&](Index cell) {
    double most_net = 0, most_gross = 0;
    for (int k = 0; k < dofs.size(); ++k) {
      most_net = std::max(most_net, std::abs(net[dofs.dof(cell, k)]));
      most_gross = std::max(most_gross, std::abs(gross[dofs.dof(cell, k)]));
    }
    open[cell] = most_net > 0.02 * most_gross ? 1 : 0;
  });
  return open;
}

/// For each owned cell, how fast a unit force drives the field there. That is Darcy's permeability, if the
/// mesh is one of channels or pores.
std::vector<double> mobilities(const SystemMatrix& system, const FunctionSpace& field,
                               std::span<const CellIntegrals> cells, const FieldInverse& inverse) {
  const DofMap& dofmap = system.space().dofmap();
  const CellDofs dofs(field);
  const double share = static_cast<double>(field.element().fields().front().copies) / dofs.size();
  std::vector<double> lumped(dofmap.size());
  for (Index cell = 0; cell < std::ssize(cells); ++cell)
    for (int k = 0; k < dofs.size(); ++k) lumped[dofs.dof(cell, k)] += share * cells[cell].volume;
  dofmap.halo->add_to_owners(lumped, dofmap.block_size);
  Values force(system.space(), Array<double>(lumped), system.place()), flow = zeros_like(force);
  system.clear_fixed(force);
  inverse(force, flow);

  const Values whole = with_ghosts(system.space(), flow);
  const auto speeds = whole.array().read();
  std::vector<double> means(cells.size());
  for_each_index(std::ssize(cells), [&](Index cell) {
    for (int k = 0; k < dofs.size(); ++k) means[cell] += std::abs(speeds[dofs.dof(cell, k)]) / dofs.size();
  });
  return means;
}

}  // namespace

std::vector<Preconditioning> precondition_schur(const SystemMatrix& system, int constraint, int field,
                                                const FieldInverse& inverse, const Positions& at,
                                                const Supports& supports, const Recipe& recipe) {
  const std::vector<FunctionSpace> spaces = field_spaces(system.space());
  const FunctionSpace space = spaces[constraint].collapse();
  const CellCoefficients coefficients(system, field, constraint);
  const auto cells = coefficients.cells();
  const double area = coefficients.extent() * coefficients.extent();
  std::array<double, 2> totals{};
  auto& [reaction, diffusion] = totals;
  for (const CellIntegrals& cell : cells) {
    reaction += cell.volume * cell.reaction;
    diffusion += cell.volume * cell.diffusion;
  }
  system.place().ranks.reduce(totals, Reduction::sum);
  const double sign = (diffusion != 0 ? diffusion : reaction) < 0 ? -1 : 1;
  // Where one term vanishes, the other stands in at the scale at which that changes nothing.
  const auto coupling_over = [&](Index k, double coefficient, double least) {
    return -sign * cells[k].constraint * cells[k].multiplier / std::max(sign * coefficient, sign * least);
  };

  std::vector<Preconditioning> parts;
  const auto add_part = [&](const Function& weights, std::string_view model) {
    recipe.findings.reasons.push_back(
        concat("the Schur complement of field ", constraint, " acts like ", model));
    parts.push_back(precondition_form(system.derived()->model(space, weights, constraint), supports,
                                      NullSpace(space, {}, system.place()), system, recipe));
  };
  if (diffusion != 0) {
    const auto mass = [&](Index k) {
      const double least = 1e-3 * cells[k].reaction * std::pow(coefficients.width(k), 2);
      return std::array{coupling_over(k, cells[k].diffusion, least), 0.0};
    };
    add_part(coefficients.weights(1, mass), "its mass over the diffusion");
  }
  const auto add_laplacian = [&](const auto& resistance, std::string_view model) {
    const std::vector<std::uint8_t> open = open_cells(system, spaces[field], at);
    const auto laplacian = [&](Index k) {
      const double weight = coupling_over(k, resistance(k), cells[k].diffusion / area);
      return std::array{weight * (open[k] / std::pow(coefficients.width(k), 2) + 0.1 / area), weight};
    };
    add_part(coefficients.weights(2, laplacian), model);
  };
  // The longest wave has a second derivative of about 30 over the domain's area.
  if (diffusion == 0 || sign * reaction * area > 30 * sign * diffusion) {
    add_laplacian([&](Index k) { return cells[k].reaction; }, "its Laplacian over the reaction");
  } else if (recipe.variant == Recipe::Variant::fast &&
             spaces[field].element().fields().front().basis->lagrange) {
    const std::vector<double> mobility = mobilities(system, spaces[field], cells, inverse);
    const auto friction = [&](Index k) {
      // All the dofs of a cell in a corner may be fixed.
      const double on_one_cell = cells[k].reaction + cells[k].diffusion / std::pow(coefficients.width(k), 2);
      return sign * std::min(1 / mobility[k], 100 * std::abs(on_one_cell));
    };
    add_laplacian(friction, "its Laplacian over the walls' friction");
  }
  return parts;
}

}  // namespace weakform::solver
