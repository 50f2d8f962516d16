#pragma once

#include <weakform/compiler/schedule/schedule.hpp>

namespace weakform {

/// A kernel in one of the loops of runtime/kernel, under the name by which the runtime asks for it.
struct EntryPoint {
  std::string name;
  /// The kernel's type, from outside namespace weakform::kernel.
  std::string kernel;
  /// Without one, it interpolates.
  std::optional<Strategy> strategy;
};

/// What differs between the kinds of source that kernels are wrapped in.
struct Target {
  std::string_view extension;
  /// The header with its loops.
  std::string_view loops;
  Budget budget;
  /// Defines the entry points. `symbol` names the list of them, where the target needs one.
  std::string (*print_entry_points)(std::span<const EntryPoint> entries, const std::string& symbol);
};

/// A thread keeps its factors in registers.
inline constexpr Budget device_budget{.unrolled_products = 200, .factors = 16, .row_in_registers = true};
/// For a thread that computes all of a cell's vector. It may keep a grid of values in its own memory.
inline constexpr Budget device_vector_budget{
    .unrolled_products = 200, .factors = 16, .grid_values = 2048, .row_in_registers = true};

extern const Target openmp_target;
extern const Target cuda_target;
extern const Target kokkos_target;

inline const Target& target_for(Backend backend) {
  if (backend == Backend::kokkos) return kokkos_target;
  return backend == Backend::cuda ? cuda_target : openmp_target;
}

/// A whole translation unit, around the printed `kernels`, which go into namespace weakform::kernel::`scope`.
std::string print_source(const Target& target, const std::string& scope, const std::string& kernels,
                         std::span<const EntryPoint> entries, const std::string& symbol);

}  // namespace weakform
