#include <weakform/runtime/io/formats/file_tags.hpp>

#include <weakform/runtime/mesh/input_tags.hpp>
#include <weakform/runtime/mesh/selection.hpp>
#include <weakform/runtime/mesh/tags.hpp>
#include <weakform/runtime/mesh/topology.hpp>

namespace weakform {
namespace {

/// `members_for` gives what the sets are to hold for the cells with these input numbers.
template <class MembersFor>
void add_cell_groups(TagSets& tags, const MeshFile& file, std::span<const std::int64_t> cell_of,
                     MembersFor members_for) {
  for (auto [group, members] : file.cells()[0]->groups) {
    for (std::int64_t& member : members) member = cell_of[member];
    if (!members.empty()) tags.add(group, members_for(members));
  }
}

/// Returns how many of these elements are not facets of the mesh.
Offset add_facet_groups(Mesh& mesh, const MeshFile::Elements& list) {
  const int width = list.type.vertices();
  if (width != std::ssize(reference_cell(mesh.cell()).facets()[0])) return list.size();
  std::vector<std::int64_t> vertices;
  for (Offset i = 0; i < list.size(); ++i)
    std::ranges::copy(list[i].first(width), std::back_inserter(vertices));
  const std::vector<Index> facets = facets_with_vertices(mesh, vertices);
  for (const auto& [group, members] : list.groups) {
    std::vector<Index> present;
    for (const std::int64_t member : members)
      if (facets[member] >= 0) present.push_back(facets[member]);
    if (!present.empty()) mesh.tag_sets(mesh.tdim() - 1).add(group, std::move(present));
  }
  return std::ranges::count(facets, -1);
}

/// How many of these elements have a vertex that no cell has.
Offset count_detached(const Mesh& mesh, const MeshFile::Elements& list) {
  std::vector<bool> used(mesh.num_input_nodes());
  for (const std::int64_t node : mesh.input_node_index()) used[node] = true;
  Offset count = 0;
  for (Offset i = 0; i < list.size(); ++i)
    count += !std::ranges::all_of(list[i].first(list.type.vertices()), [&](Index n) { return used[n]; });
  return count;
}

bool has_tag(const Mesh& mesh, int dimension, const Tag& tag) {
  if (dimension != mesh.tdim() && dimension != mesh.tdim() - 1) return false;
  const TagSets& tags = mesh.tag_sets(dimension);
  return tags.sets().contains(tag) || tags.numbers_of_names().contains(tag);
}

/// A set of nodes that has the name of other facets is "name (nodes)".
void add_node_sets(Mesh& mesh, const MeshFile& file) {
  if (file.node_sets.empty()) return;
  const auto& local = reference_cell(mesh.cell()).facets();
  const Connectivity cells = connectivity_of(mesh);
  const auto input_node = mesh.input_node_index();
  const auto of_cell = mesh.entities(mesh.tdim() - 1).of_cell.read();
  // Not Mesh::facets, which refuses a surface that branches.
  std::vector<int> sides(mesh.entities(mesh.tdim() - 1).count);
  for (const Index facet : of_cell) ++sides[facet];

  struct Exterior {
    Index facet;
    std::vector<std::int64_t> vertices;
  };
  std::multimap<std::int64_t, Exterior> by_first_vertex;
  for (std::size_t i = 0; i < of_cell.size(); ++i) {
    if (sides[of_cell[i]] != 1) continue;
    Exterior exterior{of_cell[i], {}};
    for (const int vertex : local[i % local.size()])
      exterior.vertices.push_back(input_node[cells[static_cast<Index>(i / local.size())][vertex]]);
    const std::int64_t first = exterior.vertices[0];
    by_first_vertex.emplace(first, std::move(exterior));
  }

  std::vector<bool> in_set(mesh.num_input_nodes());
  for (const auto& [name, nodes] : file.node_sets) {
    for (const std::int64_t node : nodes) in_set[node] = true;
    std::vector<Index> chosen;
    for (const std::int64_t node : nodes)
      for (auto [at, end] = by_first_vertex.equal_range(node); at != end; ++at)
        if (std::ranges::all_of(at->second.vertices, [&](std::int64_t vertex) { return in_set[vertex]; }))
          chosen.push_back(at->second.facet);
    for (const std::int64_t node : nodes) in_set[node] = false;
    if (chosen.empty()) continue;
    std::ranges::sort(chosen);
    chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
    if (!has_tag(mesh, mesh.tdim() - 1, name))
      mesh.tag_sets(mesh.tdim() - 1).add(name, std::move(chosen));
    else if (chosen != mesh.tagged_facets(std::vector<Tag>{name}))
      mesh.tag_sets(mesh.tdim() - 1).add(name + " (nodes)", std::move(chosen));
  }
}

/// Those of the file's groups and sets that the mesh knows in no way.
std::vector<std::string> groups_left_out(const Mesh& mesh, const MeshFile& file) {
  std::set<std::string> missing;
  const auto note_name = [&](const Tag& name) {
    if (!has_tag(mesh, mesh.tdim(), name) && !has_tag(mesh, mesh.tdim() - 1, name))
      missing.insert(describe(name));
  };
  std::set<MeshFile::Group> named;
  for (const auto& [dimension, number, name] : file.group_names) {
    named.emplace(dimension, number);
    note_name(name);
  }
  for (const auto& [name, nodes] : file.node_sets) note_name(name);
  for (const auto& [type, list] : file.elements)
    for (const auto& [group, members] : list.groups) {
      if (std::holds_alternative<std::string>(group))
        note_name(group);
      else if (!has_tag(mesh, type.dimension(), group) && !named.contains({type.dimension(), group}))
        missing.insert(concat(describe(group), " of dimension ", type.dimension()));
    }
  return {missing.begin(), missing.end()};
}

/// For a mesh that has the groups of its cells.
std::vector<std::string> add_other_tags(Mesh& mesh, const MeshFile& file) {
  std::vector<std::string> left_out;
  for (const auto& [type, list] : file.elements) {
    if (list.size() == 0 || type.dimension() == mesh.tdim()) continue;
    Offset strays = 0;
    if (type.dimension() == mesh.tdim() - 1)
      strays = add_facet_groups(mesh, list);
    else if (type.dimension() > 0)
      strays = count_detached(mesh, list);
    if (strays > 0 && type.dimension() > 0)
      left_out.push_back(concat(strays, " of its elements of type ", type.name(),
                                " are left out, since they are not part of any ", name_of(mesh.cell()), "."));
  }
  for (const auto& [dimension, group] : file.empty_groups)
    if (dimension == mesh.tdim() || dimension == mesh.tdim() - 1) mesh.tag_sets(dimension).add(group, {});
  for (const auto& [dimension, number, name] : file.group_names)
    if (has_tag(mesh, dimension, number)) mesh.tag_sets(dimension).name(number, name);
  add_node_sets(mesh, file);

  constexpr std::size_t most_listed = 30;
  if (std::vector<std::string> groups = groups_left_out(mesh, file); !groups.empty()) {
    if (const std::size_t count = groups.size(); count > most_listed) {
      groups.resize(most_listed);
      groups.push_back(concat("and ", count - most_listed, " more"));
    }
    left_out.push_back(
        concat("these groups are left out, since they have no cells, no facets and not the "
               "nodes of an exterior facet: ",
               join(groups), "."));
  }
  return left_out;
}

/// The cells that could have a facet of a group or a set of nodes, those that touch a lower element, and the
/// first in case there are none.
Unset<Index> cells_near_groups(const MeshArrays& mesh, const MeshFile& file) {
  const int tdim = dimension_of(mesh.cell);
  const auto enough = static_cast<std::uint8_t>(reference_cell(mesh.cell).facets()[0].size());
  std::vector<std::uint8_t> weight(mesh.num_points());
  for (const auto& [name, nodes] : file.node_sets)
    for (const std::int64_t node : nodes) weight[node] = 1;
  for (const auto& [type, list] : file.elements)
    if (type.dimension() < tdim)
      for (const Index node : list.nodes)
        weight[node] = std::max<std::uint8_t>(weight[node], type.dimension() == tdim - 1 ? 1 : enough);
  Unset<std::uint8_t> is_near(mesh.num_cells());
  for_each_index(mesh.num_cells(), [&](Offset cell) {
    int sum = 0;
    for (const std::int64_t node : mesh.cells.subspan(cell * mesh.nodes_per_cell, mesh.nodes_per_cell))
      sum += weight[node];
    is_near[cell] = sum >= enough || cell == 0 ? 1 : 0;
  });
  return indices_where(static_cast<Index>(is_near.size()), [&](Index cell) { return is_near[cell] != 0; });
}

}  // namespace

std::vector<std::string> add_tags(Mesh& mesh, const MeshFile& file, std::span<const std::int64_t> cell_of) {
  add_cell_groups(mesh.tag_sets(mesh.tdim()), file, cell_of,
                  [&](std::span<const std::int64_t> cells) { return cells_numbered(mesh, cells); });
  return add_other_tags(mesh, file);
}

std::vector<std::string> add_tags(InputTags& tags, const MeshArrays& mesh, const MeshFile& file,
                                  std::span<const std::int64_t> cell_of) {
  // A mesh of these few has every facet that a group can mean, with all the cells of each.
  const Unset<Index> near = cells_near_groups(mesh, file);
  const int width = mesh.nodes_per_cell;
  Unset<std::int64_t> nodes(near.size() * width);
  for_each_index(std::ssize(near), [&](Offset i) {
    std::copy_n(&mesh.cells[Offset{near[i]} * width], width, &nodes[i * width]);
  });
  const Alone alone;
  Mesh excerpt(mesh.points, mesh.gdim, nodes, width, mesh.cell);

  // It lacks most cells, so their sets hold input numbers instead. Only their names matter to the rest.
  TagSets& of_cells = excerpt.tag_sets(excerpt.tdim());
  add_cell_groups(of_cells, file, cell_of, [](std::span<const std::int64_t> cells) {
    return std::vector<Index>(cells.begin(), cells.end());
  });
  std::vector<std::string> left_out = add_other_tags(excerpt, file);
  tags.take_cell_tags(of_cells, std::identity{});
  tags.take_facet_tags(excerpt, [&](Index cell) { return near[excerpt.input_cell_index()[cell]]; });
  return left_out;
}

}  // namespace weakform
