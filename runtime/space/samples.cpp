#include <weakform/runtime/space/samples.hpp>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/ranks.hpp>

namespace weakform {
namespace {

/// Where each of these points is in `all`, which gains those that it lacks.
std::vector<int> merge_points(std::span<const ReferencePoint> points, std::vector<ReferencePoint>& all) {
  constexpr double rounding = 1e-14;
  std::vector<int> places;
  for (const ReferencePoint& point : points) {
    const auto same = [&](const ReferencePoint& other) {
      return largest_entry(Vec3{point} - Vec3{other}) < rounding;
    };
    places.push_back(static_cast<int>(std::ranges::find_if(all, same) - all.begin()));
    if (places.back() == std::ssize(all)) all.push_back(point);
  }
  return places;
}

Functionals functionals_of(const Mesh& mesh, const Element& element) {
  std::vector<ReferencePoint> points;
  std::vector<std::vector<Functionals::Term>> terms;
  int first_component = 0;
  for (const Field& field : element.fields()) {
    const Tabulation& weights = field.basis->interpolation;
    const std::vector<int> places = merge_points(field.basis->points, points);
    for (int dof = 0; dof < field.num_dofs(); ++dof) {
      const auto held = std::ranges::find(field.copy_of, dof % field.copies) - field.copy_of.begin();
      auto& sum = terms.emplace_back();
      for (std::size_t p = 0; p < places.size(); ++p)
        for (int c = 0; c < weights.components; ++c)
          if (const double weight = weights(p, dof / field.copies, c); weight != 0)
            sum.push_back({places[p], first_component + static_cast<int>(held) + c, weight});
    }
    first_component += size_of(field.value_shape(mesh.gdim()));
  }
  return {points, terms, CellMap(mesh.geometry(), points)};
}

}  // namespace

Samples::Samples(const FunctionSpace& space, const InterpolationPlan& plan)
    : space_(space),
      plan_(plan),
      functionals_(space.dofmap().source.derived<Functionals>(
          space.path(), [&] { return functionals_of(space.mesh(), space.element()); })),
      cells_(plan.cells.read()),
      starts_(cells_.size() + 1) {
  const auto& terms = functionals_->terms;
  const auto targets = plan.targets.read();
  const Offset width = std::ssize(functionals_->points);
  Unset<std::uint8_t> needed = filled<std::uint8_t>(std::ssize(cells_) * width, 0);
  for_each_index(std::ssize(cells_), [&](Offset i) {
    for (std::size_t k = 0; k < terms.size(); ++k)
      if (targets[i * terms.size() + k] >= 0)
        for (const auto& term : terms[k]) needed[i * width + term.point] = 1;
  });
  const RunningSum samples(std::ssize(cells_), [&](Offset i) {
    return std::ranges::count(std::span(needed).subspan(i * width, width), 1);
  });
  points_.resize(starts_.back() = samples.total());
  samples.for_each([&](Offset i, Offset sample) {
    starts_[i] = sample;
    for (int point = 0; point < width; ++point)
      if (needed[i * width + point]) points_[sample++] = point;
  });
}

std::vector<double> Samples::coordinates() const {
  const CellNodes nodes(space_.mesh());
  const int gdim = space_.mesh().gdim();
  std::vector<double> coordinates(gdim * size());
  for_each([&](Index cell, int point, std::size_t sample) {
    const Vec3 x = functionals_->map.position(nodes, cell, point);
    for (int axis = 0; axis < gdim; ++axis) coordinates[axis * size() + sample] = x[axis];
  });
  return coordinates;
}

std::vector<Probe> Samples::probes(bool from_inside) const {
  // On a facet the way leads mostly along it, which is all that a mesh of the boundary can tell.
  constexpr double off_the_facet = 1e-3;
  const CellNodes nodes(space_.mesh());
  const Cell kind = space_.mesh().cell();
  const auto sides = plan_.sides ? plan_.sides->read() : std::span<const kernel::Sides>();
  std::vector<Probe> probes(size());
  for_each_index(std::ssize(cells_), [&, centre = centre_of(kind)](Offset i) {
    const Vec3 middle = sides.empty() ? centre : centre_of(kind, sides[i].facet[0]);
    const Vec3 aim = middle + off_the_facet * (centre - middle);
    for (std::size_t sample = starts_[i]; sample < starts_[i + 1]; ++sample) {
      const int point = points_[sample];
      probes[sample].x = functionals_->map.position(nodes, cells_[i], point);
      if (from_inside)
        probes[sample].towards =
            functionals_->map.jacobian(nodes, cells_[i], point) * (aim - Vec3{functionals_->points[point]});
    }
  });
  return probes;
}

void Samples::pull_back(std::span<double> values) const {
  const int tdim = space_.mesh().tdim();
  const int gdim = space_.mesh().gdim();
  for (const Field& field : space_.element().fields()) {
    const int components = size_of(field.value_shape(gdim));
    const Mapping mapping = field.basis->mapping;
    if (mapping != Mapping::identity) {
      const CellNodes nodes(space_.mesh());
      for_each([&](Index cell, int point, std::size_t sample) {
        std::array<double, 9> value{};
        for (int c = 0; c < components; ++c) value[c] = values[c * size() + sample];
        Piola(mapping, functionals_->map.jacobian(nodes, cell, point), tdim, gdim).pull_back(value);
        for (int c = 0; c < components; ++c) values[c * size() + sample] = value[c];
      });
    }
    values = values.subspan(components * size());
  }
}

std::vector<double> Samples::dofs_from(std::span<const double> values) const {
  const auto& terms = functionals_->terms;
  const auto targets = plan_.targets.read();
  std::vector<double> dofs(targets.size());
  std::vector<std::size_t> sample_at(functionals_->points.size());
#pragma omp parallel for schedule(static) firstprivate(sample_at) if (size() > worth_threads)
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    for (std::size_t sample = starts_[i]; sample < starts_[i + 1]; ++sample)
      sample_at[points_[sample]] = sample;
    for (std::size_t k = 0, entry = i * terms.size(); k < terms.size(); ++k, ++entry)
      if (targets[entry] >= 0)
        for (const auto& [point, component, weight] : terms[k])
          dofs[entry] += weight * values[component * size() + sample_at[point]];
  }
  return dofs;
}

void Samples::refuse(std::size_t entry, double value) const {
  const auto& terms = functionals_->terms;
  const auto& sum = terms[entry % terms.size()];
  const Vec3 x =
      functionals_->map.position(CellNodes(space_.mesh()), cells_[entry / terms.size()], sum[0].point);
  throw FormError("the value to interpolate is ", std::isnan(value) ? "NaN" : "infinite",
                  sum.size() == 1 ? " at" : " near", " the point (",
                  join(std::span(x).first(space_.mesh().gdim())), "). It must be finite wherever ",
                  space_.element().name(), " reads it.");
}

void Samples::interpolate(std::vector<double> values, Array<double>& out) const {
  pull_back(values);
  const std::vector<double> dofs = dofs_from(values);
  const auto bad = first_where(std::ssize(dofs), [&](Offset entry) { return !std::isfinite(dofs[entry]); });
  space_.mesh().ranks().together([&] {
    if (bad < std::ssize(dofs)) refuse(bad, dofs[bad]);
  });
  set_targets(plan_, dofs, out);
}

void set_targets(const InterpolationPlan& plan, std::span<const double> dofs, Array<double>& out) {
  const auto targets = plan.targets.read();
  const auto signs = plan.signs.read();
  const auto values = plan.whole ? out.overwrite() : out.modify();
#pragma omp parallel for schedule(static) if (targets.size() > worth_threads)
  for (std::size_t entry = 0; entry < targets.size(); ++entry)
    if (targets[entry] >= 0)
      values[targets[entry]] = signs.empty() ? dofs[entry] : signs[entry] * dofs[entry];
}

}  // namespace weakform
