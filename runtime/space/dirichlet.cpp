#include <weakform/runtime/space/dirichlet.hpp>

#include <cmath>

#include <weakform/core/facet_closure.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/mesh/selection.hpp>
#include <weakform/runtime/space/slip.hpp>

namespace weakform {
namespace {

constexpr const char* on_boundary = "on_boundary";

/// Collective. Each facet counts on the rank that owns its first cell, which sees what is on its other side.
bool any_of_all_ranks(const Mesh& mesh, std::span<const Index> facets) {
  const auto is_ours = [sides = mesh.facets(), owned = mesh.layers().owned](Index f) {
    return sides[f].first.cell < owned;
  };
  return mesh.ranks().any(std::ranges::any_of(facets, is_ours));
}

void require_dofs_on_facets(const Element& element) {
  const auto has_some = [](const Field& field) { return !functions_on_facet(*field.basis, 0).empty(); };
  if (std::ranges::none_of(element.fields(), has_some))
    throw MeshError("the condition fixes nothing, because the space ", element.name(),
                    " has no dofs on facets. Impose it weakly, with a term in ds, or select nodes by a ",
                    "predicate with pointwise=True.");
}

std::vector<Index> some_facets_tagged(const Mesh& mesh, std::span<const Tag> where) {
  std::vector<Index> facets = mesh.tagged_facets(where);
  if (any_of_all_ranks(mesh, facets)) return facets;

  if (where.empty()) throw MeshError("the condition fixes nothing, because its list of tags is empty.");
  std::vector<std::string> names;
  for (const Tag& tag : where) names.push_back(describe(tag));
  throw MeshError("the condition fixes nothing, because no facet has the tag ", join(names, " or "), ".",
                  std::ranges::count(where, Tag(on_boundary)) > 0
                      ? " This mesh is closed: fix a node with pointwise=True."
                      : "");
}

std::vector<Index> exterior_facets_where(const Mesh& mesh, const PointPredicate& where) {
  std::vector<Index> facets = entities_where(mesh, mesh.tdim() - 1, where);
  const auto sides = mesh.facets();
  std::erase_if(facets, [&](Index facet) { return !sides[facet].exterior(); });
  if (!any_of_all_ranks(mesh, facets))
    throw MeshError("the condition fixes nothing, because no boundary facet has all its vertices where the ",
                    "predicate holds. Compare coordinates with a tolerance. For single nodes, pass ",
                    "pointwise=True; for interior facets, mark them and give their tag.");
  return facets;
}

InterpolationPlan plan_at_nodes(const FunctionSpace& space, const PointPredicate& where) {
  for (const Field& field : space.element().fields())
    if (!field.basis->nodal)
      throw FormError("a pointwise condition selects nodes, but the dofs of ", field.basis->name,
                      " are not values at points. Select facets instead.");

  const auto indicator = [&](const Points& x, std::span<double> values) {
    std::vector<std::uint8_t> chosen(x.size());
    where(x, chosen);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = chosen[i % chosen.size()];
  };
  Function selected(space.whole());
  const auto everywhere = interpolation_plan(space);
  Interpolant{indicator}(space, *everywhere, selected.values());

  const auto chosen = selected.values().read().first(space.dofmap().owned_size());
  InterpolationPlan plan = plan_in_cells(space, everywhere->cells.read(), [&](Index dof) {
    return dof < std::ssize(chosen) && chosen[dof] != 0;
  });
  if (!space.mesh().ranks().any(!plan.cells.empty()))
    throw MeshError("the condition fixes nothing, because the predicate holds at no node of ",
                    space.element().name(), ". Compare coordinates with a tolerance.");
  return plan;
}

InterpolationPlan plan_on_some_facets(const FunctionSpace& space, std::span<const Index> facets) {
  require_dofs_on_facets(space.element());
  return plan_on_facets(space, facets);
}

std::vector<Index> sorted_once(std::vector<Index> facets) {
  std::ranges::sort(facets);
  facets.erase(std::ranges::unique(facets).begin(), facets.end());
  return facets;
}

void require_slip_possible(const FunctionSpace& space, const Wall& wall) {
  const Mesh& mesh = space.mesh();
  const Field& field = space.element().fields().front();
  if (space.element().is_mixed() || field.shape != Shape{mesh.gdim()} || !field.basis->nodal)
    throw FormError("a slip condition is for a Lagrange space with a component for each axis, and this is ",
                    space.element().name(), ". ",
                    space.element().is_mixed() ? "Give the part that holds the vector, as in W.sub(0)."
                                               : "In H(div), a DirichletBC fixes the normal component.");
  if (functions_on_facet(*field.basis, 0).empty())
    throw MeshError("the condition fixes nothing, because the space ", space.element().name(),
                    " has no dofs on facets. Impose it weakly, with a term in ds.");
  if (!(wall.angle >= 0 && wall.angle < 180))
    throw FormError("the angle of a slip condition is in degrees, from 0 up to 180, and ", wall.angle,
                    " is not.");
  const auto is_interior = [sides = mesh.facets()](Index facet) { return !sides[facet].exterior(); };
  if (mesh.ranks().any(std::ranges::any_of(wall.facets, is_interior)))
    throw MeshError(
        "a slip condition is for exterior facets, and some of these are interior, where no normal "
        "points outward. Give a tag that holds only the boundary.");
}

}  // namespace

struct DirichletBC::State {
  State(FunctionSpace constrained, Interpolant given, InterpolationPlan selection,
        std::vector<Tag> followed = {})
      : space(std::move(constrained)), value(std::move(given)), tags(std::move(followed)) {
    take(std::move(selection));
    // A value of the wrong shape is refused where the user wrote it, and not in a later solve.
    InterpolationPlan no_cells;
    if (plan.sides) no_cells.sides.emplace();
    Array<double> nothing;
    value(space, no_cells, nothing);
  }

  State(FunctionSpace constrained, Wall given, std::vector<Tag> followed = {})
      : space(std::move(constrained)),
        value(given.value),
        tags(std::move(followed)),
        tags_version(space.mesh().tags_version()),
        wall(std::move(given)) {
    require_slip_possible(space, *wall);
    plan.sides.emplace();
    Array<double> nothing;
    value(space.sub(0), plan, nothing);
  }

  void take(InterpolationPlan selection) {
    plan = std::move(selection);
    const auto targets = plan.targets.modify();
    dofs.clear();
    std::ranges::copy_if(targets, std::back_inserter(dofs), [](Index target) { return target >= 0; });
    std::ranges::sort(dofs);
    for (Index& target : targets)
      if (target >= 0) target = static_cast<Index>(std::ranges::lower_bound(dofs, target) - dofs.begin());
    tags_version = space.mesh().tags_version();
  }

  /// Tags only grow, so there is nothing to refuse, and no rank has to ask another.
  const State& current() {
    if (tags.empty() || tags_version == space.mesh().tags_version()) return *this;
    if (wall) {
      wall->facets = sorted_once(space.mesh().tagged_facets(tags));
      tags_version = space.mesh().tags_version();
    } else {
      take(plan_on_facets(space, space.mesh().tagged_facets(tags)));
    }
    return *this;
  }

  FunctionSpace space;
  Interpolant value;
  std::vector<Tag> tags;
  std::uint64_t tags_version = 0;
  /// Its targets are positions in `dofs`.
  InterpolationPlan plan;
  std::vector<Index> dofs;
  std::optional<Wall> wall;
};

DirichletBC::DirichletBC(const FunctionSpace& space, Interpolant value, const Tag& where)
    : DirichletBC(space, std::move(value), std::vector{where}) {}

DirichletBC::DirichletBC(const FunctionSpace& space, Interpolant value, const std::vector<Tag>& where)
    : state_(std::make_shared<State>(space, std::move(value),
                                     plan_on_some_facets(space, some_facets_tagged(space.mesh(), where)),
                                     where)) {}

DirichletBC::DirichletBC(const FunctionSpace& space, Interpolant value, const PointPredicate& where,
                         bool pointwise)
    : state_(std::make_shared<State>(
          space, std::move(value),
          pointwise ? plan_at_nodes(space, where)
                    : plan_on_some_facets(space, exterior_facets_where(space.mesh(), where)))) {}

SlipBC::SlipBC(const FunctionSpace& space, const Tag& where, Interpolant value, double angle)
    : SlipBC(space, std::vector{where}, std::move(value), angle) {}

SlipBC::SlipBC(const FunctionSpace& space, const std::vector<Tag>& where, Interpolant value, double angle)
    : DirichletBC(std::make_shared<State>(
          space, Wall{sorted_once(some_facets_tagged(space.mesh(), where)), std::move(value), angle},
          where)) {}

SlipBC::SlipBC(const FunctionSpace& space, const PointPredicate& where, Interpolant value, double angle)
    : DirichletBC(std::make_shared<State>(
          space, Wall{exterior_facets_where(space.mesh(), where), std::move(value), angle})) {}

const InterpolationPlan& DirichletBC::plan() const { return state_->current().plan; }
const Wall* DirichletBC::wall() const { return state_->wall ? &*state_->current().wall : nullptr; }
const FunctionSpace& DirichletBC::space() const { return state_->space; }
std::span<const Index> DirichletBC::dofs() const { return state_->current().dofs; }

std::vector<double> DirichletBC::values() const {
  if (wall()) return {};
  Array<double> out(dofs().size());
  out.zero();
  state_->value(space(), state_->current().plan, out);
  const auto values = out.read();
  const auto bad = std::ranges::count_if(values, [](double value) { return !std::isfinite(value); });
  std::array counts{static_cast<double>(bad), static_cast<double>(values.size())};
  space().mesh().ranks().reduce(counts, Reduction::sum);
  if (counts[0] > 0)
    throw FormError("the value of a Dirichlet condition on ", space().element().name(),
                    " is NaN or infinite at ", std::llround(counts[0]), " of its ", std::llround(counts[1]),
                    " dofs.");
  return {values.begin(), values.end()};
}

std::vector<Index> fixed_dofs(const FunctionSpace& space, std::span<const DirichletBC> bcs) {
  std::vector<Index> dofs;
  for (const DirichletBC& bc : bcs) {
    if (bc.space().whole().mesh() != space.whole().mesh())
      throw FormError("a Dirichlet condition is on another mesh than the form. Make it on the form's space.");
    if (bc.space().whole() != space.whole())
      throw FormError("a Dirichlet condition is on the space ", bc.space().whole().element().name(),
                      ", but the form is on ", space.whole().element().name(),
                      ". Make it on the form's space V, or on a part V.sub(i).");
    const auto merged = dofs.insert(dofs.end(), bc.dofs().begin(), bc.dofs().end());
    std::ranges::inplace_merge(dofs, merged);
  }
  dofs.erase(std::unique(dofs.begin(), dofs.end()), dofs.end());
  return dofs;
}

std::vector<double> fixed_values(std::span<const Index> dofs, std::span<const DirichletBC> bcs) {
  std::vector<double> fixed(dofs.size());
  for (const DirichletBC& bc : bcs) {
    const std::vector<double> values = bc.values();
    const std::span<const Index> own = bc.dofs();
    std::size_t at = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      while (dofs[at] != own[i]) ++at;
      fixed[at] = values[i];
    }
  }
  if (std::ranges::any_of(bcs, &DirichletBC::wall))
    std::ranges::copy(slip_values(bcs, dofs, fixed), std::back_inserter(fixed));
  return fixed;
}

}  // namespace weakform
