#include <weakform/runtime/assembly/stored_product.hpp>

#include <numeric>
#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/assembler.hpp>
#include <weakform/runtime/kernel/patch_contract.hpp>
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

  for (const Layer layer : layers_of(form_)) {
    if (layer == Layer::foreign_rim)
      throw BackendError("under MPI, a form with a Real element cannot store its factors.");
    for (const auto& [k, code] : codes) {
      Placement placement(form_, form_.integrals[k], layer);
      if (!placement.empty()) jobs_.push_back(prepare(k, code, std::move(placement)));
    }
  }
}

template <class T>
TensorShape StoredProduct<T>::seen_by(const Job& job) const {
  return job.placement.seen({&form_.spaces[0].dofmap(), &form_.spaces[1].dofmap()});
}

template <class T>
auto StoredProduct<T>::prepare(std::size_t integral, const StoredCode& code, Placement placement) const
    -> Job {
  const Loop loop = code.apply->loop(backend_, strategy_);
  const auto* const on_host = std::get_if<kernel::HostLoop>(&loop);
  Job job{integral, std::move(placement)};
  if (!on_host) job.region = with_places(*job.region);
  job.apply = prepare_launch(
      loop,
      {.operands = {job.placement.operands(form_.mesh, form_.integrals[integral])[0], seen_by(job).trial},
       .region = job.region.get(),
       .tensor = {seen_by(job).test},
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
    kernel::Arguments& arguments =
        job.placement.gather(form_.mesh, form_.integrals[job.integral], inputs, where);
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
  T* const product = y.overwrite(where).data();
  for (Job& job : jobs_) {
    const TensorShape seen = seen_by(job);
    kernel::Arguments& arguments = job.inputs.gather({x.read(where).data(), seen.trial->view(where)}, where);
    arguments.stored = job.factors.read(where).data();
    arguments.tensor = view_of({seen.test}, where, false);
    arguments.tensor.values = product;
    job.apply->run(arguments, std::exchange(overwrite, false));
  }
}

template class StoredProduct<float>;
template class StoredProduct<double>;

}  // namespace weakform
