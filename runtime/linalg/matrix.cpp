#include <weakform/runtime/linalg/matrix.hpp>

#include <limits>
#include <optional>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/halo.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {
namespace {

ScalarPattern expand(const Sparsity& sparsity, int block_rows, int block_columns) {
  const Index num_rows = sparsity.num_rows();
  const auto starts = sparsity.row_starts.read();
  const auto blocks = sparsity.columns.read();
  ScalarPattern pattern{Array<Index>(static_cast<std::size_t>(num_rows) * block_rows + 1),
                        Array<Index>(blocks.size() * block_rows * block_columns)};
  const auto row_starts = pattern.row_starts.overwrite();
  const auto columns = pattern.columns.overwrite();
#pragma omp parallel for schedule(static) if (blocks.size() > worth_threads)
  for (Index i = 0; i < num_rows; ++i) {
    Index next = starts[i] * block_rows * block_columns;
    for (int r = 0; r < block_rows; ++r) {
      row_starts[i * block_rows + r] = next;
      for (Index k = starts[i]; k < starts[i + 1]; ++k)
        for (int c = 0; c < block_columns; ++c) columns[next++] = blocks[k] * block_columns + c;
    }
  }
  row_starts.back() = static_cast<Index>(columns.size());
  return pattern;
}

}  // namespace

Coupling Coupling::whole(const Restriction& test, const Restriction& trial, bool across_facets) {
  std::vector<int> all(trial.width);
  std::iota(all.begin(), all.end(), 0);
  return {std::vector<int>(test.width), {all}, {across_facets ? all : std::vector<int>()}};
}

bool Coupling::crosses_facets() const {
  return std::ranges::any_of(across, [](const std::vector<int>& blocks) { return !blocks.empty(); });
}

bool Coupling::includes(const Coupling& other) const {
  for (std::size_t block = 0; block < field_of_block.size(); ++block) {
    const int ours = field_of_block[block], theirs = other.field_of_block[block];
    if (!std::ranges::includes(within[ours], other.within[theirs]) ||
        !std::ranges::includes(across[ours], other.across[theirs]))
      return false;
  }
  return true;
}

struct Matrix::State {
  FunctionSpace test, trial;
  std::shared_ptr<const Sparsity> sparsity;
  int block_rows = test.dofmap().block_size;
  int block_columns = trial.dofmap().block_size;
  Array<double> values = Array<double>(sparsity->columns.size() * block_rows * block_columns);
  std::optional<ScalarPattern> scalar_pattern = {};
  std::shared_ptr<Elimination> elimination = {};
};

Matrix::Matrix(const FunctionSpace& test, const FunctionSpace& trial,
               std::shared_ptr<const Sparsity> sparsity)
    : state_(std::make_shared<State>(State{test, trial, std::move(sparsity)})) {}

const FunctionSpace& Matrix::test_space() const { return state_->test; }
const FunctionSpace& Matrix::trial_space() const { return state_->trial; }
const Sparsity& Matrix::sparsity() const { return *state_->sparsity; }
Array<double>& Matrix::values() const { return state_->values; }
std::shared_ptr<Elimination>& Matrix::elimination() const { return state_->elimination; }

std::array<Offset, 2> Matrix::shape() const { return {test_space().dim(), trial_space().dim()}; }

std::array<Index, 2> Matrix::owned_shape() const {
  return {test_space().dofmap().owned_size(), trial_space().dofmap().owned_size()};
}

Offset Matrix::num_entries() const {
  const Offset blocks = sparsity().row_starts.read()[test_space().dofmap().count.owned];
  return blocks * state_->block_rows * state_->block_columns;
}

std::vector<Offset> Matrix::global_columns() const {
  const DofMap& trial = trial_space().dofmap();
  std::vector<Offset> columns(trial.size());
  for (Index j = 0; j < trial.size(); ++j)
    columns[j] = trial.halo->global(j / trial.block_size) * trial.block_size + j % trial.block_size;
  return columns;
}

const ScalarPattern& Matrix::scalar_pattern() const {
  auto& pattern = state_->scalar_pattern;
  if (pattern) return *pattern;
  constexpr std::size_t most = std::numeric_limits<Index>::max();
  if (values().size() > most)
    throw Error("this matrix has ", values().size(), " entries, and solvers can index at most ", most,
                ". Use a coarser mesh or a lower degree.");
  if (state_->block_rows == 1 && state_->block_columns == 1)
    return pattern.emplace(ScalarPattern{sparsity().row_starts, sparsity().columns});
  return pattern.emplace(expand(sparsity(), state_->block_rows, state_->block_columns));
}

}  // namespace weakform
