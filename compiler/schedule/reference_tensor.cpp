#include <weakform/compiler/schedule/reference_tensor.hpp>

#include <algorithm>
#include <cmath>

namespace weakform {

namespace {

constexpr const char* purpose = "What each factor adds to each entry";

Shape shape_of(const TensorBlock& block, const std::vector<Scalar>& factors) {
  Shape shape;
  if (block.terms[0].test.terminal()) shape.push_back(block.test.count);
  if (block.terms[0].trial.terminal()) shape.push_back(block.trial.count);
  shape.push_back(static_cast<int>(factors.size()));
  return shape;
}

}  // namespace

Scalar ReferenceTensor::entry(ir::Subscripts subscripts, Scalar start) const {
  subscripts.emplace_back();
  for (int e = 0; e < std::ssize(factors); ++e) {
    subscripts.back() = e;
    start += table(subscripts) * factors[e];
  }
  return start;
}

Scalar ReferenceTensor::folded_entry(std::size_t n) const {
  std::map<double, Scalar> by_magnitude;
  for (std::size_t e = 0; e < factors.size(); ++e) {
    const double number = table.values()[n * factors.size() + e];
    by_magnitude[std::abs(number)] += number < 0 ? -factors[e] : factors[e];
  }
  Scalar sum;
  for (const auto& [magnitude, group] : by_magnitude) sum += magnitude * group;
  return sum;
}

std::size_t ReferenceTensor::count_products() const {
  return table.values().size() - std::ranges::count(table.values(), 0.0);
}

ReferenceTensor sum_of(const std::vector<ReferenceTensor>& parts, const TensorBlock& block, Tables& tables) {
  std::vector<Scalar> factors;
  for (const ReferenceTensor& part : parts)
    factors.insert(factors.end(), part.factors.begin(), part.factors.end());
  const auto fill = [&](const Where&, std::span<double> tensor) {
    auto next = tensor.begin();
    for (std::size_t n = 0; next != tensor.end(); ++n) {
      for (const ReferenceTensor& part : parts) {
        next =
            std::ranges::copy(part.table.values().subspan(n * part.factors.size(), part.factors.size()), next)
                .out;
      }
    }
  };
  return {factors, tables.make("reference", purpose, anywhere, shape_of(block, factors), fill)};
}

ReferenceTensor integrate_basis(const TensorBlock& block, PointSet& quadrature, const PointSet& samples,
                                const std::vector<Sampling::Weights>& weights, Tables& tables) {
  const std::vector<Scalar> factors = distinct_factors(block.terms);
  const auto fill = [&](const Where& where, std::span<double> tensor) {
    if (samples.index(where) >= samples.size()) return;
    for (const auto& [test, trial, factor] : block.terms) {
      const bool negative = factor.is_negation();
      const auto e = std::ranges::find(factors, negative ? factor[1] : factor) - factors.begin();
      for (const auto& [q, weight] : weights[samples.index(where)]) {
        static constexpr double one = 1;
        const auto values_of = [&](const Scalar& argument) {
          return argument.terminal() ? quadrature.basis_at(*argument.terminal(), where, q)
                                     : std::span(&one, 1);
        };
        const std::span<const double> columns = values_of(trial);
        std::size_t position = e;
        for (const double v : values_of(test)) {
          for (const double u : columns) {
            tensor[position] += (negative ? -weight : weight) * v * u;
            position += factors.size();
          }
        }
      }
    }
  };

  const Side other = block.terms[0].trial.terminal() ? block.trial.side : block.test.side;
  return {factors, tables.make("reference", purpose, samples.extents(block.test.side, other),
                               shape_of(block, factors), fill)};
}

}  // namespace weakform
