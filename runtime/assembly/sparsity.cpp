#include <weakform/runtime/assembly/sparsity.hpp>

#include <bit>
#include <ranges>
#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/assembly/region.hpp>
#include <weakform/runtime/mesh/groups.hpp>

namespace weakform {
namespace {

constexpr Index rows_per_chunk = 1024;

/// Calls `visit` with the cells across a cell's facets, if the matrix joins any.
class Neighbours {
 public:
  Neighbours(const Mesh& mesh, const Coupling& coupling) {
    if (!coupling.crosses_facets()) return;
    facets_ = mesh.facets();
    of_cell_ = mesh.entities(mesh.tdim() - 1).of_cell.read();
    per_cell_ = reference_cell(mesh.cell()).facets().size();
  }

  template <class Visit>
  void operator()(Index cell, Visit visit) const {
    for (const Index f : of_cell_.subspan(cell * per_cell_, per_cell_)) {
      const Facet& facet = facets_[f];
      if (!facet.exterior()) visit(facet.first.cell == cell ? facet.second.cell : facet.first.cell);
    }
  }

 private:
  std::span<const Facet> facets_;
  std::span<const Index> of_cell_;
  std::size_t per_cell_ = 0;
};

/// The columns of one row, as bits. They lie close together, so there are far fewer words to sort than
/// columns.
class ColumnSet {
 public:
  explicit ColumnSet(Index num_columns) : words_(num_columns / 64 + 1), used_(words_.size() + 1) {}

  /// Adds the columns that `each` gives to its argument, without a branch.
  template <class Each>
  void insert(Each each) {
    std::uint64_t* const words = words_.data();
    std::uint32_t* next = &used_[num_used_];
    each([&](std::uint32_t column) {
      std::uint64_t& word = words[column / 64];
      *next = column / 64;
      next += word == 0 ? 1 : 0;
      word |= std::uint64_t{1} << column % 64;
    });
    num_used_ = next - used_.data();
  }

  /// Appends them in ascending order, and forgets them.
  void move_to(std::vector<Index>& columns) {
    const auto used = std::span(used_).first(std::exchange(num_used_, 0));
    std::ranges::sort(used);
    for (const std::uint32_t w : used) {
      for (std::uint64_t bits = std::exchange(words_[w], 0); bits != 0; bits &= bits - 1) {
        columns.push_back(static_cast<Index>(w * 64 + std::countr_zero(bits)));
      }
    }
  }

 private:
  std::vector<std::uint64_t> words_;
  std::vector<std::uint32_t> used_;
  std::size_t num_used_ = 0;
};

/// Finds the columns of one row after another. Each thread needs its own copy.
class RowFinder {
 public:
  RowFinder(const Mesh& mesh, const Restriction& test, const Restriction& trial, const Coupling& coupling,
            const Groups& cells_of)
      : cells_of_(cells_of),
        rows_of_({mesh.num_cells()}, test),
        columns_of_({mesh.num_cells()}, trial),
        neighbours_(mesh, coupling),
        square_(test.numbering == trial.numbering),
        coupling_(coupling),
        found_(trial.count.local()) {}

  /// Appends the row's columns. Those of the row before are the last `before` that are there.
  void operator()(Index row, std::vector<Index>& columns, Index before) {
    const std::span<const Index> cells = cells_of_[row];
    if (cells.empty()) return;
    const int field = field_of(row);
    const std::vector<int>&within = coupling_.within[field], &across = coupling_.across[field];
    const bool lacks_diagonal = square_ && !std::ranges::binary_search(within, block_in(cells[0], row));
    // The dofs of one field on one entity all have the same columns.
    if (before > 0 && !lacks_diagonal && std::ranges::equal(cells, cells_of_[row - 1]) &&
        field_of(row - 1) == field) {
      columns.resize(columns.size() + before);
      std::copy_n(columns.end() - 2 * before, before, columns.end() - before);
      return;
    }
    found_.insert([&](auto add) {
      const ItemBlocks columns_of = columns_of_;
      for (const Index cell : cells) columns_of.each(cell, within, add);
      if (!across.empty())
        for (const Index cell : cells)
          neighbours_(cell, [&](Index other) { columns_of.each(other, across, add); });
      // Conditions and factorisations need the diagonal, and kernels need a place in every row for their
      // zeros.
      if (lacks_diagonal) add(row);
      if (!square_ && within.empty()) add(columns_of(cells[0], 0));
    });
    found_.move_to(columns);
  }

 private:
  [[nodiscard]] int block_in(Index cell, Index row) const {
    int i = 0;
    while (rows_of_(cell, i) != row) ++i;
    return i;
  }
  [[nodiscard]] int field_of(Index row) const {
    return coupling_.within.size() == 1 ? 0 : coupling_.field_of_block[block_in(cells_of_[row][0], row)];
  }

  const Groups& cells_of_;
  ItemBlocks rows_of_, columns_of_;
  Neighbours neighbours_;
  bool square_;
  const Coupling& coupling_;
  ColumnSet found_;
};

Sparsity build(const Mesh& mesh, const Restriction& test, const Restriction& trial,
               const Coupling& coupling) {
  const Activity timed("find sparsity");

  // Ghost rows take what the cells on the rim add to them, so that no kernel has to ask. Nothing reads them.
  const Index num_rows = test.count.local();
  const Index num_cells = coupling.crosses_facets() ? mesh.num_cells() : mesh.layers().assembled;
  checked_index(static_cast<Offset>(num_cells) * test.width, "pairs of a cell and one of its nodes");
  const Groups cells_of = group_items(num_cells, test.width, num_rows, ItemBlocks({num_cells}, test));
  const RowFinder finder(mesh, test, trial, coupling, cells_of);

  Sparsity sparsity{trial.count.local(), Array<Index>(num_rows + std::size_t{1}), Array<Index>(), 0,
                    coupling};
  const auto starts = sparsity.row_starts.overwrite();
  const Index num_chunks = (num_rows + rows_per_chunk - 1) / rows_per_chunk;
  const auto end_of = [&](Index chunk) {
    return static_cast<Index>(std::min<Offset>(num_rows, (chunk + Offset{1}) * rows_per_chunk));
  };
  std::vector<std::vector<Index>> chunks(num_chunks);
  Index longest = 0;
#pragma omp parallel reduction(max : longest) if (num_rows > worth_threads)
  {
    RowFinder add_columns = finder;
    std::vector<Index> found;
#pragma omp for schedule(dynamic)
    for (Index chunk = 0; chunk < num_chunks; ++chunk) {
      found.clear();
      for (Index row = chunk * rows_per_chunk, length = 0; row < end_of(chunk); ++row) {
        const auto first = static_cast<Index>(found.size());
        add_columns(row, found, length);
        starts[row + 1] = static_cast<Index>(found.size());
        length = starts[row + 1] - first;
        longest = std::max(longest, length);
      }
      chunks[chunk] = found;
    }
  }

  std::vector<Offset> chunk_starts{0};
  for (const auto& chunk : chunks) chunk_starts.push_back(chunk_starts.back() + std::ssize(chunk));
  sparsity.longest_row = longest;
  sparsity.columns = Array<Index>(checked_index(chunk_starts.back(), "blocks of a matrix"));
  const auto columns = sparsity.columns.overwrite();
  starts[0] = 0;
#pragma omp parallel for if (num_rows > worth_threads)
  for (Index chunk = 0; chunk < num_chunks; ++chunk) {
    std::ranges::copy(std::exchange(chunks[chunk], {}), columns.begin() + chunk_starts[chunk]);
    for (Index row = chunk * rows_per_chunk; row < end_of(chunk); ++row)
      starts[row + 1] += static_cast<Index>(chunk_starts[chunk]);
  }
  return sparsity;
}

}  // namespace

std::shared_ptr<const Sparsity> sparsity_of(const Mesh& mesh, const Restriction& test,
                                            const Restriction& trial, const Coupling& coupling) {
  return test.numbering.derived<Sparsity>(coupling, [&] { return build(mesh, test, trial, coupling); },
                                          {{trial.numbering}, 0});
}

Coupling coupling_of(const CompiledForm& a) {
  const Element &test = a.spaces[0].element(), &trial = a.spaces[1].element();
  const auto blocks_of = [](const Element& element, int number) {
    const Field& field = element.fields()[number];
    return std::views::iota(field.first_dof / element.block_size(),
                            (field.first_dof + field.num_dofs()) / element.block_size());
  };
  const auto fields = static_cast<int>(test.fields().size());
  Coupling coupling{{}, std::vector<std::vector<int>>(fields), std::vector<std::vector<int>>(fields)};
  for (int f = 0; f < fields; ++f) {
    coupling.field_of_block.resize(coupling.field_of_block.size() + blocks_of(test, f).size(), f);
    for (int g = 0; g < std::ssize(trial.fields()); ++g) {
      bool within = !test.is_mixed() && !trial.is_mixed(), across = false;
      for (const CompiledIntegral& integral : a.integrals) {
        if (integral.fields && std::ranges::count(*integral.fields, std::array{f, g}) == 0) continue;
        within = true;
        across |= integral.entity == Entity::interior_facet;
      }
      if (within) std::ranges::copy(blocks_of(trial, g), std::back_inserter(coupling.within[f]));
      if (across) std::ranges::copy(blocks_of(trial, g), std::back_inserter(coupling.across[f]));
    }
  }
  return coupling;
}

}  // namespace weakform
