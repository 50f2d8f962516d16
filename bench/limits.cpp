#include <weakform/bench/limits.hpp>

#include <omp.h>

#include <weakform/compiler/jit/jit.hpp>
#include <weakform/runtime/device/array.hpp>

namespace weakform::bench {
namespace {

/// Twelve chains fill two pipelines of latency six, and leave registers for the two operands.
const std::string multiply_add = R"(
#include <weakform/runtime/kernel/math.hpp>
constexpr int chains = 12;

template <class real>
WEAKFORM_KERNEL real multiply_add(long long steps, real x) {
  real sums[chains];
  WEAKFORM_UNROLL for (int c = 0; c < chains; ++c) sums[c] = x + static_cast<double>(c);
  for (long long step = 0; step < steps; ++step) {
    WEAKFORM_UNROLL for (int c = 0; c < chains; ++c) sums[c] = sums[c] * x + x;
  }
  WEAKFORM_UNROLL for (int c = 1; c < chains; ++c) sums[0] += sums[c];
  return sums[0];
}
)";
constexpr double flops_per_step = 2 * 12;

const std::string host_source = multiply_add + R"(
#include <weakform/runtime/kernel/lanes.hpp>
using namespace weakform::kernel;

static double total(Lanes x) {
  double sum = 0;
  for (int l = 0; l < lanes; ++l) sum += x[l];
  return sum;
}

extern "C" int vector_width() { return lanes; }

extern "C" double compute(long long steps, const double* x) {
  return total(multiply_add(steps, each_lane([&](int l) { return *x / (1 + l); })));
}

// Four streams at once, as assembly has several, keep more loads in flight than one.
extern "C" double read_all(long long count, const double* x) {
  const Lanes* vectors = reinterpret_cast<const Lanes*>(x);
  const long long quarter = count / lanes / 4;
  Lanes sums[4] = {};
  for (long long i = 0; i < quarter; ++i) {
    WEAKFORM_UNROLL for (int s = 0; s < 4; ++s) sums[s] += vectors[s * quarter + i];
  }
  return total(sums[0] + sums[1] + sums[2] + sums[3]);
}
)";

const std::string device_source = multiply_add + R"(
struct Job { long long steps; double x; double* out; };

extern "C" __global__ void compute(Job job) {
  job.out[blockIdx.x * blockDim.x + threadIdx.x] = multiply_add(job.steps, job.x);
}
)";

template <class Signature>
Signature* host_function(const std::string& name) {
  return reinterpret_cast<Signature*>(const_cast<void*>(jit::load_host_symbol(host_source, name)));
}

template <class Work>
double best_seconds(Backend backend, int repeats, Work work) {
  double best = 1e300;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const double start = omp_get_wtime();
    work();
    if (backend == Backend::cuda) device::synchronize();
    best = std::min(best, omp_get_wtime() - start);
  }
  return best;
}

/// Of `run(steps)`, with enough steps to hide what it costs to start.
template <class Run>
double steps_per_second(Backend backend, Run run) {
  long long steps = 1;
  while (best_seconds(backend, 2, [&] { run(steps); }) < 2e-3) steps *= 2;
  return static_cast<double>(steps) / best_seconds(backend, 20, [&] { run(steps); });
}

double copy_bandwidth(Backend backend, Array<double>& from) {
  Array<double> to(from.size());
  return 2.0 * sizeof(double) * from.size() / best_seconds(backend, 5, [&] { to.copy(from); });
}

double read_bandwidth(std::span<const double> values) {
  auto* const read_all = host_function<double(long long, const double*)>("read_all");
  constexpr long long piece = 1 << 18;
  return values.size_bytes() / best_seconds(Backend::openmp, 5, [&] {
#pragma omp parallel for schedule(static)
           for (std::size_t first = 0; first < values.size(); first += piece) read_all(piece, &values[first]);
         });
}

}  // namespace

double measure_bandwidth(Backend backend) {
  constexpr std::size_t MiB = 1 << 20;
  const bool on_device = backend == Backend::cuda;
  const std::size_t bytes = on_device ? std::min(1024 * MiB, device::properties().memory_bytes / 32)
                                      : std::max(256, 32 * omp_get_max_threads()) * MiB;
  Array<double> values(bytes / sizeof(double));
  values.zero(on_device ? Memory::device : Memory::host);
  const double copying = copy_bandwidth(backend, values);
  return on_device ? copying : std::max(copying, read_bandwidth(values.read()));
}

double measure_peak(Backend backend) {
  const double x = 0.5;
  if (backend != Backend::cuda) {
    auto* const compute = host_function<double(long long, const double*)>("compute");
    const int lanes = host_function<int()>("vector_width")() * omp_get_max_threads();
    return lanes * flops_per_step * steps_per_second(backend, [&](long long steps) {
#pragma omp parallel
             compute(steps, &x);
           });
  }

  const device::Properties& gpu = device::properties();
  const device::Module module(jit::compile_cuda(device_source, gpu.architecture).data());
  const device::Grid grid{std::size_t{4} * gpu.multiprocessors, 256};
  Array<double> out(grid.blocks * grid.threads);
  struct Job {
    long long steps;
    double x;
    double* out;
  };
  return out.size() * flops_per_step * steps_per_second(backend, [&](long long steps) {
           module.launch("compute", grid, Job{steps, x, out.overwrite(Memory::device).data()});
         });
}

}  // namespace weakform::bench
