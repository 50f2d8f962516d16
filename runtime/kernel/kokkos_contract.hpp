// How the runtime, which is built without Kokkos, calls code that was built with it.
#pragma once

#include <weakform/runtime/kernel/constrain.hpp>

namespace weakform::kernel {

/// A kernel in one of its Kokkos loops. Generated code exports a list of these, which ends with one that has
/// no name. Each call returns when its work is done.
struct KokkosLoop {
  const char* name;
  /// What the execution space reads.
  Memory memory;
  /// Initialises Kokkos, unless the program has.
  void (*start)();
  /// Returns the value of a functional.
  double (*run)(const Arguments&);
  /// Only for a matrix.
  void (*eliminate)(const Eliminate&);
  void (*lift)(const Lift&);

  void for_each(const Eliminate& step) const { eliminate(step); }
  void for_each(const Lift& step) const { lift(step); }
};

}  // namespace weakform::kernel
