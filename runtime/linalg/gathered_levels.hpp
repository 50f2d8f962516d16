#pragma once

#include <weakform/runtime/linalg/aggregation.hpp>

namespace weakform::solver {

/// Aggregates stay within a rank, so on very many ranks they end at a level that is too large to factorise.
/// Every rank then gathers that level, and goes on coarsening it alone, on the host.
class GatheredLevels : public Preconditioner {
 public:
  GatheredLevels(const SquareMatrix& A, const NearNullSpace& modes);

  [[nodiscard]] std::string name() const override { return levels_.name(); }
  void apply(In b, Out x) override;

 private:
  std::shared_ptr<const Halo> halo_;
  int block_size_;
  SmoothedAggregation levels_;
};

}  // namespace weakform::solver
