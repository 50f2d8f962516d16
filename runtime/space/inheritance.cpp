#include <weakform/runtime/space/inheritance.hpp>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/mesh/ancestry.hpp>
#include <weakform/runtime/space/evaluation.hpp>
#include <weakform/runtime/space/ghosts.hpp>
#include <weakform/runtime/space/samples.hpp>

namespace weakform {
namespace {

Unset<double> evaluate_in_cells(const Function& function, std::span<const CellPoint> points) {
  constexpr std::size_t held_at_once = 1 << 16;
  Unset<double> values;
  values.reserve(points.size() * size_of(function.space().value_shape()));
  std::vector<Location> locations;
  for (; !points.empty(); points = points.subspan(locations.size())) {
    locations.clear();
    for (const auto& [cell, point] : points.first(std::min(held_at_once, points.size())))
      locations.push_back({cell, point});
    const std::vector<double> some = evaluate(function, locations);
    values.insert(values.end(), some.begin(), some.end());
  }
  return values;
}

}  // namespace

std::optional<std::vector<double>> inherited_values(const Function& function, const Samples& samples) {
  const Descent descent(samples.space().mesh(), function.space().mesh());
  if (!descent.is_nested()) return std::nullopt;
  const Activity timed("read parent cells");
  update_ghosts(function);

  Unset<CellPoint> points(samples.size());
  samples.for_each([&](Index cell, int point, std::size_t sample) {
    points[sample] = {cell, Vec3{samples.functionals().points[point]}};
  });
  const int width = size_of(function.space().value_shape());
  const Unset<double> found =
      descent.ask(std::move(points), width, std::bind_front(evaluate_in_cells, std::cref(function)));

  std::vector<double> values(found.size());
  for_each_index(static_cast<Offset>(samples.size()), [&](Offset sample) {
    for (int c = 0; c < width; ++c) values[c * samples.size() + sample] = found[sample * width + c];
  });
  return values;
}

}  // namespace weakform
