#include <weakform/runtime/solve/mass.hpp>

#include <weakform/runtime/solve/fields.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/cell_map.hpp>

namespace weakform::solver {
namespace {

/// The mass matrix of one basis on each cell.
class CellMass {
 public:
  CellMass(const Mesh& mesh, const Basis& basis)
      : basis_(basis),
        tdim_(mesh.tdim()),
        gdim_(mesh.gdim()),
        affine_(is_simplex(mesh.cell()) && mesh.degree() == 1),
        rule_(basis.rule ? basis.rule->scheme.on_cell(mesh.cell(), basis.rule->degree)
                         : cell_quadrature(mesh.cell(),
                                           2 * basis.degree + (affine_ ? 0 : tdim_ * mesh.degree() - 1))),
        table_(basis.tabulate(rule_.points)),
        map_(mesh.geometry(), rule_.points),
        nodes_(mesh),
        entries_(static_cast<std::size_t>(basis.size) * basis.size) {}

  /// Moves to a cell, and gives the factor by which to multiply the entries.
  double visit(Index cell) {
    const bool all_alike = affine_ && basis_.mapping == Mapping::identity;
    if (all_alike && first_volume_ > 0) return volume_at(map_.jacobian(nodes_, cell, 0)) / first_volume_;
    std::ranges::fill(entries_, 0.0);
    const int width = size_of(basis_.value_shape(gdim_));
    std::vector<std::array<double, 9>> values(basis_.size);
    for (int p = 0; p < std::ssize(rule_.points); ++p) {
      const Jacobian J = map_.jacobian(nodes_, cell, p);
      first_volume_ = volume_at(J);
      for (int i = 0; i < basis_.size; ++i) {
        for (int c = 0; c < table_.components; ++c) values[i][c] = table_(p, i, c);
        if (basis_.mapping != Mapping::identity)
          Piola(basis_.mapping, J, tdim_, gdim_).push_forward(values[i]);
      }
      for (int i = 0; i < basis_.size; ++i)
        for (int j = 0; j < basis_.size; ++j)
          for (int c = 0; c < width; ++c)
            entries_[i * basis_.size + j] += rule_.weights[p] * first_volume_ * values[i][c] * values[j][c];
    }
    return 1;
  }

  double operator()(int i, int j) const { return entries_[i * basis_.size + j]; }

 private:
  [[nodiscard]] double volume_at(const Jacobian& J) const { return length(oriented_volume(J, tdim_)); }

  const Basis& basis_;
  int tdim_, gdim_;
  bool affine_;
  Quadrature rule_;
  Tabulation table_;
  CellMap map_;
  CellNodes nodes_;
  std::vector<double> entries_;
  double first_volume_ = 0;
};

}  // namespace

std::vector<Values> mass_times(const FunctionSpace& space, std::span<const Values> vectors) {
  std::vector<Values> whole, products;
  std::vector<std::pair<std::span<const double>, std::span<double>>> pairs;
  for (In vector : vectors) {
    Array<double> product(space.dofmap().size());
    product.zero();
    pairs.emplace_back(whole.emplace_back(with_ghosts(space, vector)).array().read(), product.modify());
    products.emplace_back(space, product, vector.place());
  }
  for (const FunctionSpace& part : field_spaces(space)) {
    const Field& field = part.element().fields().front();
    const CellDofs dofs(part);
    const Mesh& mesh = part.mesh();
    CellMass mass(mesh, *field.basis);
    if (field.basis->global) {
      double volume = 0;
      for (Index cell = 0; cell < mesh.layers().owned; ++cell) {
        const double factor = mass.visit(cell);
        volume += factor * mass(0, 0);
      }
      volume = mesh.ranks().sum(volume);
      for (const Index dof : part.collapse_map())
        for (const auto& [x, y] : pairs) y[dof] = volume * x[dof];
      continue;
    }
    std::vector<double> local(field.basis->size);
    for (Index cell = 0; cell < mesh.layers().assembled; ++cell) {
      const double factor = mass.visit(cell);
      for (int copy = 0; copy < field.copies; ++copy) {
        // A symmetric tensor stores two of its components as one.
        const double weight =
            factor *
            std::max<Offset>(std::ranges::count(field.copy_of, copy - copy % field.numbers_in_a_value()), 1);
        for (const auto& [x, y] : pairs) {
          for (int j = 0, k = copy; j < std::ssize(local); ++j, k += field.copies)
            local[j] = weight * dofs.sign(cell, k) * x[dofs.dof(cell, k)];
          for (int i = 0, k = copy; i < std::ssize(local); ++i, k += field.copies) {
            double sum = 0;
            for (int j = 0; j < std::ssize(local); ++j) sum += mass(i, j) * local[j];
            y[dofs.dof(cell, k)] += dofs.sign(cell, k) * sum;
          }
        }
      }
    }
  }
  return products;
}

}  // namespace weakform::solver
