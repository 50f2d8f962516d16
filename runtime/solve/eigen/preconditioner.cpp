#include <weakform/runtime/solve/eigen/preconditioner.hpp>

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>

#include <weakform/core/activity.hpp>
#include <weakform/core/interrupt.hpp>
#include <weakform/runtime/solve/room.hpp>

namespace weakform::solver::eigen {
namespace {

using ColumnMatrix = Eigen::SparseMatrix<double, Eigen::ColMajor, Index>;

using Complex = std::complex<double>;

/// Leaving the diagonal spoils the ordering, so only a very small pivot is passed over.
constexpr double least_pivot = 1e-3;

Vec inverse_row_sizes(const AssembledMatrix& system) {
  const auto sizes = system.row_sizes().array().read();
  Vec inverses = Eigen::Map<const Vec>(sizes.data(), std::ssize(sizes)).cwiseInverse();
  // The row of a real unknown sums all the others as they are eliminated. As a pivot, it would fill the rest.
  const DofMap& dofmap = system.matrix().test_space().dofmap();
  for (const Index block : dofmap.global_blocks)
    inverses.segment(Offset{block} * dofmap.block_size, dofmap.block_size) /=
        static_cast<double>(sizes.size());
  return inverses;
}

template <class Scalar = double, class Factors>
void factorise(const std::shared_ptr<Factors>& factors,
               Eigen::SparseMatrix<std::type_identity_t<Scalar>, Eigen::ColMajor, Index> matrix,
               std::string_view name) {
  constexpr Eigen::Index worth_a_thread = 100'000;
  if (matrix.nonZeros() < worth_a_thread) {
    factors->compute(matrix);
  } else {
    const auto kept = std::make_shared<decltype(matrix)>();
    kept->swap(matrix);
    run_abandonable([factors, kept] { factors->compute(*kept); });
  }
  if (factors->info() != Eigen::Success)
    throw LinearFailure(name, " (Eigen) could not factorise the matrix.");
}

template <class Factors>
Inverse factorised(const AssembledMatrix& system, std::string_view name) {
  const auto factors = std::make_shared<Factors>();
  factorise(factors, borrow(system.matrix()), name);
  return {[factors](const Vec& b) -> Vec { return factors->solve(b); }};
}

/// Minimum degree on the symmetric pattern that finite elements give, which fills in far less than SparseLU's
/// default. AMDOrdering gives the inverse of the permutation that SparseLU wants.
struct MinimumDegree {
  using PermutationType = Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, Index>;

  template <class Columns>
  void operator()(const Columns& matrix, PermutationType& permutation) const {
    PermutationType inverse;
    Eigen::AMDOrdering<Index>()(matrix, inverse);
    permutation = inverse.inverse();
  }
};

/// Counts the entries of a Cholesky factor by walking up its elimination tree, without storing any.
void require_room_for_factors(const AssembledMatrix& system, double triangles) {
  if (surely_fits(system)) return;
  const auto matrix = borrow(system.matrix());
  MinimumDegree::PermutationType order;
  Eigen::AMDOrdering<Index>()(ColumnMatrix(matrix), order);
  const MinimumDegree::PermutationType place = order.inverse();
  std::vector<Index> parent(matrix.rows(), -1), seen_by(matrix.rows(), -1);
  double entries = 0;
  for (Index row = 0; row < matrix.rows(); ++row) {
    activity::checkpoint();
    seen_by[row] = row;
    for (Eigen::Map<const RowMatrix>::InnerIterator entry(matrix, order.indices()[row]); entry; ++entry)
      for (Index k = place.indices()[entry.col()]; k < row && seen_by[k] != row; k = parent[k], ++entries) {
        if (parent[k] < 0) parent[k] = row;
        seen_by[k] = row;
      }
  }
  require_room(system, "Eigen", triangles * entries * (sizeof(double) + sizeof(Index) / 2.0));
}

Inverse lu(const AssembledMatrix& system) {
  require_room_for_factors(system, 2);
  // Pivots are chosen by their size, which means something only once the rows are alike.
  const Vec scale = inverse_row_sizes(system);
  const auto factors = std::make_shared<Eigen::SparseLU<ColumnMatrix, MinimumDegree>>();
  factors->setPivotThreshold(least_pivot);
  factorise(factors, scale.asDiagonal() * borrow(system.matrix()), "lu");
  return {[factors, scale](const Vec& b) -> Vec { return factors->solve(scale.cwiseProduct(b)); },
          [factors, scale](const Vec& b) -> Vec {
            return scale.cwiseProduct(Vec(factors->transpose().solve(b)));
          }};
}

Inverse cholesky(const AssembledMatrix& system) {
  require_room_for_factors(system, 1);
  return factorised<Eigen::SimplicialLDLT<ColumnMatrix>>(system, "cholesky");
}

Inverse icc(const AssembledMatrix& system) {
  // The mesh's own order keeps neighbours together, which an incomplete factorisation wants.
  using Factors = Eigen::IncompleteCholesky<double, Eigen::Lower, Eigen::NaturalOrdering<Index>>;
  return factorised<Factors>(system, "icc");
}

Inverse ilu(const AssembledMatrix& system) {
  return factorised<Eigen::IncompleteLUT<double, Index>>(system, "ilu");
}

Inverse jacobi(const AssembledMatrix& system) {
  const auto factors = std::make_shared<Eigen::DiagonalPreconditioner<double>>(borrow(system.matrix()));
  return {[factors](const Vec& b) -> Vec { return factors->solve(b); }};
}

Inverse none(const AssembledMatrix&) {
  return {[](const Vec& b) { return b; }};
}

class ComplexLU : public ComplexFactors {
 public:
  explicit ComplexLU(const AssembledMatrix& system) : system_(system) {}

  [[nodiscard]] std::string name() const override { return "complex lu (Eigen)"; }

  void factorise(const ComplexRows& A) override {
    // A complex entry stands for four real ones, and is the size of two.
    require_room_for_factors(system_, 1);
    const std::vector<Index> starts(A.starts.begin(), A.starts.end());
    const Eigen::Map<const Eigen::SparseMatrix<Complex, Eigen::RowMajor, Index>> rows(
        A.size(), A.size(), std::ssize(A.values), starts.data(), A.columns.data(), A.values.data());
    scale_ = inverse_row_sizes(system_)(Eigen::seqN(0, A.size(), 2)).cast<Complex>();
    factors_ = std::make_shared<Factors>();
    factors_->setPivotThreshold(least_pivot);
    eigen::factorise<Complex>(factors_, scale_.asDiagonal() * rows, "complex lu");
  }

  void solve(std::span<Complex> values, bool adjoint) override {
    Eigen::Map<Eigen::VectorXcd> x(values.data(), std::ssize(values));
    if (adjoint) {
      x = scale_.cwiseProduct(Eigen::VectorXcd(factors_->adjoint().solve(Eigen::VectorXcd(x))));
    } else {
      x = Eigen::VectorXcd(factors_->solve(Eigen::VectorXcd(scale_.cwiseProduct(x))));
    }
  }

 private:
  using Factors = Eigen::SparseLU<Eigen::SparseMatrix<Complex, Eigen::ColMajor, Index>, MinimumDegree>;

  const AssembledMatrix& system_;
  Eigen::VectorXcd scale_;
  std::shared_ptr<Factors> factors_;
};

}  // namespace

std::unique_ptr<ComplexFactors> complex_lu(const AssembledMatrix& system) {
  return std::make_unique<ComplexLU>(system);
}

Eigen::Map<const RowMatrix> borrow(const Matrix& matrix) {
  const ScalarPattern& pattern = matrix.scalar_pattern();
  const auto values = matrix.values().read();
  return {matrix.shape()[0],
          matrix.shape()[1],
          std::ssize(values),
          pattern.row_starts.read().data(),
          pattern.columns.read().data(),
          values.data()};
}

MakeInverse preconditioner_named(const std::string& pc_type) {
  const std::map<std::string, MakeInverse> known{{"lu", lu},   {"cholesky", cholesky}, {"icc", icc},
                                                 {"ilu", ilu}, {"jacobi", jacobi},     {"none", none}};
  if (known.contains(pc_type)) return known.at(pc_type);
  throw BackendError("pc_type `", pc_type,
                     "` needs PETSc. Eigen has lu, cholesky, icc, ilu, jacobi and none.");
}

}  // namespace weakform::solver::eigen
