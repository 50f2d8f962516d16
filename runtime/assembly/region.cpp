#include <weakform/runtime/assembly/region.hpp>

#include <limits>

#include <weakform/core/error.hpp>
#include <weakform/runtime/comm/ranks.hpp>
#include <weakform/runtime/mesh/groups.hpp>
#include <weakform/runtime/mesh/lineage.hpp>

namespace weakform {
namespace {

constexpr std::uint8_t no_symmetry = 255;

/// Which of the reference cell's facet symmetries takes the first cell's view of a facet to the second's.
std::uint8_t symmetry_of(const Facet& facet, const Mesh& mesh, std::span<const Index> nodes) {
  const ReferenceCell& reference = reference_cell(mesh.cell());
  const std::size_t count = reference.facets()[0].size();
  const auto vertices_of = [&](const CellFacet& side) {
    std::array<Index, 4> vertices{};
    std::ranges::transform(reference.facets()[side.local], vertices.begin(),
                           [&](int k) { return nodes[Offset{side.cell} * mesh.nodes_per_cell() + k]; });
    return vertices;
  };
  const auto first = vertices_of(facet.first), second = vertices_of(facet.second);
  const std::array<int, 4> places =
      match_vertices(mesh, std::span(second).first(count), mesh, std::span(first).first(count));
  for (std::uint8_t s = 0; const std::vector<int>& symmetry : reference.facet_symmetries) {
    if (std::ranges::equal(symmetry, std::span(places).first(count))) return s;
    ++s;
  }
  return no_symmetry;
}

bool lies_in(Layer layer, const Facet& facet, const CellLayers& layers) {
  const Index first = facet.first.cell, second = facet.exterior() ? first : facet.second.cell;
  if (std::max(first, second) < layers.interior) return layer == Layer::interior;
  if (layer == Layer::own_rim) return first < layers.owned;
  return (layer == Layer::rim || (layer == Layer::foreign_rim && first >= layers.owned)) &&
         std::min(first, second) < layers.assembled;
}

/// Collective. A tag that has facets, but none of the kind that a measure covers, would give a silent zero.
void require_kind(const Mesh& mesh, bool interior, const Tag& tag) {
  const std::span<const Facet> all = mesh.facets();
  // How many exterior and interior facets, each on the rank that owns its first cell and so sees both sides.
  std::array<double, 2> counts{};
  for (const Index facet : mesh.tagged_facets({&tag, 1}))
    if (all[facet].first.cell < mesh.layers().owned) ++counts[all[facet].exterior() ? 0 : 1];
  mesh.ranks().reduce(counts, Reduction::sum);
  if (counts[interior ? 1 : 0] > 0 || counts[interior ? 0 : 1] == 0) return;
  throw MeshError(interior ? "dS" : "ds", "(", describe(tag),
                  ") covers nothing, because all the facets with that tag ",
                  interior ? "lie on the boundary. Integrate over them with ds."
                           : "lie between two cells. Integrate over them with dS.");
}

ItemList facets_of(const Mesh& mesh, bool interior, std::span<const Tag> tags, Layer layer) {
  for (const Tag& tag : tags)
    if (layer == Layer::interior) require_kind(mesh, interior, tag);
  const std::span<const Facet> all = mesh.facets();
  const std::vector<Index> tagged = tags.empty() ? std::vector<Index>() : mesh.tagged_facets(tags);
  const auto candidate = [&](Index k) -> const Facet& { return all[tags.empty() ? k : tagged[k]]; };
  const auto chosen = indices_where(
      static_cast<Index>(tags.empty() ? all.size() : tagged.size()), [&, layers = mesh.layers()](Index k) {
        return candidate(k).exterior() != interior && lies_in(layer, candidate(k), layers);
      });

  const int per_item = interior ? 2 : 1;
  ItemList items{std::ssize(chosen), per_item, Array<Index>(chosen.size() * per_item),
                 Array<kernel::Sides>(chosen.size())};
  const auto cells = items.cells.overwrite();
  const auto sides = items.sides.overwrite();
  const auto nodes = mesh.cells().read();
  const bool turned = interior && !is_simplex(mesh.cell());
#pragma omp parallel for if (items.count > worth_threads)
  for (Offset i = 0; i < items.count; ++i) {
    const Facet& facet = candidate(chosen[i]);
    cells[i * per_item] = facet.first.cell;
    if (interior) cells[i * per_item + 1] = facet.second.cell;
    sides[i] = {{static_cast<unsigned char>(facet.first.local),
                 static_cast<unsigned char>(interior ? facet.second.local : 0)},
                turned ? symmetry_of(facet, mesh, nodes) : std::uint8_t{0}};
  }

  const Offset twisted = first_where(items.count, [&](Offset i) { return sides[i].symmetry == no_symmetry; });
  if (twisted == items.count) return items;
  throw MeshError(
      "cells ", mesh.input_cell_index()[cells[2 * twisted]], " and ",
      mesh.input_cell_index()[cells[2 * twisted + 1]],
      " share the vertices of a face, but not its edges. List each cell's vertices in Basix's order.");
}

ItemList cells_of(const Mesh& mesh, std::span<const Tag> tags, Layer layer) {
  const auto [begin, end] = cells_in(layer, mesh.layers());
  if (tags.empty() && layer == Layer::interior) return {end};
  std::vector<Index> cells = tags.empty() ? std::vector<Index>(end - begin) : mesh.tagged_cells(tags);
  if (tags.empty()) std::iota(cells.begin(), cells.end(), begin);
  std::erase_if(cells, [&](Index cell) { return cell < begin || cell >= end; });
  return {std::ssize(cells), 1, Array<Index>(cells)};
}

}  // namespace

std::array<Index, 2> cells_in(Layer layer, const CellLayers& layers) {
  if (layer == Layer::interior) return {0, layers.interior};
  return {layer == Layer::foreign_rim ? layers.owned : layers.interior,
          layer == Layer::own_rim ? layers.owned : layers.assembled};
}

kernel::Items ItemList::view(Memory where) const {
  kernel::Items items{};
  items.count = count;
  items.cells = cells.read(where).data();
  items.sides = sides.read(where).data();
  items.places = places.read(where).data();
  return items;
}

ItemList ItemList::select(std::span<const Index> positions) const {
  ItemList chosen{std::ssize(positions), cells_per_item, Array<Index>(positions.size() * cells_per_item),
                  Array<kernel::Sides>(sides.empty() ? 0 : positions.size()),
                  Array<Index>(places.empty() ? 0 : positions.size())};
  const auto from_cells = cells.read();
  const auto from_sides = sides.read();
  const auto to_cells = chosen.cells.overwrite();
  const auto from_places = places.read();
  const auto to_places = chosen.places.overwrite();
  const auto to_sides = chosen.sides.overwrite();
#pragma omp parallel for if (chosen.count > worth_threads)
  for (Offset i = 0; i < chosen.count; ++i) {
    const Offset from = positions[i];
    for (int side = 0; side < cells_per_item; ++side) {
      to_cells[i * cells_per_item + side] =
          from < 0 || from_cells.empty() ? positions[i] : from_cells[from * cells_per_item + side];
    }
    if (!to_sides.empty()) to_sides[i] = from < 0 ? kernel::Sides{} : from_sides[from];
    if (!to_places.empty()) to_places[i] = from < 0 ? 0 : from_places[from];
  }
  return chosen;
}

std::shared_ptr<const Region> region_of(const Mesh& mesh, Entity entity, std::span<const Tag> tags,
                                        Layer layer) {
  const auto make = [&] {
    return Region{entity == Entity::cell ? cells_of(mesh, tags, layer)
                                         : facets_of(mesh, entity == Entity::interior_facet, tags, layer)};
  };
  return mesh.source().derived<Region>(std::tuple(entity, layer, std::vector(tags.begin(), tags.end())), make,
                                       {{}, tags.empty() ? 0 : mesh.tags_version()});
}

Index checked_index(Offset count, std::string_view what) {
  constexpr Index most = std::numeric_limits<Index>::max();
  if (count < most) return static_cast<Index>(count);
  throw MeshError("this needs ", count, " ", what, ", and one process can number at most ", most,
                  ". Use more ranks, a coarser mesh or a lower degree.");
}

}  // namespace weakform
