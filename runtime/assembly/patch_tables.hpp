#pragma once

#include <weakform/runtime/assembly/patch_plan.hpp>
#include <weakform/runtime/space/first_touch.hpp>

namespace weakform {

/// A number for each of many things, all zero at first. Only the pages that are used take memory. A copy
/// starts afresh.
class SparseNumbers {
 public:
  explicit SparseNumbers(std::size_t count)
      : count_(count), numbers_(static_cast<int*>(std::calloc(count + 1, sizeof(int))), std::free) {
    if (!numbers_) throw std::bad_alloc();
  }
  SparseNumbers(const SparseNumbers& other) : SparseNumbers(other.count_) {}
  SparseNumbers(SparseNumbers&&) = default;
  SparseNumbers& operator=(const SparseNumbers&) = delete;

  int& operator[](Index i) const { return numbers_.get()[i]; }

 private:
  std::size_t count_;
  std::unique_ptr<int, void (*)(void*)> numbers_;
};

/// The first patch to reach each row of blocks. A small region costs little, however many rows there are.
class RowOwners {
 public:
  explicit RowOwners(std::size_t rows) : shifted_(rows) {}

  /// From any threads, in any order.
  void reach(Index row, Index patch) { touch(shifted_[row], patch + shift); }
  Index operator[](Index row) const { return shifted_[row] - shift; }

 private:
  /// So that zero is later than any patch.
  static constexpr Index shift = -std::numeric_limits<Index>::max();
  SparseNumbers shifted_;
};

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
    int last_visit = -1, first_entry = 0;

    friend auto operator<=>(const Row&, const Row&) = default;
  };
  /// A slot, and how it is to be read.
  struct SlotUse {
    kernel::Local slot = 0;
    unsigned short list : 15 = 0;
    bool used : 1 = false;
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
  void list_vector_slots();
  void keep_sums(kernel::Patch& patch, std::vector<ForeignRun>& foreign, TableMemory& memory);
  [[nodiscard]] Offset reserve(Offset values);
  [[nodiscard]] bool is_spare(int item) const {
    return item % lanes_ >= heads_[(first_ + item) / lanes_].count;
  }
  void add_fresh(Offset position, Offset count, int block_values, bool joins);
  void add_lines(Offset begin, Offset end);
  void add_foreign(Index owner, int list, int position);
  void add_addition(Index owner, SlotUse use, Offset position, Index stride);

  // patch_entries.cpp
  void find_nodes();
  void find_entries();
  void list_matrix_slots(int part);
  void sort_for_pulling(Draft& draft);
  void list_rows();
  void list_visits(kernel::Patch& patch, TableMemory& memory);
  [[nodiscard]] int entry_of(int item, int row_node, int column_node) const {
    return entries_[(item * row_nodes_.size() + row_node) * column_nodes_.size() + column_node];
  }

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
  std::vector<Row> rows_;
  /// For each item and each pair of its nodes.
  std::vector<int> entries_;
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
