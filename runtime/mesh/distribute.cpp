// Spreads a mesh that the first rank has made.
#include <weakform/runtime/mesh/distribute.hpp>

#include <optional>

#include <weakform/runtime/comm/directory.hpp>
#include <weakform/runtime/mesh/tags.hpp>
#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

/// Null on all ranks but the first.
using Whole = const Mesh*;

MeshPiece piece_of(const Mesh& whole, std::span<const int> owners) {
  MeshPiece piece{whole.cell(), whole.nodes_per_cell(), whole.gdim(), whole.num_input_nodes()};
  piece.node_numbers.assign(whole.input_node_index().begin(), whole.input_node_index().end());
  piece.points.assign(whole.points().read().begin(), whole.points().read().end());
  piece.cell_numbers.assign(whole.input_cell_index().begin(), whole.input_cell_index().end());
  piece.owners.assign(owners.begin(), owners.end());
  const Connectivity cells = connectivity_of(whole);
  piece.cells.reserve(cells.nodes.size());
  for (Index cell = 0; cell < cells.size(); ++cell)
    for (const int place : whole.input_node_order(cell))
      piece.cells.push_back(piece.node_numbers[cells[cell][place]]);
  return piece;
}

template <class T>
T from_first(const Ranks& ranks, T value) {
  return ranks.broadcast(std::vector{value})[0];
}

std::vector<Tag> from_first(const Ranks& ranks, const std::vector<Tag>& tags) {
  std::vector<int> numbers, lengths;
  std::string names;
  for (const Tag& tag : tags) {
    const auto* name = std::get_if<std::string>(&tag);
    numbers.push_back(name ? 0 : std::get<int>(tag));
    lengths.push_back(name ? static_cast<int>(name->size()) : -1);
    if (name) names += *name;
  }
  numbers = ranks.broadcast(numbers);
  names = ranks.broadcast(names);
  std::vector<Tag> all;
  for (std::size_t start = 0; const int length : ranks.broadcast(lengths)) {
    all.push_back(length < 0 ? Tag(numbers[all.size()]) : Tag(names.substr(start, length)));
    start += std::max(length, 0);
  }
  return all;
}

/// That one of a cell's entities is in one of the tagged sets.
struct Mark {
  int set, entity;
};

void copy_tags(Whole whole, Mesh& part, int dimension) {
  const bool of_cells = dimension == part.tdim();
  std::vector<Tag> sets, aliases;
  std::vector<Posting<Mark>> marks;
  part.ranks().together([&] {
    if (!whole) return;
    const auto mark = [&](Index cell, int entity) {
      if (cell >= 0)
        marks.push_back({whole->input_cell_index()[cell], {static_cast<int>(sets.size()), entity}});
    };
    for (const auto& [tag, members] : whole->tag_sets(dimension).sets()) {
      for (const Index member : members) {
        const Facet sides = of_cells ? Facet{{member}, {}} : whole->facets()[member];
        mark(sides.first.cell, sides.first.local);
        mark(sides.second.cell, sides.second.local);
      }
      sets.push_back(tag);
    }
    for (const auto& [name, numbers] : whole->tag_sets(dimension).numbers_of_names())
      for (const Tag& number : numbers) aliases.insert(aliases.end(), {number, name});
  });
  sets = from_first(part.ranks(), sets);
  aliases = from_first(part.ranks(), aliases);
  if (sets.empty()) return;

  const Found<Mark> found = look_up(part.ranks(), marks, part.input_cell_index());
  const auto of_cell = part.entities(dimension).of_cell.read();
  const std::size_t width = reference_cell(part.cell()).entities[dimension].size();
  std::vector<std::vector<Index>> members(sets.size());
  for (Index cell = 0; cell < part.num_cells(); ++cell)
    for (const auto& [set, entity] : found[cell]) members[set].push_back(of_cell[cell * width + entity]);
  for (std::size_t s = 0; s < sets.size(); ++s) part.tag_sets(dimension).add(sets[s], std::move(members[s]));
  for (std::size_t a = 0; a < aliases.size(); a += 2)
    part.tag_sets(dimension).name(std::get<int>(aliases[a]), std::get<std::string>(aliases[a + 1]));
}

InputData share_of(const InputData& all, const Mesh& part) {
  const Ranks& ranks = part.ranks();
  InputData share{from_first(ranks, int{all.per_node}) != 0, ranks.broadcast(all.shape), {}, {}};
  const std::size_t size = size_of(share.shape);
  std::vector<Posting<double>> postings(all.values.size());
  for (std::size_t i = 0; i < postings.size(); ++i) postings[i] = {all.rows[i / size], all.values[i]};
  const auto rows = share.per_node ? part.input_node_index() : part.input_cell_index();
  Found<double> found = look_up(ranks, postings, rows);
  for (std::size_t i = 0; i < rows.size(); ++i)
    share.rows.insert(share.rows.end(), found[i].size() / size, rows[i]);
  share.values = std::move(found.values);
  return share;
}

void copy_fields(Whole whole, Mesh& part) {
  std::vector<Tag> names;
  if (whole)
    for (const auto& [name, data] : whole->input_data()) names.emplace_back(name);
  for (const Tag& tag : from_first(part.ranks(), names)) {
    const auto& name = std::get<std::string>(tag);
    const InputData none{};
    part.attach(name, share_of(whole ? whole->input_data().at(name) : none, part));
  }
}

}  // namespace

Mesh distribute(const std::function<Mesh()>& make, Ordering ordering, const Partitioning& how) {
  const Ranks ranks = Ranks::current();
  if (!ranks.distributed()) return make();

  std::optional<Mesh> whole;
  MeshPiece piece{};
  ranks.together([&] {
    if (ranks.rank() != 0) return;
    const Alone alone;
    whole = make();
    piece = piece_of(*whole, partition_cells(*whole, ranks.nodes(), how));
  });
  piece.cell = from_first(ranks, piece.cell);
  piece.nodes_per_cell = from_first(ranks, piece.nodes_per_cell);
  piece.gdim = from_first(ranks, piece.gdim);
  piece.num_input_nodes = from_first(ranks, piece.num_input_nodes);

  Mesh part = distribute(ranks, std::move(piece), ordering);
  const Whole source = whole ? &*whole : nullptr;
  copy_tags(source, part, part.tdim());
  copy_tags(source, part, part.tdim() - 1);
  copy_fields(source, part);
  return part;
}

}  // namespace weakform
