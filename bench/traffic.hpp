// What an ordering costs in memory traffic, by simulating a cache. The figures hold for any machine.
#pragma once

#include <weakform/runtime/linalg/matrix.hpp>

namespace weakform::bench {

/// Bytes read for each cell of the mesh. An array that is read in order counts once. The one array that is
/// read out of order goes through a fully associative cache of 64-byte lines that evicts the least recently
/// used.
struct Traffic {
  double simulated;
  /// If each byte were read once, and if every access missed.
  double best, worst;
};

/// Assembly's reading of each cell's nodes and their coordinates.
Traffic gather_traffic(const Mesh& mesh, std::size_t cache_bytes);
/// Its reading of the matrix entries that each cell adds to.
Traffic scatter_traffic(const Matrix& A, std::size_t cache_bytes);
/// The product's reading of the matrix and the vector.
Traffic product_traffic(const Matrix& A, std::size_t cache_bytes);

}  // namespace weakform::bench
