// The graph of scalars that every expression expands into. Nodes never change, are shared when they are
// equal, and fold as they are built.
#pragma once

#include <span>

#include <weakform/compiler/language/symbol.hpp>

namespace weakform {

// clang-format off
enum class Op : std::uint8_t {
  number, terminal,
  variable,  ///< its operand, under a label that `diff` can find
  add, multiply, divide, power, min, max, atan2,
  abs, sign, sqrt, exp, ln, erf, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh,
  less, less_equal, equal, not_equal, both, either, negation,
  select,
  bessel_j, bessel_y, bessel_i, bessel_k,  ///< of an order and a number
  complex ///< its real and its imaginary part. No other node has one among its operands.
};
// clang-format on

std::string_view name_of(Op op);
constexpr bool is_condition(Op op) { return op >= Op::less && op <= Op::negation; }

enum class Side : std::uint8_t { none, plus, minus };

/// A fixed point of the reference cell, or of the reference cell of whichever facet an integral is on.
struct Pin {
  ReferencePoint point;
  bool on_facet = false;

  auto operator<=>(const Pin&) const = default;
};

/// One component of a symbol, perhaps differentiated, perhaps seen from one side of a facet.
struct Terminal {
  SymbolPtr symbol;
  int component = 0;
  Derivative derivative = {};
  Side side = Side::none;
  /// Once pulled back: which copy of which of the element's fields this is. The component and the derivative
  /// are then those of the reference cell.
  int field = -1;
  int copy = 0;
  /// On a curved manifold derivatives do not commute, so there their axes are also kept in order.
  std::vector<int> sequence = {};
  /// Which part of a complex symbol this is. Once pulled back, `copy` says that.
  bool imaginary = false;
  /// Where it is read, if that is the same wherever the integrand is.
  std::optional<Pin> pin = {};

  /// The same part of the same component, with no derivative, side or pin.
  [[nodiscard]] Terminal plain() const {
    return {.symbol = symbol, .component = component, .imaginary = imaginary};
  }

  /// The axis of each derivative, in the order in which they apply.
  [[nodiscard]] std::vector<int> axes() const;
  [[nodiscard]] int order() const { return derivative[0] + derivative[1] + derivative[2]; }
  friend bool operator==(const Terminal&, const Terminal&) = default;
};

/// The basis behind a terminal whose symbol has an element.
const Basis& basis_of(const Terminal& terminal);
/// The mesh that it lives on, which for a part of a mixed space may not be its symbol's.
const Domain& domain_of(const Terminal& terminal);

/// A set of arguments: bit 0 for the test function, and bit 1 for the trial function.
using ArgumentSet = unsigned;

/// A handle to a node. Two are equal if they have the same structure.
class Scalar {
 public:
  struct Node;

  Scalar(double number = 0);
  Scalar(Terminal terminal);

  /// The operation on these operands, simplified. A condition that folds is the number 0 or 1.
  static Scalar apply(Op op, const Scalar& a);
  static Scalar apply(Op op, const Scalar& a, const Scalar& b);
  static Scalar select(const Scalar& condition, const Scalar& if_true, const Scalar& if_false);
  /// From two real parts. It is real if the second is 0.
  static Scalar complex(const Scalar& real, const Scalar& imaginary);
  /// A new variable, equal to no other.
  static Scalar variable(const Scalar& value);
  /// This node's operation on other operands.
  [[nodiscard]] Scalar with(std::span<const Scalar> operands) const;

  [[nodiscard]] Op op() const;
  [[nodiscard]] std::span<const Scalar> operands() const;
  const Scalar& operator[](int i) const { return operands()[i]; }
  /// The value of a number, or the label of a variable.
  [[nodiscard]] double value() const;
  /// Null unless this is a terminal.
  [[nodiscard]] const Terminal* terminal() const;
  [[nodiscard]] ArgumentSet arguments() const;

  [[nodiscard]] bool is_number() const { return op() == Op::number; }
  [[nodiscard]] bool is_complex() const { return op() == Op::complex; }
  [[nodiscard]] Scalar real() const { return is_complex() ? (*this)[0] : *this; }
  [[nodiscard]] Scalar imaginary() const { return is_complex() ? (*this)[1] : 0.0; }
  [[nodiscard]] Scalar conjugate() const { return is_complex() ? complex(real(), -imaginary()) : *this; }
  [[nodiscard]] bool is(double number) const { return is_number() && value() == number; }
  /// Whether this is a number times something, in that order.
  [[nodiscard]] bool is_multiple() const { return op() == Op::multiply && (*this)[0].is_number(); }
  [[nodiscard]] bool is_negation() const { return is_multiple() && (*this)[0].is(-1); }

  friend Scalar operator+(const Scalar& a, const Scalar& b) { return apply(Op::add, a, b); }
  friend Scalar operator*(const Scalar& a, const Scalar& b) { return apply(Op::multiply, a, b); }
  friend Scalar operator/(const Scalar& a, const Scalar& b) { return apply(Op::divide, a, b); }
  friend Scalar operator-(const Scalar& a) { return -1.0 * a; }
  friend Scalar operator-(const Scalar& a, const Scalar& b) { return a + -b; }
  Scalar& operator+=(const Scalar& b) { return *this = *this + b; }
  friend bool operator==(const Scalar&, const Scalar&) = default;

  struct Hash {
    std::size_t operator()(const Scalar& scalar) const {
      return std::hash<const Node*>{}(scalar.node_.get());
    }
  };

 private:
  explicit Scalar(Node node);
  explicit Scalar(Op op, std::vector<Scalar> operands, double value = 0);
  std::shared_ptr<const Node> node_;
};

/// The value of an operation on numbers. Conditions are 0 or 1.
double evaluate(Op op, double a, double b = 0);

/// Whether a number is part of an expression's structure, since folding and checking look for it. Any other
/// is data, which a kernel may as well read at run time.
bool is_structural(double number);

}  // namespace weakform
