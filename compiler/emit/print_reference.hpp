#pragma once

#include <set>

#include <weakform/compiler/schedule/references.hpp>

namespace weakform {

/// Of a kernel's stages.
enum class StageParameter : std::uint8_t { from, cell, constants, at, factors, rows, add };

/// Prints what the loop IR reads and writes, and notes which parameters that takes.
class ReferencePrinter {
 public:
  std::string operator()(StageParameter parameter);
  std::string operator()(const ir::Variable& variable);
  std::string operator()(const ir::Lookup& lookup);
  std::string operator()(const ir::Subscript& subscript);
  std::string operator()(const ir::Reference& reference);
  std::string operator()(const ir::Dot& dot);
  std::string operator()(int number) { return std::to_string(number); }

  [[nodiscard]] bool used(StageParameter parameter) const { return used_.contains(parameter); }

 private:
  std::set<StageParameter> used_;
};

}  // namespace weakform
