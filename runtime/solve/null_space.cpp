#include <weakform/runtime/solve/null_space.hpp>

#include <weakform/core/error.hpp>

namespace weakform::solver {
namespace {

std::vector<Values> copies_of(const std::vector<Function>& functions, const FunctionSpace& space,
                              const Place& place, bool times_i) {
  std::vector<Values> vectors;
  for (const Function& function : functions) {
    if (function.space() != space)
      throw FormError("a function in `nullspace` is in ", function.space().element().name(),
                      ", which is not the solution's space, ", space.element().name(),
                      ". Make it a whole function of that space, and interpolate into its parts.");
    vectors.push_back(copy_of(Values(space, function.values(), place)));
    if (!times_i) continue;
    const auto turned = vectors.emplace_back(copy_of(vectors.back())).array().modify();
    for (std::size_t k = 0; k < turned.size(); k += 2) turned[k] = -std::exchange(turned[k + 1], turned[k]);
  }
  return vectors;
}

/// One dof for each vector, on which the vectors are independent: the pivots of Gaussian elimination.
/// It lists those that this rank owns.
Positions choose_anchors(std::span<const Values> basis, const Ranks& ranks) {
  std::vector<Values> vectors;
  for (In vector : basis) vectors.emplace_back(Array<double>(vector.read()));
  std::vector<Index> anchors;
  for (std::size_t k = 0; k < vectors.size(); ++k) {
    const auto row = vectors[k].read();
    const auto size = [](double value) { return std::abs(value); };
    const auto pivot = static_cast<Index>(std::ranges::max_element(row, {}, size) - row.begin());
    const std::vector<double> best = ranks.gather(row.empty() ? 0 : row[pivot]);
    const auto owner = static_cast<int>(std::ranges::max_element(best, {}, size) - best.begin());

    std::vector<double> column;
    if (owner == ranks.rank()) {
      anchors.push_back(pivot);
      for (In vector : vectors) column.push_back(vector.read()[pivot]);
    }
    column = ranks.broadcast(column, owner);
    for (std::size_t later = k + 1; later < vectors.size(); ++later)
      add(-column[later] / column[k], vectors[k], vectors[later]);
  }
  return Positions(anchors);
}

}  // namespace

NullSpace::NullSpace(std::vector<Values> vectors, Place place, bool exact)
    : place_(std::move(place)),
      basis_(orthonormalise(std::move(vectors))),
      anchors_(choose_anchors(basis_, place_.ranks)),
      exact_(exact) {}

NullSpace::NullSpace(const FunctionSpace& space, const std::vector<Function>& functions, const Place& place,
                     bool complex_linear)
    : NullSpace(copies_of(functions, space, place, complex_linear), place, true) {
  per_function_ = complex_linear ? 2 : 1;
  if (basis_.size() < per_function_ * functions.size())
    throw FormError("the functions in `nullspace` are not independent: their span has dimension ",
                    basis_.size() / per_function_, ", not ", functions.size(),
                    ". Give them their values first, and leave out any that the others make.");
}

NullSpace NullSpace::interpolated(const FunctionSpace& from, const FunctionSpace& to) const {
  std::vector<Values> vectors;
  for (In direction : basis_) {
    const Function function(from);
    function.values() = with_ghosts(from, direction).array();
    vectors.emplace_back(to, Function(to).interpolate(function).values(), place_);
  }
  return {std::move(vectors), place_, false};
}

NullSpace NullSpace::restricted(const Positions& dofs) const {
  std::vector<Values> vectors;
  for (In direction : basis_)
    if (Values part = gather(direction, dofs); norm(part) > cancellation) vectors.push_back(std::move(part));
  return {std::move(vectors), place_, false};
}

NullSpace NullSpace::copied_to(const Place& place, bool exact) const {
  std::vector<Values> vectors;
  for (In direction : basis_) vectors.emplace_back(Array<double>(direction.read()), place);
  NullSpace copy(std::move(vectors), place, exact && exact_);
  copy.per_function_ = per_function_;
  return copy;
}

NullSpace NullSpace::transposed() const {
  if (!two_sided_) return {std::vector<Values>(), place_, false};
  NullSpace same = copied_to(place_, false);
  same.two_sided_ = true;
  if (approximate()) same.approximate_by([](Out) {});
  return same;
}

void NullSpace::approximate_by(const std::function<void(Out)>& confine) {
  std::vector<Values> confined;
  for (In direction : basis_) confine(confined.emplace_back(copy_of(direction)));
  given_ = std::exchange(basis_, orthonormalise(std::move(confined)));
  anchors_ = choose_anchors(basis_, place_.ranks);
  two_sided_ = true;
}

void NullSpace::restore() {
  if (approximate()) {
    basis_ = std::exchange(given_, {});
    anchors_ = choose_anchors(basis_, place_.ranks);
  }
  stiffness_ = Values(Array<double>(std::vector<double>(anchors_.size())), place_);
}

void NullSpace::add_springs(Out entries, const Positions& diagonals, In row_sizes) {
  stiffness_ = gather(row_sizes, anchors_);
  const Values diagonal = gather(entries, diagonals);
  const auto springs = stiffness_.array().modify();
  // The sign keeps a definite matrix definite, and a saddle point's Schur complement too.
  for (std::size_t k = 0; k < springs.size(); ++k) springs[k] *= diagonal.array().read()[k] > 0 ? 1 : -1;
  add_at(diagonals, stiffness_, 1.0, entries);
}

}  // namespace weakform::solver
