#include <weakform/compiler/language/meshes.hpp>

#include <algorithm>

#include <weakform/compiler/language/traverse.hpp>

namespace weakform {
namespace {

bool holds(const Domain& outer, const Domain& inner) {
  return outer == inner || (inner.parent && holds(outer, *inner.parent));
}

Domain implied_domain(Entity entity, std::vector<Domain> meshes) {
  const auto of_facets = std::ranges::find_if(meshes, &Domain::is_of_facets);
  if (of_facets != meshes.end() && entity == Entity::cell) return *of_facets;
  if (!std::ranges::all_of(meshes, &Domain::is_of_facets))
    std::erase_if(meshes, [](const Domain& mesh) { return mesh.is_of_facets(); });
  const Domain* common = &meshes.front();
  for (const Domain& mesh : meshes)
    while (!holds(*common, mesh)) common = common->parent.get();
  return *common;
}

}  // namespace

Measure on_its_meshes(Measure measure, const Scalar& integrand, const Context& context) {
  const Domain& located = context.located->domain.value();
  if (!context.spans_meshes) return located.parent && !measure.domain ? measure.on(located) : measure;

  std::vector<Domain> meshes, of_coordinates;
  for (const Scalar& node : post_order(integrand)) {
    const Terminal* terminal = node.terminal();
    if (!terminal || terminal->symbol->kind == Kind::constant) continue;
    const Domain& mesh = domain_of(*terminal);
    const bool anywhere = terminal->symbol->kind == Kind::coordinate ||
                          (terminal->symbol->element && basis_of(*terminal).global);
    (anywhere ? of_coordinates : meshes).push_back(mesh);
    const std::pair place(mesh, mesh.is_of_facets() ? Side::none : terminal->side);
    if (mesh.parent && terminal->symbol->kind != Kind::coordinate &&
        std::ranges::count(measure.within, place) == 0)
      measure.within.push_back(place);
  }
  if (meshes.empty()) meshes = of_coordinates;
  if (!measure.domain)
    measure.domain = meshes.empty() ? located : implied_domain(measure.entity, std::move(meshes));
  std::erase_if(measure.within, [&](const auto& place) { return place.first == *measure.domain; });
  return measure;
}

bool same_on_both_sides(const Terminal& terminal) {
  const Symbol& symbol = *terminal.symbol;
  if (symbol.kind == Kind::constant || symbol.kind == Kind::facet_jacobian_determinant ||
      (symbol.kind >= Kind::facet_area && symbol.kind <= Kind::max_facet_edge))
    return true;
  if (!symbol.element) return false;
  const Basis& basis = basis_of(terminal);
  return basis.global ||
         (terminal.order() == 0 && basis.continuous && (!terminal.pin || terminal.pin->on_facet));
}

}  // namespace weakform
