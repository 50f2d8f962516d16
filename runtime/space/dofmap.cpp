#include <weakform/runtime/space/dofmap.hpp>

#include <bit>
#include <limits>
#include <utility>

#include <weakform/core/activity.hpp>
#include <weakform/core/error.hpp>
#include <weakform/runtime/mesh/numbering.hpp>
#include <weakform/runtime/mesh/topology.hpp>
#include <weakform/runtime/space/first_touch.hpp>
#include <weakform/runtime/space/joined_dofmaps.hpp>

namespace weakform {
namespace {

/// One block of a cell's dofs, among the blocks of its vertex, edge, face or interior. Those run field by
/// field, then function by function, then copy by copy.
struct Slot {
  const Basis* basis;
  int dimension;
  int entity;
  /// Which of the basis's functions on that entity it is a copy of.
  int function;
  /// Its place if the entity is not turned, and how far apart two functions' blocks are.
  int place;
  int stride;
};

struct CellSlots {
  std::vector<Slot> slots;
  /// How many blocks an entity of each dimension has.
  std::array<int, 4> per_entity = {};
  /// Whether turning an entity moves any block.
  bool permutes = false;
  /// Tells layouts apart that a mesh numbers differently.
  std::vector<int> key;
};

/// Adds to the layout what the dofs' numbers depend on, besides the mesh.
void describe_numbering(const Basis& basis, int stride, CellSlots& layout) {
  layout.key.push_back(-stride);
  for (const auto& entities : basis.entity_dofs) layout.key.push_back(static_cast<int>(entities[0].size()));
  for (const auto& ways : basis.turned)
    for (const auto& way : ways)
      for (int function = 0; const TurnedDof dof : way) {
        layout.key.push_back(dof.position);
        layout.permutes |= dof.position != function++;
      }
}

/// Those of real elements are left out.
CellSlots slots_of(const Element& element) {
  const int block_size = element.block_size();
  CellSlots layout;
  for (const Field& field : element.fields()) {
    if (field.basis->global) continue;
    const std::size_t first = layout.slots.size();
    layout.slots.resize(first + field.num_dofs() / block_size);
    const int stride = field.copies / block_size;
    for (int d = 0; d <= dimension_of(element.cell()); ++d) {
      const auto& entities = field.basis->entity_dofs[d];
      const int functions = static_cast<int>(entities[0].size());
      for (int e = 0; e < std::ssize(entities); ++e)
        for (int j = 0; j < functions; ++j)
          for (int copy = 0; copy < stride; ++copy)
            layout.slots[first + static_cast<std::size_t>(entities[e][j] * stride + copy)] = {
                field.basis.get(), d, e, j, layout.per_entity.at(d) + j * stride + copy, stride};
      layout.per_entity.at(d) += functions * stride;
    }
    describe_numbering(*field.basis, stride, layout);
  }
  return layout;
}

/// The way in which a cell sees an edge or face turned, as an index into Basis::turned. Cells agree to start
/// an entity at its lowest input number, and to go on to the lower of that vertex's neighbours.
int way_of(std::span<const int> vertices, std::span<const std::int64_t> input_numbers) {
  const auto& ways =
      reference_cell(vertices.size() == 2 ? Cell::quadrilateral : Cell::hexahedron).facet_symmetries;
  const auto start = [&](const std::vector<int>& order) {
    return std::pair(input_numbers[vertices[order[0]]], input_numbers[vertices[order[1]]]);
  };
  return static_cast<int>(std::ranges::min_element(ways, {}, start) - ways.begin());
}

/// Calls `visit(entry, slot, turned)`, from several threads, for each entry of a dof map whose cell sees its
/// entity turned. No simplex does, since its vertices ascend.
template <class Visit>
void for_each_turned(const Mesh& mesh, const CellSlots& layout, Visit visit) {
  if (is_simplex(mesh.cell())) return;
  const auto& entities = reference_cell(mesh.cell()).entities;
  const Connectivity cells = connectivity_of(mesh);
  const auto input_index = mesh.vertex_numbers();
#pragma omp parallel for schedule(static) if (cells.size() > worth_threads)
  for (Index cell = 0; cell < cells.size(); ++cell) {
    std::array<std::int64_t, 8> input_numbers{};
    std::ranges::transform(cells.vertices(cell), input_numbers.begin(),
                           [&](Index node) { return input_index[node]; });
    std::array<std::array<int, 12>, 4> ways{};
    for (int d = 1; d < dimension_of(cells.cell); ++d)
      for (std::size_t e = 0; e < entities[d].size(); ++e) ways[d][e] = way_of(entities[d][e], input_numbers);

    for (std::size_t entry = cell * layout.slots.size(); const Slot& slot : layout.slots) {
      if (const int way = ways[slot.dimension][slot.entity]; way != 0)
        visit(entry, slot, slot.basis->turned[slot.dimension][way][slot.function]);
      ++entry;
    }
  }
}

void require_few_unknowns(Offset count, const Element& element) {
  constexpr Index most = std::numeric_limits<Index>::max();
  if (count > most)
    throw MeshError("the element ", element.name(), " has ", count,
                    " unknowns on this mesh, and one process holds at most ", most,
                    ". Use more ranks, a coarser mesh or a lower degree.");
}

/// A number for each entity of one dimension.
struct PerEntity {
  /// Empty for the cells themselves.
  std::span<const Index> of_cell;
  int per_cell = 0;
  bool may_repeat = false;
  Unset<Index> numbers;

  Index& at(Index cell, int entity) {
    return numbers[of_cell.empty() ? cell : of_cell[Offset{cell} * per_cell + entity]];
  }

  /// Whether the cell has it under a lower number too, as one that reaches across a periodic mesh does.
  [[nodiscard]] bool repeats(Index cell, int entity) const {
    if (!may_repeat) return false;
    const auto own = of_cell.subspan(Offset{cell} * per_cell);
    return std::ranges::count(own.first(entity), own[entity]) > 0;
  }
};

/// Gives each entity its first block, in the order in which the cells first touch them.
void number_by_first_touch(Index num_cells, const CellSlots& layout, std::array<PerEntity, 4>& entities) {
  for_each_index(num_cells, [&](Index cell) {
    for (PerEntity& first_cell : entities)
      for (int e = 0; e < first_cell.per_cell; ++e) touch(first_cell.at(cell, e), cell);
  });

  // Bit 16 d + e says that the cell is the first of its entity e of dimension d.
  Unset<std::uint64_t> firsts(num_cells);
  Unset<Index> new_blocks(num_cells);
  for_each_index(num_cells, [&](Index cell) {
    std::uint64_t bits = 0;
    Index count = 0;
    for (int d = 0; d < 4; ++d)
      for (int e = 0; e < entities[d].per_cell; ++e) {
        const bool first = entities[d].at(cell, e) == cell && !entities[d].repeats(cell, e);
        bits |= std::uint64_t{first} << (16 * d + e);
        count += first * layout.per_entity[d];
      }
    firsts[cell] = bits;
    new_blocks[cell] = count;
  });

  RunningSum(num_cells, [&](Index cell) { return new_blocks[cell]; }).for_each([&](Index cell, Index next) {
    for (std::uint64_t bits = firsts[cell]; bits != 0; bits &= bits - 1) {
      const int bit = std::countr_zero(bits);
      entities[bit / 16].at(cell, bit % 16) = std::exchange(next, next + layout.per_entity[bit / 16]);
    }
  });
}

struct Numbering {
  std::shared_ptr<const Halo> halo;
  Array<Index> blocks;
  Source source = {};
};

/// Shared for as long as any rank holds it. They let go at different times, and making it again takes them
/// all.
template <class Value, class Key, class Make>
std::shared_ptr<const Value> shared_by_ranks(const Mesh& mesh, const Key& key, Make make) {
  return mesh.source().shared<Value>(key, [&] {
    auto value = std::make_shared<const Value>(make());
    mesh.ranks().keep(value);
    return value;
  });
}

/// Entities take their blocks as the cells first touch them, so that dofs are as local as cells.
Numbering number_blocks(const Mesh& mesh, const Element& element, const CellSlots& layout) {
  const Index num_cells = mesh.num_cells();
  const int tdim = mesh.tdim();
  std::array<PerEntity, 4> entities;
  Offset total = 0;
  for (int d = 0; d <= tdim; ++d) {
    if (layout.per_entity[d] == 0) continue;
    if (d < tdim) entities[d].of_cell = mesh.entities(d).of_cell.read();
    entities[d].may_repeat = d < tdim && mesh.is_periodic();
    entities[d].per_cell = static_cast<int>(reference_cell(mesh.cell()).entities[d].size());
    entities[d].numbers = filled(d < tdim ? mesh.entities(d).count : num_cells, num_cells);
    total += std::ssize(entities[d].numbers) * layout.per_entity[d];
  }
  require_few_unknowns(total * element.block_size(), element);
  number_by_first_touch(num_cells, layout, entities);

  const std::size_t width = layout.slots.size();
  Array<Index> blocks(num_cells * width);
  const auto all = blocks.overwrite();
#pragma omp parallel for schedule(static) if (num_cells > worth_threads)
  for (Index cell = 0; cell < num_cells; ++cell)
    for (std::size_t entry = cell * width; const Slot& slot : layout.slots)
      all[entry++] = entities[slot.dimension].at(cell, slot.entity) + slot.place;
  if (layout.permutes)
    for_each_turned(mesh, layout, [&](std::size_t entry, const Slot& slot, TurnedDof turned) {
      all[entry] += (turned.position - slot.function) * slot.stride;
    });
  const auto count = static_cast<Index>(total);
  if (!mesh.ranks().distributed() || width == 0)
    return {std::make_shared<const Halo>(mesh.ranks(), count), blocks};
  return {share_numbers(mesh.cell_halo(), all, static_cast<int>(width), count).halo, blocks};
}

/// Whether the normal that the dofs of this edge of a two-dimensional reference cell use points outward.
/// Basix turns the edge's tangent a quarter to one side, the same for all edges.
bool normal_points_outward(Cell cell, int edge) {
  const ReferenceCell& reference = reference_cell(cell);
  const auto& from = reference.vertices[reference.facets()[edge][0]];
  const auto& to = reference.vertices[reference.facets()[edge][1]];
  const auto& normal = reference.facet_normals[edge];
  return (to[0] - from[0]) * normal[1] - (to[1] - from[1]) * normal[0] > 0;
}

/// On a surface det J has no sign to say which way a cell faces, and the surface may not be orientable. So
/// each flux is counted out of its edge's first cell and into the second.
void orient_fluxes(const Mesh& mesh, const CellSlots& layout, std::span<signed char> signs) {
  const auto facets = mesh.facets();
  const auto edges = mesh.entities(1).of_cell.read();
  const auto& ends = reference_cell(mesh.cell()).facets();
  const Connectivity cells = connectivity_of(mesh);
  const auto input_index = mesh.vertex_numbers();
#pragma omp parallel for schedule(static) if (cells.size() > worth_threads)
  for (Index cell = 0; cell < cells.size(); ++cell)
    for (std::size_t k = 0; k < layout.slots.size(); ++k) {
      const Slot& slot = layout.slots[k];
      if (slot.dimension != 1 || slot.basis->mapping != Mapping::contravariant) continue;
      const auto input_number = [&](int end) { return input_index[cells[cell][ends[slot.entity][end]]]; };
      const bool outward =
          normal_points_outward(cells.cell, slot.entity) == (input_number(0) < input_number(1));
      const CellFacet& side = facets[edges[cell * ends.size() + slot.entity]].first;
      const bool first = side.cell == cell && side.local == slot.entity;
      if (outward != first) signs[cell * layout.slots.size() + k] *= -1;
    }
  if (!mesh.ranks().distributed()) return;
  // The outermost ghosts lack some of their neighbours.
  std::vector<double> as_owned(signs.begin(), signs.end());
  mesh.cell_halo().update(as_owned, static_cast<int>(layout.slots.size()));
  std::ranges::transform(as_owned, signs.begin(), [](double sign) { return static_cast<signed char>(sign); });
}

Array<signed char> signs_of(const Mesh& mesh, const CellSlots& layout) {
  Array<signed char> signs(mesh.num_cells() * layout.slots.size());
  const auto all = signs.overwrite();
  for_each_index(std::ssize(all), [&](Offset entry) { all[entry] = 1; });
  for_each_turned(mesh, layout,
                  [&](std::size_t entry, const Slot&, TurnedDof turned) { all[entry] = turned.sign; });
  if (mesh.gdim() > mesh.tdim()) orient_fluxes(mesh, layout, all);
  return signs;
}

DofMap make_dofmap(const Mesh& mesh, const Element& element) {
  const Activity timed("number dofs");
  mesh.ranks().release_unused();
  if (element.cell() != mesh.cell())
    throw FormError("the element ", element.name(), " is for ", name_of(element.cell()),
                    " cells, but the mesh has ", name_of(mesh.cell()),
                    " cells. Give the element the mesh's cell.");
  const CellSlots layout = slots_of(element);
  const bool on_nodes =
      mesh.degree() == 1 && !mesh.is_periodic() && layout.per_entity == std::array{1, 0, 0, 0};
  const auto numbering = shared_by_ranks<Numbering>(mesh, layout.key, [&] {
    return on_nodes ? Numbering{mesh.node_halo(), mesh.cells()} : number_blocks(mesh, element, layout);
  });
  const Ownership count{numbering->halo->owned(), static_cast<Index>(numbering->halo->ghosts().size())};
  require_few_unknowns(Offset{count.local()} * element.block_size(), element);
  const Restriction restriction{
      .width = static_cast<int>(layout.slots.size()),
      .block_size = element.block_size(),
      .count = count,
      .blocks = numbering->blocks,
      .signs = element.needs_signs(mesh.gdim()) ? signs_of(mesh, layout) : Array<signed char>(),
      .numbering = numbering->source};
  const DofMap map{restriction, numbering->halo, {}, numbering};
  return restriction.width * restriction.block_size < element.num_dofs()
             ? with_global_blocks(mesh, element, map)
             : map;
}

}  // namespace

std::shared_ptr<const DofMap> dofmap_of(const Mesh& mesh, const Element& element) {
  return shared_by_ranks<DofMap>(mesh, element, [&] { return make_dofmap(mesh, element); });
}

std::shared_ptr<const std::vector<DofMap>> dofmaps_side_by_side(const Mesh& root,
                                                                std::span<const DofMap* const> parts,
                                                                int block_size) {
  std::vector<std::uint64_t> key;
  std::ranges::transform(parts, std::back_inserter(key),
                         [](const DofMap* part) { return part->source.serial(); });
  return shared_by_ranks<std::vector<DofMap>>(root, key, [&] { return side_by_side(parts, block_size); });
}

}  // namespace weakform
