#include <weakform/compiler/schedule/loops.hpp>

namespace weakform::ir {
namespace {

/// The flops of one node, without its operands.
int cost_of(const Scalar& node) {
  if (const Terminal* terminal = node.terminal()) {
    const auto* dot = std::get_if<Dot>(&what_is_read(*terminal));
    return dot ? 2 * dot->size - 1 : 0;
  }
  return node.is_number() || node.is_negation() ? 0 : 1;
}

double share_of_triangle(int size) { return 0.5 + 0.5 / size; }

/// Takes the caller to ask for all rows, and to mirror them if it can.
class FlopCounter {
 public:
  double operator()(const Block& block) {
    double sum = 0;
    for (const Statement& statement : block)
      sum += std::visit(*this, static_cast<const Statement::variant&>(statement));
    return sum;
  }

  double operator()(const Array&) const { return 0; }
  double operator()(const Assign& assign) const { return of(assign.value); }
  double operator()(const Add& add) const { return of(add.value); }
  double operator()(const Scope& scope) { return (*this)(scope.body); }

  double operator()(const For& loop) {
    const double share = std::holds_alternative<FromDiagonal>(loop.range) ? share_of_triangle(loop.count) : 1;
    return loop.count * share * (*this)(loop.body);
  }

  double operator()(const If& branch) {
    if (std::holds_alternative<NotMirrored>(branch.condition)) return 0;
    const auto* upper = std::get_if<UpperOrNotMirrored>(&branch.condition);
    return (upper ? share_of_triangle(upper->size) : 1) * (*this)(branch.body);
  }

  double operator()(const Let& let) {
    named_.erase(let.value);
    const double flops = of(let.value);
    named_.insert(let.value);
    return flops;
  }

 private:
  [[nodiscard]] double of(const Scalar& value) const {
    double flops = 0;
    for (const Scalar& node : post_order(value, [&](const Scalar& s) { return named_.contains(s); })) {
      flops += cost_of(node);
    }
    return flops;
  }

  ScalarSet named_;
};

}  // namespace

double count_flops(const Kernel& kernel) {
  FlopCounter count;
  return kernel.signature.passes * (count(kernel.prepare) + count(kernel.rows));
}

}  // namespace weakform::ir
