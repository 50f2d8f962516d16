#include <weakform/compiler/emit/print_scalar.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>

#include <weakform/compiler/schedule/tables.hpp>

namespace weakform {

std::string print_number(double value, Precision precision) {
  if (std::isnan(value)) return "0.0 * infinity()";
  if (std::isinf(value)) return value < 0 ? "-infinity()" : "infinity()";
  std::array<char, 32> digits{};
  if (precision == Precision::single) {
    const std::string text(digits.data(),
                           std::to_chars(digits.begin(), digits.end(), static_cast<float>(value)).ptr);
    return text + (text.find_first_of(".e") == std::string::npos ? ".0f" : "f");
  }
  std::string text(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  const std::optional<Fraction> fraction =
      text.size() > 12 && std::abs(value) < 1e4 ? fraction_near(value, 0) : std::nullopt;
  if (fraction)
    return concat(static_cast<long>(fraction->numerator), ".0 / ", static_cast<long>(fraction->denominator));
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

ScalarPrinter::ScalarPrinter(Precision precision, ReferencePrinter& references)
    : precision_(precision),
      references_(references),
      uniform_([](const Scalar& node, std::span<const Flag> operands) {
        if (node.terminal()) return node.terminal()->symbol->kind == Kind::uniform;
        return !is_condition(node.op()) && std::ranges::all_of(operands, std::identity{});
      }) {}

std::string_view ScalarPrinter::type_of(const Scalar& node) {
  return is_condition(node.op()) ? "auto" : uniform_(node) ? print_type(precision_) : "real";
}

std::string ScalarPrinter::as_real(const Scalar& node, Precedence context) {
  return uniform_(node) ? concat("broadcast<real>(", (*this)(node), ")") : print(node, context);
}

std::string ScalarPrinter::print(const Scalar& node, Precedence context) {
  if (const auto named = names_.find(node); named != names_.end()) return named->second;
  const auto within = [&](Precedence own, const std::string& text) {
    return own < context ? concat("(", text, ")") : text;
  };
  const auto infix = [&](Precedence own, Precedence inner) {
    return within(own,
                  concat(as_real(node[0], inner), " ", name_of(node.op()), " ", as_real(node[1], inner)));
  };
  switch (node.op()) {
    case Op::number: {
      const std::string text = print_number(node.value(), precision_);
      return within(text.find_first_of("- ") == std::string::npos ? Precedence::unary : Precedence::product,
                    text);
    }
    case Op::terminal: return std::visit(references_, ir::what_is_read(*node.terminal()));
    case Op::add: return within(Precedence::sum, print_sum(node));
    case Op::multiply: return within(Precedence::product, print_product(node));
    case Op::divide:
      return within(Precedence::product,
                    concat(print(node[0], Precedence::product), " / ", print(node[1], Precedence::unary)));
    case Op::both:
    case Op::either: return infix(Precedence::logic, Precedence::comparison);
    case Op::negation: return "!" + print(node[0], Precedence::unary);
    case Op::select:
      return within(Precedence::lowest,
                    concat(print(node[0], Precedence::logic), " ? ", as_real(node[1], Precedence::sum), " : ",
                           as_real(node[2], Precedence::sum)));
    default:
      return is_condition(node.op()) ? infix(Precedence::comparison, Precedence::sum) : print_call(node);
  }
}

std::optional<std::string> ScalarPrinter::subtrahend(const Scalar& node) {
  if (names_.contains(node)) return std::nullopt;
  if (node.is_number() && node.value() < 0) return print_number(-node.value(), precision_);
  if (node.is_negation()) return print(node[1], Precedence::product);
  if (!node.is_multiple() || node[0].value() > 0) return std::nullopt;
  return concat(print_number(-node[0].value(), precision_), " * ", print(node[1], Precedence::unary));
}

// The order of two operands never changes a result. They are put in the one that needs the fewest brackets,
// and otherwise in that of the alphabet.

std::string ScalarPrinter::print_sum(const Scalar& node) {
  const auto weight = [&](const Scalar& s) {
    if (names_.contains(s) || s.terminal()) return 1;
    return s.op() == Op::add ? 0 : (s.is_multiple() && s[0].value() < 0) || s.is_number() ? 3 : 2;
  };
  const int first = weight(node[1]) < weight(node[0]) ? 1 : 0;
  std::string left = print(node[first], Precedence::sum);
  if (const auto right = subtrahend(node[1 - first])) return concat(left, " - ", *right);
  std::string right = print(node[1 - first], Precedence::product);
  const bool swappable = weight(node[0]) == weight(node[1]) && weight(node[0]) % 3 != 0;
  if (swappable && right < left) std::swap(left, right);
  return concat(left, " + ", right);
}

std::string ScalarPrinter::print_product(const Scalar& node) {
  if (node.is_negation()) {
    const std::string operand =
        print(node[1], node[1].op() == Op::multiply ? Precedence::product : Precedence::unary);
    // Two signs in a row would be a decrement.
    return operand.starts_with('-') ? concat("-(", operand, ")") : "-" + operand;
  }
  const auto weight = [&](const Scalar& s) {
    const bool chain = (s.op() == Op::multiply || s.op() == Op::divide) && !names_.contains(s);
    return s.is_number() ? 0 : chain ? 1 : uniform_(s) ? 2 : 3;
  };
  const int first = weight(node[1]) < weight(node[0]) ? 1 : 0;
  std::string left = print(node[first], Precedence::product);
  std::string right = print(node[1 - first], Precedence::unary);
  if (weight(node[0]) == weight(node[1]) && weight(node[0]) > 1 && right < left) std::swap(left, right);
  return concat(left, " * ", right);
}

std::string ScalarPrinter::print_call(const Scalar& node) {
  std::vector<std::string> arguments;
  for (const Scalar& operand : node.operands())
    arguments.push_back(uniform_(node) ? (*this)(operand) : as_real(operand));
  const Op op = node.op();
  return concat(op == Op::ln    ? "log"
                : op == Op::min ? "min"
                : op == Op::max ? "max"
                                : name_of(op),
                "(", join(arguments), ")");
}

}  // namespace weakform
