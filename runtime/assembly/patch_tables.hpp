#pragma once

#include <weakform/runtime/assembly/patch_numbering.hpp>
#include <weakform/runtime/assembly/patch_plan.hpp>

namespace weakform {

/// Makes the tables of one patch after another. Each thread needs its own copy.
class PatchTables {
 public:
  PatchTables(const PatchProblem& problem, const PatchPlan& plan, std::span<const kernel::BatchHead> heads,
              const RowOwners& owners);

  /// Completes the patch with this number, and returns how many values its workspace needs.
  Offset make(Index number, kernel::Patch& patch, std::vector<ForeignRun>& foreign, TableMemory& memory);

 private:
  /// A row of blocks that the patch reaches. Its entries are numbered from `first_entry` among the patch's.
  struct Row {
    Index owner, number;
    bool has_terms;
    int first_entry;
    /// In a row that is far longer than what the patch adds to it, only these places are entries.
    std::vector<Index> places = {};
  };
  /// A slot, or zero for none, and which list of additions says how to read it.
  struct SlotUse {
    kernel::Local slot = 0, list = 0;
  };
  /// One part's tables while they are made.
  struct Draft {
    int count = 1;
    std::vector<kernel::Local> sums = {};
    std::vector<kernel::PullGroup> groups = {};
    std::array<std::vector<unsigned long long>, 2> additions = {};
    std::array<std::vector<Index>, 2> strides = {};
  };

  // patch_tables.cpp
  void list_records(kernel::Patch& patch, TableMemory& memory);
  /// Numbers records that hold one block of each of these, and gives the blocks of each in every record.
  std::vector<std::vector<Index>> number_records(std::span<const ItemBlocks* const> sharing, int per_item);
  /// Lays out `blocks_.local` as [batch][entry][lane], where a batch has `per_batch` entries in all.
  void interleave(int per_item, int per_batch, kernel::Local* table) const;
  void list_vector_slots();
  void keep_sums(kernel::Patch& patch, std::vector<ForeignRun>& foreign, TableMemory& memory);
  [[nodiscard]] Offset reserve(Offset values);
  void add_fresh(Offset position, Offset count, int block_values, bool joins);
  void add_lines(Offset begin, Offset end);
  void add_foreign(Index owner, int list, int position);
  void add_addition(Index owner, SlotUse use, Offset position, Index stride);

  // patch_entries.cpp
  void find_nodes();
  void find_entries();
  /// Sets the last row's `places`, and the marks of their columns.
  void mark_reached(std::span<const Index> own, std::vector<Index>& reached);
  void list_matrix_slots(int part);
  void sort_for_pulling(Draft& draft);
  void list_rows();
  void list_visits(kernel::Patch& patch, TableMemory& memory);
  kernel::Local second_slot(int entry, int mirror, SlotUse fresh, kernel::Local transposed);

  const kernel::PatchShape& kernel_;
  const TensorShape tensor_;
  const int lanes_, sides_;
  const Offset tensor_values_;
  std::span<const kernel::BatchHead> heads_;
  const RowOwners& owners_;
  std::span<const Index> starts_, columns_;
  std::vector<ItemBlocks> operands_;
  std::optional<ItemBlocks> test_, trial_;
  /// How many of the tensor's own blocks make one of the kernel's, down and across.
  int rows_joined_ = 1, columns_joined_ = 1;
  /// The blocks of an item at which terms start, and where each block is in these lists or -1.
  std::vector<int> row_nodes_, column_nodes_, row_node_of_, column_node_of_;
  SparseNumbers marks_;

  // Of the present patch.
  Index number_ = 0;
  Offset first_ = 0, workspace_ = 0;
  int items_ = 0;
  /// For each slot that is numbered like a record, its row.
  std::vector<Index> rows_of_records_;
  PatchBlocks blocks_, other_blocks_;
  std::vector<Row> rows_;
  /// For each item and each pair of its nodes.
  Unset<int> entries_;
  /// What goes to each entry. Only where cells see a pair of dofs in both orders is there more than the
  /// first.
  std::array<std::vector<SlotUse>, 3> uses_;
  std::vector<Draft> drafts_;
  std::vector<kernel::Stretch> fresh_;
  std::vector<kernel::Local> sources_;
  std::vector<unsigned> lines_;
  /// For each list.
  std::vector<std::vector<ForeignRun>> foreign_;
};

}  // namespace weakform
