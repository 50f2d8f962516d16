// The words that the compiler, the runtime and generated code all use.
// Like everything in this folder, it includes no standard header: NVRTC has none, and they slow compilation.
#pragma once

namespace weakform {

/// The number of a node, cell, facet or dof within one process.
using Index = int;
/// A position in an array with several entries for each of those.
using Offset = long long;

enum class Backend : unsigned char { openmp, cuda, kokkos };

/// Whose copy of an array is meant.
enum class Memory : unsigned char { host, device };

/// How the tensors of cells find their way into the global one; see docs/architecture.md.
enum class Strategy : unsigned char { search, lookup, rowwise, patch };
inline constexpr int num_strategies = 4;

/// What an integral sums over.
enum class Entity : unsigned char { cell, exterior_facet, interior_facet };

namespace kernel {

struct Arguments;
struct PatchShape;
struct Task;

/// A kernel in one of its host loops.
struct HostLoop {
  void (*run)(const Arguments&, const Task&);
  Offset workspace_bytes;
  /// For a loop that runs patches, whose plan sizes the workspace instead.
  const PatchShape* patches = nullptr;
};

/// Generated C++ exports a list of these, which ends with one that has no name.
struct NamedLoop {
  const char* name;
  HostLoop loop;
};

}  // namespace kernel
}  // namespace weakform
