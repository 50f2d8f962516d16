#pragma once

#include <weakform/runtime/space/function_space.hpp>

namespace weakform {

/// Which blocks of two restrictions a matrix joins. A mixed space's matrix leaves out the pairs of fields
/// that its form lacks.
struct Coupling {
  /// For each of a cell's test blocks.
  std::vector<int> field_of_block;
  /// For each test field, ascending: the trial blocks that it meets in its own cell, and in those across
  /// facets.
  std::vector<std::vector<int>> within, across;

  /// Every block with every other.
  static Coupling whole(const Restriction& test, const Restriction& trial, bool across_facets);

  [[nodiscard]] bool crosses_facets() const;
  [[nodiscard]] bool includes(const Coupling& other) const;
  auto operator<=>(const Coupling&) const = default;
};

/// Which blocks of a matrix are stored, as CSR with ascending columns. Shared by all forms that it suits.
struct Sparsity {
  Index num_columns;
  Array<Index> row_starts;
  Array<Index> columns;
  Index longest_row;
  Coupling coupling;
  Source source = {};

  [[nodiscard]] Index num_rows() const { return static_cast<Index>(row_starts.size()) - 1; }
};

/// The same pattern entry by entry, as solvers want it.
struct ScalarPattern {
  Array<Index> row_starts;
  Array<Index> columns;
};

struct Elimination;

/// A handle to an assembled bilinear form; copies share it. Rows and columns are numbered like Functions.
///
/// Values are laid out as scalar CSR. With blocks of R by C, the row r of block row i, which holds n blocks,
/// starts at (row_starts[i] * R + r * n) * C. Under MPI, rows of ghosts follow the owned ones and mean
/// nothing, and the columns of ghosts end each row.
class Matrix {
 public:
  /// Its values are not set.
  Matrix(const FunctionSpace& test, const FunctionSpace& trial, std::shared_ptr<const Sparsity> sparsity);

  [[nodiscard]] const FunctionSpace& test_space() const;
  [[nodiscard]] const FunctionSpace& trial_space() const;
  /// On all ranks together.
  [[nodiscard]] std::array<Offset, 2> shape() const;
  /// How many dofs of each space this process owns.
  [[nodiscard]] std::array<Index, 2> owned_shape() const;
  /// How many of the values are in owned rows.
  [[nodiscard]] Offset num_entries() const;
  /// The number on all ranks together of each column that this process has.
  [[nodiscard]] std::vector<Offset> global_columns() const;
  [[nodiscard]] const Sparsity& sparsity() const;
  [[nodiscard]] Array<double>& values() const;

  /// Made when first asked for. More entries than an Index can count are refused.
  [[nodiscard]] const ScalarPattern& scalar_pattern() const;

  /// y = A x and y += alpha A x, on the host, from and to owned values. Under MPI they are collective, and
  /// work on the rows that need no ghosts while those are on their way.
  void multiply(std::span<const double> x, std::span<double> y) const;
  void multiply_add(double alpha, std::span<const double> x, std::span<double> y) const;

  /// What Dirichlet conditions took out of the matrix when it was last assembled, or null.
  [[nodiscard]] std::shared_ptr<Elimination>& elimination() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace weakform
