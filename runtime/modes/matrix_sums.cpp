#include <weakform/runtime/modes/matrix_sums.hpp>

#include <weakform/runtime/assembly/region.hpp>
#include <weakform/runtime/linalg/entries.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform::modes {
namespace {

auto rows_of(const Sparsity& pattern) {
  return [starts = pattern.row_starts.read(), columns = pattern.columns.read()](Offset row) {
    return columns.subspan(starts[row], starts[row + 1] - starts[row]);
  };
}

void add_multiple(const Multiple& term, const Matrix& sum) {
  const solver::Entries from(term.matrix), to(sum);
  const auto values = term.matrix.values().read();
  const auto sums = sum.values().modify();
  const double re = term.factor.real(), im = term.factor.imag();
  const bool widens = sum.trial_space() != term.matrix.trial_space();
  const auto add_row = [&](Index row) {
    from.for_each_in(row, [&](Index column, Offset position) {
      const double value = values[position];
      // Multiplying by i takes a row of real parts to that of the imaginary ones, and that back with a sign.
      const auto add = [&](Index i, Index j) {
        sums[to.find(i, j)] += re * value;
        if (im != 0) sums[to.find(i ^ 1, j)] += (i % 2 == 0 ? im : -im) * value;
      };
      if (!widens) return add(row, column);
      add(2 * row, 2 * column);
      add(2 * row + 1, 2 * column + 1);
    });
  };
  const DofMap& rows = term.matrix.test_space().dofmap();
  for_each_index(rows.count.owned, [&](Index block) {
    for (int r = 0; r < rows.block_size; ++r) add_row(block * rows.block_size + r);
  });
}

}  // namespace

std::shared_ptr<const Sparsity> joint_pattern(const Matrix& A, const Matrix& B) {
  const Sparsity &first = A.sparsity(), &second = B.sparsity();
  if (!A.test_space().mesh().ranks().any(&first != &second)) return {std::make_shared<Matrix>(A), &first};
  std::vector<Index> starts{0}, columns;
  Index longest = 0;
  const auto in_first = rows_of(first), in_second = rows_of(second);
  for (Index row = 0; row < first.num_rows(); ++row) {
    std::ranges::set_union(in_first(row), in_second(row), std::back_inserter(columns));
    starts.push_back(checked_index(std::ssize(columns), "blocks of a matrix"));
    longest = std::max(longest, starts[row + 1] - starts[row]);
  }
  return std::make_shared<Sparsity>(
      Sparsity{first.num_columns, Array<Index>(starts), Array<Index>(columns), longest, first.coupling});
}

Matrix sum_of(std::initializer_list<Multiple> terms, const FunctionSpace& space,
              std::shared_ptr<const Sparsity> pattern) {
  const Matrix sum(space, space, std::move(pattern));
  sum.values().zero();
  for (const Multiple& term : terms) add_multiple(term, sum);
  return sum;
}

FunctionSpace complex_space(const FunctionSpace& space) {
  if (space.element().is_complex()) return space;
  if (!space.spans_meshes()) return {space.mesh(), space.element().complex()};
  std::vector<FunctionSpace> parts;
  for (int i = 0; i < space.element().num_parts(); ++i)
    parts.push_back(complex_space(space.sub(i).collapse()));
  return FunctionSpace::mixed(parts);
}

}  // namespace weakform::modes
