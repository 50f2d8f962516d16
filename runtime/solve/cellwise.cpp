#include <weakform/runtime/solve/cellwise.hpp>

#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/assembly/sparsity.hpp>

namespace weakform::solver {

bool invert_block(std::span<double> block, std::span<double> inverse, Offset n) {
  std::ranges::fill(inverse, 0.0);
  for (Offset i = 0; i < n; ++i) inverse[i * n + i] = 1;
  for (Offset k = 0; k < n; ++k) {
    Offset best = k;
    for (Offset i = k + 1; i < n; ++i)
      if (std::abs(block[i * n + k]) > std::abs(block[best * n + k])) best = i;
    const double pivot = block[best * n + k];
    if (pivot == 0) return false;
    for (const std::span<double> rows : {block, inverse})
      for (Offset j = 0; j < n; ++j) {
        std::swap(rows[k * n + j], rows[best * n + j]);
        rows[k * n + j] /= pivot;
      }
    for (Offset i = 0; i < n; ++i) {
      const double factor = block[i * n + k];
      if (i == k || factor == 0) continue;
      for (Offset j = k; j < n; ++j) block[i * n + j] -= factor * block[k * n + j];
      for (Offset j = 0; j < n; ++j) inverse[i * n + j] -= factor * inverse[k * n + j];
    }
  }
  return true;
}

namespace {

class Cellwise : public Method {
 public:
  explicit Cellwise(const AssembledMatrix& system) : system_(system) {}

  [[nodiscard]] std::string name() const override { return "inverses of the cells' blocks (weakform)"; }
  [[nodiscard]] Memory memory() const override { return system_.place().memory(); }

  LinearOutcome solve(In b, Out x, const Goal& /*goal*/) override {
    const Activity timed("linear solver");
    if (assemblies_ != system_.assemblies()) invert();
    multiply(inverse_, b, x);
    return {};
  }

 private:
  /// A cell's dofs are numbered in a run, so the values of the inverse's rows are its block.
  void invert() {
    const Matrix& A = system_.matrix();
    const DofMap& dofmap = system_.space().dofmap();
    const int size = dofmap.block_size;
    const Offset n = system_.space().element().num_dofs(), num_cells = dofmap.owned_size() / n;
    // The inverse joins fields that the matrix may not.
    const auto full =
        sparsity_of(system_.space().mesh(), dofmap, dofmap, Coupling::whole(dofmap, dofmap, false));
    inverse_ = {full->row_starts, full->columns, Array<double>(num_cells * n * n), size, size};
    const auto starts = A.sparsity().row_starts.read();
    const auto columns = A.sparsity().columns.read();
    const auto values = A.values().read();
    const auto inverses = inverse_.values.overwrite();
    bool singular = false;
#pragma omp parallel if (values.size() > 100'000) reduction(|| : singular)
    {
      std::vector<double> block(n * n);
#pragma omp for schedule(static)
      for (Offset cell = 0; cell < num_cells; ++cell) {
        std::ranges::fill(block, 0);
        const double* value = &values[Offset{starts[cell * n / size]} * size * size];
        for (Offset i = 0, row = cell * n; i < n; ++i, ++row)
          for (Index k = starts[row / size]; k < starts[row / size + 1]; ++k, value += size)
            std::copy_n(value, size, &block[(i - cell) * n + Offset{columns[k]} * size]);
        singular = !invert_block(block, inverses.subspan(cell * n * n, n * n), n) || singular;
      }
    }
    if (system_.place().ranks.any(singular)) throw LinearFailure("the block of a cell is singular.");
    assemblies_ = system_.assemblies();
  }

  const AssembledMatrix& system_;
  Rows inverse_;
  int assemblies_ = 0;
};

}  // namespace

bool is_cellwise(const CompiledForm& a) {
  const auto inside_cells = [](const Field& field) {
    return !field.basis->global &&
           std::ssize(field.basis->entity_dofs.at(dimension_of(field.basis->cell))[0]) == field.basis->size;
  };
  const auto joins_cells = [](const CompiledIntegral& integral) {
    return integral.entity == Entity::interior_facet || integral.site;
  };
  return a.spaces[0] == a.spaces[1] && !a.spaces[0].spans_meshes() &&
         std::ranges::all_of(a.spaces[0].element().fields(), inside_cells) &&
         std::ranges::none_of(a.integrals, joins_cells);
}

std::unique_ptr<Method> make_cellwise(const AssembledMatrix& system) {
  return std::make_unique<Cellwise>(system);
}

}  // namespace weakform::solver
