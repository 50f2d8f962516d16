#include <weakform/runtime/mesh/topology.hpp>

#include <bit>

#include <weakform/runtime/mesh/lineage.hpp>

// A slot is one entity of one cell: its position in Entities::of_cell.

namespace weakform {
namespace {

/// Remembers the first slot with each list of `n` vertices, among those that share their lowest vertex.
template <std::size_t n>
class FirstSlots {
 public:
  using Key = std::array<Index, n>;

  void clear(std::size_t expected) {
    const std::size_t size = std::bit_ceil(2 * expected + 1);
    entries_.assign(size, {});
    shift_ = 64 - std::countr_zero(size);
  }

  Index find_or_add(const Key& key, Index slot) {
    std::uint64_t hash = 0;
    for (const Index vertex : key) hash = (hash + vertex) * 0x9E3779B97F4A7C15;
    for (std::size_t i = hash >> shift_;; i = (i + 1) & (entries_.size() - 1)) {
      if (entries_[i].slot < 0) entries_[i] = {key, slot};
      if (entries_[i].key == key) return entries_[i].slot;
    }
  }

 private:
  struct Entry {
    Key key{};
    Index slot = -1;
  };
  std::vector<Entry> entries_;
  int shift_ = 0;
};

/// Gives each slot the lowest slot with the same `n` vertices. An entity is handled at its lowest vertex.
template <std::size_t n>
void match_slots(const Connectivity& cells, const Groups& around, const std::vector<std::vector<int>>& local,
                 std::span<Index> first) {
  const auto width = static_cast<int>(local.size());
  std::vector<std::array<int, n>> corners(width);
  for (int e = 0; e < width; ++e) std::ranges::copy(local[e], corners[e].begin());

#pragma omp parallel if (cells.size() > worth_threads)
  {
    FirstSlots<n> seen;
    std::vector<std::pair<std::array<Index, n>, Index>> found;
#pragma omp for schedule(dynamic, 1024)
    for (Index node = 0; node < around.size(); ++node) {
      found.resize(std::max(found.size(), around[node].size() * width));
      std::size_t count = 0;
      for (const Index cell : around[node]) {
        const auto nodes = cells[cell];
        for (int e = 0; e < width; ++e) {
          std::array<Index, n> key{};
          Index lowest = std::numeric_limits<Index>::max();
          for (std::size_t k = 0; k < n; ++k) lowest = std::min(lowest, key[k] = nodes[corners[e][k]]);
          found[count] = {key, cell * width + e};
          count += lowest == node;
        }
      }
      seen.clear(count);
      for (const auto& [key, slot] : std::span(found).first(count))
        first[slot] = seen.find_or_add(ascending(key), slot);
    }
  }
}

/// Gives the slots whose entities a periodic translation takes onto each other the lowest of their first
/// slots.
void join_across_seams(const Mesh& mesh, const std::vector<std::vector<int>>& local, std::span<Index> first) {
  const Connectivity cells = connectivity_of(mesh);
  const auto numbers = mesh.vertex_numbers();
  std::vector<bool> on_seam;
  for (const std::int64_t node : mesh.input_node_index())
    on_seam.push_back(mesh.lineage().seams->numbers.contains(node));
  std::map<std::vector<std::int64_t>, Index> joined;
  for (std::size_t slot = 0; slot < first.size(); ++slot) {
    const auto nodes = cells[static_cast<Index>(slot / local.size())];
    const std::vector<int>& vertices = local[slot % local.size()];
    if (!std::ranges::all_of(vertices, [&](int k) { return on_seam[nodes[k]]; })) continue;
    std::vector<std::int64_t> key;
    for (const int k : vertices) key.push_back(numbers[nodes[k]]);
    std::ranges::sort(key);
    for (const std::int64_t steps = key[0] % (1 << Seams::step_bits); std::int64_t& number : key)
      number -= steps;
    first[slot] = joined.try_emplace(std::move(key), first[slot]).first->second;
  }
}

/// Replaces each slot's first slot by the rank of that among all first slots, and returns how many there are.
Index rank_first_slots(std::span<Index> slots) {
  constexpr Offset block = 64;
  const Offset size = std::ssize(slots);
  const Offset num_blocks = (size + block - 1) / block;
  Unset<std::uint64_t> is_first(num_blocks);
#pragma omp parallel for if (size > worth_threads)
  for (Offset b = 0; b < num_blocks; ++b) {
    std::uint64_t bits = 0;
    for (Offset slot = b * block; slot < std::min(size, (b + 1) * block); ++slot)
      bits |= std::uint64_t{slots[slot] == slot} << slot % block;
    is_first[b] = bits;
  }
  const RunningSum ranks(num_blocks, [&](Offset b) { return std::popcount(is_first[b]); });
  Unset<Index> before(num_blocks);
  ranks.for_each([&](Offset b, Index rank) { before[b] = rank; });
#pragma omp parallel for if (size > worth_threads)
  for (Offset slot = 0; slot < size; ++slot) {
    const Index first = slots[slot];
    const std::uint64_t earlier = (std::uint64_t{1} << first % block) - 1;
    slots[slot] = before[first / block] + std::popcount(is_first[first / block] & earlier);
  }
  return static_cast<Index>(ranks.total());
}

[[noreturn]] void refuse_branching(const Mesh& mesh, std::span<const Index> of_cell, Index facet) {
  const auto& local = reference_cell(mesh.cell()).facets();
  std::vector<std::int64_t> cells;
  std::vector<std::int64_t> vertices;
  for (std::size_t slot = 0; slot < of_cell.size() && cells.size() < 3; ++slot) {
    if (of_cell[slot] != facet) continue;
    const auto cell = static_cast<Index>(slot / local.size());
    cells.push_back(mesh.input_cell_index()[cell]);
    vertices.clear();
    for (const int k : local[slot % local.size()])
      vertices.push_back(mesh.input_node_index()[connectivity_of(mesh)[cell][k]]);
  }
  std::ranges::sort(cells);
  throw MeshError(
      "cells ", join(cells), " all share the facet with nodes (", join(vertices),
      "), so the mesh overlaps itself or branches there. Facet integrals and boundary conditions need "
      "at most two cells on each facet");
}

struct CellsAroundNodes {
  auto operator<=>(const CellsAroundNodes&) const = default;
};

}  // namespace

std::shared_ptr<const Groups> cells_around_nodes(const Mesh& mesh) {
  return mesh.source().derived<Groups>(CellsAroundNodes(), [&] {
    const Connectivity cells = connectivity_of(mesh);
    return group_items(cells.size(), num_vertices(cells.cell), mesh.num_nodes(),
                       [&](Index cell, int k) { return cells[cell][k]; });
  });
}

Entities number_entities(const Mesh& mesh, int dimension) {
  if (dimension == 0 && mesh.degree() == 1 && !mesh.is_periodic()) return {mesh.num_nodes(), mesh.cells()};

  const auto& local = reference_cell(mesh.cell()).entities[dimension];
  require_indexable(mesh.num_cells(), static_cast<int>(local.size()));
  Array<Index> of_cell(mesh.num_cells() * local.size());
  const std::span<Index> slots = of_cell.overwrite();
  if (dimension == mesh.tdim()) {
    for_each_index(mesh.num_cells(), [&](Index cell) { slots[cell] = cell; });
    return {mesh.num_cells(), of_cell};
  }
  constexpr std::array match{match_slots<1>, match_slots<2>, match_slots<3>, match_slots<4>};
  match[local[0].size() - 1](connectivity_of(mesh), *cells_around_nodes(mesh), local, slots);
  if (mesh.is_periodic()) join_across_seams(mesh, local, slots);
  return {rank_first_slots(slots), of_cell};
}

Array<Facet> connect_facets(const Mesh& mesh) {
  const Entities& entities = mesh.entities(mesh.tdim() - 1);
  const std::span<const Index> of_cell = entities.of_cell.read();
  const Index count = entities.count;
  const Index num_cells = mesh.num_cells();
  const auto width = static_cast<int>(reference_cell(mesh.cell()).facets().size());
  Array<Facet> result(count);
  const std::span<Facet> facets = result.overwrite();
  Unset<int> sides = filled(count, 0);

  Index branching = count;
#pragma omp parallel for reduction(min : branching) if (num_cells > worth_threads)
  for (Index cell = 0; cell < num_cells; ++cell)
    for (int local = 0; local < width; ++local) {
      const Index facet = of_cell[cell * width + local];
      int side = 0;
#pragma omp atomic capture
      side = sides[facet]++;
      if (side < 2)
        (side == 0 ? facets[facet].first : facets[facet].second) = {cell, local};
      else
        branching = std::min(branching, facet);
    }
  if (branching < count) refuse_branching(mesh, of_cell, branching);

  // Every rank that holds a facet must take the same side for its first.
  const auto precedence = [input_cell = mesh.input_cell_index()](const CellFacet& side) {
    return std::pair(input_cell[side.cell], side.local);
  };
#pragma omp parallel for if (count > worth_threads)
  for (Index f = 0; f < count; ++f) {
    if (sides[f] == 1)
      facets[f].second = {};
    else if (precedence(facets[f].second) < precedence(facets[f].first))
      std::swap(facets[f].first, facets[f].second);
  }
  return result;
}

}  // namespace weakform
