#pragma once

#include <weakform/compiler/emit/print_reference.hpp>
#include <weakform/core/precision.hpp>

namespace weakform {

/// A C++ literal with exactly this value, as a fraction where that is shorter; or the nearest float.
std::string print_number(double value, Precision precision);

inline std::string_view print_type(Precision precision) {
  return precision == Precision::single ? "float" : "double";
}

/// Prints scalars of the loop IR as C++, down to the nodes that have names.
class ScalarPrinter {
 public:
  ScalarPrinter(Precision precision, ReferencePrinter& references);

  /// Of the type that `type_of` gives.
  std::string operator()(const Scalar& node) { return print(node, Precedence::lowest); }
  /// Of type `real`.
  std::string as_real(const Scalar& node) { return as_real(node, Precedence::lowest); }
  std::string_view type_of(const Scalar& node);

  void name(const Scalar& node, std::string name) { names_[node] = std::move(name); }
  void forget(const Scalar& node) { names_.erase(node); }

 private:
  enum class Precedence : std::uint8_t { lowest, logic, comparison, sum, product, unary };

  std::string print(const Scalar& node, Precedence context);
  std::string as_real(const Scalar& node, Precedence context);
  std::string print_sum(const Scalar& node);
  std::string print_product(const Scalar& node);
  std::string print_call(const Scalar& node);
  /// What is subtracted, if adding this node is best written so.
  std::optional<std::string> subtrahend(const Scalar& node);

  /// Not bool, of which a vector gives no span.
  using Flag = std::uint8_t;

  Precision precision_;
  ReferencePrinter& references_;
  ScalarMap<std::string> names_;
  /// Whether a node is the same for all cells, and so no `real`.
  Memo<Flag> uniform_;
};

}  // namespace weakform
