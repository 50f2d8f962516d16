#include <weakform/runtime/assembly/launch.hpp>

#include <omp.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <numeric>

#include <weakform/runtime/space/ghosts.hpp>

namespace weakform {
namespace {

/// Threads' workspaces lie this far apart at least, so that none prefetches another's.
constexpr std::size_t page = 4096;
constexpr Offset cells_per_interpolation_task = 512;

/// Copies to device memory that is good until the next call. Kernels run in order, so that is long enough.
const std::byte* stage_on_device(std::span<const std::byte> first, std::span<const std::byte> second) {
  thread_local device::Buffer buffer;
  thread_local std::size_t capacity = 0;
  std::vector<std::byte> bytes(first.begin(), first.end());
  bytes.insert(bytes.end(), second.begin(), second.end());
  if (bytes.empty()) return nullptr;
  if (bytes.size() > capacity) {
    buffer = device::Buffer(2 * bytes.size());
    capacity = 2 * bytes.size();
  }
  buffer.upload(bytes.data(), bytes.size());
  return static_cast<const std::byte*>(buffer.data());
}

void run_interpolation(const Mesh& mesh, const BoundKernel& bound, const InterpolationPlan& plan,
                       bool by_node, Array<double>& out, Backend backend) {
  // The code comes first: if it cannot be had, `out` is as it was.
  const auto on_device =
      backend == Backend::cuda ? std::optional(bound.code->device(Strategy::rowwise)) : std::nullopt;
  const auto* const in_kokkos =
      backend == Backend::kokkos ? &start_in_kokkos(*bound.code, Strategy::rowwise) : nullptr;
  const auto on_host = backend == Backend::openmp ? bound.code->host(Strategy::rowwise) : kernel::HostLoop{};
  if (in_kokkos) backend = in_kokkos->memory;
  Inputs inputs(mesh, bound, backend, by_node ? plan.cells.read(backend).data() : nullptr);
  kernel::Arguments& arguments = inputs.arguments;
  arguments.items.count = static_cast<Offset>(plan.cells.size());
  arguments.items.cells = plan.cells.read(backend).data();
  if (plan.sides) arguments.items.sides = plan.sides->read(backend).data();
  arguments.items.targets = plan.targets.read(backend).data();
  arguments.tensor.test.signs = plan.signs.read(backend).data();
  arguments.tensor.values = (plan.whole ? out.overwrite(backend) : out.modify(backend)).data();
  if (on_device) {
    on_device->module.launch(on_device->name, grid_for(arguments.items.count), arguments);
  } else if (in_kokkos) {
    in_kokkos->run(arguments);
  } else {
    run_tasks(on_host, arguments, tasks_of(even_steps(arguments.items.count, cells_per_interpolation_task)));
  }
}

Array<Index> numbers_below(Index count) {
  Array<Index> numbers(count);
  const auto all = numbers.overwrite();
  std::iota(all.begin(), all.end(), 0);
  return numbers;
}

}  // namespace

const kernel::KokkosLoop& start_in_kokkos(KernelCode& code, Strategy strategy) {
  const kernel::KokkosLoop& loop = code.kokkos(strategy);
  static std::once_flag started;
  std::call_once(started, loop.start);
  return loop;
}

void compile_once(const Ranks& ranks, std::span<KernelCode* const> codes, Backend backend,
                  Strategy strategy) {
  const std::pair wanted(backend, strategy);
  const auto all_have = [&](const KernelCode* code) {
    return std::ranges::count(code->on_all_ranks, wanted) > 0;
  };
  if (!ranks.distributed() || std::ranges::all_of(codes, all_have)) return;
  for (const bool our_turn : {ranks.rank() == 0, ranks.first_on_node(), true})
    ranks.together([&] {
      if (!our_turn) return;
      for (KernelCode* code : codes) code->announce(backend, strategy);
      for (KernelCode* code : codes) {
        if (backend == Backend::cuda) code->device(strategy);
        if (backend == Backend::kokkos) code->kokkos(strategy);
        if (backend == Backend::openmp) code->host(strategy);
      }
    });
  for (KernelCode* code : codes)
    if (!all_have(code)) code->on_all_ranks.push_back(wanted);
}

kernel::Dofs view_of(const DofMap& dofmap, Backend where) {
  return {dofmap.blocks.read(where).data(), dofmap.signs.read(where).data()};
}

Inputs::Inputs(const Mesh& mesh, const BoundKernel& bound, Backend where, const Index* nodes) {
  for (const Function& f : bound.coefficients) {
    coefficients_.push_back({f.values().read(where).data(),
                             nodes ? kernel::Dofs{nodes, nullptr} : view_of(f.space().dofmap(), where)});
  }
  for (const Constant& c : bound.constants)
    constants_.insert(constants_.end(), c.values().begin(), c.values().end());
  arguments.coordinates = {mesh.points().read(where).data(), {mesh.cells().read(where).data(), nullptr}};
  arguments.coefficients = coefficients_.data();
  arguments.constants = constants_.data();
  if (where == Backend::openmp) return;

  const auto descriptors = std::as_bytes(std::span(coefficients_));
  const std::byte* staged = stage_on_device(descriptors, std::as_bytes(std::span(constants_)));
  arguments.coefficients = reinterpret_cast<const kernel::Coefficient*>(staged);
  arguments.constants = reinterpret_cast<const double*>(staged + descriptors.size());
}

double run_tasks(const kernel::HostLoop& loop, const kernel::Arguments& arguments,
                 std::span<const HostTask> tasks, bool contended,
                 const std::function<std::span<const double>(const Step&)>& before) {
  const int threads = static_cast<int>(std::clamp<std::size_t>(tasks.size(), 1, omp_get_max_threads()));
  const std::size_t stride = (loop.workspace_bytes / page + 2) * page;
  Array<std::byte> workspaces(threads * stride);
  std::byte* const memory = workspaces.overwrite().data();
  std::vector<double> results(tasks.size());
  std::vector<std::atomic<int>> finished(tasks.size());
  std::atomic<std::size_t> next = 0;
  // All threads or one, since OpenMP is slow to change the size of its team.
#pragma omp parallel if (threads > 1)
  if (omp_get_thread_num() < threads) {
    std::byte* const workspace = memory + omp_get_thread_num() * stride;
    std::memset(workspace, 0, loop.workspace_bytes);
    for (std::size_t t = next++; t < tasks.size(); t = next++) {
      for (const Index earlier : tasks[t].after) finished[earlier].wait(0, std::memory_order_acquire);
      for (const Step& step : tasks[t].steps) {
        const std::span<const double> ahead = before ? before(step) : std::span<const double>();
        if (step.begin == step.end) continue;
        results[t] += loop.run(arguments, {step.begin, step.end, contended && threads > 1, workspace,
                                           ahead.data(), std::ssize(ahead)});
      }
      finished[t].store(1, std::memory_order_release);
      finished[t].notify_all();
    }
  }
  return std::accumulate(results.begin(), results.end(), 0.0);
}

void interpolate(const Mesh& mesh, const BoundKernel& bound, const InterpolationPlan& plan,
                 Array<double>& out, Backend backend) {
  if (mesh.ranks().distributed()) {
    compile_once(mesh.ranks(), std::array{bound.code.get()}, backend, Strategy::rowwise);
    GhostUpdate ghosts(backend == Backend::cuda ? std::optional(bound.code->device(Strategy::rowwise).module)
                                                : std::nullopt);
    for (const Function& coefficient : bound.coefficients) ghosts.start(coefficient);
    ghosts.finish();
  }
  if (plan.cells.empty()) return;
  // An expression that reads the function that it is going into must see only the old values.
  const bool aliased =
      std::ranges::any_of(bound.coefficients, [&](const Function& f) { return f.values().shares_with(out); });
  Array<double> result = aliased ? Array<double>(out.size()) : out;
  if (aliased && !plan.whole) result.copy(out);
  run_interpolation(mesh, bound, plan, false, result, backend);
  if (aliased) out.copy(result);
  out.publish();
}

void interpolate_at_nodes(const FunctionSpace& space, const BoundKernel& bound, Array<double>& out,
                          Backend backend) {
  const Mesh& mesh = space.mesh();
  compile_once(mesh.ranks(), std::array{bound.code.get()}, backend, Strategy::rowwise);
  // Owned nodes read no ghosts, so ranks exchange nothing.
  const auto plan = mesh.derived<InterpolationPlan>("nodes of " + space.element().signature(), [&] {
    const DofMap& dofmap = space.dofmap();
    return InterpolationPlan{numbers_below(dofmap.count.owned), numbers_below(dofmap.owned_size()),
                             Array<signed char>(), true};
  });
  if (plan->cells.empty()) return;
  run_interpolation(mesh, bound, *plan, true, out, backend);
  out.publish();
}

}  // namespace weakform
