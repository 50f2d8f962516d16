#include <weakform/runtime/assembly/stored_product.hpp>

#include <numeric>
#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/assembler.hpp>
#include <weakform/runtime/space/ghosts.hpp>

namespace weakform {
namespace {

constexpr Offset items_in_a_storing_run = 512;

/// A device visits items in any order, and some more than once, so each carries its place among the factors.
std::shared_ptr<const Region> with_places(const Region& region) {
  return region.source.derived<Region>([&] {
    Region placed{region.items};
    placed.items.places = Array<Index>(region.items.count);
    const auto places = placed.items.places.overwrite();
    std::iota(places.begin(), places.end(), 0);
    return placed;
  });
}

}  // namespace

template <class T>
StoredProduct<T>::StoredProduct(CompiledForm a, Backend backend) : form_(std::move(a)), backend_(backend) {
  std::vector<std::pair<std::size_t, StoredCode>> codes;
  std::vector<KernelCode*> storing, applying;
  for (std::size_t k = 0; k < form_.integrals.size(); ++k) {
    KernelCode* const whole = form_.integrals[k].kernel.code.get();
    if (!whole) continue;
    const auto code = whole->stored(std::is_same_v<T, float> ? Precision::single : Precision::full);
    if (!code) throw BackendError("a form that was compiled ahead of time cannot store its factors.");
    codes.emplace_back(k, *code);
    storing.push_back(code->store.get());
    applying.push_back(code->apply.get());
  }
  strategy_ = choose_strategy(applying, {.backend = backend});
  const Ranks& ranks = form_.mesh.ranks();
  for (std::size_t k = 0; ranks.rank() == 0 && k < codes.size(); ++k) {
    storing[k]->announce(backend, Work().strategy);
    applying[k]->announce(backend, strategy_);
  }
  compile_once(ranks, storing, backend, Work().strategy);
  compile_once(ranks, applying, backend, strategy_);
  if (!codes.empty()) executor_ = executor_of(applying[0]->loop(backend, strategy_));

  for (const Layer layer : {Layer::interior, Layer::rim}) {
    if (layer == Layer::rim && !ranks.distributed()) continue;
    for (const auto& [k, code] : codes) {
      auto region = region_of(form_.mesh, form_.integrals[k].entity, form_.integrals[k].tags, layer);
      if (region->items.count > 0) jobs_.push_back(prepare(k, code, std::move(region)));
    }
  }
}

template <class T>
auto StoredProduct<T>::prepare(std::size_t integral, const StoredCode& code,
                               std::shared_ptr<const Region> region) const -> Job {
  const Loop loop = code.apply->loop(backend_, strategy_);
  const auto* const on_host = std::get_if<kernel::HostLoop>(&loop);
  Job job{integral, on_host ? std::move(region) : with_places(*region)};
  job.apply = prepare_launch(loop, {.operands = {&form_.mesh.nodes(), &form_.spaces[1].dofmap()},
                                    .region = job.region.get(),
                                    .tensor = {&form_.spaces[0].dofmap()},
                                    .strategy = strategy_});
  if (on_host) job.tile = on_host->patches->lanes;

  const auto order = std::make_shared<Plan>(Plan{on_host ? job.apply->items() : job.region->items});
  order->runs = even_runs(order->items.count, items_in_a_storing_run);
  job.store = prepare_launch(code.store->loop(backend_, Work().strategy), {.interpolation = order});
  job.factors = Array<T>((order->items.count + job.tile - 1) / job.tile * job.tile * code.count);
  return job;
}

template <class T>
void StoredProduct<T>::update(double scale) {
  const Activity timed("store factors");
  const Memory where = executor_.memory();
  GhostUpdate ghosts(executor_);
  for (const CompiledIntegral& integral : form_.integrals)
    for (const Function& coefficient : integral.kernel.coefficients) ghosts.start(coefficient);
  ghosts.finish();
  Inputs inputs;
  for (Job& job : jobs_) {
    kernel::Arguments& arguments = inputs.gather(form_.mesh, form_.integrals[job.integral].kernel, where);
    arguments.storing = {scale, job.tile, std::is_same_v<T, float>};
    arguments.tensor.values = job.factors.overwrite(where).data();
    job.store->run(arguments, false);
  }
}

template <class T>
void StoredProduct<T>::multiply(const Array<T>& x, Array<T>& y) {
  const Memory where = executor_.memory();
  bool overwrite = !jobs_.empty() && jobs_[0].apply->can_overwrite();
  if (!overwrite) y.zero(where);
  kernel::Tensor tensor = view_of({&form_.spaces[0].dofmap()}, where, false);
  tensor.values = y.overwrite(where).data();
  const kernel::Operand operand{x.read(where).data(), form_.spaces[1].dofmap().view(where)};
  for (Job& job : jobs_) {
    kernel::Arguments& arguments = job.inputs.gather(operand, where);
    arguments.stored = job.factors.read(where).data();
    arguments.tensor = tensor;
    job.apply->run(arguments, std::exchange(overwrite, false));
  }
}

template class StoredProduct<float>;
template class StoredProduct<double>;

}  // namespace weakform
