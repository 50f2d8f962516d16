// The loop IR: a kernel as a tree of statements over scalars, which one printer turns into text for every
// target. The only strings in it are names and comments.
#pragma once

#include <weakform/compiler/schedule/references.hpp>
#include <weakform/core/precision.hpp>
#include <weakform/runtime/kernel/element.hpp>

namespace weakform::ir {

// What a loop runs over.

struct All {};

/// Those k for which the caller asks for row start + stride * k.
struct AskedFor {
  int start, stride, count;
};

/// The places of those functions, along the axis of the loop's variable. `places` is a table of all of them.
struct PlacesAskedFor {
  AskedFor functions;
  std::string places;
};

/// From `row` on if the caller mirrors the tensor, and otherwise all.
struct FromDiagonal {
  Variable row;
};

using Range = std::variant<All, AskedFor, PlacesAskedFor, FromDiagonal>;

// What a branch depends on.

struct RowAskedFor {
  int row;
};

/// The caller wants both triangles of a symmetric tensor.
struct NotMirrored {};

/// That, or j >= i in a block of this size.
struct UpperOrNotMirrored {
  int size;
};

using Condition = std::variant<RowAskedFor, NotMirrored, UpperOrNotMirrored>;

struct Statement;
using Block = std::vector<Statement>;

/// From here to the end of the block, `value` goes by this name.
struct Let {
  std::string name;
  Scalar value;
};

/// Declares an array of `real`.
struct Array {
  std::string name;
  Shape extents;
};

struct Assign {
  Reference target;
  Scalar value;
};

/// Hands out an entry of the tensor.
struct Add {
  Subscript row, column;
  Scalar value;
};

enum class Unroll : std::uint8_t { if_it_pays, always, never };

struct For {
  Variable variable;
  int count;
  Block body;
  Range range = {};
  Unroll unroll = Unroll::if_it_pays;
};

struct If {
  Condition condition;
  Block body;
};

struct Scope {
  Block body;
  /// Whether it is compiled as a function of its own.
  bool apart = false;
};

struct Statement : std::variant<Let, Array, Assign, Add, For, If, Scope> {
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

/// Fills an array with the dofs of one field of an operand, copy by copy.
struct Gather {
  Array array;
  int operand;
  int first_dof;
  bool other_side;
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
  std::vector<Gather> gather = {};
  std::vector<Array> factors = {};
  Block prepare = {}, rows = {};
};

constexpr Unroll unroll_if(bool wanted) { return wanted ? Unroll::always : Unroll::if_it_pays; }

/// Its body is long, so a C++ compiler must not unroll it unasked.
inline For over_points(int count, Block body, bool unrolled = false) {
  return {q, count, std::move(body), {}, unrolled ? Unroll::always : Unroll::never};
}

inline void append(Block& block, const Block& more) { block.insert(block.end(), more.begin(), more.end()); }

/// Floating-point operations for one cell's whole tensor on a CPU, with a function counted as one.
double count_flops(const Kernel& kernel);

}  // namespace weakform::ir
