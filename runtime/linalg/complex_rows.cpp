#include <weakform/runtime/linalg/complex_rows.hpp>

#include <weakform/runtime/linalg/entries.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform::solver {

bool is_complex_linear(const Matrix& A) {
  if (!A.test_space().element().is_complex() || !A.trial_space().element().is_complex()) return false;
  const Entries entries(A);
  const auto values = A.values().read();
  const Index size = A.owned_shape()[0] / 2;
  const auto differs = [&](Offset i) {
    const Offset upper = entries.first_of(static_cast<Index>(2 * i)),
                 length = entries.first_of(static_cast<Index>(2 * i + 1)) - upper;
    double most = 0, defect = 0;
    for (Offset k = upper; k < upper + length; k += 2) {
      most = std::max({most, std::abs(values[k]), std::abs(values[k + 1])});
      defect = std::max({defect, std::abs(values[k] - values[k + length + 1]),
                         std::abs(values[k + 1] + values[k + length])});
    }
    return defect > 1e-13 * most;
  };
  return !A.test_space().mesh().ranks().any(!indices_where(size, differs).empty());
}

std::optional<ComplexRows> ComplexRows::of(const Matrix& A) {
  if (!is_complex_linear(A)) return std::nullopt;
  const Entries entries(A);
  const auto values = A.values().read();
  ComplexRows rows{{0}, {}, {}};
  rows.columns.reserve(A.num_entries() / 4);
  rows.values.reserve(A.num_entries() / 4);
  for (Index row = 0; row < A.owned_shape()[0]; row += 2) {
    entries.for_each_in(row, [&](Index column, Offset k) {
      if (column % 2 == 1) return;
      rows.columns.push_back(column / 2);
      rows.values.emplace_back(values[k], -values[k + 1]);
    });
    rows.starts.push_back(std::ssize(rows.columns));
  }
  return rows;
}

}  // namespace weakform::solver
