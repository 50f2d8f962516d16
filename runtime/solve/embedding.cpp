#include <weakform/runtime/solve/embedding.hpp>

#include <numeric>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/cell_map.hpp>

namespace weakform::solver {
namespace {

const Basis& only_basis(const FunctionSpace& space) { return *space.element().fields().front().basis; }

/// What each dof of the target's reference element makes of each function of the source's.
class ReferenceWeights {
 public:
  /// `value(point, function, component)` is that of the image, at the target's points.
  template <class Value>
  ReferenceWeights(const Basis& target, int functions, Value value)
      : functions_(functions), weights_(static_cast<std::size_t>(target.size) * functions) {
    for (int i = 0; i < target.size; ++i)
      for (int j = 0; j < functions; ++j)
        for (std::size_t p = 0; p < target.points.size(); ++p)
          for (int c = 0; c < target.interpolation.components; ++c)
            weights_[i * functions + j] += target.interpolation(p, i, c) * value(p, j, c);
    for (double& weight : weights_)
      if (std::abs(weight) < 1e-11) weight = 0;
  }

  double operator()(int i, int j) const { return weights_[i * functions_ + j]; }

 private:
  int functions_;
  std::vector<double> weights_;
};

/// The matrix of the entries that `each_entry` gives to its argument, as (row, column, value).
template <class EachEntry>
Rows collect(Index num_rows, EachEntry each_entry) {
  std::vector<Offset> next(num_rows + 1);
  each_entry([&](Index row, Index, double) { ++next[row + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  if (constexpr Index most = std::numeric_limits<Index>::max(); next.back() > most)
    throw Error("interpolation from an auxiliary space has ", next.back(),
                " entries, and solvers can index at most ", most, ". Use a coarser mesh, or more ranks.");
  Rows rows{Positions(next.size()), Positions(next.back()), Array<double>(next.back())};
  std::ranges::copy(next, rows.starts.overwrite().begin());
  const auto columns = rows.columns.overwrite();
  const auto values = rows.values.overwrite();
  each_entry([&](Index row, Index column, double value) {
    columns[next[row]] = column;
    values[next[row]++] = value;
  });
  return rows;
}

/// Way w into the target's dof i on a cell is the sum over k of `mix(cell, i)[w][k]` times `parts[k]`.
template <class Mix>
Embeddings embed(const FunctionSpace& from, const FunctionSpace& target, const Positions& fixed_target,
                 int ways, const std::vector<ReferenceWeights>& parts, Mix mix) {
  const DofMap &source_map = from.dofmap(), &target_map = target.dofmap();
  const CellDofs source_dofs(from), target_dofs(target);
  // The images are conforming, so any cell that has a dof will do.
  std::vector<std::pair<Index, int>> homes(target_map.size());
  for (Index cell = 0, cells = from.mesh().num_cells(); cell < cells; ++cell)
    for (int i = 0; i < target_dofs.size(); ++i) homes[target_dofs.dof(cell, i)] = {cell, i};
  std::vector<Jacobian> mixes(homes.size());
  for_each_index(std::ssize(homes),
                 [&](Offset dof) { mixes[dof] = mix(homes[dof].first, homes[dof].second); });

  std::vector<std::vector<int>> reached(target_dofs.size());
  for (int i = 0; i < target_dofs.size(); ++i)
    for (int j = 0; j < source_dofs.size(); ++j)
      if (std::ranges::any_of(parts, [&](const ReferenceWeights& part) { return part(i, j) != 0; }))
        reached[i].push_back(j);

  std::vector<double> is_fixed(source_map.size());
  for (const Index dof : fixed_target.read())
    for (const int j : reached[homes[dof].second]) is_fixed[source_dofs.dof(homes[dof].first, j)] = 1;
  source_map.halo->add_to_owners(is_fixed);
  source_map.halo->update(is_fixed);
  std::vector<Index> fixed;
  for (Index dof = 0; dof < source_map.owned_size(); ++dof)
    if (is_fixed[dof] > 0) fixed.push_back(dof);

  Embeddings result{from, Positions(fixed), {}};
  for (int way = 0; way < ways; ++way) {
    const auto entries_in_rows = [&](Index num_rows, auto use) {
      for (Index row = 0; row < num_rows; ++row) {
        const auto [cell, i] = homes[row];
        for (const int j : reached[i]) {
          double weight = 0;
          for (std::size_t k = 0; k < parts.size(); ++k) weight += mixes[row][way][k] * parts[k](i, j);
          if (const Index column = source_dofs.dof(cell, j); weight != 0 && is_fixed[column] == 0)
            use(row, column, weight * target_dofs.sign(cell, i) * source_dofs.sign(cell, j));
        }
      }
    };
    const auto each_entry = [&](auto use) { entries_in_rows(target_map.owned_size(), use); };
    const auto each_transposed = [&](auto use) {
      entries_in_rows(target_map.size(), [&](Index row, Index column, double weight) {
        if (column < source_map.owned_size()) use(column, row, weight);
      });
    };
    result.pairs.push_back(
        {collect(target_map.owned_size(), each_entry), collect(source_map.owned_size(), each_transposed)});
  }
  return result;
}

}  // namespace

Embeddings embed_components(const FunctionSpace& scalars, const FunctionSpace& target,
                            const Positions& fixed) {
  const Basis &basis = only_basis(target), &source = only_basis(scalars);
  const int dimension = target.mesh().tdim();
  const Tabulation values = source.tabulate(basis.points);
  std::vector<ReferenceWeights> along;
  for (int axis = 0; axis < dimension; ++axis)
    along.emplace_back(basis, source.size,
                       [&](std::size_t p, int j, int c) { return c == axis ? values(p, j) : 0; });

  // Piola's map is taken at the centre of each dof's points, which is exact where the cell is affine.
  std::vector<ReferencePoint> centres(basis.size);
  for (int i = 0; i < basis.size; ++i) {
    double total = 0;
    for (std::size_t p = 0; p < basis.points.size(); ++p)
      for (int c = 0; c < dimension; ++c) {
        const double weight = std::abs(basis.interpolation(p, i, c));
        total += weight;
        for (int axis = 0; axis < dimension; ++axis) centres[i][axis] += weight * basis.points[p][axis];
      }
    for (double& coordinate : centres[i]) coordinate /= total;
  }
  const CellMap map(target.mesh().geometry(), centres);
  const CellNodes nodes(target.mesh());
  return embed(scalars, target, fixed, dimension, along, [&](Index cell, int i) {
    const Piola piola(basis.mapping, map.jacobian(nodes, cell, i), dimension, dimension);
    Jacobian axes{};
    for (int axis = 0; axis < dimension; ++axis) {
      axes[axis][axis] = 1;
      piola.pull_back(axes[axis]);
    }
    return axes;
  });
}

Embeddings embed_derivative(const FunctionSpace& potentials, const FunctionSpace& target,
                            const Positions& fixed) {
  const Basis &basis = only_basis(target), &source = only_basis(potentials);
  const int dimension = target.mesh().tdim();
  std::vector<Tabulation> d;
  for (int axis = 0; axis < dimension; ++axis)
    d.push_back(source.tabulate(basis.points, {axis == 0, axis == 1, axis == 2}));
  // These derivatives commute with Piola's maps, so the reference cell's serve for all.
  const ReferenceWeights weights(basis, source.size, [&](std::size_t p, int j, int c) {
    if (basis.mapping == Mapping::covariant) return d[c](p, j);
    if (dimension == 2) return c == 0 ? d[1](p, j) : -d[0](p, j);
    const int next = (c + 1) % 3, last = (c + 2) % 3;
    return d[next](p, j, last) - d[last](p, j, next);
  });
  return embed(potentials, target, fixed, 1, {weights}, [](Index, int) { return Jacobian{Vec3{{1, 0, 0}}}; });
}

}  // namespace weakform::solver
