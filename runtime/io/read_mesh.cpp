#include <weakform/runtime/io/read_mesh.hpp>

#include <cstring>
#include <fstream>

#include <weakform/core/activity.hpp>
#include <weakform/runtime/io/formats/file_tags.hpp>
#include <weakform/runtime/io/formats/gmsh_file.hpp>
#include <weakform/runtime/io/formats/serendipity.hpp>
#include <weakform/runtime/io/formats/simplices.hpp>
#include <weakform/runtime/mesh/geometry.hpp>
#include <weakform/runtime/mesh/input_tags.hpp>
#include <weakform/runtime/mesh/number_positions.hpp>
#include <weakform/runtime/mesh/ordering.hpp>

namespace weakform {
namespace {

using Elements = MeshFile::Elements;
using InputNumbers = Unset<std::int64_t>;

Unset<char> contents_of(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw MeshError("cannot read ", path.string(), ": ", error.message());
  Unset<char> contents(size);
  if (!std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents)))
    throw MeshError("cannot read ", path.string(), ": ", std::strerror(errno));
  return contents;
}

MeshFile parse_file(const std::filesystem::path& path) {
  const Unset<char> contents = contents_of(path);
  return gmsh::parse(path.string(), {contents.data(), contents.size()});
}

constexpr std::string_view advice_to_cut = "Read it with simplices=True to cut the cells into simplices";

/// Refuses cells that no completion can make into a mesh.
void require_one_kind(const MeshFile& file) {
  const std::vector<const Elements*> lists = file.cells();
  const ElementType& type = lists[0]->type;
  const auto all = [&](auto member) {
    return std::ranges::all_of(lists,
                               [&](const Elements* list) { return list->type.*member == type.*member; });
  };
  if (!all(&ElementType::degree))
    throw MeshError("the file mixes cell types (", file.describe_cells(),
                    "), but a mesh has only one degree");
  if (!all(&ElementType::figure))
    throw MeshError("the file mixes cell types (", file.describe_cells(), "), but a mesh has only one. ",
                    advice_to_cut);
  if (!type.is_cell())
    throw MeshError("its cells are of type ", type.name(), ", and a mesh cannot have ", type.name(), "s. ",
                    advice_to_cut);
}

void require_distinct_vertices(const Elements& cells) {
  if (cells.type.is_simplex()) return;
  const Offset collapsed = first_where(cells.size(), [&](Offset i) {
    const auto vertices = cells[i].first(cells.type.vertices());
    return std::ranges::any_of(vertices,
                               [&](Index vertex) { return std::ranges::count(vertices, vertex) > 1; });
  });
  if (collapsed < cells.size())
    throw MeshError("cell ", collapsed, ", counted from 0, lists a vertex twice, so it is a collapsed ",
                    cells.type.name(), ". ", advice_to_cut);
}

/// Brings the elements of the highest dimension to one type that a mesh can have.
const Elements& make_cells(MeshFile& file, bool simplices) {
  if (!simplices) require_one_kind(file);
  complete_serendipity(file);
  if (simplices) cut_into_simplices(file);
  require_one_kind(file);
  const Elements& cells = *file.cells()[0];
  require_indexable(static_cast<double>(cells.size()), cells.width());
  require_distinct_vertices(cells);
  return cells;
}

/// The dimension of the smallest of the x axis, the xy plane and space that holds the cells, up to rounding.
int geometric_dimension(const MeshFile& file, const Elements& cells) {
  if (cells.type.dimension() == 3) return 3;
  const Box box = bounding_box(std::ssize(cells.nodes),
                               [&](Offset i) { return point_at(file.points, 3, cells.nodes[i]); });
  const double rounding = 1e-14 * box.extent();
  int gdim = 3;
  while (gdim > cells.type.dimension() && std::max(-box.lower[gdim - 1], box.upper[gdim - 1]) <= rounding)
    --gdim;
  return gdim;
}

/// The input number of each listed element's cell. Format 2.2 lists an element once for each of its groups.
InputNumbers number_cells(const MeshFile& file, const Elements& cells) {
  InputNumbers first(cells.numbers.size());
  for_each_index(std::ssize(first), [&](Offset listed) { first[listed] = listed; });
  if (cells.groups.size() < 2 && !file.repeats_cells) return first;
  const CellOrder sorted = order_cells(cells.connectivity(), static_cast<Index>(file.points.size() / 3));
  for (const Index repeat : sorted.repeats) first[sorted.cells[repeat]] = first[sorted.cells[repeat - 1]];
  for (std::int64_t listed = 0, count = 0; listed < std::ssize(first); ++listed)
    first[listed] = first[listed] == listed ? count++ : first[first[listed]];
  return first;
}

StoredArrays arrays_of(const MeshFile& file, const Elements& cells, const InputNumbers& cell_of) {
  const int gdim = geometric_dimension(file, cells);
  Unset<double> points(file.points.size() / 3 * gdim);
  for_each_index(std::ssize(file.points) / 3,
                 [&](Offset node) { std::copy_n(&file.points[3 * node], gdim, &points[gdim * node]); });

  const Connectivity listed = cells.connectivity();
  const std::vector<int> order =
      node_order(*Element::geometry(listed.cell, cells.type.degree, gdim).fields()[0].basis, file.node_order);
  // A cell's first listing is the first with a higher number than all before it.
  Unset<Index> listing_of;
  listing_of.reserve(cell_of.size());
  for (Index i = 0; i < listed.size(); ++i)
    if (cell_of[i] == std::ssize(listing_of)) listing_of.push_back(i);
  InputNumbers nodes(listing_of.size() * listed.width);
  for_each_index(std::ssize(listing_of), [&](Offset c) {
    for (int k = 0; k < listed.width; ++k) nodes[c * listed.width + order[k]] = listed[listing_of[c]][k];
  });
  return {listed.cell, listed.width, gdim, std::move(points), std::move(nodes)};
}

/// Files pad vectors and tensors to three dimensions. Drops the padding, if that is all zero.
void trim_to(int gdim, InputData& data) {
  if (data.shape != Shape{3} && data.shape != Shape{3, 3}) return;
  std::vector<double> kept;
  for (std::size_t i = 0; i < data.values.size(); ++i) {
    const auto component = static_cast<int>(i % size_of(data.shape));
    if (component % 3 < gdim && component / 3 < gdim)
      kept.push_back(data.values[i]);
    else if (data.values[i] != 0)
      return;
  }
  data.values = std::move(kept);
  std::ranges::fill(data.shape, gdim);
}

std::map<std::string, InputData> fields_of(const MeshFile& file, const InputNumbers& cell_of, int gdim) {
  std::map<std::string, InputData> fields;
  if (file.views.empty()) return fields;
  const Elements& cells = *file.cells()[0];
  // The pieces of an element have its number, and follow each other.
  NumberPositions first_numbered(4 * cell_of.size());
  for (Index i = 0; i < cells.size(); ++i)
    if (first_numbered.find(cells.numbers[i]) < 0) first_numbered.add(cells.numbers[i], i);

  for (const auto& [name, view] : file.views) {
    InputData data{view.per_node, view.shape, {}, {}};
    const std::size_t size = size_of(view.shape);
    for (std::size_t i = 0; i < view.rows.size(); ++i) {
      const auto give_to = [&](std::int64_t row) {
        data.rows.push_back(row);
        std::copy_n(&view.values[i * size], size, std::back_inserter(data.values));
      };
      const std::int64_t number = view.rows[i];
      if (view.per_node && number >= 0) give_to(number);
      if (view.per_node) continue;
      for (Offset c = first_numbered.find(number); c >= 0 && c < cells.size() && cells.numbers[c] == number;
           ++c)
        give_to(cell_of[c]);
    }
    trim_to(gdim, data);
    if (!data.rows.empty()) fields[name] = std::move(data);
  }
  return fields;
}

/// Collective, unless this process is alone.
Mesh mesh_from(const MeshArrays& arrays, Ordering ordering) {
  try {
    return {arrays.points, arrays.gdim, arrays.cells, arrays.nodes_per_cell, arrays.cell, ordering};
  } catch (const MeshError& error) {
    throw MeshError(error.what(), ". (Nodes and cells are counted from 0, in the file's order.)");
  }
}

/// On the ranks of Ranks::current, of which the first reads the file.
Mesh read_on_first(const std::string& name, const std::function<MeshFile()>& parse,
                   const ReadOptions& options) {
  const Ranks ranks = Ranks::current();
  const auto on_first = [&](const std::function<void()>& work) {
    ranks.together([&] {
      const Alone alone;
      if (ranks.rank() == 0) work();
    });
  };
  MeshFile file;
  on_first([&] { file = parse(); });
  try {
    InputNumbers cell_of;
    StoredArrays arrays{};
    on_first([&] {
      const Elements& cells = make_cells(file, options.simplices);
      cell_of = number_cells(file, cells);
      arrays = arrays_of(file, cells, cell_of);
    });
    Mesh mesh = mesh_from(arrays.view(), options.ordering);

    InputTags tags;
    std::map<std::string, InputData> fields;
    on_first([&] {
      for (const std::string& left_out :
           ranks.distributed() ? add_tags(tags, arrays.view(), file, cell_of) : add_tags(mesh, file, cell_of))
        options.warn(concat(name, ": ", left_out));
      for (const std::string& warning : file.warnings) options.warn(concat(name, ": ", warning));
      fields = fields_of(file, cell_of, arrays.gdim);
    });
    if (ranks.distributed()) tags.give_to(mesh);
    give_fields(std::move(fields), mesh);
    return mesh;
  } catch (const MeshError& error) {
    throw MeshError(name, ": ", error.what());
  }
}

}  // namespace

Mesh read_mesh(const std::filesystem::path& path, const ReadOptions& options) {
  return read_mesh(path.string(), [&] { return parse_file(path); }, options);
}

Mesh read_mesh(const std::filesystem::path& path, Ordering ordering, const Partitioning& how) {
  return read_mesh(path, {.ordering = ordering, .partitioning = how});
}

Mesh read_mesh(const std::string& name, const std::function<MeshFile()>& parse, const ReadOptions& options) {
  const Activity timed("read mesh");
  const auto read = [&] { return read_on_first(name, parse, options); };
  return options.partitioning.needs_whole_mesh() ? distribute(read, options.ordering, options.partitioning)
                                                 : read();
}

}  // namespace weakform
