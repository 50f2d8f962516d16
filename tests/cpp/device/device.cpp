// These run under the emulator, and on a GPU in the bundle.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <future>
#include <numeric>
#include <utility>

#include <weakform/compiler/jit/jit.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/device/array.hpp>

using namespace weakform;
using Catch::Matchers::ContainsSubstring;

namespace {

struct Arguments {
  const double* in;
  double* out;
  int count;
};

// Static, so that it outlives the driver at exit.
std::optional<device::Module> loaded;

const device::Module& kernels() {
  constexpr const char* source = R"(
    #include <weakform/runtime/kernel/contract.hpp>
    struct Arguments { const double* in; double* out; int count; };
    WEAKFORM_TABLE double weights[] = {2, 3};
    WEAKFORM_KERNEL int position() { return blockIdx.x * blockDim.x + threadIdx.x; }

    #define MAP(name, value) \
      extern "C" __global__ void __launch_bounds__(2 * (32 + 32)) name(const Arguments a) { \
        for (int i = position(); i < a.count; i += gridDim.x * blockDim.x) a.out[i] = value; \
      }
    MAP(twice, weights[0] * a.in[i])
    MAP(functions, erf(a.in[i]) + atan2(sqrt(a.in[i]), pow(2.0, -fabs(log(exp(a.in[i]))))))

    template <int size> WEAKFORM_KERNEL double block_sum(double value) {
      __shared__ double sums[size];
      sums[threadIdx.x] = value;
      #pragma unroll
      for (int half = size / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
      }
      return threadIdx.x == 0 ? sums[0] : 0;
    }
    extern "C" __global__ void sum(const Arguments a) {
      const double total = block_sum<256>(position() < a.count ? a.in[position()] : 0);
      if (threadIdx.x == 0) atomicAdd(a.out, total);
    }

    extern "C" __global__ void reverse(const Arguments a) {
      extern __shared__ double values[];
      for (int i = threadIdx.x; i < a.count; i += blockDim.x) values[i] = a.in[i];
      __syncthreads();
      for (int i = threadIdx.x; i < a.count; i += blockDim.x) a.out[i] = values[a.count - 1 - i];
    })";
  if (!loaded) loaded.emplace(jit::compile_cuda(source, device::properties().architecture).data());
  return *loaded;
}

Array<double> counting(int count) {
  Array<double> array(count);
  const auto values = array.overwrite();
  std::iota(values.begin(), values.end(), 0.0);
  return array;
}

void launch(const char* kernel, const device::Grid& grid, const Array<double>& in, Array<double>& out) {
  kernels().launch(kernel, grid,
                   Arguments{in.read(Memory::device).data(), out.modify(Memory::device).data(),
                             static_cast<int>(in.size())});
  out.publish();
}

/// Doubles copied to the device and to the host.
template <class Work>
std::pair<int, int> moved_by(Work work) {
  const device::Traffic before = device::traffic();
  work();
  const device::Traffic after = device::traffic();
  return {(after.to_device - before.to_device) / sizeof(double),
          (after.to_host - before.to_host) / sizeof(double)};
}

}  // namespace

TEST_CASE("the device describes itself") {
  INFO(device::why_unavailable().value_or(""));
  REQUIRE(!device::why_unavailable());
  CHECK(device::properties().architecture >= 50);
  CHECK(device::properties().multiprocessors > 0);
  CHECK(device::properties().shared_bytes_per_block >= 48 << 10);
}

TEST_CASE("kernels have tables, elementary functions, barriers, shared memory and atomics") {
  const Array<double> in = counting(7000);
  Array<double> out(in.size());
  launch("functions", {3, 128}, in, out);
  CHECK(std::abs(out.read()[2] - (std::erf(2) + std::atan2(std::sqrt(2), 0.25))) < 1e-14);

  launch("reverse", {1, 1024, sizeof(double) * in.size()}, in, out);
  CHECK(std::equal(in.read().begin(), in.read().end(), out.read().rbegin()));

  out.zero(Memory::device);
  launch("sum", {28, 256}, in, out);
  CHECK(out.read()[0] == 7000.0 * 6999 / 2);
}

TEST_CASE("what the device cannot do is refused, and leaves it working") {
  const Array<double> in = counting(3);
  Array<double> out = counting(3);
  CHECK(kernels().has("twice"));
  CHECK(!kernels().has("thrice"));
  CHECK_THROWS_WITH(launch("thrice", {1, 1}, in, out), ContainsSubstring("no kernel `thrice`"));
  CHECK_THROWS_WITH(launch("twice", {1, 129}, in, out),
                    ContainsSubstring("`twice` with 1 blocks of 129 threads"));
  CHECK_THROWS_WITH(launch("sum", {1, 1025}, in, out), ContainsSubstring("1025 threads"));
  CHECK_THROWS_WITH(launch("twice", {1UL << 32, 1}, in, out), ContainsSubstring("4294967296 blocks"));
  CHECK_THROWS_WITH(launch("reverse", {1, 1, 1 << 20}, in, out),
                    ContainsSubstring("1048576 bytes of shared memory"));
  CHECK_THROWS_WITH(device::Buffer(1UL << 44), ContainsSubstring("out of memory: 16777216 MiB are needed"));
  CHECK_THROWS_AS(device::Module("neither a cubin nor PTX"), BackendError);

  launch("twice", {0, 1}, in, out);
  CHECK(out.read()[2] == 2);
  launch("twice", {1, 1}, in, out);
  CHECK(out.read()[2] == 4);
}

TEST_CASE("any thread may use the device") {
  kernels();
  const auto doubled = [](int count) {
    Array<double> out(count);
    launch("twice", {2, 32}, counting(count), out);
    return out.read().back();
  };
  std::vector<std::future<double>> results;
  for (int i = 0; i < 8; ++i) results.push_back(std::async(std::launch::async, doubled, i + 1));
  for (int i = 0; i < 8; ++i) CHECK(results[i].get() == 2 * i);
}

TEST_CASE("an array moves only when it is read where it is stale") {
  Array<double> a = counting(10);
  Array<double> b(10);
  CHECK(moved_by([&] { launch("twice", {1, 32}, a, b); }) == std::pair(10, 0));
  CHECK(moved_by([&] { launch("twice", {1, 32}, a, b); }) == std::pair(0, 0));
  CHECK(moved_by([&] { a.copy(b); }) == std::pair(0, 0));
  CHECK(moved_by([&] { CHECK(a.read()[9] + a.read()[1] == 20); }) == std::pair(0, 10));
  CHECK(moved_by([&] { launch("twice", {1, 32}, a, a); }) == std::pair(0, 0));
  CHECK(moved_by([&] { a.modify()[0] = 1; }) == std::pair(0, 10));
  CHECK(moved_by([&] { launch("twice", {1, 32}, a, b); }) == std::pair(10, 0));
  CHECK(b.read()[0] == 2);
  CHECK(b.read()[9] == 72);
  CHECK(moved_by([&] {
          a.zero(Memory::device);
          a.overwrite();
          a.zero(Memory::device);
        }) == std::pair(0, 0));
  CHECK(a.read()[9] == 0);
}

TEST_CASE("a view stays current, and what is written to it is seen") {
  Array<double> a = counting(4);
  {
    const View<double> view = a.view(3);
    for (const double value : {5.0, 7.0}) {
      view[1] = value;
      launch("twice", {1, 32}, a, a);
      CHECK(view[1] == 2 * value);
    }
    a.zero(Memory::device);
    CHECK(view[1] == 0);
    Array<double> b(4);
    launch("twice", {1, 32}, counting(4), b);
    a.copy(b);
    CHECK(view[2] == 4);
    view[2] = 9;
  }
  CHECK(moved_by([&] {
          launch("twice", {1, 32}, a, a);
          launch("twice", {1, 32}, a, a);
        }) == std::pair(4, 0));
  CHECK(a.read()[2] == 36);

  const View<double> survivor = counting(4).view(4);
  CHECK(survivor[3] == 3);
}

TEST_CASE("an array's version changes whenever its contents may have") {
  Array<double> a = counting(4);
  std::uint64_t seen = a.version();
  const auto changed = [&] { return std::exchange(seen, a.version()) != a.version(); };
  CHECK(a.read(Memory::device).size() == 4);
  CHECK(!changed());
  launch("twice", {1, 32}, a, a);
  CHECK(changed());
  {
    const View<double> view = a.view(4);
    changed();
    CHECK(!changed());
    view[3] = -1;
    CHECK(changed());
    view[3] = -2;
  }
  CHECK(changed());
}

TEST_CASE("a view changes the version only if something is written through it") {
  Array<double> a = counting(4);
  const std::uint64_t first = a.version();
  CHECK(a.view(3)[2] == 2);
  CHECK(a.version() == first);
  for (const double ghost : {7.0, 8.0}) {
    a.set_tail(std::array{ghost});
    CHECK(a.view(3)[1] == 1);
    CHECK(a.version() == first);
  }
  a.view(3)[2] = -2;
  CHECK(a.view(3)[2] == -2);
  const std::uint64_t second = a.version();
  CHECK(second != first);
  CHECK(a.read(Memory::device).size() == 4);
  a.view(3)[2] = 2;
  CHECK(a.version() != second);
}

TEST_CASE("arrays may be empty, or large enough to be copied in pieces") {
  Array<double> none;
  none.zero(Memory::device);
  CHECK(none.read().data() == nullptr);
  CHECK(none.read(Memory::device).data() == nullptr);

  const Array<double> large = counting(1'000'003);
  Array<double> copy(large.size());
  copy.copy(large);
  CHECK(std::ranges::equal(copy.read(), large.read()));
  copy.zero();
  CHECK(std::ranges::count(copy.read(), 0.0) == 1'000'003);
  CHECK_THROWS_AS(copy.copy(none), Error);
}
