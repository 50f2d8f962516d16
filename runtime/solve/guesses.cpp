#include <weakform/runtime/solve/guesses.hpp>

#include <numeric>
#include <utility>

namespace weakform::solver {
namespace {

/// A full basis is cut to half. Each solution that is carried over to a new matrix costs two products.
constexpr std::size_t largest_basis = 20, carried_over = 3;

/// `first` plus `factor` times a combination of the vectors.
std::vector<Term> combination(Term first, double factor, std::span<const double> weights,
                              std::span<const Values> vectors) {
  std::vector<Term> terms{first};
  for (std::size_t k = 0; k < weights.size(); ++k) terms.emplace_back(factor * weights[k], vectors[k]);
  return terms;
}

Values combined(const SystemMatrix& system, std::span<const double> weights,
                std::span<const Values> vectors) {
  Values sum = system.scratch().unset();
  combine(sum, combination(0.0, 1, weights, vectors));
  return sum;
}

double overlap_of(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

bool Guesses::predict(const SystemMatrix& system, bool definite, In b, Out x) {
  if (system_ != &system || assemblies_ != system.assemblies() || definite_ != definite) {
    std::vector<Values> solutions;
    for (const Coordinates& old : std::span(history_).last(std::min(history_.size(), carried_over - 1)))
      solutions.push_back(combined(system, old, basis_));
    basis_.clear();
    tests_.clear();
    history_.clear();
    predicted_.clear();
    std::tie(system_, assemblies_, definite_) = std::tuple(&system, system.assemblies(), definite);
    for (Values& solution : solutions) take_in(system, std::move(solution), {});
  }
  if (pending_) take_in(system, *std::exchange(pending_, std::nullopt), predicted_);
  if (std::max(basis_.size(), history_.size()) >= largest_basis) keep_latest(largest_basis / 2);
  predicted_ = components_of(b);
  combine(x, combination(0.0, 1, predicted_, basis_));
  prediction_ = system.scratch().of(x);
  return !basis_.empty();
}

void Guesses::remember(In x) {
  pending_ = std::exchange(prediction_, std::nullopt);
  set(*pending_, x, {-1, *pending_});
}

Guesses::Coordinates Guesses::components_of(In product) const {
  std::vector<Dot> pairs;
  for (In test : definite_ ? basis_ : tests_) pairs.push_back({test, product});
  Coordinates components = pairs.empty() ? Coordinates() : values_of(dots(pairs));
  for (double& component : components) component *= sign_;
  return components;
}

void Guesses::take_in(const SystemMatrix& system, Values rest, Coordinates known) {
  system.clear_fixed(rest);
  known.resize(basis_.size());
  Values product = system.scratch().unset(), test = system.scratch().unset();
  // A second pass is needed only if the first cancelled most of the vector.
  for (int pass = 0; pass < 2; ++pass) {
    system.multiply(rest, product);
    if (!definite_) {
      set_quotient(test, product, 0.0, system.row_sizes());
      set_quotient(test, test, 0.0, system.row_sizes());
    }
    const double before = dot(definite_ ? rest : test, product);
    if (basis_.empty()) sign_ = before < 0 ? -1 : 1;
    const Coordinates more = components_of(product);
    std::ranges::transform(known, more, known.begin(), std::plus());
    combine(rest, combination(rest, -1, more, basis_));
    const double after = sign_ * before - overlap_of(more, more);
    if (!(after > 1e-3 * std::abs(before) && after < infinity)) continue;
    const double length = std::sqrt(after);
    set(rest, {1 / length, rest});
    basis_.push_back(std::move(rest));
    known.push_back(length);
    if (definite_) break;
    combine(test, combination({1 / length, test}, -1 / length, more, tests_));
    tests_.push_back(std::move(test));
    break;
  }
  if (!basis_.empty()) history_.push_back(std::move(known));
}

void Guesses::keep_latest(std::size_t count) {
  history_.erase(history_.begin(), history_.end() - static_cast<Offset>(std::min(count, history_.size())));
  std::vector<Coordinates> axes;
  for (auto solution = history_.rbegin(); solution != history_.rend(); ++solution) {
    solution->resize(basis_.size());
    Coordinates axis = *solution;
    for (int pass = 0; pass < 2; ++pass)
      for (const Coordinates& earlier : axes) {
        const double overlap = overlap_of(axis, earlier);
        for (std::size_t k = 0; k < axis.size(); ++k) axis[k] -= overlap * earlier[k];
      }
    const double length = std::sqrt(overlap_of(axis, axis));
    if (!(length > 1e-14 * std::sqrt(overlap_of(*solution, *solution)))) continue;
    for (double& component : axis) component /= length;
    axes.push_back(std::move(axis));
  }
  for (std::vector<Values>* vectors : {&basis_, &tests_}) {
    if (vectors->empty()) continue;
    std::vector<Values> fewer;
    std::vector<Update> sums;
    fewer.reserve(axes.size());
    for (const Coordinates& axis : axes)
      sums.push_back({fewer.emplace_back(system_->scratch().unset()), combination(0.0, 1, axis, *vectors)});
    update_and_dot(sums, {});
    *vectors = std::move(fewer);
  }
  for (Coordinates& solution : history_) {
    Coordinates along;
    for (const Coordinates& axis : axes) along.push_back(overlap_of(solution, axis));
    solution = std::move(along);
  }
  if (basis_.empty()) history_.clear();
}

}  // namespace weakform::solver
