// What `patch` on the host needs from its plan, and what the plan needs to know of the kernel.
//
// A patch is a run of items, small enough for a core's own cache. It copies the values that its cells read
// into records, computes its tensors a batch at a time, sums them into slots, and writes the slots out. All
// its tables hold small local numbers.
#pragma once

#include <weakform/runtime/kernel/contract.hpp>

namespace weakform::kernel {

/// Numbers a patch's records, slots or terms.
using Local = unsigned short;
inline constexpr int most_locals = 1 << 16;

/// How a patch adds up the tensors of its items.
enum class Summing : unsigned char {
  total,  ///< a functional
  pull,   ///< it stores them all, and each slot then sums its list of terms
  push,   ///< each block is added to its slot as it is computed
  direct  ///< a tensor that is too large to gain from slots is added straight to the matrix
};

/// Operands with their dofs on the same entities share a kind of record, and one table of its numbers.
struct RecordKind {
  /// How many records a cell has, and how many values each has room for.
  int per_cell, size;
};

/// An operand's place in the records.
struct RecordShare {
  /// -1 if the kernel does not read the operand.
  int kind;
  int offset, values;
};

/// A block of the local tensor, by its first row and column.
struct Term {
  int row, column;
};

/// The terms that join one pair of fields, and so have one shape.
struct Part {
  int rows, columns;
  int first_term, terms;
  /// Where its terms start in the packed tensor.
  int first_value;

  [[nodiscard]] constexpr int block_values() const { return rows * columns; }
};

struct PatchShape {
  int lanes, scalar_bytes;
  Summing summing;
  /// Whether a term off the diagonal stands for its transpose too.
  bool mirrored;
  /// Whether the parts are pairs of fields, none of which fills whole rows.
  bool by_fields;
  /// The workspace starts with tensors, of so many values for each batch. It has room for `batches_at_once`,
  /// or for all the patch's if it pulls.
  int batch_values, batches_at_once;
  int num_kinds;
  const RecordKind* kinds;
  /// One for the coordinates, and then one for each coefficient.
  const RecordShare* shares;
  /// For a vector: the kind of record whose numbers serve as those of its slots, or -1.
  int slots_like;
  int num_parts;
  const Part* parts;
  const Term* terms;
};

/// A slot holds a block in whole quads. If one value is left over, those of all slots follow.
constexpr bool has_tail(int values) { return values % 4 == 1; }
constexpr int head_of(int values) { return has_tail(values) ? values - 1 : (values + 3) / 4 * 4; }
/// How many slots are pulled side by side.
inline constexpr int slots_abreast = 8;

/// The items of a batch use the same tables. Spare lanes repeat its first item.
struct BatchHead {
  Sides sides;
  unsigned char count;
};

/// What a patch copies from one operand.
struct RecordList {
  /// The first block of each record's values.
  const Index* blocks;
  int count;
  /// Where the records start in the workspace, in values.
  Offset buffer;
};

/// Blocks that are next to each other in the global tensor: a row of them, or any number of scalar rows.
struct Stretch {
  Offset position;
  Offset count;
};

/// Blocks that a patch adds to, each as `position << 16 | slot`, with the distance between its rows.
struct Additions {
  const unsigned long long* entries;
  const Index* strides;
  int count;
  /// So many of the first belong to another thread, and are handed over in the task's `deferred` values.
  int deferred;
};

/// So many times `slots_abreast` slots with the same number of terms.
struct PullGroup {
  int terms, count;
};

/// A patch's tables for one part. Slot 0 stays zero, unless slots are numbered like records.
struct SlotTables {
  int count;
  Offset buffer;
  /// To push: the slot of each [batch][term][lane]. To pull: each term of each slot, as its place in the
  /// tensors.
  const Local* sums;
  const PullGroup* groups;
  int num_groups;
  /// As they are, and transposed.
  Additions additions[2];
};

/// For `direct`, for each [batch][row of blocks][lane].
struct RowVisits {
  int count;
  /// Where the global row starts in the pattern, or -1 if it is deferred.
  const Index* starts;
  const Index* lengths;
  /// The place of each of its blocks in that row.
  const void* offsets;
  int offset_bytes;
};

struct Patch {
  /// Its first item's place among the plan's, whose batches are all full.
  Offset first;
  int num_batches;
  const BatchHead* batches;
  const RecordList* lists;
  /// The record of each [batch][kind][side][record of a cell][lane].
  const Local* records;

  /// The rows that no earlier patch adds to.
  const Stretch* fresh;
  int num_fresh;
  /// The slot of each block of those: doubled, and odd if it is transposed, where blocks are mirrored.
  /// Without slots, or with slots by fields, there are none, and the rows are zeroed.
  const Local* sources;
  const SlotTables* slots;
  RowVisits visits;
  /// The cache lines of the global tensor that it writes.
  const unsigned* lines;
  int num_lines;
};

}  // namespace weakform::kernel
