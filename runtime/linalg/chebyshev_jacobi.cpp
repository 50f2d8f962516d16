#include <weakform/runtime/linalg/chebyshev_jacobi.hpp>

#include <weakform/runtime/linalg/levels/scaled_matrix.hpp>

namespace weakform::solver {

struct ChebyshevJacobi::State {
  State(const levels::LevelMatrix& A, const Executor& executor)
      : space{A.halo, A.height, executor}, scaling(A, A.height), matrix(A, scaling, executor) {}

  LevelSpace space;
  levels::Scaling scaling;
  levels::ScaledMatrix matrix;
  Floats b = space.zeros(), x = space.zeros(), spare = space.zeros();
  Chebyshev polynomial;
  double condition_number = 1;
};

ChebyshevJacobi::ChebyshevJacobi(const SquareMatrix& A, const Place& place, int degree)
    : state_(std::make_unique<State>(levels::LevelMatrix(A), place.executor)) {
  constexpr int lanczos_steps = 16, highest_degree = 12;
  auto [smallest, largest] = state_->matrix.spectrum(lanczos_steps);
  // A polynomial of high degree grows fast beyond its interval, so this bound must hold.
  largest = A.block_size() == 1 ? 1 : 1.05 * largest;
  const double ratio = state_->condition_number = std::max(largest / smallest, 1.0);
  // Each application then gains about a factor of four, and little is lost against CG's own polynomial.
  if (degree == 0) degree = static_cast<int>(std::min<double>(highest_degree, std::ceil(std::sqrt(ratio))));
  state_->polynomial = Chebyshev({degree, ratio}, largest);
}

ChebyshevJacobi::~ChebyshevJacobi() = default;

double ChebyshevJacobi::condition_number() const { return state_->condition_number; }

void ChebyshevJacobi::apply(In b, Out x) {
  State& s = *state_;
  const Number size = s.scaling.narrow(b, s.b);
  s.polynomial.smooth_from_zero(s.matrix.step(), s.space, s.b, s.x, s.spare);
  s.scaling.widen(size, s.x, x);
}

}  // namespace weakform::solver
