#pragma once

#include <optional>

#include <weakform/runtime/kernel/contract.hpp>
#include <weakform/runtime/space/function_space.hpp>

namespace weakform {

/// Which cell sets each dof of an interpolation. Of those that could, it is the one with the lowest input
/// number, so that a value that jumps between them comes out the same under any ordering or partition.
struct InterpolationPlan {
  /// There may be none.
  Array<Index> cells;
  /// For each of `cells` and each dof of the element, where its value goes, or -1 for nowhere.
  Array<Index> targets;
  /// Laid out like `targets` where the element needs signs: what to multiply the cell's own dof by.
  Array<signed char> signs;
  /// Whether the targets are all the dofs of a whole space, under their own numbers.
  bool whole = false;
  /// If the value is to be read only on facets: which facet of each of `cells`. A cell may then come twice.
  std::optional<Array<kernel::Sides>> sides = {};
};

/// Sets all the dofs of a space or part, among the values of the whole space. Made once for each.
std::shared_ptr<const InterpolationPlan> interpolation_plan(const FunctionSpace& space);

/// Sets those dofs of these cells that are `wanted`, which takes their numbers in the whole space.
InterpolationPlan plan_in_cells(const FunctionSpace& space, std::span<const Index> cells,
                                const std::function<bool(Index)>& wanted);

/// Sets the owned dofs on these facets, their edges and their vertices, each from its facet's first cell.
InterpolationPlan plan_on_facets(const FunctionSpace& space, std::span<const Index> facets);

}  // namespace weakform
