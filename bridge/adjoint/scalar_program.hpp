#pragma once

#include <algorithm>

#include <weakform/compiler/language/traverse.hpp>

namespace weakform {

/// Scalars as a list of operations, each of which sets the register of its own number.
class ScalarProgram {
 public:
  explicit ScalarProgram(std::span<const Scalar> results) {
    for (const Scalar& node : post_order(results)) {
      Operation operation{node.op(), {}, node.is_number() ? node.value() : 0};
      std::ranges::transform(node.operands(), operation.operands.begin(),
                             std::bind_front(&ScalarProgram::place, this));
      places_.emplace(node, size());
      if (node.terminal()) terminals_.push_back(node);
      operations_.push_back(operation);
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(operations_.size()); }
  [[nodiscard]] int place(const Scalar& node) const { return places_.at(node); }
  [[nodiscard]] const std::vector<Scalar>& terminals() const { return terminals_; }

  /// Expects the registers of the terminals to be set.
  void run(std::span<double> r) const {
    for (int i = 0; i < size(); ++i) {
      const auto& [op, operands, number] = operations_[i];
      const auto [a, b, c] = operands;
      switch (op) {
        case Op::terminal: break;
        case Op::number: r[i] = number; break;
        case Op::add: r[i] = r[a] + r[b]; break;
        case Op::multiply: r[i] = r[a] * r[b]; break;
        case Op::select: r[i] = r[a] != 0 ? r[b] : r[c]; break;
        default: r[i] = evaluate(op, r[a], r[b]);
      }
    }
  }

 private:
  struct Operation {
    Op op;
    std::array<int, 3> operands;
    double number;
  };
  std::vector<Operation> operations_;
  std::vector<Scalar> terminals_;
  ScalarMap<int> places_;
};

}  // namespace weakform
