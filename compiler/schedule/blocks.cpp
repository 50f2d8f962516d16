#include <weakform/compiler/schedule/blocks.hpp>

#include <map>

namespace weakform {
namespace {

DofSlice slice_of(const Scalar& argument) {
  const Terminal* terminal = argument.terminal();
  if (!terminal) return {};
  const Element& element = terminal->symbol->element.value();
  const Field& field = element.fields()[terminal->field];
  const int start =
      (terminal->side == Side::minus ? element.num_dofs() : 0) + field.first_dof + terminal->copy;
  return {start, field.copies, field.basis->size, terminal->side};
}

}  // namespace

std::vector<TensorBlock> split_into_blocks(const std::vector<Monomial>& monomials) {
  std::map<std::pair<DofSlice, DofSlice>, std::vector<Monomial>> by_slices;
  for (const Monomial& m : monomials) by_slices[{slice_of(m.test), slice_of(m.trial)}].push_back(m);
  std::vector<TensorBlock> blocks;
  blocks.reserve(by_slices.size());
  for (auto& [slices, terms] : by_slices) blocks.push_back({slices.first, slices.second, std::move(terms)});
  return blocks;
}

std::vector<Scalar> distinct_factors(const std::vector<Monomial>& terms) {
  std::vector<Scalar> factors;
  ScalarSet seen;
  for (const Monomial& m : terms) {
    if (!seen.contains(-m.factor) && seen.insert(m.factor).second)
      factors.push_back(m.factor.is_negation() ? m.factor[1] : m.factor);
  }
  return factors;
}

std::vector<Scalar> distinct_trials(const std::vector<Monomial>& terms) {
  std::vector<Scalar> trials;
  ScalarSet seen;
  for (const Monomial& m : terms) {
    if (seen.insert(m.trial).second) trials.push_back(m.trial);
  }
  return trials;
}

}  // namespace weakform
