#include <weakform/runtime/assembly/sparsity.hpp>

#include <bit>
#include <ranges>
#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/assembly/placement.hpp>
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

/// What one integral adds to in one layer.
struct Contribution {
  Placement placement;
  TensorShape tensor;
  Coupling coupling;
};

/// The same for any items, and not only for a mesh's cells.
class ItemRowFinder {
 public:
  ItemRowFinder(std::span<const Contribution> parts, const TensorShape& whole)
      : parts_(parts), square_(whole.test == whole.trial), found_(whole.trial->count.local()) {
    for (const auto& [placement, tensor, coupling] : parts)
      visits_->push_back(visits_of_rows(placement.region()->items, *tensor.test));
  }

  void operator()(Index row, std::vector<Index>& columns, Index /*before*/) {
    found_.insert([&](auto add) {
      for (std::size_t p = 0; p < parts_.size(); ++p) {
        const auto& [placement, tensor, coupling] = parts_[p];
        const std::span<const Index> visits = (*visits_)[p][row];
        if (visits.empty()) continue;
        const ItemBlocks columns_of(placement.region()->items, *tensor.trial);
        const int per_item = placement.region()->items.cells_per_item * tensor.test->width;
        for (const Index visit : visits) {
          const std::vector<int>& blocks =
              coupling.within[coupling.field_of_block[visit % tensor.test->width]];
          columns_of.each(visit / per_item, blocks, add);
          if (!square_ && blocks.empty()) add(columns_of(visit / per_item, 0));
        }
      }
      if (square_) add(row);
    });
    found_.move_to(columns);
  }

 private:
  std::span<const Contribution> parts_;
  std::shared_ptr<std::vector<Groups>> visits_ = std::make_shared<std::vector<Groups>>();
  bool square_;
  ColumnSet found_;
};

/// Ghost rows take what the cells on the rim add to them, so that no kernel has to ask. Nothing reads them.
/// The `full` rows have every column.
template <class Finder>
Sparsity from_rows(Index num_rows, Index num_columns, const Finder& finder, const Coupling& coupling,
                   std::span<const Index> full) {
  Sparsity sparsity{num_columns, Array<Index>(num_rows + std::size_t{1}), Array<Index>(), 0, coupling};
  const auto starts = sparsity.row_starts.overwrite();
  const Index num_chunks = (num_rows + rows_per_chunk - 1) / rows_per_chunk;
  const auto end_of = [&](Index chunk) {
    return static_cast<Index>(std::min<Offset>(num_rows, (chunk + Offset{1}) * rows_per_chunk));
  };
  std::vector<std::vector<Index>> chunks(num_chunks);
  Index longest = 0;
#pragma omp parallel reduction(max : longest) if (num_rows > worth_threads)
  {
    Finder add_columns = finder;
    std::vector<Index> found;
#pragma omp for schedule(dynamic)
    for (Index chunk = 0; chunk < num_chunks; ++chunk) {
      found.clear();
      for (Index row = chunk * rows_per_chunk, length = 0; row < end_of(chunk); ++row) {
        const auto first = static_cast<Index>(found.size());
        if (std::ranges::count(full, row) > 0)
          std::ranges::copy(std::views::iota(0, num_columns), std::back_inserter(found));
        else
          add_columns(row, found, std::ranges::count(full, row - 1) > 0 ? 0 : length);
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

std::shared_ptr<const Sparsity> over_cells(const Mesh& mesh, const Restriction& test,
                                           const Restriction& trial, const Coupling& coupling,
                                           std::span<const Index> full) {
  const auto build = [&] {
    const Activity timed("find sparsity");
    const Index num_cells = coupling.crosses_facets() ? mesh.num_cells() : mesh.layers().assembled;
    checked_index(static_cast<Offset>(num_cells) * test.width, "pairs of a cell and one of its nodes");
    const Groups cells_of =
        group_items(num_cells, test.width, test.count.local(), ItemBlocks({num_cells}, test));
    return from_rows(test.count.local(), trial.count.local(),
                     RowFinder(mesh, test, trial, coupling, cells_of), coupling, full);
  };
  return test.numbering.derived<Sparsity>(coupling, build, {{trial.numbering}, 0});
}

/// How many blocks each of the fields has that a kernel uses.
std::vector<int> blocks_of_fields(const Element& element, const FieldUses* uses = nullptr) {
  std::vector<int> counts;
  for (int f = 0; const Field& field : element.fields())
    if (const int number = f++; !uses || std::ranges::count(*uses, number, &FieldUse::field) > 0)
      counts.push_back(field.num_dofs() / element.block_size());
  return counts;
}

/// `joined(f, g)` says whether two fields meet within a cell, and whether across a facet.
template <class Joined>
Coupling coupling_from(std::span<const int> test_blocks, std::span<const int> trial_blocks, Joined joined) {
  Coupling coupling{{},
                    std::vector<std::vector<int>>(test_blocks.size()),
                    std::vector<std::vector<int>>(test_blocks.size())};
  for (int f = 0; f < std::ssize(test_blocks); ++f) {
    coupling.field_of_block.resize(coupling.field_of_block.size() + test_blocks[f], f);
    for (int g = 0, first = 0; g < std::ssize(trial_blocks); first += trial_blocks[g++]) {
      const auto [within, across] = joined(f, g);
      const auto blocks = std::views::iota(first, first + trial_blocks[g]);
      if (within) std::ranges::copy(blocks, std::back_inserter(coupling.within[f]));
      if (across) std::ranges::copy(blocks, std::back_inserter(coupling.across[f]));
    }
  }
  return coupling;
}

bool joins(const CompiledIntegral& integral, int f, int g) {
  return !integral.fields || std::ranges::count(*integral.fields, std::array{f, g}) > 0;
}

bool joins_two_cells(const CompiledIntegral& integral) {
  if (integral.entity != Entity::interior_facet || !integral.site)
    return integral.entity == Entity::interior_facet;
  const auto& arguments = integral.site->arguments;
  const auto uses = [&](bool FieldUse::* side) {
    return std::ranges::any_of(arguments | std::views::join, side);
  };
  return uses(&FieldUse::first) && uses(&FieldUse::second);
}

/// Whether it joins only dofs of one cell of its own mesh, or of two neighbours.
bool stays_on_its_mesh(const CompiledForm& a) {
  return std::ranges::all_of(
             a.spaces,
             [&](const FunctionSpace& space) { return !space.spans_meshes() && space.mesh() == a.mesh; }) &&
         std::ranges::all_of(a.integrals, [&](const CompiledIntegral& integral) {
           return !integral.site || integral.site->cells == a.mesh;
         });
}

Coupling coupling_of(const CompiledForm& a) {
  const Element &test = a.spaces[0].element(), &trial = a.spaces[1].element();
  return coupling_from(blocks_of_fields(test), blocks_of_fields(trial), [&](int f, int g) {
    std::pair meet(!test.is_mixed() && !trial.is_mixed(), false);
    for (const CompiledIntegral& integral : a.integrals)
      if (joins(integral, f, g) && (!integral.site || integral.kernel.code))
        meet = {true, meet.second || joins_two_cells(integral)};
    return meet;
  });
}

/// All that an integral joins is listed as `within` an item, for both its sides.
Coupling coupling_in_items(const CompiledForm& a, const CompiledIntegral& integral, int trial_width) {
  const auto blocks = [&](int k) {
    return blocks_of_fields(a.spaces[k].element(), integral.site ? &integral.site->arguments[k] : nullptr);
  };
  Coupling coupling = coupling_from(blocks(0), blocks(1),
                                    [&](int f, int g) { return std::pair(joins(integral, f, g), false); });
  for (std::vector<int>& columns : coupling.within)
    for (std::size_t k = 0, count = integral.entity == Entity::interior_facet ? columns.size() : 0; k < count;
         ++k)
      columns.push_back(columns[k] + trial_width);
  return coupling;
}

std::shared_ptr<const Sparsity> over_items(const CompiledForm& a, std::span<const Index> full) {
  const TensorShape whole{&a.spaces[0].dofmap(), &a.spaces[1].dofmap()};
  std::vector<Contribution> parts;
  std::vector<Coupling> key;
  AlsoFrom also{{whole.trial->numbering}, 0};
  for (const Layer layer : layers_of(a))
    for (const CompiledIntegral& integral : a.integrals) {
      const Placement placement(a, integral, layer);
      if (!integral.kernel.code || placement.empty()) continue;
      const TensorShape tensor = placement.seen(whole);
      parts.push_back(
          {placement, tensor, key.emplace_back(coupling_in_items(a, integral, tensor.trial->width))});
      also.others.insert(also.others.end(),
                         {placement.region()->source, tensor.test->numbering, tensor.trial->numbering});
    }
  const auto build = [&] {
    const Activity timed("find sparsity");
    return from_rows(whole.test->count.local(), whole.trial->count.local(), ItemRowFinder(parts, whole), {},
                     full);
  };
  return whole.test->numbering.derived<Sparsity>(key, build, also);
}

bool includes(const Sparsity& stored, const Sparsity& needed) {
  const auto row_of = [](const Sparsity& sparsity) {
    return [starts = sparsity.row_starts.read(), columns = sparsity.columns.read()](Offset row) {
      return columns.subspan(starts[row], starts[row + 1] - starts[row]);
    };
  };
  return &stored == &needed ||
         first_where(needed.num_rows(), [have = row_of(stored), need = row_of(needed)](Offset row) {
           return !std::ranges::includes(have(row), need(row));
         }) == needed.num_rows();
}

}  // namespace

std::shared_ptr<const Sparsity> sparsity_of(const Mesh& mesh, const Restriction& test,
                                            const Restriction& trial, const Coupling& coupling) {
  return over_cells(mesh, test, trial, coupling, {});
}

std::shared_ptr<const Sparsity> sparsity_of(const CompiledForm& a) {
  const DofMap &test = a.spaces[0].dofmap(), &trial = a.spaces[1].dofmap();
  // The rank that owns a real element's row gets its entries from all the others.
  std::vector<Index> full;
  if (a.mesh.ranks().distributed() && !test.global_blocks.empty()) {
    if (a.spaces[0] != a.spaces[1])
      throw FormError(
          "under MPI, a matrix with a Real element in its test space needs the same trial space. Put both in "
          "one mixed space, or assemble the row as a vector.");
    std::ranges::copy_if(test.global_blocks, std::back_inserter(full),
                         [&](Index row) { return row < test.count.owned; });
  }
  return stays_on_its_mesh(a) ? over_cells(a.mesh, test, trial, coupling_of(a), full) : over_items(a, full);
}

void require_room(const CompiledForm& a, const Sparsity& stored) {
  constexpr std::string_view no_room =
      ", and the matrix to assemble into has no room for its entries. Assemble into a new one.";
  if (!stays_on_its_mesh(a) || stored.coupling.within.empty()) {
    if (a.mesh.ranks().any(!includes(stored, *sparsity_of(a))))
      throw FormError("the form joins dofs that the matrix's own form did not", no_room);
    return;
  }
  const Coupling needed = coupling_of(a);
  if (!stored.coupling.includes(needed))
    throw FormError(needed.crosses_facets() && !stored.coupling.crosses_facets()
                        ? "the form has an integral over interior facets"
                        : "the form joins fields that the matrix's own form did not",
                    no_room);
}

}  // namespace weakform
