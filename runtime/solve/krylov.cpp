#include <weakform/runtime/solve/krylov.hpp>

#include <numeric>
#include <utility>

namespace weakform::solver {
namespace {

struct Givens {
  double cosine = 1, sine = 0;

  void apply(double& a, double& b) const {
    const double first = cosine * a + sine * b;
    b = cosine * b - sine * a;
    a = first;
  }
};

/// The least-squares problem of GMRES, which rotations keep triangular as its columns arrive.
class Hessenberg {
 public:
  explicit Hessenberg(double residual) : target_{residual} {}

  [[nodiscard]] double residual() const { return std::abs(target_.back()); }

  void append(std::vector<double> column) {
    const std::size_t k = columns_.size();
    for (std::size_t i = 0; i < k; ++i) rotations_[i].apply(column[i], column[i + 1]);
    const double length = std::hypot(column[k], column[k + 1]);
    const Givens& last = rotations_.emplace_back(Givens{column[k] / length, column[k + 1] / length});
    column[k] = length;
    target_.push_back(0);
    last.apply(target_[k], target_[k + 1]);
    columns_.push_back(std::move(column));
  }

  [[nodiscard]] std::vector<double> solution() const {
    std::vector<double> y(target_.begin(), target_.end() - 1);
    for (std::size_t k = y.size(); k-- > 0;) {
      y[k] /= columns_[k][k];
      for (std::size_t i = 0; i < k; ++i) y[i] -= columns_[k][i] * y[k];
    }
    return y;
  }

 private:
  std::vector<Givens> rotations_;
  std::vector<std::vector<double>> columns_;
  std::vector<double> target_;
};

/// Takes the parts along an orthonormal basis out of `w`. Gives their sizes, and then the length of the rest.
std::vector<double> orthogonalise(std::span<const Values> basis, Out w) {
  std::vector<Dot> pairs;
  for (In v : basis) pairs.push_back({v, w});
  std::vector<double> column(basis.size() + 1);
  // A second pass is needed only if the first cancelled most of the vector.
  for (int pass = 0; pass < 2; ++pass) {
    const std::vector<Number> coming = dots(pairs);
    std::vector<Term> terms{w};
    for (std::size_t k = 0; k < basis.size(); ++k) terms.emplace_back(-1 * coming[k], basis[k]);
    const double rest = update_and_dot({{w, std::move(terms)}}, {{w, w}})[0].value();
    const std::vector<double> parts = values_of(coming);
    std::ranges::transform(parts, column, column.begin(), std::plus());
    column.back() = std::sqrt(rest);
    if (rest > 1e-3 * std::inner_product(parts.begin(), parts.end(), parts.begin(), 0.0)) break;
  }
  return column;
}

}  // namespace

void conjugate_gradients(const LinearOperator& A, Preconditioner& M, Out r, Out x, Convergence& test,
                         const Scratch& scratch) {
  const auto solution = [&]() -> In { return x; };
  if (!test.estimates_error() && test.reached(norm(r), solution)) return;
  Values z = scratch.unset(), direction = scratch.of(0.0), product = scratch.of(0.0);
  for (double curvature = 0;;) {
    M.apply(r, z);
    set(direction, z, {curvature == 0 ? 0 : dots({{z, product}})[0] / -curvature, direction});
    A.multiply(direction, product);
    const std::vector<Number> coming = dots({{direction, product}, {direction, r}});
    const Number step = coming[1] / coming[0];
    const double squares =
        update_and_dot({{x, {x, {step, direction}}}, {r, {r, {-1 * step, product}}}}, {{r, r}})[0].value();
    const std::vector<double> sums = values_of(coming);
    const double length = step.value();
    if (!(length > 0) || sums[0] * std::exchange(curvature, sums[0]) < 0)
      test.fail("because the matrix is not definite");
    test.count_iteration();
    // The energy of a step follows the error far better than the residual does.
    const bool by_energy = test.estimates_error() && squares > 0;
    if (test.reached(std::sqrt(by_energy ? std::abs(length * sums[1]) : squares), solution)) return;
  }
}

void minres(const LinearOperator& A, Preconditioner& M, Out r, Out x, Convergence& test,
            const Scratch& scratch) {
  // Lanczos's vectors v and z = M v have the length `size`, and w are the directions.
  Out v = r;
  Values v_before = scratch.of(0.0), z = scratch.unset(), product = scratch.unset();
  Values w = scratch.of(0.0), w_before = scratch.of(0.0), z_next = scratch.unset();
  const auto length_of = [&](In image) {
    const double square = dot(image, v);
    if (square < 0) test.fail("because its preconditioner is not definite");
    return std::sqrt(square);
  };
  M.apply(v, z);
  double size = length_of(z), size_before = 1, residual = size;
  const double unit = test.estimates_error() ? 1 : norm(r) / size;
  Givens last, before;
  while (!test.reached(unit * std::abs(residual), [&]() -> In { return x; })) {
    A.multiply(z, product);
    const Number along = dots({{product, z}})[0] / (size * size);
    combine(v_before, {{-size / size_before, v_before}, {1 / size, product}, {-1 / size * along, v}});
    std::swap(v, v_before);
    M.apply(v, z_next);
    const double size_next = length_of(z_next);

    double far = 0, near = size, diagonal = along.value();
    before.apply(far, near);
    last.apply(near, diagonal);
    const double pivot = std::hypot(diagonal, size_next);
    before = std::exchange(last, {diagonal / pivot, size_next / pivot});
    update_and_dot({{w_before, {{-far / pivot, w_before}, {1 / (size * pivot), z}, {-near / pivot, w}}},
                    {x, {x, {last.cosine * residual, w_before}}}},
                   {});
    residual *= -last.sine;
    std::swap(w, w_before);
    std::swap(z, z_next);
    size_before = std::exchange(size, size_next);
    test.count_iteration();
  }
}

void bicgstab(const LinearOperator& A, Preconditioner& M, Out r, Out x, Convergence& test,
              const Scratch& scratch) {
  const Values shadow = scratch.of(r);
  Values direction = scratch.of(r), z = scratch.unset(), product = scratch.unset(), second = scratch.unset();
  double squares = dot(r, r), overlap = squares;
  while (!test.reached(std::sqrt(squares), [&]() -> In { return x; })) {
    test.count_iteration();
    M.apply(direction, z);
    A.multiply(z, product);
    const double length = overlap / dot(shadow, product);
    squares = update_and_dot({{x, {x, {length, z}}}, {r, {r, {-length, product}}}}, {{r, r}})[0].value();
    if (squares == 0) continue;
    M.apply(r, z);
    A.multiply(z, second);
    std::vector<double> sums = values_of(dots({{second, r}, {second, second}}));
    const double weight = sums[0] / sums[1];
    sums = values_of(
        update_and_dot({{x, {x, {weight, z}}}, {r, {r, {-weight, second}}}}, {{r, r}, {shadow, r}}));
    squares = sums[0];
    const double memory = length / weight * sums[1] / std::exchange(overlap, sums[1]);
    combine(direction, {{memory, direction}, r, {-memory * weight, product}});
  }
}

void gmres(const LinearOperator& A, Preconditioner& M, Out r, Out x, Convergence& test,
           const Scratch& scratch, int restart) {
  std::vector<Values> basis, directions;
  Values step = scratch.unset(), sum = scratch.unset();
  const auto vector_at = [&](std::vector<Values>& vectors, std::size_t k) -> Out {
    return k < vectors.size() ? vectors[k] : vectors.emplace_back(scratch.unset());
  };
  if (test.reached(norm(r), [&]() -> In { return x; })) return;
  for (bool done = false; !done;) {
    const double first = norm(r);
    Hessenberg problem(first);
    const auto solution = [&]() -> In {
      std::vector<Term> terms;
      for (std::size_t k = 0; const double weight : problem.solution())
        terms.emplace_back(weight, directions[k++]);
      combine(step, std::move(terms));
      set(sum, x, step);
      return sum;
    };
    set(vector_at(basis, 0), {1 / first, r});
    // Beyond ten digits the basis is no longer orthogonal enough to count them.
    for (int k = 0; !done && k < restart && problem.residual() > 1e-10 * first; ++k) {
      M.apply(basis[k], vector_at(directions, k));
      Out next = vector_at(basis, k + 1);
      A.multiply(directions[k], next);
      std::vector<double> column = orthogonalise(std::span(basis).first(k + 1), next);
      if (column.back() > 0) set(next, {1 / column.back(), next});
      problem.append(std::move(column));
      test.count_iteration();
      done = test.reached(problem.residual(), solution);
    }
    set(x, solution());
    if (done) return;
    A.multiply(step, sum);
    add(-1, sum, r);
    done = largest(r) == 0;
  }
}

}  // namespace weakform::solver
