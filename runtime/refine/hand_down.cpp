#include <weakform/runtime/refine/hand_down.hpp>

#include <weakform/runtime/comm/routes.hpp>
#include <weakform/runtime/mesh/tags.hpp>
#include <weakform/runtime/mesh/topology.hpp>
#include <weakform/runtime/space/cell_dofs.hpp>
#include <weakform/runtime/space/fields.hpp>
#include <weakform/runtime/space/ghosts.hpp>

namespace weakform {
namespace {

/// The cells of the finer mesh, on any rank, that each of this rank's children became.
class Copies {
 public:
  Copies(const Ranks& ranks, std::span<const ParentMap::Birth> births, Index num_children)
      : copies_(Routes(ranks, std::ssize(births), [&](Offset cell) { return births[cell].rank; })
                    .send([&](Index cell) { return Copy{births[cell].child, ranks.rank(), cell}; })),
        of_child_(group_items(static_cast<Index>(copies_.size()), 1, num_children,
                              [&](Index copy, int) { return copies_[copy].child; })) {}

  /// Calls `visit(rank, cell)`.
  template <class Visit>
  void for_each(Index child, Visit visit) const {
    for (const Index copy : of_child_[child]) visit(copies_[copy].rank, copies_[copy].cell);
  }

 private:
  struct Copy {
    Index child;
    int rank;
    Index cell;
  };
  Unset<Copy> copies_;
  Groups of_child_;
};

/// The facet of a child that lies in this facet of its parent, or -1.
int facet_within(const ReferenceCell& reference, const ChildPlacement& child, int facet) {
  constexpr double rounding = 1e-14;
  const Vec3 normal{reference.facet_normals[facet]}, corner{reference.vertices[reference.facets()[facet][0]]};
  const auto lies_in_it = [&](int vertex) {
    return std::abs(dot(normal, child(Vec3{reference.vertices[vertex]}) - corner)) < rounding;
  };
  for (int own = 0; own < std::ssize(reference.facets()); ++own)
    if (std::ranges::all_of(reference.facets()[own], lies_in_it)) return own;
  return -1;
}

void hand_down_sets(const Mesh& coarse, const Subdivision& parts, const Copies& copies, const Mesh& fine,
                    int dimension) {
  const TagSets& tags = coarse.tag_sets(dimension);
  if (tags.sets().empty()) return;
  const bool of_cells = dimension == coarse.tdim();
  const ReferenceCell& reference = reference_cell(coarse.cell());
  const auto width = static_cast<int>(reference.entities[dimension].size());
  const Entities& entities = coarse.entities(dimension);
  const Groups sides =
      group_items(coarse.layers().owned * width, 1, entities.count,
                  [of_cell = entities.of_cell.read()](Index side, int) { return of_cell[side]; });

  struct Mark {
    int set;
    Index cell;
    /// As the input lists the cell.
    int entity;
  };
  std::vector<std::vector<Mark>> parcels(coarse.ranks().size());
  for (int set = 0; const auto& [tag, members] : tags.sets()) {
    for (const Index member : members)
      for (const Index side : sides[member])
        for (Index child = parts.starts[side / width]; child < parts.starts[side / width + 1]; ++child) {
          const ChildPlacement& placement = parts.placements[parts.children[child].placement];
          if (const int entity = of_cells ? 0 : facet_within(reference, placement, side % width); entity >= 0)
            copies.for_each(child,
                            [&](int rank, Index cell) { parcels[rank].push_back({set, cell, entity}); });
        }
    ++set;
  }

  // A simplex's facets are numbered like its vertices, and other cells are stored as they are listed.
  const auto of_cell = of_cells ? std::span<const Index>() : fine.entities(dimension).of_cell.read();
  std::vector<std::vector<Index>> members(tags.sets().size());
  for (const std::vector<Mark>& parcel : coarse.ranks().deliver(std::move(parcels)))
    for (const auto& [set, cell, entity] : parcel)
      members[set].push_back(of_cells ? cell : of_cell[cell * width + fine.input_node_order(cell)[entity]]);

  TagSets& handed = fine.tag_sets(dimension);
  for (int set = 0; const auto& [tag, coarse_members] : tags.sets())
    handed.add(tag, std::move(members[set++]));
  for (const auto& [name, numbers] : tags.numbers_of_names())
    for (const Tag& number : numbers) handed.name(std::get<int>(number), std::get<std::string>(name));
}

}  // namespace

void hand_down_tags(const Mesh& coarse, const Subdivision& parts, std::span<const ParentMap::Birth> births,
                    const Mesh& fine) {
  if (coarse.cell_tags().empty() && coarse.facet_tags().empty()) return;
  const Copies copies(coarse.ranks(), births, parts.starts[coarse.layers().owned]);
  for (const int dimension : {coarse.tdim(), coarse.tdim() - 1})
    hand_down_sets(coarse, parts, copies, fine, dimension);
}

void hand_down_cell_fields(const Mesh& coarse, Mesh& fine) {
  for (const auto& [name, function] : fields(coarse)) {
    const InputData& data = coarse.input_data().at(name);
    if (data.per_node) continue;
    const CellDofs dofs(function.space());
    const auto known = function.values().read();
    Unset<CellPoint> cells(fine.num_cells());
    for_each_index(fine.num_cells(), [&](Index cell) { cells[cell] = {cell, {}}; });
    const Unset<double> values =
        Descent(fine, coarse).ask(std::move(cells), dofs.size(), [&](std::span<const CellPoint> parents) {
          Unset<double> rows;
          for (const CellPoint& parent : parents)
            for (int c = 0; c < dofs.size(); ++c) rows.push_back(known[dofs.dof(parent.cell, c)]);
          return rows;
        });
    const auto rows = fine.input_cell_index();
    fine.attach(name, {false, data.shape, {rows.begin(), rows.end()}, {values.begin(), values.end()}});
  }
}

void hand_down_node_fields(const Mesh& coarse, const FineNodes& nodes, Mesh& fine) {
  for (const auto& [name, function] : fields(coarse)) {
    const InputData& data = coarse.input_data().at(name);
    if (!data.per_node) continue;
    update_ghosts(function);
    const int width = size_of(data.shape);
    const CellDofs dofs(function.space());
    const auto known = function.values().read();
    const Connectivity cells = connectivity_of(coarse);
    std::vector<double> at_nodes(Offset{coarse.num_nodes()} * width);
    for (Index cell = 0; cell < cells.size(); ++cell)
      for (int k = 0; k < dofs.size(); ++k)
        at_nodes[Offset{cells[cell][k / width]} * width + k % width] = known[dofs.dof(cell, k)];

    const std::vector<double> share = nodes.extend(at_nodes, width, std::numeric_limits<double>::quiet_NaN());
    const auto rows = fine.input_node_index();
    fine.attach(name, {true,
                       data.shape,
                       {rows.begin(), rows.end()},
                       RowShuffle(fine.ranks(), rows, nodes.total()).from_share(share, width)});
  }
}

}  // namespace weakform
