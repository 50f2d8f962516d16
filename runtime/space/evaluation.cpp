#include <weakform/runtime/space/evaluation.hpp>

#include <optional>
#include <utility>

#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/inheritance.hpp>
#include <weakform/runtime/space/probing.hpp>
#include <weakform/runtime/space/samples.hpp>

namespace weakform {
namespace {

bool has_rule(const Field& field) { return field.basis->rule.has_value(); }

/// By distance in space, where the cell is taken to be straight.
std::vector<ReferencePoint> nearest_points(const Mesh& mesh, const CellNodes& nodes, const Basis& basis,
                                           std::span<const Location> locations) {
  std::vector<ReferencePoint> points;
  for (const Location& location : locations) {
    Jacobian J{};
    for (int axis = 0; axis < mesh.tdim(); ++axis)
      J[axis] =
          nodes(location.cell, is_simplex(mesh.cell()) ? axis + 1 : 1 << axis) - nodes(location.cell, 0);
    points.push_back(std::ranges::min(basis.points, {}, [&](const ReferencePoint& point) {
      return length(J * (Vec3{point} - Vec3{location.point}));
    }));
  }
  return points;
}

/// What it takes to evaluate the functions of a space at some reference points.
struct Tables {
  /// `instead` gives the points for a quadrature element, unless those are its own already.
  Tables(const FunctionSpace& space, std::span<const ReferencePoint> points,
         const std::function<std::vector<ReferencePoint>(const Basis&)>& instead = {}) {
    for (const Field& field : space.element().fields()) {
      bases.push_back(instead && has_rule(field) ? field.basis->tabulate(instead(*field.basis))
                                                 : field.basis->tabulate(points));
      if (field.basis->mapping != Mapping::identity && !map) map.emplace(space.mesh().geometry(), points);
    }
  }

  /// For each field.
  std::vector<Tabulation> bases;
  std::optional<CellMap> map;
};

/// Each thread needs its own copy.
class Evaluator {
 public:
  explicit Evaluator(const Function& function)
      : fields_(function.space().element().fields()),
        dofs_(function.space()),
        values_(function.values().read()),
        nodes_(function.space().mesh()),
        tdim_(function.space().mesh().tdim()),
        gdim_(function.space().mesh().gdim()),
        cell_values_(dofs_.size()),
        value_(size_of(function.space().value_shape())) {
    for (const Field& field : fields_) sizes_.push_back(size_of(field.value_shape(gdim_)));
  }

  /// Valid until the next call.
  std::span<const double> operator()(const Tables& tables, Index cell, int point) {
    if (std::exchange(cell_, cell) != cell)
      for (int k = 0; k < dofs_.size(); ++k)
        cell_values_[k] = dofs_.sign(cell, k) * values_[dofs_.dof(cell, k)];

    std::span<double> value = value_;
    for (std::size_t f = 0; f < fields_.size(); ++f) {
      combine(fields_[f], tables.bases[f], point, value);
      if (const Mapping mapping = fields_[f].basis->mapping; mapping != Mapping::identity)
        Piola(mapping, tables.map->jacobian(nodes_, cell, point), tdim_, gdim_).push_forward(value);
      value = value.subspan(sizes_[f]);
    }
    return value_;
  }

 private:
  /// The field's value on the reference cell. Either it has one copy, or its basis has one component.
  void combine(const Field& field, const Tabulation& basis, int point, std::span<double> value) const {
    for (std::size_t held = 0; held < field.copy_of.size(); ++held)
      for (int c = 0; c < basis.components; ++c) {
        const double* dofs = &cell_values_[field.first_dof + field.copy_of[held]];
        double sum = 0;
        for (int k = 0; k < basis.functions; ++k) sum += dofs[k * field.copies] * basis(point, k, c);
        value[held + c] = sum;
      }
  }

  std::span<const Field> fields_;
  /// Of each field's value.
  std::vector<int> sizes_;
  CellDofs dofs_;
  std::span<const double> values_;
  CellNodes nodes_;
  int tdim_, gdim_;
  /// The cell whose dofs are in `cell_values_`.
  Index cell_ = -1;
  std::vector<double> cell_values_;
  std::vector<double> value_;
};

std::vector<double> transposed(std::span<const double> matrix, std::size_t rows, std::size_t columns) {
  std::vector<double> result(matrix.size());
  for (std::size_t i = 0; i < rows; ++i)
    for (std::size_t j = 0; j < columns; ++j) result[j * rows + i] = matrix[i * columns + j];
  return result;
}

}  // namespace

void require_values_everywhere(const FunctionSpace& space, std::string_view reader) {
  if (std::ranges::any_of(space.element().fields(), has_rule))
    throw FormError("a function of ", space.element().name(),
                    " has values only at the points of its rule, so ", reader,
                    " cannot read it. Project it into a DG space first.");
}

std::vector<double> evaluate(const Function& function, std::span<const Location> locations) {
  constexpr std::size_t batch = 256;  // points whose tables are held at once
  const std::size_t components = size_of(function.space().value_shape());
  std::vector<double> values(locations.size() * components);
  Evaluator value_at(function);
  const Mesh& mesh = function.space().mesh();
  const CellNodes nodes(mesh);
#pragma omp parallel for schedule(static) firstprivate(value_at) if (locations.size() > 8 * batch)
  for (std::size_t first = 0; first < locations.size(); first += batch) {
    const auto some = locations.subspan(first, std::min(batch, locations.size() - first));
    std::vector<ReferencePoint> points;
    for (const Location& location : some) points.push_back(location.point);
    const Tables tables(function.space(), points,
                        [&](const Basis& basis) { return nearest_points(mesh, nodes, basis, some); });
    for (int p = 0; p < std::ssize(some); ++p)
      std::ranges::copy(value_at(tables, some[p].cell, p), &values[(first + p) * components]);
  }
  return values;
}

std::vector<double> evaluate(const Function& function, const Samples& samples) {
  const Mesh& mesh = function.space().mesh();
  const std::size_t components = size_of(function.space().value_shape());
  const std::size_t count = samples.size();
  if (mesh != samples.space().mesh()) {
    if (std::ranges::none_of(samples.space().element().fields(), has_rule))
      require_values_everywhere(function.space(),
                                concat(samples.space().element().name(), " on another mesh"));
    if (auto inherited = inherited_values(function, samples)) return std::move(*inherited);
    const auto jumps = [](const Field& field) { return !field.basis->continuous; };
    const bool from_inside = std::ranges::any_of(function.space().element().fields(), jumps);
    return transposed(evaluate_extended(function, samples.probes(from_inside)), count, components);
  }

  const auto tables = samples.space().dofmap().source.derived<Tables>(
      std::pair(samples.space().path(), function.space().element()),
      [&] { return Tables(function.space(), samples.functionals().points); });
  std::vector<double> values(components * count);
  samples.for_each([&, value_at = Evaluator(function)](Index cell, int point, std::size_t sample) mutable {
    const auto value = value_at(*tables, cell, point);
    for (std::size_t c = 0; c < components; ++c) values[c * count + sample] = value[c];
  });
  return values;
}

}  // namespace weakform
