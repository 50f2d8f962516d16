#include <weakform/runtime/linalg/fronts.hpp>

#include <algorithm>
#include <numeric>

namespace weakform::solver::ilu {
namespace {

/// Cuthill and McKee's, reversed: breadth first from a far end of each connected piece. A flow in any
/// direction then meets long runs of unknowns in its own order or against it, and one of the two factors
/// follows each.
std::vector<Index> elimination_order(const DiagonalPart& A) {
  std::vector<Index> order;
  std::vector<unsigned char> visits(A.size());
  const auto spread = [&](Index start, unsigned char visit) {
    order.push_back(start);
    visits[start] = visit;
    for (std::size_t next = order.size() - 1; next < order.size(); ++next)
      A.in_row(order[next], [&](Index j, double) {
        if (visits[j] < visit) order.push_back(j);
        visits[j] = visit;
      });
  };
  for (Index i = 0; i < A.size(); ++i) {
    if (visits[i] > 0) continue;
    const std::size_t done = order.size();
    spread(i, 1);
    const Index far_end = order.back();
    order.resize(done);
    spread(far_end, 2);
  }
  std::ranges::reverse(order);
  return order;
}

/// Puts each unknown in the first front that follows all its earlier neighbours, which changes no factor.
Fronts fronts_of(const DiagonalPart& A, std::span<const Index> order) {
  std::vector<Index> front_of(A.size(), -1);
  Index count = 0;
  for (const Index i : order) {
    Index before = -1;
    A.in_row(i, [&](Index j, double) { before = std::max(before, front_of[j]); });
    front_of[i] = before + 1;
    count = std::max(count, before + 2);
  }
  Fronts fronts{std::vector<Index>(count + 2), std::vector<Index>(A.size())};
  for (const Index front : front_of) ++fronts.starts[front + 2];
  std::partial_sum(fronts.starts.begin(), fronts.starts.end(), fronts.starts.begin());
  for (Index i = 0; i < A.size(); ++i) fronts.dofs[fronts.starts[front_of[i] + 1]++] = i;
  fronts.starts.pop_back();
  return fronts;
}

}  // namespace

Fronts order_in_fronts(const DiagonalPart& A) { return fronts_of(A, elimination_order(A)); }

}  // namespace weakform::solver::ilu
