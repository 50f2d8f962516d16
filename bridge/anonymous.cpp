#include <weakform/bridge/anonymous.hpp>

#include <weakform/compiler/fork.hpp>

namespace weakform {
namespace {

/// The same for the same description.
Attachment placeholder(const std::string& description) {
  static std::unordered_set<std::string> descriptions;
  const std::scoped_lock lock(lock_of<Anonymiser>());
  return {&*descriptions.insert(description).first, {}};
}

Domain stand_in_for(const Domain& domain) {
  Domain stand_in(domain.geometry, placeholder(concat(domain.geometry.signature(), domain.may_be_periodic)));
  stand_in.may_be_periodic = domain.may_be_periodic;
  return stand_in;
}

}  // namespace

Anonymiser::Anonymiser(const Domain& domain, Element (*change)(const Element&))
    : domain_(stand_in_for(domain)),
      change_(change),
      number_(new_constant("number", {})),
      rewrite_([this](const Scalar& node, std::span<const Scalar> operands) -> Scalar {
        if (node.op() == Op::variable) return operands[0];
        if (node.terminal()) {
          Terminal terminal = *node.terminal();
          terminal.symbol = (*this)(terminal.symbol);
          return terminal;
        }
        std::vector<Scalar> stand_ins;
        for (const Scalar& operand : operands) stand_ins.push_back(without_number(operand));
        return node.with(stand_ins);
      }) {}

Scalar Anonymiser::without_number(const Scalar& scalar) {
  if (!scalar.is_number() || is_structural(scalar.value())) return scalar;
  numbers_.push_back(scalar.value());
  return Terminal{number_, static_cast<int>(numbers_.size()) - 1};
}

SymbolPtr Anonymiser::new_constant(const std::string& name, const Shape& shape, bool complex) const {
  return constant_symbol(domain_, shape, placeholder(concat(name, describe(shape), complex)), name, complex);
}

SymbolPtr Anonymiser::operator()(const SymbolPtr& symbol) {
  SymbolPtr& stand_in = stand_ins_[symbol];
  if (stand_in) return stand_in;
  if (symbol->is_argument()) {
    stand_in =
        argument_symbol({domain_, symbol->element.value(), {}}, symbol->kind == Kind::test_function ? 0 : 1);
  } else if (symbol->kind == Kind::coefficient) {
    const std::string name = "w" + std::to_string(coefficients_++);
    const Element element = change_ ? change_(symbol->element.value()) : symbol->element.value();
    stand_in = coefficient_symbol({domain_, element, {}}, placeholder(name + element.signature()), name);
  } else if (symbol->kind == Kind::constant) {
    stand_in = new_constant("c" + std::to_string(constants_++), symbol->shape, symbol->is_complex());
  } else {
    stand_in = geometry_symbol(symbol->kind, domain_);
  }
  originals_[stand_in] = symbol;
  return stand_in;
}

}  // namespace weakform
