#include <weakform/runtime/solve/real_part.hpp>

#include <weakform/runtime/linalg/entries.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform::solver {
namespace {

/// The places of the real or of the imaginary parts among the values of a complex space.
Positions alternate_dofs(const FunctionSpace& space, int part) {
  Positions at(space.dofmap().owned_size() / 2);
  for (Index k = part; Index& dof : at.overwrite()) dof = std::exchange(k, k + 2);
  return at;
}

BilinearForm on_real_space(const AssembledMatrix& system) {
  const FunctionSpace real(system.space().mesh(), system.space().element().real());
  return {{real.mesh(), {real, real}, {}, system.symmetric() || system.form().complex_symmetric},
          system.derived()};
}

/// K + turn M.
class RealSum : public AssembledMatrix {
 public:
  RealSum(const AssembledMatrix& system, double turn)
      : AssembledMatrix(on_real_space(system), {},
                        system.supports().restricted(alternate_dofs(system.space(), 0)), system.assembly(),
                        NullSpace(std::vector<Values>(), system.place(), false)),
        complex_(system.matrix()),
        turn_(turn) {}

 private:
  void fill(std::optional<Matrix>& matrix, bool /*new_pattern*/) override {
    // The two spaces have the same blocks.
    matrix.emplace(space(), space(),
                   std::shared_ptr<const Sparsity>(std::make_shared<Matrix>(complex_), &complex_.sparsity()));
    const Entries from(complex_), to(*matrix);
    const auto values = complex_.values().read();
    matrix->values().zero();
    const auto sums = matrix->values().modify();
    for_each_index(matrix->owned_shape()[0], [&](Index row) {
      Offset next = from.first_of(2 * row);
      to.for_each_in(row, [&](Index, Offset k) {
        sums[k] = values[next] - turn_ * values[next + 1];
        next += 2;
      });
    });
  }

  Matrix complex_;
  double turn_;
};

/// 1 if the imaginary part of the diagonal has the sign of the real part, and -1 if not.
double turn_of(const AssembledMatrix& system) {
  if (system.symmetric()) return 0;
  const Entries entries(system.matrix());
  const auto values = system.matrix().values().read(), sizes = system.row_sizes().read();
  std::array<double, 2> sums{};
  for (Index row = 0; row < std::ssize(sizes); row += 2)
    if (const Offset k = entries.find(row, row); k >= 0 && values[k + 1] != 0) {
      sums[0] += values[k] / sizes[row];
      sums[1] -= values[k + 1] / sizes[row];
    }
  system.place().ranks.reduce(sums, Reduction::sum);
  return sums[1] == 0 ? 0 : (sums[0] < 0) == (sums[1] < 0) ? 1 : -1;
}

class PartByPart : public Preconditioner {
 public:
  PartByPart(const AssembledMatrix& system, Preconditioning real, double turn)
      : real_(std::move(real)),
        turn_(turn),
        at_{alternate_dofs(system.space(), 0), alternate_dofs(system.space(), 1)},
        loads_{Values(at_[0].size(), system.place()), Values(at_[0].size(), system.place())},
        load_(unset_like(loads_[0])),
        solution_(unset_like(load_)) {}

  [[nodiscard]] std::string name() const override { return real_->name(); }

  /// The factor 1 - i turn moves the eigenvalues onto the line through 1 that the real axis cuts in half.
  /// Real arithmetic sees each with its conjugate, so that is where they are closest together.
  void apply(In b, Out x) override {
    for (const int part : {0, 1}) gather(b, at_[part], loads_[part]);
    for (const int part : {0, 1}) {
      set(load_, loads_[part], {part == 0 ? turn_ : -turn_, loads_[1 - part]});
      real_->apply(load_, solution_);
      scatter(solution_, at_[part], x);
    }
  }

 private:
  Preconditioning real_;
  double turn_;
  std::array<Positions, 2> at_;
  std::array<Values, 2> loads_;
  Values load_, solution_;
};

}  // namespace

bool goes_by_real_part(const CompiledForm& a, Family family) {
  if (!a.spaces[1].element().is_complex()) return false;
  return family == Family::auxiliary || (a.complex_linear && !a.symmetric && family != Family::transport);
}

Preconditioning precondition_by_real_part(const AssembledMatrix& system, const Recipe& recipe) {
  const double turn = turn_of(system);
  RealSum sum(system, turn);
  sum.update();
  return std::make_unique<PartByPart>(system, precondition_stored(sum, recipe), turn);
}

}  // namespace weakform::solver
