// The loops that run a kernel in Kokkos's default execution space. They are functors, not lambdas, because
// under nvcc a kernel is for the device alone.
#pragma once

#include <cstdlib>
#include <thread>

#include <weakform/runtime/kernel/kokkos_contract.hpp>
#include <weakform/runtime/kernel/kokkos_space.hpp>
#include <weakform/runtime/kernel/visit.hpp>

namespace weakform::kernel {

struct KokkosAtomicAdd {
  template <class T>
  WEAKFORM_KERNEL void operator()(T* address, T value) const {
    Kokkos::atomic_add(address, value);
  }
};

template <class Kernel>
struct AddItem {
  Arguments arguments;
  WEAKFORM_KERNEL void operator()(Offset item) const { add_item<Kernel, KokkosAtomicAdd>(arguments, item); }
};

template <class Kernel>
struct AddRow {
  static constexpr int R = Extents<Kernel>::R;
  Arguments arguments;
  WEAKFORM_KERNEL void operator()(Offset row) const {
    add_row<Kernel>(arguments, static_cast<Index>(row / R), static_cast<int>(row % R));
  }
};

template <class Kernel>
struct Integrate {
  using value_type = double;
  Arguments arguments;
  WEAKFORM_KERNEL void operator()(Offset item, double& sum) const {
    sum += integral_over<Kernel>(arguments, item);
  }
};

template <class Kernel>
struct InterpolateOn {
  Arguments arguments;
  WEAKFORM_KERNEL void operator()(Offset item) const { interpolate_on<Kernel>(arguments, item); }
};

using KokkosRange = Kokkos::RangePolicy<kokkos::Space, Kokkos::IndexType<Offset>>;

/// For a program that does not use Kokkos itself, such as Python.
inline void start_kokkos() {
  if (Kokkos::is_initialized()) return;
  Kokkos::initialize();
  static const std::thread::id starter = std::this_thread::get_id();
  std::atexit([] {
    if (Kokkos::is_initialized() && std::this_thread::get_id() == starter) Kokkos::finalize();
  });
}

template <class Step>
void for_each(const char* label, Offset count, const Step& step) {
  Kokkos::parallel_for(label, KokkosRange(0, count), step);
  Kokkos::fence();
}

template <class Kernel, Strategy How>
double kokkos_assembly(const Arguments& arguments) {
  using E = Extents<Kernel>;
  double sum = 0;
  if constexpr (E::rank == 0) {
    Kokkos::parallel_reduce("weakform::functional", KokkosRange(0, arguments.items.count),
                            Integrate<Kernel>{arguments}, sum);
  } else if constexpr (How == Strategy::rowwise) {
    for_each("weakform::rowwise", Offset{arguments.tensor.num_block_rows} * E::R, AddRow<Kernel>{arguments});
  } else {
    for_each("weakform::lookup", arguments.items.count, AddItem<Kernel>{arguments});
  }
  return sum;
}

template <class Kernel>
double kokkos_interpolation(const Arguments& arguments) {
  for_each("weakform::interpolate", arguments.items.count, InterpolateOn<Kernel>{arguments});
  return 0;
}

template <class Step>
void kokkos_constrain(const Step& step) {
  for_each("weakform::conditions", step.count, step);
}

template <class Kernel, Strategy How>
constexpr KokkosLoop kokkos_loop(const char* name) {
  KokkosLoop loop{name, kokkos::memory, start_kokkos, kokkos_assembly<Kernel, How>, nullptr, nullptr};
  if constexpr (Extents<Kernel>::rank == 2) {
    loop.eliminate = kokkos_constrain<Eliminate>;
    loop.lift = kokkos_constrain<Lift>;
  }
  return loop;
}

template <class Kernel>
constexpr KokkosLoop kokkos_loop(const char* name) {
  return {name, kokkos::memory, start_kokkos, kokkos_interpolation<Kernel>, nullptr, nullptr};
}

}  // namespace weakform::kernel
