#include <weakform/compiler/schedule/loops.hpp>

#include <algorithm>

#include <weakform/compiler/language/intern.hpp>

namespace weakform::ir {
namespace {

SymbolPtr code_symbol(Kind kind, const std::string& text) {
  return intern(std::pair(kind, text), {kind, {}, std::nullopt, std::nullopt, {}, text});
}

class FlopCounter {
 public:
  double operator()(const Block& block) {
    double sum = 0;
    for (const Statement& statement : block)
      sum += std::visit(*this, static_cast<const Statement::variant&>(statement));
    return sum;
  }

  double operator()(const Comment&) const { return 0; }
  double operator()(const Array&) const { return 0; }
  double operator()(const Assign& assign) const { return of(assign.value); }
  double operator()(const Call& call) const { return call.flops + (call.value ? of(*call.value) : 0); }
  double operator()(const For& loop) { return loop.count * loop.share * (*this)(loop.body); }
  double operator()(const If& branch) { return branch.share * (*this)(branch.body); }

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

Scalar lanes(const std::string& text, int flops) { return Terminal{code_symbol(Kind::lanes, text), flops}; }
Scalar uniform(const std::string& text) { return Terminal{code_symbol(Kind::uniform, text)}; }

int cost_of(const Scalar& node) {
  if (const Terminal* terminal = node.terminal())
    return terminal->symbol->kind == Kind::lanes ? terminal->component : 0;
  return node.is_number() || node.is_negation() ? 0 : 1;
}

double count_flops(const Kernel& kernel) {
  FlopCounter count;
  return kernel.signature.passes * (count(kernel.prepare) + count(kernel.rows));
}

}  // namespace weakform::ir
