#include <weakform/runtime/assembly/field_tables.hpp>

#include <utility>

#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/lineage.hpp>
#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

class SideReader {
 public:
  explicit SideReader(const SeenItems& seen)
      : cells_(seen.items.cells.read()),
        sides_(seen.items.sides.read()),
        per_item_(seen.items.cells_per_item),
        only_side_(seen.only_side) {}

  /// How many sides the kernel sees.
  [[nodiscard]] int rows_per_item() const { return only_side_ ? 1 : per_item_; }
  [[nodiscard]] CellFacet seen(Offset item, int side) const {
    return actual(item, only_side_.value_or(side));
  }

  /// The cell of a mesh of facets, which may be known from only one side.
  [[nodiscard]] Index facet_in(const CellsIn& mesh, Offset item) const {
    const CellFacet first = actual(item, 0), last = actual(item, per_item_ - 1);
    return std::max(mesh(first.cell, first.local), mesh(last.cell, last.local));
  }

 private:
  [[nodiscard]] CellFacet actual(Offset item, int side) const {
    return {cells_.empty() ? static_cast<Index>(item) : cells_[item * per_item_ + side],
            sides_.empty() ? 0 : sides_[item].facet[side]};
  }

  std::span<const Index> cells_;
  std::span<const kernel::Sides> sides_;
  int per_item_;
  std::optional<int> only_side_;
};

/// A kernel sees a facet as its first cell does. On a quadrilateral or a hexahedron, the submesh may see it
/// turned.
class FacetTurns {
 public:
  FacetTurns(const Mesh& cells, const Mesh& facets, const Basis& basis)
      : cells_(cells), facets_(facets), basis_(basis) {}

  /// For each basis function as the kernel sees it, the submesh's own.
  const std::vector<int>& operator()(const CellFacet& side, Index facet) {
    const std::vector<int>& local = reference_cell(cells_.cell()).facets()[side.local];
    std::array<Index, 4> seen{};
    std::ranges::transform(local, seen.begin(),
                           [nodes = connectivity_of(cells_)[side.cell]](int k) { return nodes[k]; });
    const std::array<int, 4> vertices = match_vertices(facets_, connectivity_of(facets_).vertices(facet),
                                                       cells_, std::span(seen).first(local.size()));
    std::vector<int>& order = orders_[vertices];
    for (auto k = static_cast<int>(order.size()); k < basis_.size; ++k) {
      order.push_back(basis_.nodal
                          ? place_among(basis_.points, point_between(basis_.cell, vertices, basis_.points[k]))
                          : -1);
      if (order.back() < 0)
        throw FormError(
            "on the facets of a ", name_of(cells_.cell()), " mesh, ", basis_.name,
            " cannot stand in one integral with functions of cells. Use a Lagrange or DG element.");
    }
    return order;
  }

 private:
  const Mesh &cells_, &facets_;
  const Basis& basis_;
  std::map<std::array<int, 4>, std::vector<int>> orders_;
};

void fill_field(const SeenItems& seen, const FunctionSpace& part, const FieldUse& use, int first_column,
                Restriction& table) {
  const SideReader sides(seen);
  const DofMap& dofmap = part.dofmap();
  const Field& field = part.element().fields()[0];
  const int first = part.dofs_in_whole()[0] / dofmap.block_size, stride = field.copies / dofmap.block_size;
  const auto from = dofmap.blocks.read();
  const auto from_signs = dofmap.signs.read();
  const auto blocks = table.blocks.modify();
  const auto signs = table.signs.modify();
  const auto copy_row = [&](Offset row, Offset cell, std::span<const int> order) {
    for (int k = 0; k < field.basis->size * stride; ++k) {
      const Offset source =
          cell * dofmap.width + first + (order.empty() ? k : order[k / stride] * stride + k % stride);
      blocks[row * table.width + first_column + k] = from[source];
      if (!signs.empty())
        signs[row * table.width + first_column + k] =
            from_signs.empty() ? static_cast<signed char>(1) : from_signs[source];
    }
  };

  const CellsIn cells(part.mesh(), seen.mesh);
  const int per_item = sides.rows_per_item();
  if (part.mesh().tdim() == seen.mesh.tdim())
    return for_each_index(seen.items.count * per_item, [&](Offset row) {
      const int side = use.first && use.second ? static_cast<int>(row % per_item) : use.first ? 0 : 1;
      copy_row(row, cells(sides.seen(row / per_item, side).cell), {});
    });
  FacetTurns turns(seen.mesh, part.mesh(), *field.basis);
  for (Offset item = 0; item < seen.items.count; ++item) {
    const Index cell = sides.facet_in(cells, item);
    const std::span<const int> order =
        is_simplex(seen.mesh.cell()) ? std::span<const int>() : turns(sides.seen(item, 0), cell);
    for (int side = 0; side < per_item; ++side) copy_row(item * per_item + side, cell, order);
  }
}

}  // namespace

Restriction table_of_fields(const SeenItems& seen, const FunctionSpace& space, const FieldUses& uses) {
  const DofMap& whole = space.dofmap();
  Restriction table{0, whole.block_size, whole.count};
  const auto width_of = [&](const FieldUse& use) {
    return space.element().fields()[use.field].num_dofs() / whole.block_size;
  };
  bool has_signs = false;
  for (const FieldUse& use : uses) {
    table.width += width_of(use);
    has_signs |= space.element().fields()[use.field].basis->needs_signs(seen.mesh.gdim());
  }
  const Offset size = seen.items.count * SideReader(seen).rows_per_item() * table.width;
  table.blocks = Array<Index>(size);
  table.signs = Array<signed char>(has_signs ? size : 0);
  // An element may be refused on one rank's facets alone.
  seen.mesh.ranks().together([&] {
    for (int column = 0; const FieldUse& use : uses)
      fill_field(seen, space.field(use.field), use, std::exchange(column, column + width_of(use)), table);
  });
  return table;
}

Restriction table_of_nodes(const SeenItems& seen) {
  const SideReader sides(seen);
  const Restriction& nodes = seen.mesh.nodes();
  const Connectivity cells = connectivity_of(seen.mesh);
  const int per_item = sides.rows_per_item();
  Restriction table{nodes.width, nodes.block_size, nodes.count,
                    Array<Index>(seen.items.count * per_item * nodes.width)};
  for_each_index(seen.items.count * per_item, [&, blocks = table.blocks.overwrite()](Offset row) {
    std::ranges::copy(cells[sides.seen(row / per_item, static_cast<int>(row % per_item)).cell],
                      &blocks[row * nodes.width]);
  });
  return table;
}

}  // namespace weakform
