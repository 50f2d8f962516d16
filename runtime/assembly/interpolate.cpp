#include <weakform/runtime/assembly/interpolate.hpp>

#include <numeric>

#include <weakform/runtime/assembly/inputs.hpp>
#include <weakform/runtime/assembly/launch.hpp>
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
