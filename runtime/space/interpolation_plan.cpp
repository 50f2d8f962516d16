#include <weakform/runtime/space/interpolation_plan.hpp>

#include <weakform/core/facet_closure.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/first_touch.hpp>

namespace weakform {
namespace {

/// A cell, perhaps on one of its facets, that could set these dofs of the element.
struct Offer {
  CellFacet side;
  std::span<const int> dofs;
};

template <class OfferOf, class Wanted>
InterpolationPlan plan_from(const FunctionSpace& space, Index count, OfferOf offer_of, Wanted wanted,
                            bool on_facets) {
  constexpr int most_facets = 6;
  const CellDofs dofs(space);
  const auto input_cells = space.mesh().input_cell_index();
  const auto precedence = [&](const Offer& offer) {
    return input_cells[offer.side.cell] * most_facets + offer.side.local;
  };
  // Only the entries that an offer touches are used, so a small plan costs little on a large mesh.
  Unset<std::int64_t> first(space.dofmap().size());
  const auto each_offered = [&](auto visit) {
    for_each_index(count, [&](Index i) {
      const Offer offer = offer_of(i);
      for (const int k : offer.dofs) visit(first[dofs.dof(offer.side.cell, k)], precedence(offer));
    });
  };
  each_offered([](std::int64_t& lowest, std::int64_t own) {
    std::atomic_ref(lowest).store(own, std::memory_order_relaxed);
  });
  each_offered(touch<std::int64_t>);
  const auto sets = [&](const Offer& offer, int k) {
    const Index dof = dofs.dof(offer.side.cell, k);
    return first[dof] == precedence(offer) && wanted(dof);
  };
  const Unset<Index> chosen = indices_where(count, [&](Index i) {
    const Offer offer = offer_of(i);
    return std::ranges::any_of(offer.dofs, [&](int k) { return sets(offer, k); });
  });

  const std::size_t size = chosen.size() * dofs.size();
  InterpolationPlan plan{Array<Index>(chosen.size()), Array<Index>(size),
                         Array<signed char>(space.element().needs_signs(space.mesh().gdim()) ? size : 0)};
  const auto cells = plan.cells.overwrite();
  const auto targets = plan.targets.overwrite();
  const auto signs = plan.signs.overwrite();
  const auto sides = on_facets ? plan.sides.emplace(chosen.size()).overwrite() : std::span<kernel::Sides>();
  for_each_index(std::ssize(chosen), [&](Offset n) {
    const Offer offer = offer_of(chosen[n]);
    const Index cell = cells[n] = offer.side.cell;
    if (on_facets) sides[n] = {{static_cast<unsigned char>(offer.side.local), 0}, 0};
    std::fill_n(&targets[n * dofs.size()], dofs.size(), -1);
    for (const int k : offer.dofs)
      if (sets(offer, k)) targets[n * dofs.size() + k] = dofs.dof(cell, k);
    for (int k = 0; !signs.empty() && k < dofs.size(); ++k)
      signs[n * dofs.size() + k] = static_cast<signed char>(dofs.sign(cell, k));
  });
  return plan;
}

template <class CellOf, class Wanted>
InterpolationPlan plan_from_cells(const FunctionSpace& space, Index count, CellOf cell_of, Wanted wanted) {
  std::vector<int> all(space.element().num_dofs());
  std::iota(all.begin(), all.end(), 0);
  return plan_from(space, count, [&](Index i) { return Offer{{cell_of(i)}, all}; }, std::move(wanted), false);
}

}  // namespace

std::shared_ptr<const InterpolationPlan> interpolation_plan(const FunctionSpace& space) {
  return space.dofmap().source.derived<InterpolationPlan>(space.path(), [&] {
    InterpolationPlan plan =
        plan_from_cells(space, space.mesh().num_cells(), std::identity(), [](Index) { return true; });
    plan.whole = space.path().empty();
    return plan;
  });
}

InterpolationPlan plan_in_cells(const FunctionSpace& space, std::span<const Index> cells,
                                const std::function<bool(Index)>& wanted) {
  return plan_from_cells(space, static_cast<Index>(cells.size()), [&](Index i) { return cells[i]; }, wanted);
}

InterpolationPlan plan_on_facets(const FunctionSpace& space, std::span<const Index> facets) {
  std::vector<std::vector<int>> closures(reference_cell(space.mesh().cell()).facets().size());
  for (int facet = 0; facet < std::ssize(closures); ++facet)
    for (const Field& field : space.element().fields())
      for (const int function : functions_on_facet(*field.basis, facet))
        for (int copy = 0; copy < field.copies; ++copy)
          closures[facet].push_back(field.first_dof + function * field.copies + copy);

  std::vector<CellFacet> sides;
  for (const auto all = space.mesh().facets(); const Index facet : facets) sides.push_back(all[facet].first);
  // A kernel works on several facets at once if they have the same number in their cells.
  const auto key = [](const CellFacet& side) { return std::pair(side.local, side.cell); };
  std::ranges::sort(sides, {}, key);
  sides.erase(std::ranges::unique(sides, {}, key).begin(), sides.end());
  return plan_from(
      space, static_cast<Index>(sides.size()),
      [&](Index i) { return Offer{sides[i], closures[sides[i].local]}; },
      [owned = space.dofmap().owned_size()](Index dof) { return dof < owned; }, true);
}

}  // namespace weakform
