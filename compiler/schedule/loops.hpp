// The loop IR: a kernel as a tree of statements over scalars, which one printer turns into text for every
// target. Its terminals are `lanes` and `uniform` symbols, named by the C++ that reads them.
#pragma once

#include <variant>

#include <weakform/compiler/language/traverse.hpp>
#include <weakform/core/precision.hpp>
#include <weakform/runtime/kernel/element.hpp>

namespace weakform::ir {

struct Statement;
using Block = std::vector<Statement>;

struct Comment {
  std::string text;
};

/// From here to the end of the block, `value` goes by this name.
struct Let {
  std::string name;
  Scalar value;
};

/// An array of `real`.
struct Array {
  std::string name;
  Shape extents;
  bool zeroed = false;
};

struct Assign {
  std::string target;
  Scalar value;
};

struct Call {
  std::string function;
  std::vector<std::string> arguments;
  /// A last argument of type `real`.
  std::optional<Scalar> value = {};
  double flops = 0;
};

struct For {
  std::string variable;
  int count;
  Block body;
  /// A kernel::Range within the count, or empty for all of it.
  std::string range = {};
  bool unrolled = false;
  /// What part of the count the range holds on average, when a CPU computes a whole tensor.
  double share = 1;
};

/// With no condition, a plain scope.
struct If {
  std::string condition;
  Block body;
  /// How often it holds when a CPU computes a whole tensor.
  double share = 1;
  /// Whether a plain scope is compiled as a function of its own.
  bool apart = false;
};

struct Statement : std::variant<Comment, Let, Array, Assign, Call, For, If> {
  using variant::variant;
};

struct Table {
  std::string name;
  std::string comment;
  Shape extents;
  std::vector<double> values;
  /// Whether it holds indices.
  bool whole = false;
};

/// See runtime/kernel/element.hpp.
struct Kernel {
  kernel::Signature signature;
  /// Why it has this shape.
  std::string summary = {};
  std::vector<kernel::Layout> operands = {};
  /// Only for a matrix of mixed spaces.
  std::vector<kernel::FieldPair> pairs = {};
  Precision precision = Precision::full;
  std::vector<Table> tables = {};
  std::vector<Array> dofs = {}, factors = {};
  Block gather = {}, prepare = {}, rows = {};
};

/// A value that differs from cell to cell and takes so many flops to read, and one that does not differ.
Scalar lanes(const std::string& text, int flops = 0);
Scalar uniform(const std::string& text);

/// The flops of one node, without its operands.
int cost_of(const Scalar& node);

inline void append(Block& block, const Block& more) { block.insert(block.end(), more.begin(), more.end()); }

/// Floating-point operations for one cell's whole tensor, with a function counted as one.
double count_flops(const Kernel& kernel);

}  // namespace weakform::ir
