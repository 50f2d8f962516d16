#include <weakform/runtime/mesh/selection.hpp>

#include <bit>

#include <weakform/runtime/comm/directory.hpp>
#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

/// The mesh's number for an input number, or -1 for one that this process does not hold.
class Inverse {
 public:
  enum Kind : std::uint8_t { of_cells, of_nodes };

  Inverse(std::span<const std::int64_t> input_index, Offset input_count, bool distributed) {
    if (distributed) {
      // A table of all input numbers would grow with the job.
      for (Index i = 0; i < std::ssize(input_index); ++i) sorted_.emplace_back(input_index[i], i);
      std::ranges::sort(sorted_);
      return;
    }
    table_ = filled<Index>(input_count, -1);
    for_each_index(std::ssize(input_index), [&](Index i) { table_[input_index[i]] = i; });
  }

  Index operator()(std::int64_t number) const {
    if (number >= 0 && number < std::ssize(table_)) return table_[number];
    const auto found = std::ranges::lower_bound(sorted_, std::pair(number, 0));
    return found != sorted_.end() && found->first == number ? found->second : -1;
  }

 private:
  Unset<Index> table_;
  std::vector<std::pair<std::int64_t, Index>> sorted_;
};

std::size_t vertices_of_facet(const Mesh& mesh, std::size_t listed) {
  const std::size_t width = reference_cell(mesh.cell()).facets()[0].size();
  if (listed % width == 0) return width;
  throw MeshError("a facet of a ", name_of(mesh.cell()), " has ", width, " vertices, so ", listed,
                  " node numbers do not make whole facets");
}

[[noreturn]] void refuse_facet(std::span<const std::int64_t> vertices, const Tag& tag) {
  throw MeshError("cannot give facet tag ", describe(tag), " to nodes (", join(vertices),
                  "): they are not the vertices of a facet of the mesh");
}

/// Each row goes to the ranks that hold its first vertex, which say whether it is a facet of theirs.
std::vector<Index> facets_listed_anywhere(const Mesh& mesh, std::span<const std::int64_t> vertices,
                                          const Tag& tag) {
  using Row = std::array<std::int64_t, 4>;
  const Ranks& ranks = mesh.ranks();
  std::size_t width = 0;
  ranks.together([&] { width = vertices_of_facet(mesh, vertices.size()); });
  std::vector<Posting<Row>> listed(vertices.size() / width);
  std::vector<std::int64_t> firsts;
  for (std::size_t row = 0; row < listed.size(); ++row) {
    std::copy_n(&vertices[row * width], width, listed[row].value.begin());
    firsts.push_back(listed[row].key = vertices[row * width]);
  }

  std::vector<Row> nearby = look_up(ranks, listed, mesh.input_node_index()).values;
  std::ranges::sort(nearby);
  nearby.erase(std::unique(nearby.begin(), nearby.end()), nearby.end());
  std::vector<std::int64_t> candidates;
  for (const Row& row : nearby) candidates.insert(candidates.end(), row.begin(), row.begin() + width);
  std::vector<Index> facets = facets_with_vertices(mesh, candidates);

  std::vector<Posting<Row>> confirmed;
  for (std::size_t row = 0; row < nearby.size(); ++row)
    if (facets[row] >= 0) confirmed.push_back({nearby[row][0], nearby[row]});
  const Found<Row> known = look_up(ranks, confirmed, firsts);
  ranks.together([&] {
    for (std::size_t row = 0; row < listed.size(); ++row)
      if (std::ranges::count(known[row], listed[row].value) == 0)
        refuse_facet(vertices.subspan(row * width, width), tag);
  });
  std::erase(facets, -1);
  return facets;
}

}  // namespace

std::vector<double> coordinates_by_axis(const Mesh& mesh) {
  const auto points = mesh.points().read();
  const std::size_t gdim = mesh.gdim();
  const std::size_t count = mesh.num_nodes();
  std::vector<double> coordinates(points.size());
  for_each_index(mesh.num_nodes(), [&](Offset node) {
    for (std::size_t axis = 0; axis < gdim; ++axis)
      coordinates[axis * count + node] = points[node * gdim + axis];
  });
  return coordinates;
}

std::vector<Index> entities_where(const Mesh& mesh, int dimension, const PointPredicate& where) {
  std::vector<std::uint8_t> chosen(mesh.num_nodes());
  where({coordinates_by_axis(mesh), mesh.gdim()}, chosen);

  const auto& local = reference_cell(mesh.cell()).entities[dimension];
  std::vector<unsigned> needed(local.size());
  for (std::size_t e = 0; e < local.size(); ++e)
    for (const int vertex : local[e]) needed[e] |= 1U << vertex;

  const Connectivity cells = connectivity_of(mesh);
  const auto of_cell = mesh.entities(dimension).of_cell.read();
  // Bit e says that the cell's entity e is one of them.
  Unset<unsigned> found(cells.size());
  for_each_index(cells.size(), [&](Index cell) {
    unsigned present = 0;
    for (int k = 0; k < num_vertices(cells.cell); ++k) present |= unsigned{chosen[cells[cell][k]] != 0} << k;
    found[cell] = 0;
    for (std::size_t e = 0; present != 0 && e < needed.size(); ++e)
      found[cell] |= unsigned{(present & needed[e]) == needed[e]} << e;
  });
  const RunningSum places(cells.size(), [&](Index cell) { return std::popcount(found[cell]); });
  std::vector<Index> entities(places.total());
  places.for_each([&](Index cell, Offset place) {
    for (unsigned bits = found[cell]; bits != 0; bits &= bits - 1)
      entities[place++] = of_cell[cell * needed.size() + std::countr_zero(bits)];
  });
  return entities;
}

std::vector<Index> cells_numbered(const Mesh& mesh, std::span<const std::int64_t> input_cells) {
  const Offset count = std::ssize(input_cells), total = mesh.num_input_cells();
  mesh.ranks().together([&] {
    const Offset stray =
        first_where(count, [&](Offset i) { return input_cells[i] < 0 || input_cells[i] >= total; });
    if (stray < count)
      throw MeshError("there is no cell ", input_cells[stray], ": the mesh has ", total,
                      " cells, numbered from 0");
  });
  if (mesh.ranks().distributed()) {
    std::vector<Posting<char>> listed;
    for (const std::int64_t cell : input_cells) listed.push_back({cell, 0});
    const Found<char> found = look_up(mesh.ranks(), listed, mesh.input_cell_index());
    const auto cells = indices_where(mesh.num_cells(), [&](Index cell) { return !found[cell].empty(); });
    return {cells.begin(), cells.end()};
  }
  const auto cell_of = mesh.source().derived<Inverse>(
      Inverse::of_cells, [&] { return Inverse(mesh.input_cell_index(), total, false); });
  std::vector<Index> cells(count);
  for_each_index(count, [&](Offset i) { cells[i] = (*cell_of)(input_cells[i]); });
  return cells;
}

std::vector<Index> facets_listed(const Mesh& mesh, std::span<const std::int64_t> input_vertices,
                                 const Tag& tag) {
  if (mesh.ranks().distributed()) return facets_listed_anywhere(mesh, input_vertices, tag);
  std::vector<Index> facets = facets_with_vertices(mesh, input_vertices);
  if (const auto stray = std::ranges::find(facets, -1); stray != facets.end()) {
    const std::size_t width = input_vertices.size() / facets.size();
    refuse_facet(input_vertices.subspan((stray - facets.begin()) * width, width), tag);
  }
  return facets;
}

std::vector<Index> facets_with_vertices(const Mesh& mesh, std::span<const std::int64_t> input_vertices) {
  const auto& local = reference_cell(mesh.cell()).facets();
  const std::size_t width = vertices_of_facet(mesh, input_vertices.size());
  const auto node_of = mesh.source().derived<Inverse>(Inverse::of_nodes, [&] {
    return Inverse(mesh.input_node_index(), mesh.num_input_nodes(), mesh.ranks().distributed());
  });
  const auto around = cells_around_nodes(mesh);
  const Connectivity cells = connectivity_of(mesh);
  const auto of_cell = mesh.entities(mesh.tdim() - 1).of_cell.read();

  const auto find = [&](std::span<const std::int64_t> row) {
    std::array<Index, 4> buffer{};
    const std::span nodes(buffer.data(), width);
    for (std::size_t k = 0; k < width; ++k) {
      nodes[k] = (*node_of)(row[k]);
      if (nodes[k] < 0) return -1;
    }
    const Index least_shared =
        std::ranges::min(nodes, {}, [&](Index node) { return (*around)[node].size(); });
    for (const Index cell : (*around)[least_shared])
      for (std::size_t f = 0; f < local.size(); ++f)
        if (std::ranges::all_of(local[f],
                                [&](int k) { return std::ranges::count(nodes, cells[cell][k]) > 0; }))
          return of_cell[cell * local.size() + f];
    return -1;
  };
  std::vector<Index> facets(input_vertices.size() / width);
#pragma omp parallel for if (facets.size() > worth_threads)
  for (std::size_t row = 0; row < facets.size(); ++row)
    facets[row] = find(input_vertices.subspan(row * width, width));
  return facets;
}

}  // namespace weakform
