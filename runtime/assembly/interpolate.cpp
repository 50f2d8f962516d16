#include <weakform/runtime/assembly/interpolate.hpp>

#include <numeric>

#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/field_tables.hpp>
#include <weakform/runtime/assembly/inputs.hpp>
#include <weakform/runtime/assembly/launch.hpp>
#include <weakform/runtime/mesh/lineage.hpp>
#include <weakform/runtime/space/ghosts.hpp>

namespace weakform {
namespace {

constexpr Offset cells_per_interpolation_run = 512;

/// Collective. It comes first: if the code cannot be had, nothing has been written.
Loop interpolation_loop(const Mesh& mesh, const BoundKernel& bound, Backend backend) {
  compile_once(mesh.ranks(), std::array{bound.code.get()}, backend, Work().strategy);
  return bound.code->loop(backend, Work().strategy);
}

void run_interpolation(const Loop& loop, const Mesh& mesh, const BoundKernel& bound, ItemList items,
                       const InterpolationPlan& plan, Array<double>& out) {
  const auto order = std::make_shared<Plan>(Plan{std::move(items)});
  order->targets = plan.targets;
  order->runs = even_runs(order->items.count, cells_per_interpolation_run);
  const Memory where = executor_of(loop).memory();
  thread_local Inputs inputs;
  kernel::Arguments& arguments = inputs.gather(mesh, bound, where);
  arguments.tensor.test.signs = plan.signs.read(where).data();
  arguments.tensor.values = (plan.whole ? out.overwrite(where) : out.modify(where)).data();
  prepare_launch(loop, {.interpolation = order})->run(arguments, false);
}

/// Each node reads and sets its own values.
struct NodePlan {
  InterpolationPlan plan;
  /// Only its stride matters to a kernel.
  Restriction by_stride;
};

}  // namespace

void interpolate(const Mesh& mesh, const BoundKernel& bound, const InterpolationPlan& plan,
                 Array<double>& out, Backend backend) {
  if (plan.cells.empty() && !mesh.ranks().distributed()) return;
  const Loop loop = interpolation_loop(mesh, bound, backend);
  GhostUpdate ghosts(executor_of(loop));
  for (const Function& coefficient : bound.coefficients) ghosts.start(coefficient);
  ghosts.finish();
  if (plan.cells.empty()) return;
  // An expression that reads the function that it is going into must see only the old values.
  const bool aliased =
      std::ranges::any_of(bound.coefficients, [&](const Function& f) { return f.values().shares_with(out); });
  Array<double> result = aliased ? Array<double>(out.size()) : out;
  if (aliased && !plan.whole) result.copy(out);
  const ItemList items{std::ssize(plan.cells), 1, plan.cells, plan.sides.value_or(Array<kernel::Sides>())};
  run_interpolation(loop, mesh, bound, items, plan, result);
  if (aliased) out.copy(result);
  out.publish();
}

std::vector<bool> read_across_meshes(const Mesh& mesh, std::span<const FieldUses> uses, BoundKernel& bound) {
  std::vector<Mesh> sources;
  for (std::size_t k = 0; k < uses.size(); ++k)
    for (const FieldUse& use : uses[k])
      sources.push_back(bound.coefficients[k].space().field(use.field).mesh());
  const Mesh& common = std::ranges::count(sources, mesh) == std::ssize(sources) ? mesh : mesh.root();
  std::vector<CellsIn> in_sources;
  std::ranges::transform(sources, std::back_inserter(in_sources),
                         [&](const Mesh& source) { return CellsIn(source, common); });
  const CellsIn in_mesh(mesh, common);
  const Unset<Index> shared = indices_where(common.num_cells(), [&](Index cell) {
    return in_mesh(cell) >= 0 &&
           std::ranges::all_of(in_sources, [&](const CellsIn& source) { return source(cell) >= 0; });
  });
  std::vector<bool> defined(mesh.num_cells());
  std::vector<Index> rows(mesh.num_cells());
  for (Index row = 0; const Index cell : shared) {
    defined[in_mesh(cell)] = true;
    rows[in_mesh(cell)] = row++;
  }
  const ItemList cells{std::ssize(shared), 1, Array<Index>(std::span(shared))};
  for (std::size_t k = 0; k < uses.size(); ++k)
    bound.restrictions.push_back(
        table_of_fields({common, cells}, bound.coefficients[k].space(), uses[k]).through(rows));
  return defined;
}

InterpolationPlan within(const InterpolationPlan& plan, const std::vector<bool>& cells, Index owned,
                         const Ranks& ranks) {
  const auto all = plan.cells.read();
  const std::size_t width = all.empty() ? 0 : plan.targets.size() / all.size();
  std::vector<std::size_t> kept;
  bool lacks_cell = false;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (cells[all[i]]) kept.push_back(i);
    lacks_cell |= !cells[all[i]] && std::ranges::any_of(plan.targets.read().subspan(i * width, width),
                                                        [&](Index dof) { return dof >= 0 && dof < owned; });
  }
  if (ranks.any(lacks_cell))
    throw FormError(
        "the expression reads a function of a submesh, which does not cover all the cells that are "
        "interpolated on. Name a tag with cells=, or interpolate on that submesh.");
  if (kept.size() == all.size()) return plan;
  const auto select = [&]<class T>(const Array<T>& rows, std::size_t length) {
    std::vector<T> some;
    for (const std::size_t i : rows.empty() ? std::vector<std::size_t>() : kept)
      std::ranges::copy(rows.read().subspan(i * length, length), std::back_inserter(some));
    return Array<T>(some);
  };
  return {select(plan.cells, 1), select(plan.targets, width), select(plan.signs, width), false,
          plan.sides ? std::optional(select(*plan.sides, 1)) : std::nullopt};
}

void interpolate_at_nodes(const FunctionSpace& space, BoundKernel bound, Array<double>& out,
                          Backend backend) {
  const Loop loop = interpolation_loop(space.mesh(), bound, backend);
  const DofMap& dofmap = space.dofmap();
  // Owned nodes read no ghosts, so ranks exchange nothing.
  if (dofmap.count.owned == 0) return;
  const auto nodes = dofmap.source.derived<NodePlan>([&] {
    Array<Index> targets(dofmap.owned_size());
    const auto all = targets.overwrite();
    std::iota(all.begin(), all.end(), 0);
    return NodePlan{{Array<Index>(), targets, Array<signed char>(), true}, {1, 1, dofmap.count}};
  });
  bound.restrictions.assign(bound.coefficients.size(), nodes->by_stride);
  run_interpolation(loop, space.mesh(), bound, {dofmap.count.owned}, nodes->plan, out);
  out.publish();
}

}  // namespace weakform
