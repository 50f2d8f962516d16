#include <weakform/bridge/jit_code.hpp>

#include <unistd.h>

#include <future>
#include <map>

#include <weakform/bridge/compiler_pool.hpp>
#include <weakform/compiler/emit/print_kernel.hpp>
#include <weakform/compiler/emit/target.hpp>
#include <weakform/compiler/fork.hpp>
#include <weakform/compiler/jit/jit.hpp>
#include <weakform/compiler/lower.hpp>
#include <weakform/core/interrupt.hpp>

namespace weakform {
namespace {

constexpr const char* entry_name = "weakform_kernel";

Loop build(const std::string& source, Backend backend) {
  if (backend == Backend::openmp)
    return static_cast<const kernel::NamedLoop*>(jit::load_host_symbol(source, entry_name))->loop;
  if (backend == Backend::kokkos)
    return static_cast<const kernel::KokkosLoop*>(jit::load_kokkos_symbol(source, entry_name));
  return DeviceLoop{device::Module(jit::compile_cuda(source, device::properties().architecture).c_str()),
                    entry_name};
}

struct Build {
  std::shared_future<Loop> loop;
  pid_t process = 0;

  /// One that failed is tried again, since its cause may have been mended. So is one that a fork left behind.
  [[nodiscard]] bool will_give_loop() const {
    if (!loop.valid()) return false;
    if (loop.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return process == getpid();
    try {
      loop.get();
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }
};

struct BuildsBySource {
  std::mutex mutex;
  std::map<std::string, Build> builds;
};

/// One build for each source.
Build start_building(const std::string& source, Backend backend) {
  auto& [mutex, builds] = of_this_process<BuildsBySource>();
  const std::scoped_lock lock(mutex);
  Build& known = builds[source];
  if (known.will_give_loop()) return known;
  const auto task = std::make_shared<std::packaged_task<Loop()>>([=] { return build(source, backend); });
  const Build started{task->get_future(), getpid()};
  run_in_compiler_pool([task] { (*task)(); });
  return known = started;
}

Loop when_built(const std::shared_future<Loop>& loop) {
  if (loop.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    const Activity timed("compile kernels");
    wait_at_checkpoint(loop);
  }
  return loop.get();
}

class JitCode : public KernelCode {
 public:
  JitCode(ReferenceIntegrand integrand, std::optional<Budget> budget, bool only_diagonal)
      : integrand_(std::move(integrand)), budget_(budget), only_diagonal_(only_diagonal) {}

  Loop loop(Backend backend, Strategy strategy) override { return when_built(start(backend, strategy)); }
  void announce(Backend backend, Strategy strategy) override { start(backend, strategy); }
  [[nodiscard]] bool offers(Backend /*backend*/, Strategy /*strategy*/) const override { return true; }

  std::optional<StoredCode> stored(Precision precision) override {
    std::unique_lock lock(lock_of<JitCode>());
    if (const auto found = stored_.find(precision); found != stored_.end()) return found->second;
    lock.unlock();
    auto [store, apply, count] = lower_stored(integrand_, precision);
    StoredCode code{compile_on_demand(std::move(store)), compile_on_demand(std::move(apply)), count};
    lock.lock();
    return stored_.try_emplace(precision, std::move(code)).first->second;
  }

 private:
  std::shared_future<Loop> start(Backend backend, Strategy strategy) {
    // Strategies that differ only in their plans share their code.
    if (integrand_.elements.empty() || strategy == Strategy::search) strategy = Strategy::lookup;
    std::unique_lock lock(lock_of<JitCode>());
    Build& known = builds_[{backend, strategy}];
    if (known.will_give_loop()) return known.loop;
    lock.unlock();
    const Build started = start_building(source_for(backend, strategy), backend);
    lock.lock();
    known = started;
    return started.loop;
  }

  [[nodiscard]] std::string source_for(Backend backend, Strategy strategy) const {
    const Activity timed("generate code");
    const Target& target = target_for(backend);
    const EntryPoint entry{entry_name,
                           only_diagonal_ ? "Diagonal<form::integral::Kernel>" : "form::integral::Kernel",
                           integrand_.quadrature_degree ? std::optional(strategy) : std::nullopt};
    const bool whole_vectors =
        backend == Backend::cuda && strategy == Strategy::patch && integrand_.elements.size() == 1;
    const Budget budget = budget_.value_or(whole_vectors ? device_vector_budget : target.budget);
    const std::string kernel = print_kernel(schedule_loops(integrand_, budget), "integral");
    return print_source(target, "form", kernel, {&entry, 1}, entry_name);
  }

  ReferenceIntegrand integrand_;
  std::optional<Budget> budget_;
  bool only_diagonal_;
  std::map<std::pair<Backend, Strategy>, Build> builds_;
  std::map<Precision, StoredCode> stored_;
};

}  // namespace

std::shared_ptr<KernelCode> compile_on_demand(ReferenceIntegrand integrand, std::optional<Budget> budget,
                                              bool only_diagonal) {
  return std::make_shared<JitCode>(std::move(integrand), budget, only_diagonal);
}

}  // namespace weakform
