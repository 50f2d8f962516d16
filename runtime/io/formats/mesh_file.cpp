#include <weakform/runtime/io/formats/mesh_file.hpp>

namespace weakform {
namespace {

void require_below(std::span<const std::int64_t> numbers, std::size_t count, const std::string& owner,
                   std::string_view thing) {
  for (const std::int64_t number : numbers)
    if (number < 0 || static_cast<std::size_t>(number) >= count)
      throw MeshError(owner, " has ", thing, " ", number, ", but there are only ", count, ", counted from 0");
}

ElementType type_with(std::string_view name, int width) {
  const auto* const named = std::ranges::find(figure_names, name);
  if (named == figure_names.end())
    throw MeshError("its cells are of type ", name, ", with ", width, " nodes, which is not supported. ",
                    "Use lines, triangles, quadrilaterals, tetrahedra or hexahedra");
  const auto figure = static_cast<Figure>(named - figure_names.begin());
  constexpr int highest_degree = 10;
  for (int degree = 1; degree <= highest_degree; ++degree)
    if (const ElementType complete{figure, degree}; complete.width() == width) return complete;
  if (const ElementType serendipity{figure, 2, true}; serendipity.width() == width) return serendipity;
  throw MeshError("its ", name, " cells have ", width,
                  " nodes, and such enriched or incomplete cells are not ", "supported; use ",
                  ElementType{figure, 1}.width(), " nodes or ", ElementType{figure, 2}.width());
}

}  // namespace

std::vector<const MeshFile::Elements*> MeshFile::lists_of_dimension(int dimension) const {
  std::vector<const Elements*> lists;
  for (const auto& [type, list] : elements)
    if (type.dimension() == dimension && list.size() > 0) lists.push_back(&list);
  std::ranges::stable_sort(lists, {}, [](const Elements* list) { return list->numbers[0]; });
  return lists;
}

std::vector<const MeshFile::Elements*> MeshFile::cells() const {
  for (int dimension = 3; dimension > 0; --dimension)
    if (auto lists = lists_of_dimension(dimension); !lists.empty()) return lists;
  throw MeshError("the file has no cells", node_order == NodeOrder::gmsh
                                               ? ". Mesh the model before saving it, and if it has physical "
                                                 "groups, put the cells in one too"
                                               : ", only points or nothing at all");
}

std::string MeshFile::describe_cells() const {
  std::vector<std::string> kinds;
  for (const Elements* list : cells())
    kinds.push_back(concat(list->size(), " of type ", list->type.name(), " with ", list->width(), " nodes"));
  return join(kinds, "; ");
}

std::int64_t MeshFile::add_elements(std::string_view figure, int width, std::span<const std::int64_t> nodes,
                                    const Groups& groups) {
  require_below(nodes, std::min<std::size_t>(points.size() / 3, std::numeric_limits<Index>::max()),
                "an element", "node");
  std::int64_t first = 0;
  for (const auto& [type, earlier] : elements) first += earlier.size();
  Elements& list = list_of(type_with(figure, width));
  const std::size_t count = nodes.size() / width;
  for (const auto& [tag, members] : groups) {
    require_below(members, count, "the group " + describe(tag), "element");
    for (std::vector<std::int64_t>& all = list.groups[tag]; const std::int64_t member : members)
      all.push_back(list.size() + member);
  }
  list.nodes.insert(list.nodes.end(), nodes.begin(), nodes.end());
  for (std::size_t i = 0; i < count; ++i) list.numbers.push_back(first + static_cast<std::int64_t>(i));
  return first;
}

void MeshFile::add_node_set(const std::string& name, std::span<const std::int64_t> nodes) {
  require_below(nodes, points.size() / 3, "the set " + describe(Tag(name)), "node");
  node_sets[name].assign(nodes.begin(), nodes.end());
}

void MeshFile::add_view(const std::string& name, const Shape& shape, std::span<const double> values,
                        std::optional<std::int64_t> first_element) {
  View& view = views.try_emplace(name, View{!first_element, shape, {}, {}}).first->second;
  if (view.shape != shape || view.per_node != !first_element)
    throw MeshError("it has two arrays named \"", name, "\" that are not alike");
  for (std::int64_t i = 0; i < std::ssize(values) / size_of(shape); ++i)
    view.rows.push_back(first_element.value_or(0) + i);
  view.values.insert(view.values.end(), values.begin(), values.end());
}

}  // namespace weakform
